"""Link: variables in, scored candidates out.

The artifact has a row per candidate: `a` < `b` (places in the list of variables), `score` (for ranking), `probability`,
`sure` (near certain, and with no close rival), then what each evidence adds to the log-odds.
"""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version

import msgspec
import numpy as np
import polars as pl

from plait.domain.decision import APART, Decision, standing
from plait.domain.encoding import Encode, Vectors
from plait.domain.errors import InputError
from plait.domain.link_options import LinkOptions
from plait.domain.progress import Progress, silent
from plait.domain.source import Source
from plait.domain.state import LinkPlan, Result, State
from plait.domain.variable import Variable
from plait.matching import hgnn
from plait.matching.neighbours import neighbours
from plait.matching.pairs import search_depth
from plait.matching.retrieval import nearest_pairs, same_name_pairs, union
from plait.matching.views import Rows, View, distinct
from plait.matching.wording import plain
from plait.stages.artifacts import Artifacts
from plait.stages.candidates import SCHEMA, WORTH_ASKING
from plait.stages.content import content_evidence
from plait.stages.ingest import in_order
from plait.stages.scoring import scored_candidates
from plait.stages.sonar import sonar_candidates

_MAX_PAIRS = 100_000_000


def plan_link(state: State, sources: Sequence[Source], options: LinkOptions) -> LinkPlan:
    if not (ordered := in_order(sources)):
        raise InputError("A project needs at least one source. To start again, delete its folder.")
    options = options.reading({source.name: source.table for source in ordered if source.table})
    verdicts = [decision for decision in standing(state.decisions) if decision.b or options.subgroups]
    job = msgspec.json.encode([version("plait"), [source.variables for source in ordered], options, verdicts])
    inputs = hashlib.sha256(job).hexdigest()
    known = state.result.links if state.result and state.result.inputs == inputs else None
    return LinkPlan(ordered, options, verdicts, inputs, known, len(state.decisions))


def link(
    variables: Sequence[Variable],
    decisions: Sequence[Decision],
    options: LinkOptions,
    encode: Encode,
    artifacts: Artifacts,
    progress: Progress = silent,
    depth: int = 0,
    train: hgnn.Train = hgnn.train_here,
    also: Sequence[tuple[Rows, Rows]] = (),
) -> str:
    """The three steps that a cluster gives to its graph, trainer and index services.

    `depth` asks for at least that many partners per variable in each other source, and `also` for these pairs' scores.
    """
    trained = [train(task, progress) for task in graphs(variables, decisions, options, encode, depth)]
    return candidates(variables, trained, decisions, options, encode, artifacts, progress, depth, also)


def graphs(
    variables: Sequence[Variable], decisions: Sequence[Decision], options: LinkOptions, encode: Encode, depth: int = 0
) -> list[hgnn.Task]:
    """What must be trained. The first task covers every variable."""
    sources, source = distinct(variable.source for variable in variables)
    depth = max(depth, search_depth(variables))
    askers = len(source) - np.bincount(source) * (options.method != "sonar")  # which also searches within a source
    if int(np.minimum(np.bincount(source), depth) @ askers) > _MAX_PAIRS:
        raise InputError(
            f"{len(variables):,} variables in {len(sources):,} sources, at {depth} partners each, would give over "
            f"{_MAX_PAIRS:,} candidates. Link fewer sources at a time."
        )
    if len(sources) < 2 or options.method in ("sonar", "hausdorff"):
        return []
    if options.method != "hgnn":
        return [hgnn.evidence_task(variables, encode, options.graph.seed)]
    # Later rounds leave confirmed names out, but every variable keeps its neighbours.
    remaining = [variables[row] for row in hgnn.open_rows(variables, _name_pairs(decisions, "same")).tolist()]
    rounds = [variables, remaining] if 0 < len(remaining) < len(variables) else [variables]
    return [hgnn.paper_task(each, encode, options.graph) for each in rounds]


def candidates(
    variables: Sequence[Variable],
    trained: Sequence[Vectors],
    decisions: Sequence[Decision],
    options: LinkOptions,
    encode: Encode,
    artifacts: Artifacts,
    progress: Progress = silent,
    depth: int = 0,
    also: Sequence[tuple[Rows, Rows]] = (),
) -> str:
    """`trained` has the vectors of each task of `graphs`."""
    depth = max(depth, search_depth(variables))
    if options.method == "sonar":
        links = sonar_candidates(variables, decisions, options, encode, artifacts, depth, progress, also)
    elif options.method == "hausdorff":
        from plait.stages.hausdorff import hausdorff_candidates  # SciPy's clustering is slow to import

        links = hausdorff_candidates(variables, options, artifacts, progress, also)
    elif not trained:
        links = pl.DataFrame(schema=SCHEMA)
    elif options.method == "hgnn":
        links = _by_graph(variables, trained, decisions, options, depth, progress, also)
    else:
        content = content_evidence(variables, options, encode, artifacts)
        links = scored_candidates(variables, trained[0], decisions, options, encode, depth, progress, also, content)
    links = links if "alone" in links.columns else links.with_columns(alone=None)
    links.cast(pl.Schema(SCHEMA)).write_parquet(scratch := artifacts.scratch(), compression="lz4")
    return artifacts.put(scratch)


def ranked(
    variables: Sequence[Variable],
    result: Result,
    top: int,
    encode: Encode,
    artifacts: Artifacts,
    progress: Progress,
    train: hgnn.Train = hgnn.train_here,
    decisions: Sequence[Decision] = (),
    within: bool = False,
) -> pl.DataFrame:
    """Each variable's `top` best in every other source, by a deeper search than the stored one if need be."""
    if within and result.options.method != "sonar":
        raise InputError("Only the method sonar matches within a source. Run: plait link --method sonar")
    digest = result.links
    if top > search_depth(variables):
        digest = link(variables, decisions[: result.learned], result.options, encode, artifacts, progress, top, train)
    links = pl.read_parquet(artifacts.path(digest), columns=["a", "b", "score"], glob=False)
    source = distinct(variable.source for variable in variables)[1]
    links = links.filter((source[links["a"].to_numpy()] == source[links["b"].to_numpy()]) == within)
    return neighbours(variables, links["a"].to_numpy(), links["b"].to_numpy(), links["score"].to_numpy(), top)


def _name_pairs(decisions: Sequence[Decision], *verdicts: str) -> set[frozenset[str]]:
    named = ((d.a[1], d.b[1]) for d in standing(decisions) if d.b and d.verdict in verdicts)
    return {frozenset(names) for names in named if names[0] != names[1]}


def _by_graph(
    variables: Sequence[Variable],
    trained: Sequence[Vectors],
    decisions: Sequence[Decision],
    options: LinkOptions,
    depth: int,
    progress: Progress,
    also: Sequence[tuple[Rows, Rows]],
) -> pl.DataFrame:
    """The paper's method. It has no probabilities, so these only put its candidates in order."""
    rows = hgnn.open_rows(variables, _name_pairs(decisions, "same"))
    proposed = hgnn.proposals(variables, rows, trained[-1], options.graph, _name_pairs(decisions, "same", *APART))
    vectors, source = trained[0], distinct(variable.source for variable in variables)[1]
    name = distinct(variable.name.casefold() for variable in variables)[1]
    ends = proposed["a"].to_numpy(), proposed["b"].to_numpy()
    found = nearest_pairs(vectors, source, depth, progress), same_name_pairs(name, source), ends
    a, b = union(len(variables), *found, *also)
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
