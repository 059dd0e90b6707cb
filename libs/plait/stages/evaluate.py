"""Evaluate: the SONAR paper's measures of any method, against a gold standard, on concepts that it was not taught."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from plait import formats
from plait.domain.decision import Decision, Key, basis_of
from plait.domain.encoding import Encode
from plait.domain.errors import InputError
from plait.domain.link_options import LinkOptions
from plait.domain.variable import Variable
from plait.formats.sheets import place
from plait.matching.sonar.vectors import descriptions, pools
from plait.matching.views import Rows, View, distinct
from plait.stages.artifacts import Artifacts, load

Gold = Mapping[str, Sequence[int]]  # concept to its variables
# The artifact of a link that knows these decisions, and scores these pairs beside its own candidates.
Relink = Callable[[Sequence[Decision], tuple[Rows, Rows]], str]

_KS = (1, 3, 5, 10, 20)
_HARD_BELOW = 0.9
_MAX_POSITIVES, _FEWEST_NEGATIVES = 200, 200  # for each concept
_MAX_CONCEPTS = 20_000


def read_gold(sheet: Any, variables: Sequence[Variable]) -> Gold:
    table = formats.read_sheet(sheet, ("concept", "source", "variable"))
    row_of = {(v.source.casefold(), v.name.casefold()): row for row, v in enumerate(variables)}
    row_of |= {variable.key: row for row, variable in enumerate(variables)}
    gold = defaultdict(set)
    for line, concept, source, name in table.select("line", "concept", "source", "variable").iter_rows():
        row = row_of.get((source, name), row_of.get((source.casefold(), name.casefold())))
        if row is None:
            raise InputError(f"{place(sheet)}, line {line}: the project has no variable {name!r} in {source!r}.")
        if concept:
            gold[concept].add(row)
    if not 0 < sum(len(rows) > 1 for rows in gold.values()) <= _MAX_CONCEPTS:
        raise InputError(f"{place(sheet)}: needs 1 to {_MAX_CONCEPTS:,} concepts that have two or more variables.")
    return {concept: sorted(rows) for concept, rows in sorted(gold.items()) if len(rows) > 1}


@dataclass(frozen=True)
class _Case:
    """One concept, between sources or within them. The first `true` pairs are its own; the rest are random."""

    scope: str
    concept: str
    members: Rows
    a: Rows
    b: Rows
    true: int

    def auc(self, score: NDArray[np.floating]) -> float:
        ours, random = score[: self.true], np.sort(score[self.true :])
        below = np.searchsorted(random, ours, "left") + np.searchsorted(random, ours, "right")
        return float(below.mean() / (2 * len(random))) if len(random) else np.nan


def evaluate(
    gold: Gold,
    variables: Sequence[Variable],
    decisions: Sequence[Decision],
    options: LinkOptions,
    relink: Relink,
    baseline: Encode,
    artifacts: Artifacts,
    *,
    supervised: bool,
    top: int,
    seed: int,
) -> pl.DataFrame:
    """A row for each scope, then one for each concept. A concept is hard if `baseline` alone has a low AUC."""
    texts, random = descriptions(variables), np.random.default_rng(seed)
    source, pool = distinct(variable.source for variable in variables)[1], pools(variables, texts)
    taught = set(load(artifacts, options.tuned.taught, list[Key])) if options.tuned else set()
    tested = {name: rows for name, rows in gold.items() if taught.isdisjoint(variables[row].key for row in rows)}
    # Within a source, variables that share a description count once, as finding each other would prove nothing.
    scopes = {"between": np.arange(len(variables), dtype=np.int32)} | ({"within": pool} if options.subgroups else {})
    cases = [case for scope, head in scopes.items() for case in _cases(scope, head, tested, source, random)]
    if not cases:
        raise InputError(
            "No gold concept can be tested. One needs variables in two sources (or, for the method sonar, in one), and "
            "must not have been taught by `plait train`."
        )
    names = [list(tested)[at] for at in random.permutation(len(tested))]
    on_gold = _pooled_with(tested, tested, pool, variables)
    decided = any(each.b and not on_gold.isdisjoint((each.a, each.b)) for each in decisions)
    folds = [names[::2], names[1::2]] if supervised or decided else [names]
    kept, row = distinct(texts)
    words, rows = View(row, baseline(kept)), []
    for fold in map(set, folds):
        if not (own := [case for case in cases if case.concept in fold]):
            continue
        secret = _pooled_with(fold, gold, pool, variables)
        known = [each for each in decisions if not each.b or secret.isdisjoint((each.a, each.b))]
        known += _as_decisions(gold, variables, secret) if supervised else []
        a, b = np.concatenate([case.a for case in own]), np.concatenate([case.b for case in own])
        links = pl.read_parquet(artifacts.path(relink(known, (a, b))), columns=["a", "b", "score"], glob=False)
        asked = pl.DataFrame({"a": np.minimum(a, b), "b": np.maximum(a, b)})
        score = asked.join(links, on=["a", "b"], how="left", maintain_order="left")["score"].to_numpy()
        assert not np.isnan(score).any(), "the method must score every pair that it is given"
        ks, alone = [k for k in _KS if k < top] + [top], words.dot(a, b)
        found = _accuracies(own, links, scopes, source, ks, random)
        for case, (start, stop) in zip(own, pairwise(np.cumsum([0, *(len(case.a) for case in own)])), strict=True):
            auc, hard = case.auc(score[start:stop]), case.auc(alone[start:stop]) < _HARD_BELOW
            figures = {"auc": auc, "hard_concepts": int(hard), "hard_auc": auc if hard else np.nan}
            rows.append({"scope": case.scope, "concept": case.concept, "concepts": 1, **figures, **next(found)})
    return _with_means(pl.DataFrame(rows).fill_nan(None).sort("scope", "concept"), len(gold) - len(tested))


def _cases(scope: str, head: Rows, gold: Gold, source: Rows, random: np.random.Generator) -> Iterator[_Case]:
    """Random pairs come from the same two sources as the true ones, and are never a gold pair."""
    concepts: dict[int, set[str]] = defaultdict(set)
    for name, rows in gold.items():
        for row in head[list(rows)].tolist():
            concepts[row].add(name)
    heads = np.unique(head)
    sizes = np.bincount(source[heads])

    def any_beside(rows: Rows) -> Rows:
        return np.asarray(heads[(sizes.cumsum() - sizes)[source[rows]] + random.integers(sizes[source[rows]])])

    for name, rows in gold.items():
        members = np.unique(head[list(rows)])
        some = random.permutation(members)[:1000]
        a, b = (some[end] for end in np.triu_indices(len(some), 1))
        true = random.permutation(np.flatnonzero((source[a] == source[b]) == (scope == "within")))[:_MAX_POSITIVES]
        if len(true):
            like = np.resize(true, max(3 * len(true), _FEWEST_NEGATIVES))
            x, y = any_beside(a[like]), any_beside(b[like])
            false = [
                p != q and concepts[p].isdisjoint(concepts[q]) for p, q in zip(x.tolist(), y.tolist(), strict=True)
            ]
            yield _Case(scope, name, members, np.r_[a[true], x[false]], np.r_[b[true], y[false]], len(true))


def _pooled_with(concepts: Iterable[str], gold: Gold, pool: Rows, variables: Sequence[Variable]) -> set[Key]:
    """The concepts' variables, and those that share a source and a description with one."""
    pooled = np.isin(pool, pool[[row for name in concepts for row in gold[name]]])
    return {variables[row].key for row in np.flatnonzero(pooled).tolist()}


