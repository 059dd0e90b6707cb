"""Which words can stand in for each other, and which set two labels apart."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from plait.domain.encoding import Vectors
from plait.domain.lexicon import CONTRASTS, SIDES
from plait.matching.views import Rows, distinct_pairs

_NEAR_WORDS = 6
_LONGER_FORMS = 12
_TIME = frozenset(("minute", "hour", "day", "week", "month", "year"))


def related_words(vocabulary: list[str], vectors: Vectors) -> Any:
    """How far each word stands in for each other: itself, a word it abbreviates, or one close in meaning."""
    size = max(len(vocabulary), 1)
    related = {(row, row): 1.0 for row in range(size)}
    if vocabulary:
        cosines, nearest = faiss.knn(vectors, vectors, min(_NEAR_WORDS, size), faiss.METRIC_INNER_PRODUCT)
        for row, rank in zip(*np.nonzero(cosines > 0.55), strict=True):
            sides = SIDES.get(vocabulary[row]), SIDES.get(vocabulary[nearest[row, rank]])
            if not all(sides) or sides[0] == sides[1]:  # to a text model, opposites are close
                related.setdefault((row, nearest[row, rank]), min(1.0, (cosines[row, rank] - 0.45) * 2.2))
    ordered = sorted((word, row) for row, word in enumerate(vocabulary))
    for word, row in ordered:
        start = bisect_left(ordered, (word, size))
        for longer, other in ordered[start : start + _LONGER_FORMS] if len(word) > 2 and word.isalpha() else ():
            if longer.startswith(word):
                strength = max(0.5 if len(word) == 3 else 0.8, related.get((row, other), 0))
                related[row, other] = related[other, row] = strength
    rows, columns = zip(*related, strict=True)
    return sparse.csr_array((np.array(list(related.values()), np.float32), (rows, columns)), shape=(size, size))


class Contrasts:
    """For each text, a byte per contrast, with a bit for each side that the text names; and its span of time."""

    def __init__(self, texts: Sequence[Sequence[str]], row: Rows) -> None:
        self._row, self._taken = row, np.zeros((len(texts), len(CONTRASTS)), np.uint8)
        for place, words in enumerate(texts):
            for line, turn in (side for word in words for side in SIDES.get(word, ())):
                self._taken[place, line] |= 1 << turn
        self._span = np.array([_span(words) for words in texts], np.float32)

    def opposed(self, a: Rows, b: Rows) -> NDArray[np.bool_]:
        """Whether on some contrast each text names a side that the other lacks, or their spans of time differ."""
        first, second, back = distinct_pairs(self._row[a], self._row[b])
        x, y = self._taken[first], self._taken[second]
        spans_differ = np.abs(self._span[first] - self._span[second]) > 0
        return np.asarray(((x & ~y != 0) & (y & ~x != 0)).any(axis=1) | spans_differ)[back]

    def differ_on(self, word: str, a: Rows, b: Rows) -> NDArray[np.bool_]:
        """Whether the texts name different sides, or only one names any, of the contrast that has the word."""
        taken = self._taken[self._row, SIDES[word][0][0]]
        return np.asarray(taken[a] != taken[b])

    def one_sided(self, a: Rows, b: Rows) -> NDArray[np.bool_]:
        """Whether one text takes a side where the other is silent: "mother's age" and "age"."""
        named = np.packbits(self._taken > 0, axis=1)
        kind = np.unique(named, axis=0, return_inverse=True)[1].ravel()[self._row]
        return np.asarray(kind[a] != kind[b])


def _span(words: Sequence[str]) -> float:
    """The number in "past 30 days" or "5 minute Apgar score", if the text has just one such."""
    spans = {number for number, unit in pairwise(words) if unit in _TIME and number.isdecimal() and len(number) < 4}
    return float(*spans) if len(spans) == 1 else np.nan
