"""What a level's label means, and how alike two labels are."""

import re
import unicodedata
from collections.abc import Set
from functools import lru_cache

from plait.domain.lexicon import ABBREVIATIONS, SIDES, STOP_WORDS, SYNONYMS, singular

Words = tuple[str, ...]

_SYMBOLS = (
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r">=|≥|(greater|more) than or equal to", " at least "),
    (r"<=|≤|less than or equal to", " at most "),
    (r"<( than)?", " less than "),
    (r">( than)?", " more than "),
    (r"\bor \+|(?<=\d) ?(\+|plus\b)", " or more "),
    (r"(?<=[\d])(\s*[a-z]{0,7}\s*)[-\u2010-\u2015]\s*(?=\$?\d|less than)", r"\1 to "),
    (r"\+", " positive "),
    (r"(?<=\w)-\s*$", " negative "),
    (r"(^|\s)-(?=\d)", " minus"),
    (r"\bw/o\b", "without"),
    (r"&", " and "),
    (r"\bcan ?n?[o']t\b", "can not"),
    (r"n't\b", " not"),
    (r"\bnon(?=[a-z]{4})", "non "),
)
# Answers that are one answer, whatever the question.
_SAME_ANSWER = {
    "y": "yes", "true": "yes", "n": "no", "false": "no", "man": "male", "men": "male", "boy": "male",
    "woman": "female", "women": "female", "girl": "female", "pos": "positive", "neg": "negative",
}  # fmt: skip
# Words that often stand for each other, but only a person can say so for a given question.
_OFTEN_SAME = (
    {"dead", "deceased", "died"}, {"alive", "living"}, {"white", "caucasian"}, {"black", "african"},
    {"hispanic", "latino"}, {"former", "ex", "past", "previous", "quit"}, {"current", "currently", "now"},
    {"yes", "present", "positive"}, {"sometime", "some"}, {"daily", "everyday"}, {"occasionally", "occasional"},
)  # fmt: skip
_NEGATIONS = frozenset(("no", "not", "non", "never", "none", "neither", "without", "unable", "absent", "negative"))
_TURNS = frozenset(("former", "ex", "past", "less", "more", "other"))  # adding one makes another answer
DEGREES = frozenset(
    "very somewhat strongly slightly extremely moderately fairly quite mildly completely little bit".split()  # noqa: SIM905
)
_FILLERS = (STOP_WORDS | {"only", "than"}) - {"or", "and"}


@lru_cache(maxsize=1 << 16)
def spelled_out(label: str) -> str:
    """Lower case, with symbols and abbreviations as words."""
    text = label[:300].casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    for symbol, words in _SYMBOLS:
        text = re.sub(symbol, words, text)
    found = re.findall(r"(?:minus)?\d+\.\d+|[^\W_]+", text)
    return " ".join(SYNONYMS.get(word) or ABBREVIATIONS.get(word, word) for word in found)


@lru_cache(maxsize=1 << 16)
def meaning(label: str) -> Words:
    """Labels with one meaning are the same answer beyond doubt."""
    words = spelled_out(label).split()
    if len(words) == 1:
        return (_SAME_ANSWER.get(words[0], singular(words[0])),)
    kept = [
        word for place, word in enumerate(words) if word not in _FILLERS or (word == "a" and place == len(words) - 1)
    ]
    return tuple(map(singular, kept or words)) or (label.strip(),)


def alternatives(label: str) -> list[str]:
    """The answers that one label lumps together: "Widowed/divorced or separated"."""
    return [part for part in re.split(r"\s*(?:/|,|;|\bor\b)\s*", label, flags=re.I) if part]


def likeness(a: Words, b: Words, common: Set[str] = frozenset()) -> float:
    """From 0 to 1; 0 where a negation, number, degree or contrast sets them apart. `common` words may be absent."""
    if a == b:
        return 1.0
    if (stage := _stage(a)) and stage == _stage(b) and 1 in (len(a), len(b)):
        return 0.9 if len(a) == len(b) else 0.8
    if _opposed(a, b):
        return 0.0
    x, y = ([word for word in words if word not in ("or", "and")] for words in (a, b))
    if _initials(x, y) or _initials(y, x):
        return 0.8
    found = [[any(_same_word(word, other) for other in theirs) for word in own] for own, theirs in ((x, y), (y, x))]
    lacking = [w for own, hits in zip((x, y), found, strict=True) for w, hit in zip(own, hits, strict=True) if not hit]
    if _TURNS.intersection(lacking) or not any(found[0]):
        return 0.0
    hits = sum(found[0]) + sum(found[1])
    share = hits / (hits + sum(0.1 if word in common else 1 for word in lacking))
    return 0.95 * max(share, 0.55 + 0.3 * share if all(found[0]) or all(found[1]) else 0)


@lru_cache(maxsize=1 << 16)
def _stage(words: Words) -> str:
    """The stage or grade that a label opens with: T2a in "pT2a (FIGO IIA)", III in "Stage III"."""
    match = re.match(r"[ycp]{0,2}([tnmgr][0-4x][a-d]?\d?)\b|(?:stage )?((?:iv|i{1,3})[abc]?\d?)$", " ".join(words))
    return match[1] or match[2] if match else ""


def _opposed(a: Words, b: Words) -> bool:
    (negated, graded, sides), (other_negated, other_graded, other_sides) = _marks(a), _marks(b)
    if negated != other_negated or (graded and other_graded and graded != other_graded):
        return True
    return not {line for line, _ in sides - other_sides}.isdisjoint(line for line, _ in other_sides - sides)


@lru_cache(maxsize=1 << 16)
def _marks(words: Words) -> tuple[bool, set[str], set[tuple[int, int]]]:
    """Whether a label is negated, its numbers and degrees, and the sides that it takes in contrasts."""
    graded = {word for word in words if word in DEGREES or re.fullmatch(r".*\d.*|[ivx]{1,4}[abc]?|[a-e]", word)}
    return not _NEGATIONS.isdisjoint(words), graded, {side for word in words for side in SIDES.get(word, ())}


def _initials(short: list[str], long: list[str]) -> bool:
    return len(short) == 1 and short[0] == "".join(word[:1] for word in long)


@lru_cache(maxsize=1 << 16)
def _same_word(a: str, b: str) -> bool:
    short, long = sorted((a, b), key=len)
    if a == b or {a, b} <= _NEGATIONS or any({a, b} <= group for group in _OFTEN_SAME):
        return True
    if len(short) < 3 or not short.isalpha() or short[0] != long[0]:
        return False
    letters = iter(long)
    contracted = len(re.findall("[aeiou]", short[1:])) < len(short) / 4 and all(letter in letters for letter in short)
    return contracted or long.startswith(short) or (len(short) > 5 and long.startswith(short[:-1]))
