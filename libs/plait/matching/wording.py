"""What a variable is called and what it says, without the debris that codebooks collect."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from plait.domain.lexicon import ABBREVIATIONS, PHRASES, STOP_WORDS, SYNONYMS, singular
from plait.domain.variable import Variable
from plait.domain.visits import VISIT_PHRASE

_MAX_CHARACTERS = 400
_FORM = re.compile(r"(?<=\w\w)[\s.?:)%]*(\[[^\]]*\]?\s*)+$")
_ITEM_NUMBER = re.compile(r"^\s*((q\.?\s?\d+[a-z]{0,2}\d?[.:)]?|[a-z]?\d+[a-z]?\d?[.:)]|[a-z][.)])\s+)+", re.I)
_ASIDE = re.compile(r"\S+=\S+|\s-\s*\([A-Z](, ?[A-Z])*\)|\*+")
_RANGE_TAIL = re.compile(r"(?<=[a-z)] )\s*(\d+(\.\d)?-\d+(\.\d)? [A-Z][a-z]|0\d+(-\d+)? [A-Z0-9]|Blank [A-Z]).*")
# Units would make any two things measured in ng/mL look alike. They are weighed apart.
_UNIT = re.compile(
    r"[(,-]?\s*(in )?\b([munpkµ]?(g|mol|eq|i?u|l)s?|x? ?10\S{1,3}|cells|beats)"
    r"(/([dmuµ]?l|min|hr|m\^?2|mm3|[mk]?g|mol))+\b\)?"
    r"|[(,-]\s*(in )?(kg|lbs?|cm|mm|in|inches|mm ?hg|msec|ms|l|liters|fl|pg)\s*(\)|$)|\bmm ?hg\b",
    re.I,
)
_DEFINITION = re.compile(  # how data dictionaries open a definition
    r"^(the |an? )?((text|numeric|numerical|coded?|yes/no\S*) )*(term|value|indicator|code|score|measurement)s? "
    r"(\(.*?\) )?(used to |that |to |which )?(describ|represent|specif|denot|indicat|defin|identif)\w+ (the |an? )?",
    re.I,
)
_TAG = re.compile(r"[A-Z]{1,3}([;,/][A-Z]{1,3})*|\([A-Z]{1,3}\)")
_PHRASE = re.compile(rf"\b({'|'.join(sorted(PHRASES, key=len, reverse=True)).replace(' ', '[ -]')})\b")
_WORD = re.compile(r"[^\W_]+")
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_DEFINED = re.compile(r"((?:[A-Za-z][\w-]+ ){2,6})\(([A-Z][A-Za-z]{0,4}[A-Z])\)")


@dataclass(frozen=True, slots=True)
class Wording:
    name: str  # without a table prefix, in lower case
    spoken: str  # the words of the name
    label: str  # cleaned; the words of the name where there is no label
    title: str  # the words of the name where the label is a long definition, otherwise the label


def wordings(variables: Sequence[Variable]) -> list[Wording]:
    found, glossary = [], _glossary({variable.label for variable in variables})
    for _, group in groupby(variables, key=lambda variable: variable.source):
        source = list(group)
        prefixed = sum("." in variable.name for variable in source) > 0.9 * len(source)
        names = [(variable.name.split(".", 1)[-1] if prefixed else "") or variable.name for variable in source]
        labels = _without_tags([_clean(variable, name) for variable, name in zip(source, names, strict=True)])
        labels = _with_references(names, labels)
        for variable, name, cleaned in zip(source, names, labels, strict=True):
            parts = _NAME_PART.findall(name)
            spoken = expand(_UNIT.sub(" ", preferred(" ".join(parts), variable.synonyms))) or name
            cleaned = preferred(cleaned, variable.synonyms)
            label = expand(re.sub(r"\b[A-Z]{3,5}\b", lambda m: _glossed(m, glossary), cleaned))
            wordy = len(label) > 25 and sum(len(part) for part in parts if len(part) > 3) > 8 and len(parts) > 1
            found.append(Wording(name.casefold(), spoken, label or spoken, spoken if wordy or not label else label))
    return found


def name_words(name: str) -> str:
    return " ".join(_NAME_PART.findall(name))


def preferred(text: str, synonyms: Mapping[str, str]) -> str:
    """With a vocabulary's terms in place of their `synonyms`, the longest first."""
    if not synonyms:
        return text
    found, pieces, done, at = list(_WORD.finditer(text)), list[str](), 0, 0
    lowered, longest = [word[0].lower() for word in found], max(phrase.count(" ") for phrase in synonyms) + 1
    firsts = {phrase.partition(" ")[0] for phrase in synonyms}
    while at < len(found):
        ends = range(min(at + longest, len(found)), at, -1) if lowered[at] in firsts else ()
        if end := next((end for end in ends if " ".join(lowered[at:end]) in synonyms), 0):
            pieces += text[done : found[at].start()], synonyms[" ".join(lowered[at:end])]
            done = found[end - 1].end()
        at = end or at + 1
    return "".join(pieces) + text[done:]


