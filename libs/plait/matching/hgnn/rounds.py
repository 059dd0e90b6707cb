"""The paper's method from variables to candidates, one review round at a time."""

from collections.abc import Sequence, Set

import numpy as np
import polars as pl

from plait.domain.encoding import Encode, Vectors
from plait.domain.graph_settings import GraphSettings
from plait.domain.progress import Progress, silent
from plait.domain.variable import Variable
from plait.matching.hgnn.candidates import name_pairs
from plait.matching.hgnn.graph import build_graph


def embed(
    variables: Sequence[Variable], encode: Encode, settings: GraphSettings, progress: Progress = silent
) -> Vectors:
    """A unit vector for each variable, by the paper's method."""
    if not variables:
        return np.zeros((0, settings.dimension), dtype=np.float32)
    from plait.matching.hgnn.geometric import GeometricConvolution
    from plait.matching.hgnn.training import train

    return train(build_graph(variables, encode), settings, GeometricConvolution, progress)[: len(variables)]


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
    names = [v.name.casefold() for v in variables]
    settled = {name.casefold() for pair in confirmed for name in pair}
    seen = {frozenset(name.casefold() for name in pair) for pair in checked}
    rows = np.flatnonzero([name not in settled for name in names])
    vectors = np.zeros((len(variables), settings.dimension), dtype=np.float32)
    if not len(rows):
        return vectors, pl.DataFrame(schema={"a": pl.Int64, "b": pl.Int64, "score": pl.Float32})
    remaining = [variables[row] for row in rows.tolist()]
    vectors[rows] = embed(remaining, encode, settings, progress)
    pairs = name_pairs(remaining, vectors[rows], settings)
    pairs = pairs.with_columns(a=rows[pairs["a"].to_numpy()], b=rows[pairs["b"].to_numpy()])
    new = [frozenset((names[a], names[b])) not in seen for a, b, _ in pairs.iter_rows()]
    return vectors, pairs.filter(pl.Series(new, dtype=pl.Boolean))
