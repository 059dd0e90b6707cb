"""Candidate pairs: each variable with its nearest few in every other source, found by FAISS."""

from itertools import pairwise

import faiss
import numpy as np
import polars as pl

from plait.domain.encoding import Vectors
from plait.domain.progress import Progress, silent
from plait.matching.views import Rows, distinct

_EXACT_UP_TO = 200_000_000  # comparisons with one source; past this an inverted file searches a part of it
_LISTS, _VISITED = 64, 8
_INNER = faiss.METRIC_INNER_PRODUCT


def nearest_pairs(vectors: Vectors, source: Rows, depth: int, progress: Progress = silent) -> tuple[Rows, Rows]:
    """Distinct pairs (a, b) with a < b. `source` numbers each variable's source and is sorted."""
    count = len(vectors)
    # Waves repeat their variables, and equal vectors need asking only once.
    query_of = distinct(hash(vector.tobytes()) for vector in vectors)[1]
    first_with = np.unique(query_of, return_index=True)[1]
    bounds = np.flatnonzero(np.diff(source, prepend=-1, append=-1))
    pairs = []
    for done, (start, stop) in enumerate(pairwise(bounds), 1):
        askers = np.r_[0:start, stop:count]
        if len(askers):
            asked, place = np.unique(query_of[askers], return_inverse=True)
            found = _search(vectors[start:stop], vectors[first_with[asked]], min(depth, int(stop - start)))[place]
            pairs.append((np.broadcast_to(askers[:, None], found.shape)[found >= 0], found[found >= 0] + start))
        progress("Finding candidates", done, len(bounds) - 1)
    return union(count, *pairs)


def same_name_pairs(name: Rows, source: Rows) -> tuple[Rows, Rows]:
    """Every two variables of one name in different sources, however unlike they are otherwise."""
    named = pl.DataFrame({"name": name, "source": source}).with_row_index("a")
    named = named.filter(pl.len().over("name", "source") <= 2)  # a name in every table of a cohort picks out nothing
    both = named.join(named, on="name").filter(pl.col("source") < pl.col("source_right"))
    return both["a"].to_numpy().astype(np.int32), both["a_right"].to_numpy().astype(np.int32)


def union(count: int, *pairs: tuple[np.ndarray, np.ndarray]) -> tuple[Rows, Rows]:
    """The distinct pairs among `count` variables, sorted, with a < b."""
    keys = np.concatenate([np.minimum(a, b).astype(np.int64) * count + np.maximum(a, b) for a, b in pairs])
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return (keys // count).astype(np.int32), (keys % count).astype(np.int32)


def _search(stored: Vectors, queries: Vectors, depth: int) -> np.ndarray:
    count, width = stored.shape
    if count * len(queries) <= _EXACT_UP_TO or count < 40 * _LISTS:
        return np.asarray(faiss.knn(queries, stored, depth, _INNER)[1])
    lists = faiss.Kmeans(width, max(_LISTS, int(count**0.5) // 2), niter=10, spherical=True, min_points_per_centroid=1)
    lists.train(stored)
    home, visited = lists.index.search(stored, 1)[1].ravel(), lists.index.search(queries, _VISITED)[1]
    best = faiss.ResultHeap(len(queries), depth, keep_max=True)
    # A list at a time is a matrix product. IndexIVF takes a query at a time, and is no faster than an exact search.
    for each in np.unique(home):
        members, askers = np.flatnonzero(home == each), np.flatnonzero((visited == each).any(axis=1))
        scores, found = faiss.knn(queries[askers], stored[members], min(depth, len(members)), _INNER)
        best.add_result_subset(askers, scores, members[found])
    best.finalize()
    return np.asarray(best.I)
