"""Evidence that a pair draws from the pairs around it: rivals, codebook neighbours and third sources."""

from collections.abc import Iterator

import numpy as np

from plait.domain.encoding import Vectors
from plait.matching.views import Feature, Rows, Scores, distinct_pairs, unit

_NO_RIVAL = -12.0
_CHUNK = 1 << 11


def probability(logit: Scores) -> Scores:
    return np.asarray(1 / (1 + np.exp(-np.clip(logit, -60, 60))), np.float32)


class Context:
    def __init__(self, a: Rows, b: Rows, source: Rows, name: Rows, meaning: Vectors) -> None:
        self._a, self._b, self._source, self._meaning = a, b, source, meaning
        self._shape = len(source), int(source.max()) + 1
        # A slot is one variable's place in one other source; the pairs that share a slot are rivals.
        self._slots = a * self._shape[1] + source[b], b * self._shape[1] + source[a]
        first, second, self._name_pair = distinct_pairs(np.minimum(name[a], name[b]), np.maximum(name[a], name[b]))
        used = np.zeros((int(name.max()) + 1, self._shape[1]), bool)
        used[name, source] = True
        self._used = np.packbits(used, axis=1)
        together = np.bitwise_count(self._used[first] & self._used[second]).sum(axis=1) * (first != second)
        span = used.sum(axis=1)
        self._banned = (together / np.minimum(span[first], span[second])).astype(np.float32)[self._name_pair]

    def features(self, logit: Scores) -> Iterator[Feature]:
        a, b = self._a, self._b
        best, partner, rivals = self.rivals(logit)
        strength = probability(best) * (partner >= 0)
        margins = [np.tanh((logit - rival) / 3) for rival in rivals]
        yield "margin_least", np.minimum(*margins)
        yield "margin_most", np.maximum(*margins)
        yield "rival_strongest", probability(np.maximum(*rivals))
        yield "rival_weakest", probability(np.minimum(*rivals))
        yield "names_share_a_source", self._banned
        yield "names_ever_share_a_source", (self._banned > 0).astype(np.float32)
        pooled = np.bincount(self._name_pair, np.clip(logit, -12, 12)) / np.bincount(self._name_pair)
        yield "names_elsewhere", np.tanh((pooled.astype(np.float32)[self._name_pair] - logit) / 3)
        yield "one_to_one", self._one_to_one(logit, rivals)
        before, after = (self._neighbours_agree(partner, strength, side) for side in (-1, 1))
        yield "neighbours_least", np.minimum(before, after)
        yield "neighbours_most", np.maximum(before, after)
        agree, meet, alike = self._third_sources(partner, strength)
        reach = strength.sum(axis=1)
        yield "others_agree", agree / (meet + np.float32(0.5))
        yield "others_disagree", (meet - agree) / (np.minimum(reach[a], reach[b]) + np.float32(0.5))
        yield "partners_alike", alike

    def rivals(self, logit: Scores) -> tuple[Scores, Rows, list[Scores]]:
        """The best score and partner in each slot, and each pair's best rival from either end."""
        size = self._shape[0] * self._shape[1]
        best, second = np.full((2, size), _NO_RIVAL, np.float32)
        partner = np.full(size, -1, np.int32)
        ends = list(zip(self._slots, (self._b, self._a), strict=True))
        for slot, _ in ends:
            np.maximum.at(best, slot, logit)
        for slot, other in ends:
            wins = logit == best[slot]
            np.maximum.at(partner, slot[wins], other[wins])
        won = [partner[slot] == other for slot, other in ends]
        for slot, wins in zip(self._slots, won, strict=True):
            np.maximum.at(second, slot[~wins], logit[~wins])
        rivals = [np.where(wins, second[slot], best[slot]) for slot, wins in zip(self._slots, won, strict=True)]
        return best.reshape(self._shape), partner.reshape(self._shape), rivals

    def _one_to_one(self, logit: Scores, rivals: list[Scores]) -> Scores:
        """The share of two sources' variables with one clear partner: high for waves, low for cohorts."""
        sources = self._shape[1]
        between = self._source[self._a] * sources + self._source[self._b]
        clear = (logit > 0) & (logit > np.maximum(*rivals) + 1)
        sizes = np.bincount(self._source)
        share = np.bincount(between[clear], minlength=sources**2) / np.minimum.outer(sizes, sizes).ravel()
        return np.asarray(share[between], np.float32)

    def _neighbours_agree(self, partner: Rows, strength: Scores, side: int) -> Scores:
        """How surely the variables just before (or after) one end link to those just before the other."""
        agreement = np.zeros(len(self._a), np.float32)
        closeness = np.array([0, 1, 0.8, 0.6, 0.45, 0.3, 0.2, 0], np.float32)
        for step, weight in ((1, 0.3), (2, 0.2)):
            same_source = np.roll(self._source, -side * step) == self._source
            theirs = np.roll(partner, -side * step, axis=0).ravel()
            sure = (np.roll(strength, -side * step, axis=0) * same_source[:, None] * np.float32(weight)).ravel()
            for slot, other in zip(self._slots, (self._b, self._a), strict=True):
                agreement += sure[slot] * closeness.take((theirs[slot] - other) * side, mode="clip")
        return agreement

    def _third_sources(self, partner: Rows, strength: Scores) -> tuple[Scores, Scores, Scores]:
        """In other sources: how often both ends pick one partner, how often both pick any, and how alike those are."""
        blended = self._meaning.copy()
        for column in range(self._shape[1]):
            blended += strength[:, column, None] * self._meaning[partner[:, column]]
        blended = unit(blended)
        agree, meet, alike = np.empty((3, len(self._a)), np.float32)
        for start in range(0, len(self._a), _CHUNK):
            part = slice(start, start + _CHUNK)
            a, b = self._a[part], self._b[part]
            x, y = strength.take(a, axis=0), strength.take(b, axis=0)
            meet[part] = np.vecdot(x, y)
            agree[part] = np.vecdot(x, y * (partner.take(a, axis=0) == partner.take(b, axis=0)))
            alike[part] = np.vecdot(blended.take(a, axis=0), blended.take(b, axis=0))
        return agree, meet, alike
