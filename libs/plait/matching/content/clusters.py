"""A field's texts in Ward clusters of their TF-IDF, and the choice of their number (Deshpande et al. 2023)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

from plait.matching.views import Rows, scale_rows

_MOST_CLUSTERS = 150
_ACCURACY = 0.9


def tfidf(used: Sequence[pl.DataFrame], sizes: Sequence[int]) -> list[Any]:
    """For each field, from its `terms` and its number of texts, a row of unit length per text."""
    starts = np.cumsum([0, *sizes])
    every = pl.concat(
        own.select("term", text=pl.col("text") + int(start)) for own, start in zip(used, starts, strict=False)
    )
    column = every["term"].rank("dense").to_numpy().astype(np.int32) - 1
    shape = starts[-1], column.max(initial=0) + 1
    matrix = sparse.csr_array(
        (np.ones(len(every), np.float32), (every["text"].to_numpy().astype(np.int32), column)), shape
    )
    matrix.data *= 1 + np.log((1 + shape[0]) / (1 + np.bincount(matrix.indices)))[matrix.indices]
    matrix = scale_rows(matrix, 2)
    return [matrix[start : start + size] for start, size in zip(starts, sizes, strict=False)]


def distances(x: Any, y: Any) -> NDArray[np.float32]:
    """Euclidean, between the rows of two sparse matrices."""
    found = (x @ y.T).toarray() * np.float32(-2)
    found += x.power(2).sum(axis=1)[:, None]
    found += y.power(2).sum(axis=1)
    return np.asarray(np.sqrt(np.maximum(found, 0, out=found), out=found))


def ward(texts: Any) -> NDArray[np.float64]:
    return np.asarray(linkage(squareform(distances(texts, texts), checks=False), "ward"))


def clustered(texts: Any) -> Rows:
    """Each text's cluster."""
    if texts.shape[0] < 4:
        return np.arange(texts.shape[0], dtype=np.int32)
    tree = ward(texts)
    cuts = (
        cut_tree(tree, np.arange(min(_MOST_CLUSTERS, max(len(tree) // 2, 2)), 0, -1)).T[::-1].astype(np.int32)
    )  # k is at k - 1
    by_terms, (knee, end) = by_square_root(texts, cuts), by_linkage(tree[:, 2])
    k = min(by_terms if knee <= by_terms <= end else max(by_terms, end), len(cuts))
    while k > 2 and accuracy(texts, cuts[k - 1]) < _ACCURACY:
        k = max(2, k * 3 // 4)
    return np.asarray(cuts[k - 1])


def by_square_root(texts: Any, cuts: Rows) -> int:
    """The most clusters that each keep more distinct terms than the square root of the field's."""
    least = np.sqrt(len(np.unique(texts.indices)))
    for k, cluster in enumerate(cuts[2:], 3):
        members = sparse.csr_array((np.ones(len(cluster)), (cluster, np.arange(len(cluster)))))
        if np.diff((members @ texts).indptr).min() <= least:
            return k - 1
    return len(cuts)


def by_linkage(heights: NDArray[np.float64]) -> tuple[int, int]:
    """The numbers of clusters at the largest drop in the linkage distance, and at the last that is above the mean."""
    drops = -np.diff(heights[::-1][:_MOST_CLUSTERS])
    return int(drops.argmax()) + 2, int(np.flatnonzero(drops >= min(drops.mean(), drops.max()))[-1]) + 2


def accuracy(texts: Any, cluster: Rows) -> float:
    """How many texts a CART with entropy splits puts back in their clusters. No leaf may hold a text alone."""
    from sklearn.tree import DecisionTreeClassifier

    used = texts[:, np.unique(texts.indices)] if texts.nnz else texts
    cart = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)
    return float(cart.fit(used, cluster).score(used, cluster))
