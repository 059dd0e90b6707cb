"""Harmonize: candidates and decisions in; concepts, the export's columns and their rules out."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np
import polars as pl

from plait.domain.decision import Decision, Key, basis_of, standing
from plait.domain.rule import Rule
from plait.domain.state import State
from plait.domain.variable import Variable
from plait.matching.grouping import Groups, Pair, chain, join_likely
from plait.matching.views import distinct
from plait.recode.draft import Draft, draft
from plait.recode.member import Member
from plait.stages.artifacts import Artifacts
from plait.stages.candidates import WORTH_ASKING
from plait.stages.ingest import variables_of
from plait.stages.rows import Rows

# Whether two variables of one source, under their rules, ever give one row two different values.
Clash = Callable[[Variable, Sequence[Rule], Variable, Sequence[Rule]], bool]

_WITNESSES = 4


@dataclass(frozen=True)
class Column:
    """Variables that the export stacks. `draft.rules` is in the order of `rows`."""

    name: str
    rows: list[int]
    draft: Draft


class Harmonization:
    """What follows from one state of a project. Variables are known by their row in `variables`."""

    def __init__(
        self,
        variables: Sequence[Variable],
        links: pl.DataFrame,
        decisions: Sequence[Decision],
        clash: Clash,
        *,
        hard_ban: bool = False,
        reviewed_only: bool = False,
    ) -> None:
        self.variables, self.links = variables, links
        self._clash, self._hard_ban, self._reviewed_only = clash, hard_ban, reviewed_only
        self.row_of: dict[Key, int] = {variable.key: row for row, variable in enumerate(variables)}
        self._source = distinct(variable.source for variable in variables)[1]
        self.same: list[Pair] = []
        self.different: list[Pair] = []
        self.lapsed: list[Decision] = []
        self._reopened: list[Pair] = []
        reviewed: dict[int, dict[str, Rule]] = defaultdict(dict)
        for decision in standing(decisions):
            a, b = self.row_of.get(decision.a), self.row_of.get(decision.b or decision.a)
            if a is None or b is None:
                continue
            if decision.rule and decision.basis == basis_of(variables[a], code=decision.rule.code):
                reviewed[a][decision.rule.code] = decision.rule
            elif decision.verdict == "different":  # keeping things apart is safe, so it never lapses
                self.different.append((a, b))
            elif decision.verdict == "same" and decision.basis == basis_of(variables[a], variables[b]):
                self.same.append((a, b))
            else:
                self.lapsed.append(decision)
                self._reopened += [(a, b)] * (a != b)
        self.members = [Member(variable, reviewed.get(row, {})) for row, variable in enumerate(variables)]

    def draft(self, rows: Sequence[int], *, tentative: bool = False) -> Draft:
        return draft([self.members[row] for row in rows], tentative=tentative)

    def _ruled(self, different: Sequence[Pair]) -> Groups:
        groups = Groups(self._source.tolist(), different)
        for a, b in self.same:
            if not groups.ruled_apart(a, b):
                groups.join(a, b)
        return groups

    @cached_property
    def _sure(self) -> tuple[np.ndarray, np.ndarray]:
        """Links between close sources come first, so that a `different` cuts a chain where it was said."""
        sure = self.links.filter("sure")
        a, b = sure["a"].to_numpy(), sure["b"].to_numpy()
        order = np.lexsort((-sure["score"].to_numpy(), self._source[b] - self._source[a]))
        return a[order], b[order]

    @cached_property
    def concepts(self) -> Groups:
        """The best grouping."""
        groups, (a, b) = self._ruled(self.different), self._sure
        # Only links that repeat a label are followed one by one. All others must convince on average.
        label = distinct(variable.label.casefold() or variable.name.casefold() for variable in self.variables)[1]
        repeated = label[a] == label[b]
        chain(a[repeated], b[repeated], self._source.tolist(), groups)
        ends = self.links["a"].to_numpy(), self.links["b"].to_numpy()
        join_likely(groups, *ends, self.links["probability"].to_numpy(), hard_ban=self._hard_ban)
        return groups

    @cached_property
    def _chains(self) -> Groups:
        """What Plait accepts by itself: near-certain links within a concept, where every code has a sure rule."""
        a, b = self._sure
        concept = np.array(self.concepts.of, np.int32)
        kept = (concept[a] == concept[b]) & (not self._reviewed_only)
        kind = distinct(member.signature for member in self.members)[1].tolist()

        def witnesses(rows: list[int]) -> list[int]:
            return list({kind[row]: row for row in rows if self.members[row].scale != "empty"}.values())[:_WITNESSES]

        def fits(x: int, y: int, chains: Groups) -> bool:
            # Likeness is not transitive: a variable with no values is like both kilograms and pounds.
            ours, theirs = (witnesses(chains.members[chains.of[row]]) for row in (x, y))
            unseen = [(p, q) for p, q in product(ours, theirs) if kind[p] != kind[q]]
            return not any(self._doubt(*pair) for pair in [(x, y), *(unseen or zip(ours, theirs, strict=False))])

        return chain(a[kept], b[kept], self._source.tolist(), self._ruled(self.different + self._reopened), fits)

    def _doubt(self, a: int, b: int) -> str:
        return self.draft((a, b)).doubt

    @cached_property
    def accepted(self) -> Groups:
        """Chains, joined where a person said `same`."""
        groups = self._ruled(self.different)
        for first, *others in self._chains.listed():
            for other in others:
                groups.join(first, other)
        return groups

    @cached_property
    def columns(self) -> list[Column]:
        stacks: list[tuple[list[int], Draft]] = []
        for rows in self.accepted.listed():
            parts = defaultdict(list)
            for row in rows:
                parts[self._chains.of[row]].append(row)
            stacks += self._stack(list(parts.values()))
        # The widest column of a name gets it bare. Letter case does not tell columns apart in SAS or SQL.
        taken, columns = {"source"}, []
        for rows, drafted in sorted(stacks, key=lambda stack: (-len(stack[0]), stack[0])):
            first = self.variables[rows[0]]
            name = first.name if first.name.casefold() not in taken else f"{first.name}__{first.source}"
            while name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
            columns.append(Column(name, rows, drafted))
        return sorted(columns, key=lambda column: column.rows[0])

    def _stack(self, parts: list[list[int]]) -> Iterator[tuple[list[int], Draft]]:
        """As few columns as the rules allow. A chain with an open rule, or a variable that clashes, stands aside."""
        rows = sorted(row for part in parts for row in part)
        drafted = self.draft(rows)
        rules = dict(zip(rows, drafted.rules, strict=True))
        held = {row for row in rows if any(rule.status == "open" for rule in rules[row])} if len(rows) > 1 else set()
        if held and len(parts) > 1:
            held = {row for part in parts if held.intersection(part) for row in part}
        if not (held := held or self._clashing(parts, rules)):
            yield rows, drafted
        elif len(held) == len(rows):
            for part in parts if len(parts) > 1 else [[row] for row in rows]:
                yield from self._stack([part])
        else:
            for side in (False, True):
                yield from self._stack([kept for part in parts if (kept := [r for r in part if (r in held) == side])])

    def _clashing(self, parts: list[list[int]], rules: dict[int, list[Rule]]) -> set[int]:
        by_source = defaultdict(list)
        for part in sorted(parts, key=len, reverse=True):
            for row in part:
                by_source[self._source[row]].append(row)
        pairs = (pair for rows in by_source.values() for pair in combinations(rows, 2))
        return {b for a, b in pairs if self._clash(self.variables[a], rules[a], self.variables[b], rules[b])}

    @cached_property
    def column_of(self) -> dict[int, Column]:
        return {row: column for column in self.columns for row in column.rows}

    def named(self, groups: Groups) -> dict[str, list[int]]:
        """Each group under the name of its widest column, whose variables come first."""
        named = {}
        for rows in groups.listed():
            main = max((self.column_of[row] for row in rows), key=lambda column: len(column.rows))
            named[main.name] = main.rows + [row for row in rows if self.column_of[row] is not main]
        return named

    @cached_property
    def open_candidates(self) -> pl.DataFrame:
        """One question per two chains, likeliest first, and none that other questions would answer."""
        accepted, concept = np.array(self.accepted.of, np.int32), self.concepts.of
        reopened = pl.DataFrame([sorted(pair) for pair in self._reopened], {"a": pl.Int32, "b": pl.Int32}, orient="row")
        links = pl.concat([self.links, reopened.with_columns(probability=pl.lit(0.5, pl.Float32))], how="diagonal")
        x, y = accepted[links["a"].to_numpy()], accepted[links["b"].to_numpy()]
        links = links.with_columns(x=np.minimum(x, y), y=np.maximum(x, y)).filter(pl.col("x") != pl.col("y"))
        links = links.sort("probability", "score", "a", "b", descending=[True, True, False, False], nulls_last=True)
        links = links.unique(["x", "y"], keep="first", maintain_order=True)
        spanned, met, asked = Groups(self._source.tolist()), set(), []
        for first, second in links.select("x", "y").iter_rows():
            if concept[first] == concept[second]:
                asked.append(spanned.of[first] != spanned.of[second])
                spanned.join(first, second)
            else:
                between = frozenset((concept[first], concept[second]))
                asked.append(between not in met and not self.concepts.ruled_apart(first, second))
                met.add(between)
        return links.filter(pl.Series(asked, dtype=pl.Boolean)).drop("x", "y")


def harmonize(state: State, artifacts: Artifacts, *, reviewed_only: bool = False) -> Harmonization:
    assert state.result is not None
    links = pl.scan_parquet(artifacts.path(state.result.links), glob=False)
    return Harmonization(
        variables_of(state.sources, artifacts),
        links.filter(pl.col("probability") >= WORTH_ASKING).collect(),
        state.decisions,
        Rows(state.sources, artifacts).clash,
        hard_ban=state.result.options.method == "hgnn" and state.result.options.graph.banlist,
        reviewed_only=reviewed_only,
    )
