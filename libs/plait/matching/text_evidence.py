"""Text evidence: what names, labels and questions say, by meaning and by spelling."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import Any

import faiss
import numpy as np
from scipy import sparse

from plait.domain.encoding import Encode, Vectors
from plait.domain.lexicon import CONTRASTS
from plait.domain.variable import Variable
from plait.matching.views import Rows, Scores, View, distinct, scale_rows, term_matrix, tfidf, unit, weigh_by_rarity
from plait.matching.wording import plain, wordings, words

# Models differ in how alike they find unrelated texts. Subtracting the mean of these evens that out.
_UNRELATED = (
    "age in years", "place of residence", "blood test result", "has a chronic disease", "household income",
    "date of interview", "takes medication", "how often do you eat fruit", "type of work", "number of children",
    "visited a doctor", "feels sad", "sample weight", "language spoken", "size of lesion", "hours of exercise",
)  # fmt: skip
_NEAR_WORDS = 6


class TextEvidence:
    def __init__(self, variables: Sequence[Variable], encode: Encode) -> None:
        said = wordings(variables)
        labels, self.label_row = distinct(each.label for each in said)
        self.name_row = distinct(each.name for each in said)[1]
        self.labelled = np.array([bool(variable.label or variable.question) for variable in variables])
        self._full_label_row = distinct(plain(variable.label) for variable in variables)[1]
        label_words, vocabulary = term_matrix([dict.fromkeys(words(label), 1.0) for label in labels])
        self.label, self._title, self._question, word_vectors = _embed(
            encode,
            [each.label for each in said],
            [each.title for each in said],
            [variable.question[:400].casefold() for variable in variables],
            [word if word.isalpha() and len(word) > 2 else "" for word in vocabulary],
        )
        self._label_letters = tfidf((each.label for each in said), _word_trigrams)
        self._title_letters = tfidf((each.title for each in said), _word_trigrams)
        self._full_label = tfidf((v.label or each.label for v, each in zip(variables, said, strict=True)), _word_pairs)
        self._name_letters = tfidf((each.name for each in said), _name_grams)
        self._word_shares = View(self.label_row, scale_rows(weigh_by_rarity(label_words), 1))
        implied = label_words @ _related_words(vocabulary, word_vectors.matrix[word_vectors.row])
        self._implied_words = View(self.label_row, implied.minimum(1).sorted_indices())
        self._numbers = tfidf((each.label for each in said), lambda label: filter(str.isdigit, words(label)))
        sides = np.array([_sides(label) for label in labels], np.uint64).reshape(len(labels), -1)
        self._sides = sides[self.label_row]

    def search_vectors(self) -> list[Vectors]:
        meaning = unit(self.label.matrix[self.label.row] + self._title.matrix[self._title.row])
        return [meaning, 0.7 * self._title_letters.sketch(192), 0.55 * self._name_letters.sketch(128)]

    def features(self, a: Rows, b: Rows) -> Iterator[tuple[str, Scores]]:
        both_labelled = self.labelled[a] & self.labelled[b]
        yield "labelled", (self.labelled[a].astype(np.float32) + self.labelled[b]) / 2
        yield "label_meaning", self.label.dot(a, b)
        yield "title_meaning", self._title.dot(a, b)
        yield "label_letters", self._label_letters.dot(a, b)
        yield "title_letters", self._title_letters.dot(a, b)
        yield "full_label", self._full_label.dot(a, b)
        yield "same_label", _number(both_labelled & (self.label_row[a] == self.label_row[b]))
        full = self._full_label_row
        yield "same_full_label", _number(both_labelled & (full[a] == full[b]))
        yield "name_letters", self._name_letters.dot(a, b)
        yield "same_name", _number(self.name_row[a] == self.name_row[b])
        covered = self._word_shares.dot(a, b, self._implied_words), self._word_shares.dot(b, a, self._implied_words)
        yield "words_covered_least", np.minimum(*covered)
        yield "words_covered_most", np.maximum(*covered)
        asked = self._question.present
        yield "question_meaning", (asked[a] & asked[b]) * (self._question.dot(a, b) - np.float32(0.6))
        numbered, shared = self._numbers.present, self._numbers.dot(a, b)
        yield "numbers_agree", shared
        yield "numbers_differ", (numbered[a] & numbered[b]) * (1 - shared)
        yield "one_numbered", _number(numbered[a] != numbered[b])
        yield "contrast", _number(self._contrast(a, b))

    def _contrast(self, a: Rows, b: Rows) -> Any:
        """Whether the labels take opposite sides of a contrast, each naming a side that the other lacks."""
        found = np.zeros(len(a), bool)
        taking_sides = self._sides.any(axis=1)
        rows = np.flatnonzero(taking_sides[a] & taking_sides[b])
        x, y = self._sides[a[rows]].view(np.uint8), self._sides[b[rows]].view(np.uint8)
        found[rows] = ((x & ~y != 0) & (y & ~x != 0)).any(axis=1)
        return found


def _number(flags: Any) -> Scores:
    return np.asarray(flags, np.float32)


def _embed(encode: Encode, *columns: list[str]) -> list[View]:
    """Encode all columns in one call, so that the model loads once."""
    kept = [distinct(column) for column in columns]
    vectors = encode([*_UNRELATED, *(text for texts, _ in kept for text in texts)])
    vectors = unit(vectors - vectors[: len(_UNRELATED)].mean(axis=0) * vectors.any(axis=1, keepdims=True))
    parts = np.split(vectors, np.cumsum([len(_UNRELATED), *(len(texts) for texts, _ in kept)]))[1:-1]
    return [View(rows, part) for (_, rows), part in zip(kept, parts, strict=True)]


def _related_words(vocabulary: list[str], vectors: Vectors) -> Any:
    """How far each word stands in for each other: itself, a word it abbreviates, or one close in meaning."""
    size = max(len(vocabulary), 1)
    related = {(row, row): 1.0 for row in range(size)}
    if vocabulary:
        cosines, nearest = faiss.knn(vectors, vectors, min(_NEAR_WORDS, size), faiss.METRIC_INNER_PRODUCT)
        for row, rank in zip(*np.nonzero(cosines > 0.55), strict=True):
            word, other = vocabulary[row], vocabulary[nearest[row, rank]]
            if not _SIDE_OF.get(word) or not _SIDE_OF.get(other) or _SIDE_OF[word] == _SIDE_OF[other]:
                related.setdefault((row, nearest[row, rank]), min(1.0, (cosines[row, rank] - 0.45) * 2.2))
    ordered = sorted((word, row) for row, word in enumerate(vocabulary))
    for word, row in ordered:
        if len(word) > 2 and word.isalpha():
            start = bisect_left(ordered, (word, size))
            longer = takewhile(lambda entry, word=word: entry[0].startswith(word), ordered[start : start + 12])  # type: ignore[misc]
            for _, other_row in islice(longer, 12):
                strength = max(0.5 if len(word) == 3 else 0.8, related.get((row, other_row), 0))
                related[row, other_row] = related[other_row, row] = strength
    rows, columns = zip(*related, strict=True)
    return sparse.csr_array((np.array(list(related.values()), np.float32), (rows, columns)), shape=(size, size))


_SIDE_OF = {
    word: (line, 1 << place)
    for line, sides in enumerate(CONTRASTS)
    for place, side in enumerate(sides)
    for word in side
}


def _sides(label: str) -> Any:
    """A byte per contrast, with a bit for each side that the label names."""
    taken = np.zeros(-(-len(CONTRASTS) // 8) * 8, np.uint8)
    for line, bit in filter(None, map(_SIDE_OF.get, words(label))):
        taken[line] |= bit
    return taken.view(np.uint64)


def _word_trigrams(text: str) -> Iterator[str]:
    for word in words(text):
        padded = f" {word} "
        yield from (padded[start : start + 3] for start in range(len(word)))


def _word_pairs(text: str) -> Iterator[str]:
    found = re.findall(r"[^\W_]+", text[:400].casefold())
    yield from found
    yield from map(" ".join, zip(found, found[1:], strict=False))


def _name_grams(name: str) -> Iterator[str]:
    padded = f" {plain(name[:80])} "
    for size in (2, 3):
        yield from (padded[start : start + size] for start in range(len(padded) - size + 1))