@lru_cache(maxsize=1 << 16)
def expand(text: str) -> str:
    """Lower case, with common abbreviations spelled out."""
    text = re.sub(r"#|\bno\.(?= ?of\b)", "number ", text.casefold())
    text = re.sub(r"\b([a-z])-([a-z])\b", r"\1\2", text)  # q-t interval

    def spelled(match: re.Match[str]) -> str:
        long = ABBREVIATIONS.get(match[0], match[0])
        return match[0] if " " in long and long.removeprefix(f"{match[0]} ") in text else long

    text = " ".join(_WORD.sub(spelled, text).split())
    return _PHRASE.sub(lambda match: PHRASES[match[0].replace("-", " ")], text)


@lru_cache(maxsize=1 << 16)
def words(text: str) -> tuple[str, ...]:
    """Content words in one spelling, singular."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.casefold())
    found = (part for word in _WORD.findall(text) for part in SYNONYMS.get(word, word).split())
    return tuple(singular(word) for word in found if word not in STOP_WORDS)


def trigrams(text: str) -> Iterator[str]:
    for word in words(text):
        padded = f" {word} "
        yield from (padded[start : start + 3] for start in range(len(word)))


def plain(text: str) -> str:
    """Letters and digits only, for telling whether two texts are the same."""
    return "".join(_WORD.findall(text.casefold()))


def _glossary(labels: Iterable[str]) -> dict[str, str]:
    """Initials that some label defines, as in "ankle brachial index (ABI)"."""
    found: dict[str, Counter[str]] = {}
    for label in sorted(label for label in labels if "(" in label):
        for before, short in _DEFINED.findall(label[:_MAX_CHARACTERS]):
            long = [word for word in re.split("[ -]", before.casefold().strip()) if word not in STOP_WORDS]
            if "".join(word[:1] for word in long[-len(short) :]) == short.casefold() not in ABBREVIATIONS:
                found.setdefault(short, Counter())[" ".join(long[-len(short) :])] += 1
    return {short: longs.most_common(1)[0][0] for short, longs in found.items()}


def _glossed(match: re.Match[str], glossary: dict[str, str]) -> str:
    long = glossary.get(match[0])
    return f"{match[0]} {long}" if long and long.split()[0] not in match.string.casefold() else match[0]


def _clean(variable: Variable, name: str) -> str:
    label = (variable.label or variable.question)[:_MAX_CHARACTERS]
    for code, level in list(variable.levels.items())[:4]:
        # Labels cut from a printed layout run on into their first level: "Sex of Infant M Male".
        if level and (cut := max(label.find(f" {spelled} {level[:4]}", 3) for spelled in (code, f"0{code}"))) > 0:
            label = label[:cut]
    if re.search(r"\d", name):  # a form's item code, repeated in the label
        label = label.replace(f"({name})", " ").replace(f"({name.upper()})", " ") or label
    if (rest := label[len(name) :]).startswith(": ") and label.casefold().startswith(name.casefold()):
        label = rest[2:] if len(rest) > 15 else label
    return _without_debris(label)


def _with_references(names: list[str], labels: list[str]) -> list[str]:
    """A label may name another variable of its source in place of saying what that is: "CHOL44, adjusted"."""
    coded = re.compile(r"[a-z]{2,}\d+\w*|[a-z]+_\w+", re.I)
    label_of = {name.casefold(): label for name, label in zip(names, labels, strict=True) if coded.fullmatch(name)}

    def resolved(label: str) -> str:
        first = label.partition(" ")[0].rstrip(",:")
        said = label_of.get(first.casefold(), "")
        return said + label[len(first) :] if 0 < len(said) < 40 and not said.startswith(first) else label

    return list(map(resolved, labels))


@lru_cache(maxsize=1 << 16)
def _without_debris(label: str) -> str:
    for debris in (_FORM, _ITEM_NUMBER, _DEFINITION, _ASIDE, _RANGE_TAIL, VISIT_PHRASE, _UNIT):
        if _WORD.search(shorter := debris.sub(" ", label)):
            label = shorter
    return label.strip(" ,-:.")


def _without_tags(labels: list[str]) -> list[str]:
    """Drop short capitals that close many of a source's labels: they name a form or a revision, not the variable."""
    split = [label.split() for label in labels]
    for _ in range(2):
        endings = Counter(parts[-1] for parts in split if len(parts) > 1 and _TAG.fullmatch(parts[-1]))
        tags = {ending for ending, count in endings.items() if count >= max(8, len(labels) / 25)}
        split = [parts[:-1] if len(parts) > 1 and parts[-1] in tags else parts for parts in split]
    # So does a number that opens many, unless it counts something, as in "24 hour".
    openings = Counter(first for first, _ in {tuple(parts[:2]) for parts in split if len(parts) > 1})
    forms = {first for first, followers in openings.items() if first.isdecimal() and followers >= 12}
    return [" ".join(parts[1:] if len(parts) > 1 and parts[0] in forms else parts) for parts in split]
