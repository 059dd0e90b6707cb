"""Link: variables in, scored candidates out.

The artifact has a row per candidate: `a` < `b` (places in the list of variables), `score` (for ranking), `probability`,
`sure` (near certain, and with no close rival), then what each evidence adds to the log-odds.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from plait.domain.decision import Decision, standing
from plait.domain.encoding import Encode
from plait.domain.errors import InputError
from plait.domain.link_options import LinkOptions
from plait.domain.progress import Progress, silent
from plait.domain.state import Result
from plait.domain.variable import Variable
from plait.matching import hgnn
from plait.matching.neighbours import neighbours
from plait.matching.pairs import search_depth
from plait.matching.retrieval import nearest_pairs, same_name_pairs, union
from plait.matching.views import Rows, View, distinct
from plait.matching.wording import plain
from plait.stages.artifacts import Artifacts
from plait.stages.candidates import SCHEMA, WORTH_ASKING
from plait.stages.scoring import scored_candidates

_MAX_PAIRS = 100_000_000


def link(
    variables: Sequence[Variable],
    decisions: Sequence[Decision],
    options: LinkOptions,
    encode: Encode,
    artifacts: Artifacts,
    progress: Progress = silent,
    depth: int = 0,
) -> str:
    """`depth` asks for at least that many partners per variable in each other source."""
    sources, source = distinct(variable.source for variable in variables)
    depth = max(depth, search_depth(variables))
    if int(np.minimum(np.bincount(source), depth) @ (len(source) - np.bincount(source))) > _MAX_PAIRS:
        raise InputError(
            f"{len(variables):,} variables in {len(sources):,} sources, at {depth} partners each, would give over "
            f"{_MAX_PAIRS:,} candidates. Link fewer sources at a time."
        )
    if len(sources) < 2:
        links = pl.DataFrame(schema=SCHEMA)
    elif options.method == "hgnn":
        links = _by_graph(variables, source, decisions, options, encode, depth, progress)
    else:
        graph = hgnn.graph_evidence(variables, encode, options.graph.seed, progress)
        links = scored_candidates(variables, graph, decisions, options, encode, depth, progress)
    links.cast(pl.Schema(SCHEMA)).write_parquet(scratch := artifacts.scratch(), compression="lz4")
    return artifacts.put(scratch)


def ranked(
    variables: Sequence[Variable], result: Result, top: int, encode: Encode, artifacts: Artifacts, progress: Progress
) -> pl.DataFrame:
    """Each variable's `top` best in every other source, by a deeper search than the stored one if need be."""
    digest = result.links
    if top > search_depth(variables):
        digest = link(variables, (), result.options, encode, artifacts, progress, top)
    links = pl.read_parquet(artifacts.path(digest), columns=["a", "b", "score"], glob=False)
    return neighbours(variables, links["a"].to_numpy(), links["b"].to_numpy(), links["score"].to_numpy(), top)


def _by_graph(
    variables: Sequence[Variable],
    source: Rows,
    decisions: Sequence[Decision],
    options: LinkOptions,
    encode: Encode,
    depth: int,
    progress: Progress,
) -> pl.DataFrame:
    """The paper's method. It has no probabilities, so these only put its candidates in order."""
    verdicts = [(frozenset((d.a[1], d.b[1])), d.verdict) for d in standing(decisions) if d.b and d.a[1] != d.b[1]]
    confirmed = {names for names, verdict in verdicts if verdict == "same"}
    vectors, proposed = hgnn.propose(variables, encode, options.graph, confirmed, {n for n, _ in verdicts}, progress)
    if confirmed:  # later rounds leave confirmed names out, but every variable keeps its neighbours
        vectors = hgnn.embed(variables, encode, options.graph, progress)
    name = distinct(variable.name.casefold() for variable in variables)[1]
    ends = proposed["a"].to_numpy(), proposed["b"].to_numpy()
    found = nearest_pairs(vectors, source, depth, progress), same_name_pairs(name, source), ends
    a, b = union(len(variables), *found)
    cosine = View(np.arange(len(variables), dtype=np.int32), vectors).dot(a, b)
    banned = hgnn.banned(variables, a, b) & options.graph.banlist
    label = distinct(plain(variable.label) for variable in variables)[1]
    links = pl.DataFrame({"a": a, "b": b, "score": cosine - 2 * banned, "x": name[a], "y": name[b]})
    # The paper takes one name for one concept. Plait accepts that unasked only if the label is the same too.
    same_name = pl.col("x") == pl.col("y")
    links = links.with_columns(sure=same_name & pl.Series(label[a] == label[b]))
    both_ways = pl.DataFrame({"x": name[np.r_[ends]], "y": name[np.r_[ends[::-1]]]})
    both_ways = both_ways.with_columns(cosine=np.tile(proposed["score"].to_numpy(), 2))
    best = (pl.col("cosine") == pl.col("cosine").max().over("x")) & (
        pl.col("cosine") == pl.col("cosine").max().over("y")
    )
    share = pl.when(best).then(0.9).otherwise(0.3)  # only names that are each other's best join unasked
    both_ways = both_ways.select("x", "y", proposed=(share * pl.col("cosine")).clip(WORTH_ASKING))
    chance = pl.when("sure").then(1.0).when(same_name).then(0.9).otherwise(pl.col("proposed").fill_null(0))
    links = links.join(both_ways, on=["x", "y"], how="left", maintain_order="left")
    return links.select("a", "b", "score", chance.alias("probability"), "sure")