def _as_decisions(gold: Gold, variables: Sequence[Variable], secret: set[Key]) -> list[Decision]:
    """A variable in two concepts is left out, since it would make them one."""
    uses = Counter(row for rows in gold.values() for row in rows)
    known = (
        [variables[row] for row in rows if uses[row] == 1 and variables[row].key not in secret]
        for rows in gold.values()
    )
    return [Decision("same", x.key, y.key, basis=basis_of(x, y)) for own in known for x, y in pairwise(own)]


def _accuracies(
    cases: Sequence[_Case],
    links: pl.DataFrame,
    scopes: Mapping[str, Rows],
    source: Rows,
    ks: Sequence[int],
    random: np.random.Generator,
) -> Iterator[dict[str, float]]:
    """For each case, the share of variables with a partner in the first k, averaged over ordered pairs of sources."""
    asked = np.zeros(len(source), bool)
    asked[np.concatenate([case.members for case in cases])] = True
    ends = pl.concat([links, links.select(a="b", b="a", score="score")])
    ends = ends.filter(asked[ends["a"].to_numpy()])
    a, b = ends["a"].to_numpy(), ends["b"].to_numpy()
    counted = (source[a] != source[b]) | (scopes["within"][b] == b if "within" in scopes else False)
    ends = ends.with_columns(target=source[b], lot=random.permutation(len(source))[b]).filter(counted)
    ends = ends.sort("score", "lot", descending=True)  # equal scores are ranked by lot, not by the order of a file
    ends = ends.select("a", "b", "target", rank=pl.int_range(1, pl.len() + 1).over("a", "target"))
    case_of = np.repeat(np.arange(len(cases)), [len(case.members) for case in cases])
    rows, within = np.concatenate([case.members for case in cases]), np.array([c.scope == "within" for c in cases])
    members = pl.DataFrame({"case": case_of, "a": rows, "source": source[rows], "within": within[case_of]})
    targets = members.group_by("case", target="source").len()
    queries = members.join(targets, on="case").filter(
        pl.when("within")
        .then((pl.col("source") == pl.col("target")) & (pl.col("len") > 1))
        .otherwise(pl.col("source") != pl.col("target"))
    )
    hits = members.select("case", "a").join(ends.filter(pl.col("rank") <= ks[-1]), on="a")
    hits = hits.join(members.select("case", b="a"), on=["case", "b"]).group_by("case", "a", "target").min()
    shares = (
        queries.join(hits, on=["case", "a", "target"], how="left")
        .group_by("case", "source", "target")
        .agg((pl.col("rank") <= k).fill_null(False).mean().alias(f"acc@{k}") for k in ks)
    )
    return shares.drop("source", "target").group_by("case").mean().sort("case").drop("case").iter_rows(named=True)


def _with_means(concepts: pl.DataFrame, taught: int) -> pl.DataFrame:
    means = concepts.group_by("scope", maintain_order=True).agg(
        pl.col("concepts", "hard_concepts").sum(), pl.col(pl.Float64).mean()
    )
    left_out = pl.DataFrame({"scope": ["taught"], "concepts": [taught]}).filter(pl.col("concepts") > 0)
    return pl.concat([means, left_out, concepts], how="diagonal").select(concepts.columns)
