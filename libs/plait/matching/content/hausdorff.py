"""The merging of fields by Hausdorff distances between their clusters (Deshpande et al. 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from plait.domain.progress import Progress, silent
from plait.matching.content.clusters import clustered, distances, tfidf
from plait.matching.content.terms import TOP_TERMS, commonest, stemmed, terms
from plait.matching.views import Rows

CLOSE_SHARE = 0.8
OVERLAP = 0.5


@dataclass(frozen=True)
class Clusters:
    texts: Any  # TF-IDF rows, cluster by cluster
    starts: Rows

    @classmethod
    def of(cls, texts: Any, cluster: Rows) -> "Clusters":
        order = np.argsort(cluster, kind="stable")
        return cls(texts[order], np.flatnonzero(np.diff(cluster[order], prepend=-1)).astype(np.int32))


def hausdorff(x: Clusters, y: Clusters) -> NDArray[np.float32]:
    """Between each cluster of one field and each of the other."""
    between = distances(x.texts, y.texts)
    there = np.maximum.reduceat(np.minimum.reduceat(between, y.starts, axis=1), x.starts, axis=0)
    back = np.maximum.reduceat(np.minimum.reduceat(between, x.starts, axis=0), y.starts, axis=1)
    return np.asarray(np.maximum(there, back))


def close_distance(fields: Sequence[Clusters]) -> float:
    """The paper's 10 has no unit. Here it is the distance at which the median field would just merge with itself."""
    own = (hausdorff(field, field)[np.triu_indices(len(field.starts), 1)] for field in fields)
    return float(np.median([float(np.quantile(found, CLOSE_SHARE)) for found in own if len(found)] or [0]))


def compared(fields: Sequence[pl.Series], source: Sequence[int], progress: Progress = silent) -> pl.DataFrame:
    """For fields `x` < `y` of two sources: the share of `close` cluster pairs, and the top terms' `overlap`."""
    used = [stemmed(terms(texts)) for texts in fields]
    top = [set(commonest(own, TOP_TERMS)["term"]) for own in used]
    clusters, found = [], []
    for done, texts in enumerate(tfidf(used, [len(texts) for texts in fields]), 1):
        clusters.append(Clusters.of(texts, clustered(texts)))
        progress("Clustering texts", done, len(fields))
    limit = close_distance(clusters) + 1e-5  # texts with no term in common tie at the root of 2
    for y, theirs in enumerate(clusters):
        for x in (x for x in range(y) if source[x] != source[y]):
            overlap = len(top[x] & top[y]) / max(len(top[x]), len(top[y]), 1)
            found.append((x, y, float((hausdorff(clusters[x], theirs) <= limit).mean()), overlap))
        progress("Comparing clusters", y + 1, len(fields))
    return pl.DataFrame(found, {"x": pl.Int32, "y": pl.Int32, "close": pl.Float32, "overlap": pl.Float32}, orient="row")
