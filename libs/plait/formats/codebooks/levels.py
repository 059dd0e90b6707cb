"""Levels written in one cell: JSON, or pairs such as 1=Yes; 2=No."""

import json
import re
from collections.abc import Iterable

from plait.domain.errors import InputError
from plait.formats import numerals
from plait.formats.codebooks.model import Coding

# A pair starts after a separator only if a code follows, so labels may hold separators: 1=Yes, daily; 2=No
_PAIR_STYLES = (  # a code, what comes between it and its label, what comes between pairs
    (r"[-.\w]+", r"\s*:", r"[;|\n]"),
    (r"[-.\w]+", r"\s*,", r"[|\n]"),  # REDCap
    (r"-?\d+", r"(?:\s*[-\N{EN DASH}.)]\s*(?=[^\W\d])|[.)]\s+|\s+[-\N{EN DASH}]\s+)(?![^;|\n]*=)", r"[;|\n,]"),
    (r"[^=;|\n]+?(?<![<>\s])", r"\s*=", r"[;|\n]"),
    (r"-?\d+", r"[ \t]+(?!to\b)(?=[^\W\d])", r"\n"),
)
_LOOSE_PAIRS = re.compile(r",\s*(?=[-.\w]+\s*=)|(?<![\s=])\s+(?=-?\d+\s*=)")  # 1=Yes, 2=No or 1=Yes 2=No
_RANGE = re.compile(r"(-?\d{1,15}(?:\.\d+)?) ?(?:to|thru|-|\N{EN DASH}) ?(-?\d{1,15}(?:\.\d+)?)")


def plain_code(code: str) -> str:
    """Without the .0 that a spreadsheet or a data frame adds."""
    return re.sub(r"^(-?(?:0|[1-9]\d*))\.0$", r"\1", code.strip())


def add_level(coding: Coding, code: str, label: str, where: str) -> None:
    """One code, or a range of them. A range that is its own label, as 18-24 may be, is a code."""
    if (ends := _RANGE.fullmatch(code)) and code not in label and float(ends[1]) < float(ends[2]):
        coding.add_range(float(ends[1]), float(ends[2]), label)
    else:
        coding.add(plain_code(code), label, where)


def read_levels(text: str, where: str) -> Coding | None:
    """None if the text is no list of levels."""
    coding = Coding()
    if not text or text.lower() in numerals.BLANKS:
        return coding
    if text[0] in "{[":
        for code, label in _json_pairs(text, where):
            coding.add(plain_code(code), label.strip(), where)
        return coding
    if not (pairs := _text_pairs(text)):
        return None
    for code, label in pairs:
        add_level(coding, _unquoted(code), _unquoted(label), where)
    return coding


def _unquoted(text: str) -> str:
    return re.sub(r"""^(?:"([^"]*)"|'([^']*)')$""", r"\1\2", text.strip())


def _json_pairs(text: str, where: str) -> Iterable[tuple[str, str]]:
    try:
        parsed = json.loads(text, object_pairs_hook=tuple, parse_int=str, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        raise InputError(f'{where} is not valid JSON. Write {{"1": "Yes"}} or 1=Yes; 2=No.') from None
    pairs = parsed if isinstance(parsed, tuple) else [(item, item) for item in parsed]
    if not all(isinstance(code, str) and isinstance(label, str | None) for code, label in pairs):
        raise InputError(f"{where} must map each code to one label.")
    return [(code, label or "") for code, label in pairs]


def _text_pairs(text: str) -> list[tuple[str, str]]:
    text = text.strip(";| \r\n")
    for code, within, between in _PAIR_STYLES:
        if re.match(code + within, text):
            parts = re.split(rf"{between}\s{{0,200}}+(?={code}{within})", text)
            if within.endswith("="):
                parts = _LOOSE_PAIRS.split(text) if len(parts) == 1 else parts
                return [(left, right) for left, _, right in (part.partition("=") for part in parts)]
            if len(parts) > 1:
                found = (re.match(rf"({code}){within}(.*)", part, re.DOTALL) for part in parts)
                return [(pair[1], pair[2]) for pair in found if pair]
    return []
