"""Text evidence: what names, labels and questions say, by meaning and by spelling."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from plait.domain.encoding import Encode, Vectors
from plait.domain.lexicon import ROLES, WEAK_WORDS
from plait.domain.variable import Variable
from plait.matching.views import Coverage, Feature, Rows, View, distinct, term_matrix, tfidf, unit, weigh_by_rarity
from plait.matching.vocabulary import Contrasts, related_words
from plait.matching.wording import Wording, plain, trigrams, words

# Models differ in how alike they find unrelated texts. Subtracting the mean of these evens that out.
_UNRELATED = (
    "age in years", "place of residence", "blood test result", "has a chronic disease", "household income",
    "date of interview", "takes medication", "how often do you eat fruit", "type of work", "number of children",
    "visited a doctor", "feels sad", "sample weight", "language spoken", "size of lesion", "hours of exercise",
)  # fmt: skip
_FOLLOW_UP = re.compile(r"\b(it|this|these|them|if (yes|so)|specify)\b|^(age|date|year|month|how (old|long|often))\W*$")
_NEGATIONS = frozenset(("no", "not", "non", "never", "without"))


class TextEvidence:
    def __init__(
        self, variables: Sequence[Variable], said: Sequence[Wording], answers: Sequence[str], encode: Encode
    ) -> None:
        labels, self.label_row = distinct(each.label for each in said)
        self.name_row = distinct(each.name for each in said)[1]
        self.labelled = np.array([bool(variable.label or variable.question) for variable in variables])
        # With no label and a name such as V17, only the values can tell.
        self._mute = ~self.labelled & np.array(
            [not re.search(r"[^\W\d_]{3}", each.name.removeprefix("var")) for each in said]
        )
        self._full_label_row = distinct(plain(variable.label) for variable in variables)[1]
        known = {word for label in labels for word in words(label)}
        # A name adds the words of it that some label uses too; the rest of a name is a code.
        terms, term_row = distinct(
            (*words(each.label), *(w for w in words(each.spoken) if w in known and len(w) > 2 and w.isalpha()))
            for each in said
        )
        label_words, vocabulary = term_matrix([dict.fromkeys(own, 1.0) for own in (*map(words, labels), *terms)])
        label_words, all_words = label_words[: len(labels)], label_words[len(labels) :]
        self.label, self._title, self._question, self.answers, word_vectors = _embed(
            encode,
            [each.label for each in said],
            [each.title for each in said],
            [variable.question[:400].casefold() for variable in variables],
            answers,
            [word if word.isalpha() and len(word) > 2 else "" for word in vocabulary or [""]],
        )
        vectors = word_vectors.matrix[word_vectors.row]
        related = related_words(vocabulary, vectors)
        strength = np.array([0.4 if word in WEAK_WORDS else 1 for word in vocabulary or [""]], np.float32)

        def weighed(terms: Any) -> Any:
            weights = weigh_by_rarity(terms)
            weights.data *= strength[weights.indices]
            return weights

        self._words = Coverage(self.label_row, label_words, related, weighed(label_words))
        self._all_words = Coverage(term_row, all_words, related, weighed(all_words))
        self._key_words = View(term_row, unit(weighed(all_words).power(2) @ vectors))
        # A follow-up takes its subject from the item that opens its block.
        blocks, block_row = distinct(zip(term_row.tolist(), term_row[_leads(variables, said)].tolist(), strict=True))
        own, opening = np.array(blocks).T
        self._topic = View(block_row, unit(self._key_words.matrix[own] + 2 * self._key_words.matrix[opening]))
        subject = weighed(all_words)[own].maximum(1.3 * weighed(all_words)[opening].multiply((own != opening)[:, None]))
        self._subject = Coverage(block_row, (subject > 0).astype(np.float32), related, subject.power(4))
        self._roles = _roles(variables, said)
        self._label_letters = tfidf((each.label for each in said), trigrams)
        self._title_letters = tfidf((each.title for each in said), trigrams)
        self._full_label = tfidf((v.label or each.label for v, each in zip(variables, said, strict=True)), _word_pairs)
        self._name_letters = tfidf((each.name for each in said), _name_grams)
        self._numbers = tfidf((each.label for each in said), lambda label: filter(str.isdigit, words(label)))
        self._contrasts = Contrasts([words(label) for label in labels], self.label_row)
        self._negated = np.array([not _NEGATIONS.isdisjoint(words(label)) for label in labels])[self.label_row]

    def search_vectors(self) -> list[Vectors]:
        meaning = unit(self.label.dense() + self._title.dense() + self._key_words.dense() + 0.5 * self._topic.dense())
        return [meaning, 0.6 * self._title_letters.sketch(192), 0.45 * self._name_letters.sketch(96)]

    def features(self, a: Rows, b: Rows) -> Iterator[Feature]:
        both_labelled = self.labelled[a] & self.labelled[b]
        yield "labelled", (self.labelled[a].astype(np.float32) + self.labelled[b]) / 2
        yield "mute", (self._mute[a] | self._mute[b]) & (self.name_row[a] != self.name_row[b])
        yield "label_meaning", self.label.dot(a, b)
        yield "title_meaning", self._title.dot(a, b)
        yield "key_words", self._key_words.dot(a, b)
        yield "topic", self._topic.dot(a, b)
        yield "label_letters", self._label_letters.dot(a, b)
        yield "title_letters", self._title_letters.dot(a, b)
        yield "full_label", self._full_label.dot(a, b)
        yield "same_label", both_labelled & (self.label_row[a] == self.label_row[b])
        yield "same_full_label", both_labelled & (self._full_label_row[a] == self._full_label_row[b])
        yield "name_letters", self._name_letters.dot(a, b)
        yield "same_name", self.name_row[a] == self.name_row[b]
        yield from zip(("words_covered_least", "words_covered_most"), self._words.both_ways(a, b), strict=True)
        yield from zip(("all_covered_least", "all_covered_most"), self._all_words.both_ways(a, b), strict=True)
        yield from zip(("subject_covered_least", "subject_covered_most"), self._subject.both_ways(a, b), strict=True)
        differing = self._roles[a] ^ self._roles[b]
        yield from ((f"one_is_{role}", differing & 1 << place > 0) for place, role in enumerate(ROLES))
        asked = self._question.present
        yield "question_meaning", (asked[a] & asked[b]) * (self._question.dot(a, b) - np.float32(0.6))
        numbered, shared = self._numbers.present, self._numbers.dot(a, b)
        yield "numbers_agree", shared
        yield "numbers_differ", (numbered[a] & numbered[b]) * (1 - shared)
        yield "one_numbered", numbered[a] != numbered[b]
        yield "one_negated", self._negated[a] != self._negated[b]
        yield "tense_differs", self._contrasts.differ_on("former", a, b)
        yield "person_differs", self._contrasts.differ_on("mother", a, b)
        yield "one_sided", self._contrasts.one_sided(a, b)
        yield "contrast", self._contrasts.opposed(a, b)


def _embed(encode: Encode, *columns: Sequence[str]) -> list[View]:
    """Encode all columns in one call, so that the model loads once."""
    kept = [distinct(column) for column in columns]
    vectors = encode([*_UNRELATED, *(text for texts, _ in kept for text in texts)])
    vectors = unit(vectors - vectors[: len(_UNRELATED)].mean(axis=0) * vectors.any(axis=1, keepdims=True))
    parts = np.split(vectors, np.cumsum([len(_UNRELATED), *(len(texts) for texts, _ in kept)]))[1:-1]
    return [View(rows, part) for (_, rows), part in zip(kept, parts, strict=True)]


def _leads(variables: Sequence[Variable], said: Sequence[Wording]) -> list[int]:
    """For "How old were you when it began?", the item just above whose name is most like its own. Others lead."""
    lead = list(range(len(said)))
    for row in range(1, len(said)):
        if variables[row].source == variables[row - 1].source and _FOLLOW_UP.search(said[row].label):
            above = dict.fromkeys(lead[place] for place in range(row - 1, max(row - 7, -1), -1))
            near = [other for other in above if variables[other].source == variables[row].source]
            named = [other for other in near if said[row].name.startswith(said[other].name)]
            lead[row] = (named or near)[0]
    return lead


def _roles(variables: Sequence[Variable], said: Sequence[Wording]) -> Rows:
    """A bit for each role that the label or the name's words take."""
    texts, row = distinct(
        f"{each.title} | {each.spoken} | {variable.label[-20:].casefold()}"
        for variable, each in zip(variables, said, strict=True)
    )
    patterns = [re.compile(rf"\b({words})\b") for words in ROLES.values()]
    bits = [sum(1 << place for place, pattern in enumerate(patterns) if pattern.search(text)) for text in texts]
    return np.array(bits, np.int32)[row]


def _word_pairs(text: str) -> Iterator[str]:
    found = re.findall(r"[^\W_]+", text[:400].casefold())
    yield from found
    yield from map(" ".join, pairwise(found))


def _name_grams(name: str) -> Iterator[str]:
    padded = f" {plain(name[:80])} "
    for size in (2, 3):
        yield from (padded[start : start + size] for start in range(len(padded) - size + 1))
