"""Harmonize: candidates and decisions in; concepts, the export's columns and their rules out."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, groupby, product

import numpy as np
import polars as pl

from plait.domain.decision import Decision, Key
from plait.domain.errors import InputError
from plait.domain.rule import Rule
from plait.domain.state import State
from plait.domain.variable import Variable
from plait.domain.visits import split_visit
from plait.matching.grouping import Groups, Pair, chain, join_likely
from plait.matching.views import Rows as RowNumbers
from plait.matching.views import distinct
from plait.recode.draft import Draft, draft
from plait.recode.member import Member
from plait.stages.artifacts import Artifacts
from plait.stages.candidates import WORTH_ASKING, plausible_links
from plait.stages.columns import Column, Stack, named_columns, stacks
from plait.stages.ingest import variables_of
from plait.stages.queue import open_candidates
from plait.stages.rows import Rows
from plait.stages.verdicts import Verdicts

# Whether two variables of one source, under their rules, ever give one row two different values.
Clash = Callable[[Variable, Sequence[Rule], Variable, Sequence[Rule]], bool]

_WITNESSES = 4


@dataclass(eq=False)
class Linked:
    """A link run's outcome, and the work on it that stays good from one decision to the next."""

    variables: Sequence[Variable]
    links: pl.DataFrame
    clash: Clash
    hard_ban: bool = False
    names: Mapping[Key, str] = field(default_factory=dict)
    target: str = ""
    drafts: dict[tuple[object, ...], Draft] = field(default_factory=dict)
    doubts: dict[tuple[object, ...], str] = field(default_factory=dict)
    bases: dict[Pair, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.row_of: dict[Key, int] = {variable.key: row for row, variable in enumerate(self.variables)}
        self.source = distinct(variable.source for variable in self.variables)[1]
        self.members = [Member(variable, leads=variable.source == self.target) for variable in self.variables]

    @cached_property
    def sure(self) -> tuple[RowNumbers, RowNumbers, np.ndarray]:
        """The near-certain links, and which of them repeat a label.

        Links between close sources come first, so that a `different` cuts a chain where it was said.
        """
        sure = self.links.filter("sure")
        a, b = sure["a"].to_numpy(), sure["b"].to_numpy()
        order = np.lexsort((-sure["score"].to_numpy(), self.source[b] - self.source[a]))
        label = distinct(variable.label.casefold() or variable.name.casefold() for variable in self.variables)[1]
        return a[order], b[order], (label[a] == label[b])[order]

    @cached_property
    def filled(self) -> np.ndarray:
        return np.array([v.profile.valid / max(v.profile.rows, 1) if v.profile else 1 for v in self.variables])

    @cached_property
    def likely(self) -> tuple[RowNumbers, RowNumbers, np.ndarray]:
        links = self.links.filter(pl.col("probability") >= WORTH_ASKING)
        return links["a"].to_numpy(), links["b"].to_numpy(), links["probability"].to_numpy()


class Harmonization:
    """What follows from one state of a project. Variables are known by their row in `variables`."""

    def __init__(
        self, linked: Linked, decisions: Sequence[Decision], *, reviewed_only: bool = False, long: bool = False
    ) -> None:
        self.linked, self.decisions, self.long, self._reviewed_only = linked, decisions, long, reviewed_only
        self.variables, self.links, self.row_of = linked.variables, linked.links, linked.row_of
        self._source: list[int] = linked.source.tolist()
        self.verdicts = Verdicts(self.variables, decisions, self.row_of, linked.bases)
        self.same: list[Pair] = list(self.verdicts.same)
        self.different: list[Pair] = list(self.verdicts.different)
        self.members = list(linked.members)
        for row in self.verdicts.rules:
            self.members[row] = replace(self.members[row], reviewed=self.verdicts.rules_of(row))

    def draft(self, rows: Sequence[int], *, tentative: bool = False) -> Draft:
        members = [self.members[row] for row in rows]
        if any(member.reviewed for member in members):
            return draft(members, tentative=tentative)
        if (key := (*rows, tentative)) not in self.linked.drafts:
            self.linked.drafts[key] = draft(members, tentative=tentative)
        return self.linked.drafts[key]

    def doubt(self, a: int, b: int) -> str:
        """Why Plait may not stack the two unasked, even if they are the same; empty if it may."""
        x, y = self.members[a], self.members[b]
        if x.reviewed or y.reviewed:
            # A doubt falls on the second of a pair, where a person's rule would hide it.
            doubt = draft([x, y]).doubt or ("" if x.reviewed and y.reviewed else draft([y, x]).doubt)
            if doubt or self.verdicts.imported.isdisjoint((a, b)):
                return doubt
            x, y = self.linked.members[a], self.linked.members[b]  # imported rules were not written for this pair
        key = (x.signature, y.signature) if x.is_described and y.is_described else (a, b)
        if key not in self.linked.doubts:
            self.linked.doubts[key] = draft([x, y]).doubt
        return self.linked.doubts[key]

    @cached_property
    def concepts(self) -> Groups:
        """The best grouping.

        A `same` is said of two wholes, so it joins them last. Joined first, the pair would dilute its own links.
        """
        groups = self.verdicts.groups(self._source)
        circles = ((groups.members[groups.of[a]], groups.members[groups.of[b]]) for a, b in self.different)
        apart = {pair for ours, theirs in circles for pair in product(ours, theirs)}
        opposed = {row for pair in self.different for row in pair}
        wholes, torn = self._grown(Groups(self._source, apart)), False
        for rows in wholes.listed() if self.same else ():
            known = list({groups.of[row] for row in rows if row in self.approvals or row in opposed})
            if any(groups.ruled_apart(*pair) for pair in combinations(known, 2)):
                torn = True
            else:
                for row in rows[1:]:
                    groups.join(rows[0], row)
        return self._grown(groups) if torn else groups if self.same else wholes

    def _grown(self, groups: Groups) -> Groups:
        a, b, repeated = self.linked.sure
        # Only links that repeat a label are followed one by one. All others must convince on average.
        chain(a[repeated], b[repeated], self._source, groups)
        self._join_repeats(groups)
        # Notes spell one heading in several ways, so a source often has several fields of one concept.
        prose = {row for row, variable in enumerate(self.variables) if variable.form == "prose"}
        join_likely(groups, *self.linked.likely, hard_ban=self.linked.hard_ban, unbanned=prose)
        return groups

    @cached_property
    def _chains(self) -> Groups:
        """What Plait accepts by itself: near-certain links within a concept, where every code has a sure rule."""
        a, b, _ = self.linked.sure
        concept = np.array(self.concepts.of, np.int32)
        kept = (concept[a] == concept[b]) & (not self._reviewed_only)
        kind = distinct(member.signature for member in self.members)[1].tolist()

        def witnesses(rows: list[int]) -> list[int]:
            return list({kind[row]: row for row in rows if self.members[row].scale != "empty"}.values())[:_WITNESSES]

        def fits(x: int, y: int, chains: Groups) -> bool:
            # Likeness is not transitive: a variable with no values is like both kilograms and pounds.
            ours, theirs = (witnesses(chains.members[chains.of[row]]) for row in (x, y))
            unseen = [(p, q) for p, q in product(ours, theirs) if kind[p] != kind[q]]
            if not unseen and "empty" in (self.members[x].scale, self.members[y].scale):
                unseen = list(zip(ours, theirs, strict=False))
            return not any(self.doubt(*pair) for pair in [(x, y), *unseen])

        return chain(a[kept], b[kept], self._source, self.verdicts.groups(self._source, self.verdicts.reopened), fits)

    @cached_property
    def accepted(self) -> Groups:
        """Chains, joined where a person said `same`."""
        groups = self.verdicts.groups(self._source)
        for first, *others in self._chains.listed():
            for other in others:
                groups.join(first, other)
        if not self._reviewed_only:
            self._join_repeats(groups)
        return groups

    @cached_property
    def visit_of(self) -> dict[int, str]:
        """In a long table, the visit of each variable of a source that spans several."""
        found: dict[int, str] = {}
        for _, rows in groupby(range(len(self.variables)) if self.long else (), self._source.__getitem__):
            own = {row: visit for row in rows if (visit := split_visit(self.variables[row])[1])}
            found |= own if len(set(own.values())) > 1 else {}
        return found

    def _join_repeats(self, groups: Groups) -> None:
        """Variables of one source that differ only in their visit."""
        repeats: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)
        for row, visit in self.visit_of.items():
            if subject := split_visit(self.variables[row])[0]:
                seen = repeats[self._source[row], subject]
                first = next(iter(seen.values()), row)
                if (
                    seen.setdefault(visit, row) == row
                    and not self.doubt(first, row)
                    and not groups.ruled_apart(first, row)
                ):
                    groups.join(first, row)

    @cached_property
    def columns(self) -> list[Column]:
        found: list[Stack] = []
        for rows in self.accepted.listed():
            chains = defaultdict(list)
            for row in rows:
                chains[self._chains.of[row]].append(row)
            found += stacks(list(chains.values()), self.draft, self._clashing)
        return named_columns(
            found, self.variables, self.linked.names, self._target_names | self.verdicts.names, ["visit"] * self.long
        )

    @cached_property
    def _target_names(self) -> dict[int, str]:
        return {row: member.variable.name for row, member in enumerate(self.members) if member.leads}

    def _clashing(self, chains: list[list[int]], rules: Mapping[int, list[Rule]]) -> set[int]:
        by_source = defaultdict(list)
        for row in (row for rows in sorted(chains, key=len, reverse=True) for row in rows):
            by_source[self._source[row]].append(row)
        return {
            b
            for rows in by_source.values()
            for a, b in combinations(rows, 2)
            if not (a in self.visit_of and b in self.visit_of and self.visit_of[a] != self.visit_of[b])
            and self.linked.clash(self.variables[a], rules[a], self.variables[b], rules[b])
        }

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
    def drafts(self) -> list[Column]:
        """Each concept of the best grouping as the column that it would be."""
        return self.drafts_of(range(len(self.variables)))

    def drafts_of(self, wanted: Iterable[int]) -> list[Column]:
        """The same, for only the concepts of these variables."""
        groups = {self.concepts.of[row] for row in wanted}
        return [
            main
            if (main := self.column_of[rows[0]]).rows == rows
            else Column(name, rows, self.draft(rows, tentative=True))
            for name, rows in self.named(self.concepts).items()
            if self.concepts.of[rows[0]] in groups
        ]

    @cached_property
    def open_candidates(self) -> pl.DataFrame:
        return open_candidates(self.links, self.accepted, self.concepts, self.verdicts, self.linked.filled)

    def column_names(self, sources: Collection[str]) -> list[tuple[str, str, str]]:
        """Source, variable and name for the next link of these sources to honour: older names, then by width."""

        def heir(rows: list[int]) -> Key | None:
            return next((self.variables[row].key for row in rows if self.variables[row].source in sources), None)

        names: dict[Key | None, str] = {}
        for key, name in self.linked.names.items():
            if (row := self.row_of.get(key)) is not None:
                names.setdefault(heir([row, *self.column_of[row].rows]), name)
        known = set(names.values())
        for column in sorted(self.columns, key=lambda column: -len(column.rows)):
            if column.name not in known:
                names[heir(column.rows)] = column.name
        return [(*key, name) for key, name in names.items() if key]

    def columns_with_data(self, sources: Sequence[str]) -> Iterator[Column]:
        chosen = set(sources)
        return (self.column_of[row] for row, v in enumerate(self.variables) if v.profile and v.source in chosen)

    def identifying(self, listed: Sequence[str]) -> set[Column]:
        """The columns that hold a variable that is listed, or that its codebook marks as an identifier."""
        wanted, met, found = {name.casefold() for name in listed}, set(), set()
        for row, v in enumerate(self.variables):
            spellings = {name.casefold() for name in (v.name, f"{v.source}:{v.name}", self.column_of[row].name)}
            if v.identifier or spellings & wanted:
                met |= spellings
                found.add(self.column_of[row])
        if wanted - met:
            raise InputError(f"plait.yaml, identifiers: the project has no variable {min(wanted - met)}.")
        return found

    @cached_property
    def approvals(self) -> dict[int, Decision]:
        return {row: decision for pair, decision in self.verdicts.same.items() for row in pair}

    def linked_by(self, row: int) -> str:
        """Who put the variable in its column."""
        if len(self.column_of[row].rows) == 1:
            return ""
        if row in self.approvals:
            return self.approvals[row].signature
        peers = self._chains.members[self._chains.of[row]]
        approval = next((self.approvals[peer] for peer in peers if peer in self.approvals), None)
        return "Plait" + (f", in a chain approved by {approval.signature}" if approval else "")


def harmonize(
    state: State,
    artifacts: Artifacts,
    *,
    reviewed_only: bool = False,
    long: bool = False,
    target: str = "",
    linked: Linked | None = None,
) -> Harmonization:
    """`linked` is that of an earlier harmonization of the same result, whose work is then reused."""
    assert state.result is not None
    options = state.result.options
    linked = linked or Linked(
        variables_of(state.sources, artifacts),
        plausible_links(artifacts.path(state.result.links)),
        Rows(state.sources, artifacts).clash,
        options.method == "hgnn" and options.graph.banlist,
        {(source, variable): name for source, variable, name in state.result.names},
        target,
    )
    return Harmonization(linked, state.decisions, reviewed_only=reviewed_only, long=long)
