"""The paper's method from variables to candidates, one review round at a time."""

from collections.abc import Sequence, Set

import numpy as np
import polars as pl

from plait.domain.encoding import Encode, Vectors
from plait.domain.graph_settings import GraphSettings
from plait.domain.progress import Progress, silent
from plait.domain.variable import Variable
from plait.matching.hgnn.banlist import Rows
from plait.matching.hgnn.candidates import name_pairs
from plait.matching.hgnn.graph import build_graph
from plait.matching.hgnn.task import Task, train_here


def embed(
    variables: Sequence[Variable], encode: Encode, settings: GraphSettings, progress: Progress = silent
) -> Vectors:
    """A unit vector for each variable, by the paper's method."""
    if not variables:
        return np.zeros((0, settings.dimension), dtype=np.float32)
    return train_here(paper_task(variables, encode, settings), progress)


def paper_task(variables: Sequence[Variable], encode: Encode, settings: GraphSettings) -> Task:
    return Task(build_graph(variables, encode), settings, np.arange(len(variables)), geometric=True)


def propose(
    variables: Sequence[Variable],
    encode: Encode,
    settings: GraphSettings,
    confirmed: Set[frozenset[str]],
    checked: Set[frozenset[str]],
    progress: Progress = silent,
) -> tuple[Vectors, pl.DataFrame]:
    """Train without the names in `confirmed` pairs, and propose the pairs of names that are not yet `checked`.

    Returns a vector for each variable (zeros for those left out) and a row for each pair of names, best first: `a` and
    `b`, the row numbers of its nearest two variables, and their cosine as `score`.
    """
    rows = open_rows(variables, confirmed)
    vectors = np.zeros((len(variables), settings.dimension), dtype=np.float32)
    vectors[rows] = embed([variables[row] for row in rows.tolist()], encode, settings, progress)
    return vectors, proposals(variables, rows, vectors[rows], settings, checked)


def open_rows(variables: Sequence[Variable], confirmed: Set[frozenset[str]]) -> Rows:
    """The variables that the next round trains on."""
    settled = {name.casefold() for pair in confirmed for name in pair}
    return np.flatnonzero([v.name.casefold() not in settled for v in variables])


def proposals(
    variables: Sequence[Variable], rows: Rows, vectors: Vectors, settings: GraphSettings, checked: Set[frozenset[str]]
) -> pl.DataFrame:
    """What `propose` lists, given a vector for each of the open `rows`."""
    if not len(rows):
        return pl.DataFrame(schema={"a": pl.Int64, "b": pl.Int64, "score": pl.Float32})
    names = [v.name.casefold() for v in variables]
    seen = {frozenset(name.casefold() for name in pair) for pair in checked}
    pairs = name_pairs([variables[row] for row in rows.tolist()], vectors, settings)
    pairs = pairs.with_columns(a=rows[pairs["a"].to_numpy()], b=rows[pairs["b"].to_numpy()])
    new = [frozenset((names[a], names[b])) not in seen for a, b, _ in pairs.iter_rows()]
    return pairs.filter(pl.Series(new, dtype=pl.Boolean))
