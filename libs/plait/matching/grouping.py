"""Groups variables under decisions and the banlist, so that one bad link cannot weld two concepts."""

import heapq
from collections.abc import Callable, Container, Iterable, Sequence

import numpy as np
import polars as pl

from plait.matching.views import Rows, Scores

Pair = tuple[int, int]

_JOIN = 0.4  # the mean probability between two groups at which they become one concept
_BAN = 0.25  # what is left of it when the smaller group's sources all hold a variable of the other


class Groups:
    """Disjoint sets of variables that know their sources, and which sets a person has ruled apart."""

    def __init__(self, source: Sequence[int], apart: Iterable[Pair] = ()) -> None:
        self.of = list(range(len(source)))
        self.members = {row: [row] for row in self.of}
        self.sources = {row: 1 << place for row, place in enumerate(source)}
        self._apart: dict[int, set[int]] = {}
        for a, b in apart:
            self._apart.setdefault(a, set()).add(b)
            self._apart.setdefault(b, set()).add(a)

    def ruled_apart(self, a: int, b: int) -> bool:
        return any(self.of[row] == self.of[b] for row in self._apart.get(self.of[a], ()))

    def shared_sources(self, a: int, b: int) -> int:
        return (self.sources[self.of[a]] & self.sources[self.of[b]]).bit_count()

    def join(self, a: int, b: int) -> int:
        """Returns the joined group."""
        kept, gone = sorted((self.of[a], self.of[b]), key=lambda group: -len(self.members[group]))
        if kept != gone:
            for row in self.members[gone]:
                self.of[row] = kept
            self.members[kept] += self.members.pop(gone)
            self.sources[kept] |= self.sources.pop(gone)
            if gone in self._apart:
                self._apart.setdefault(kept, set()).update(self._apart.pop(gone))
        return kept

    def listed(self) -> list[list[int]]:
        return sorted(sorted(rows) for rows in self.members.values())


def chain(
    a: Rows, b: Rows, source: Sequence[int], ruled: Groups, fits: Callable[[int, int, Groups], bool] | None = None
) -> Groups:
    """Follow sure links in order, never taking two variables of a source. `ruled` holds the decisions, and grows."""
    chains = Groups(source)
    of, refused = chains.of, set()
    for x, y in zip(a.tolist(), b.tolist(), strict=True):
        if of[x] == of[y] or (of[x], of[y]) in refused:
            continue
        if chains.shared_sources(x, y) or ruled.ruled_apart(x, y) or (fits and not fits(x, y, chains)):
            refused.add((of[x], of[y]))
        else:
            chains.join(x, y)
            ruled.join(x, y)
    return chains


def join_likely(
    groups: Groups, a: Rows, b: Rows, probability: Scores, *, hard_ban: bool, unbanned: Container[int] = ()
) -> None:
    """Average linkage: two groups join on the mean of all pairs between them, a pair never proposed counting as 0."""
    of = np.array(groups.of)
    between = pl.DataFrame({"x": np.minimum(of[a], of[b]), "y": np.maximum(of[a], of[b]), "p": probability})
    between = (
        between.filter(pl.col("x") != pl.col("y")).group_by("x", "y").agg(pl.col("p").cast(pl.Float64).sum().round(4))
    )
    totals: dict[int, dict[int, float]] = {}
    for x, y, total in between.iter_rows():
        totals.setdefault(x, {})[y] = totals.setdefault(y, {})[x] = total

    def strength(x: int, y: int) -> float:
        overlap = groups.shared_sources(x, y)
        if overlap and hard_ban:
            return 0.0
        sizes = len(groups.members[x]), len(groups.members[y])
        spans = groups.sources[x].bit_count(), groups.sources[y].bit_count()
        # Pairs within a source are never candidates, so they do not count against a join.
        pairs = max(sizes[0] * sizes[1] * (1 - overlap / (spans[0] * spans[1])), 1)
        banned = x not in unbanned or y not in unbanned
        return totals[x][y] / pairs * (1 - banned * (1 - _BAN) * overlap / min(spans))

    heap = [(-score, x, y) for x, own in totals.items() for y in own if x < y and (score := strength(x, y)) >= _JOIN]
    heapq.heapify(heap)
    while heap:
        score, x, y = heapq.heappop(heap)
        if y not in totals.get(x, ()) or -score != strength(x, y) or groups.ruled_apart(x, y):
            continue
        kept = groups.join(x, y)
        gone = x + y - kept
        for other, total in totals.pop(gone).items():
            del totals[other][gone]
            if other != kept:
                totals[kept][other] = totals[other][kept] = totals[kept].get(other, 0) + total
        for other in totals[kept]:
            if (score := strength(kept, other)) >= _JOIN:
                heapq.heappush(heap, (-score, min(kept, other), max(kept, other)))
