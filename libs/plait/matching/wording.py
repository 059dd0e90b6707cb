"""What a variable is called and what it says, without the debris that codebooks collect."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from plait.domain.lexicon import ABBREVIATIONS, STOP_WORDS, SYNONYMS
from plait.domain.variable import Variable

_MAX_CHARACTERS = 400
_FORM = re.compile(r"(?<=\w\w)[\s.?:)]*\[[^\]]*\]?\s*$")
_ITEM_NUMBER = re.compile(r"^\s*(q\.?\s?\d+[a-z]?\d?[.:)]?|[a-z]?\d+[a-z]?\d?[.:)]|[a-z][.)])\s+", re.I)
_VISIT = re.compile(r"[,(]?\s*\b(at |in )?(baseline|(visit|exam(ination)?|wave|round|cycle|year|yr) ?#?\d+)\b\)?", re.I)
_ASIDE = re.compile(r"\S+=\S+|\s-\s*\([A-Z](, ?[A-Z])*\)|\*+")
_RANGE_TAIL = re.compile(r"(?<=[a-z)] )\s*(0\d*(\.\d)?-\d+|0\d+|Blank)\s+[A-Z0-9].*")
_TAG = re.compile(r"[A-Z]{1,3}([;,/][A-Z]{1,3})*")
_WORD = re.compile(r"[^\W_]+")
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


@dataclass(frozen=True, slots=True)
class Wording:
    name: str  # without a table prefix, in lower case
    label: str  # cleaned; the words of the name where there is no label
    title: str  # the words of the name where they are real words, otherwise the label


def wordings(variables: Sequence[Variable]) -> list[Wording]:
    found = []
    for _, group in groupby(variables, key=lambda variable: variable.source):
        source = list(group)
        prefixed = sum("." in variable.name for variable in source) > 0.9 * len(source)
        labels = _without_tags([_clean(variable) for variable in source])
        for variable, label in zip(source, labels, strict=True):
            name = (variable.name.split(".", 1)[-1] if prefixed else "") or variable.name
            parts = _NAME_PART.findall(name)
            spoken = expand(" ".join(parts)) or name
            label = expand(label)
            wordy = len(label) > 40 and len(parts) > 1 and sum(len(part) for part in parts if len(part) > 3) > 8
            found.append(Wording(name.casefold(), label or spoken, spoken if wordy or not label else label))
    return found


@lru_cache(maxsize=1 << 16)
def words(text: str) -> tuple[str, ...]:
    """Content words in one spelling, singular."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.casefold())
    found = (part for word in _WORD.findall(text) for part in SYNONYMS.get(word, word).split())
    return tuple(_singular(word) for word in found if word not in STOP_WORDS)


def plain(text: str) -> str:
    """Letters and digits only, for telling whether two texts are the same."""
    return "".join(_WORD.findall(text.casefold()))


def _singular(word: str) -> str:
    return word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] not in "sui" else word


def _clean(variable: Variable) -> str:
    label = (variable.label or variable.question)[:_MAX_CHARACTERS]
    if plain(label) == plain(variable.name):
        return ""
    for code, level in list(variable.levels.items())[:4]:
        # Labels cut from a printed layout run on into their first level: "Sex of Infant M Male".
        if (cut := label.find(f" {code} {level[:4]}", 3)) > 0 and level:
            label = label[:cut]
    for debris in (_FORM, _ITEM_NUMBER, _ASIDE, _RANGE_TAIL, _VISIT):
        if _WORD.search(shorter := debris.sub(" ", label)):
            label = shorter
    return label.strip(" ,-:")


def _without_tags(labels: list[str]) -> list[str]:
    """Drop short capitals that close many of a source's labels: they name a form or a revision, not the variable."""
    split = [label.split() for label in labels]
    for _ in range(2):
        endings = Counter(parts[-1] for parts in split if len(parts) > 1 and _TAG.fullmatch(parts[-1]))
        tags = {ending for ending, count in endings.items() if count >= max(8, len(labels) / 25)}
        split = [parts[:-1] if len(parts) > 1 and parts[-1] in tags else parts for parts in split]
    return [" ".join(parts) for parts in split]


@lru_cache(maxsize=1 << 16)
def expand(text: str) -> str:
    text = re.sub(r"#|\bno\.(?= ?of\b)", "number ", text.casefold())

    def spelled(match: re.Match[str]) -> str:
        return ABBREVIATIONS.get(match[0], match[0])

    return " ".join(_WORD.sub(spelled, text).split())
