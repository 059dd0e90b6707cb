"""From node vectors to pairs of names for a reviewer."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from plait.domain.encoding import Vectors
from plait.domain.graph_settings import GraphSettings
from plait.domain.variable import Variable
from plait.matching.hgnn.banlist import Rows, build_banlist

_EXACT_UP_TO = 50_000  # nodes; exact search takes quadratic time
_PROBES = 24


def name_pairs(variables: Sequence[Variable], vectors: Vectors, settings: GraphSettings) -> pl.DataFrame:
    """The best pair of variables for each pair of names that meet in a top N, best first.

    `vectors` has the variables first. As in the paper, the N nearest nodes are taken before any is struck out, so a
    variable surrounded by its own name's other waves proposes nothing.
    """
    scores, nearest = _nearest(vectors, len(variables), min(settings.top + 1, len(vectors)))
    others = nearest != np.arange(len(variables))[:, None]
    a, place = np.nonzero(
        others & (others.cumsum(axis=1) <= settings.top) & (nearest >= 0) & (nearest < len(variables))
    )
    b = nearest[a, place]
    banlist = build_banlist(variables)
    name_a, name_b = banlist.names[a], banlist.names[b]
    kept = name_a != name_b
    if settings.banlist:
        kept &= np.logical_not(banlist.bans(a, b))
    pair = np.minimum(name_a, name_b) * len(variables) + np.maximum(name_a, name_b)
    return (
        pl.DataFrame(
            {"a": np.minimum(a, b), "b": np.maximum(a, b), "score": scores[a, place].clip(-1, 1), "pair": pair}
        )
        .filter(kept)
        .sort("score", "a", "b", descending=[True, False, False])
        .unique("pair", keep="first", maintain_order=True)
        .drop("pair")
    )


def _nearest(vectors: Vectors, queries: int, count: int) -> tuple[Vectors, Rows]:
    import faiss

    width = vectors.shape[1]
    index = faiss.IndexFlatIP(width)
    if len(vectors) > _EXACT_UP_TO:
        index = faiss.IndexIVFFlat(index, width, int(len(vectors) ** 0.5), faiss.METRIC_INNER_PRODUCT)
        index.nprobe = _PROBES
        index.train(vectors)
    index.add(vectors)
    scores, nearest = index.search(vectors[:queries], count)
    return scores, nearest
