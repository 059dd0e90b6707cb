"""From variable vectors to pairs of names for a reviewer."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from plait.domain.encoding import Vectors
from plait.domain.graph_settings import GraphSettings
from plait.domain.variable import Variable
from plait.matching.hgnn.banlist import Banlist, Rows, build_banlist

_EXACT_UP_TO = 50_000  # variables; exact search takes quadratic time
_PROBES = 24
_DEPTHS = (4, 64)  # how many times N to search, at first and then for variables still short of N that are allowed
_HITS_AT_ONCE = 1 << 20


def name_pairs(variables: Sequence[Variable], vectors: Vectors, settings: GraphSettings) -> pl.DataFrame:
    """The nearest two variables of each pair of names that meet in a top N, best first."""
    banlist = build_banlist(variables)
    pairs = pl.concat(_top(vectors, banlist, settings))
    name_a, name_b = (banlist.names[pairs[side].to_numpy()] for side in "ab")
    return (
        pairs.with_columns(pair=np.minimum(name_a, name_b) * len(variables) + np.maximum(name_a, name_b))
        .filter(name_a != name_b)
        .sort("score", "a", "b", descending=[True, False, False])
        .unique("pair", keep="first", maintain_order=True)
        .drop("pair")
    )


def _top(vectors: Vectors, banlist: Banlist[Rows], settings: GraphSettings) -> Iterator[pl.DataFrame]:
    """Each variable's N nearest that are not banned. Its own name counts, so a long-lived name proposes little."""
    from plait.matching.vector_index import build_index

    index = build_index(vectors, _PROBES, _EXACT_UP_TO)
    short = np.arange(len(vectors))
    for depth in _DEPTHS:
        count = min(depth * settings.top, len(vectors))
        found = []
        for rows in np.array_split(short, len(short) * count // _HITS_AT_ONCE + 1):
            scores, nearest = index.search(vectors[rows], count)
            allowed = (nearest >= 0) & (nearest != rows[:, None])
            if settings.banlist:
                allowed &= ~banlist.bans(rows[:, None], nearest)
            found.append(allowed.sum(axis=1))
            row, place = np.nonzero(allowed & (allowed.cumsum(axis=1) <= settings.top))
            a, b = np.sort([rows[row], nearest[row, place]], axis=0)
            yield pl.DataFrame({"a": a, "b": b, "score": scores[row, place].clip(-1, 1)})
        short = short[np.concatenate(found) < settings.top]
