"""Level labels that name a stretch of numbers: "12 to 14 years", "under 18.5", "$80,000 or more"."""

import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from plait.domain.rule import Range
from plait.recode.labels import spelled_out

Coding = tuple[str, ...]  # the labels of one variable's real answers

_DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}
_UNIT = rf"(?: ({'|'.join(_DAYS)})s?\b)?"
_NUMBER = rf"(?<![\w.])(\d+(?:\.\d+)?)(?:st|nd|rd|th|(?=[a-z]{{1,2}}\b)[a-z]*)?{_UNIT}"
_WORDS = r"(?: (?!or\b|and\b|to\b)[a-z]+){0,2}?"
_UP = "more|over|older|above|greater|higher|longer|up|later"
_DOWN = "less|under|younger|below|fewer|lower|earlier"
_BETWEEN = re.compile(rf"{_NUMBER}{_WORDS} (?:to|and|through|or|but)(?: (less than|under))? {_NUMBER}")
_FROM = re.compile(rf"(?:at least|from) {_NUMBER}|{_NUMBER}{_WORDS} (?:or|and) (?:{_UP})\b")
_UP_TO = re.compile(rf"(?:at most|up to|no more than) {_NUMBER}|{_NUMBER}{_WORDS} (?:or|and) (?:{_DOWN})\b")
_ABOVE = re.compile(rf"\b(?:{_UP}|after)(?: than)? {_NUMBER}")
_BELOW = re.compile(rf"\b(?:{_DOWN}|before)(?: than)? {_NUMBER}")
_EXACTLY = re.compile(_NUMBER)


@dataclass(frozen=True, slots=True)
class Band:
    """Half open, so that "12 to 14" is [12,15) and holds 14.5, as an age does."""

    range: Range
    unit: str = ""  # of time only; other units are the variable's own

    def in_unit(self, unit: str) -> Range:
        ratio = _DAYS[self.unit] / _DAYS[unit] if self.unit and unit in _DAYS else 1
        return Range(round(self.range.low * ratio, 9), round(self.range.high * ratio, 9))


@lru_cache(maxsize=1 << 12)
def bands(labels: Coding) -> list[Band | None]:
    """The band of each label; all None unless most labels are bands and no two overlap."""
    nothing: list[Band | None] = [None] * len(labels)
    texts = [spelled_out(label) for label in labels]
    found = [_stretch(text) for text in texts]
    if not any(found):
        return nothing
    found = [band or _single(text) for band, text in zip(found, texts, strict=True)]
    places = [place for place, band in enumerate(found) if band]
    if len(places) < max(2, len(labels) / 2):
        return nothing
    unit = min((band.unit for band in found if band and band.unit), key=_DAYS.__getitem__, default="")
    ranges = {place: band.in_unit(unit) for place, band in enumerate(found) if band}
    for lower, upper in pairwise(sorted(ranges, key=lambda place: (ranges[place].low, ranges[place].high))):
        if ranges[lower].overlaps(ranges[upper]):
            # "10-20, 20-30" share a printed edge, which belongs to the upper band; any other overlap is no banding.
            nested = ranges[lower].low == ranges[upper].low or ranges[lower].high >= ranges[upper].high
            if nested or _EXACTLY.findall(texts[lower])[-1][0] != _EXACTLY.findall(texts[upper])[0][0]:
                return nothing
            ranges[lower] = replace(ranges[lower], high=ranges[upper].low)
    return [Band(ranges[place], unit) if place in ranges else None for place in range(len(labels))]


def describe(band: Band) -> str:
    low, high, unit = band.range.low, band.range.high, f" {band.unit}s" if band.unit else ""
    if low == -math.inf:
        return f"under {high:.12g}{unit}"
    return f"{low:.12g}{unit} or more" if high == math.inf else f"{low:.12g} to under {high:.12g}{unit}"


def open_ended(label: str) -> bool:
    return (band := _stretch(spelled_out(label))) is not None and math.isinf(band.range.high - band.range.low)


def _after(number: str) -> float:
    """The next value at the precision printed: 15 after 14, 25.0 after 24.9."""
    return round(float(number) + 10.0 ** -len(number.partition(".")[2]), 9)


def _stretch(text: str) -> Band | None:
    if match := _BETWEEN.search(text):
        low, low_unit, strictly, high, high_unit = match.groups("")
        unit = low_unit or high_unit
        top = Band(Range(0, float(high) if strictly else _after(high)), high_unit or unit).in_unit(unit).high
        return Band(Range(float(low), top), unit) if float(low) < top else None
    for pattern in (_FROM, _UP_TO, _ABOVE, _BELOW):
        if match := pattern.search(text):
            number, unit = [*filter(None, match.groups()), ""][:2]
            edge = _after(number) if pattern in (_UP_TO, _ABOVE) else float(number)
            return Band(Range(edge, math.inf) if pattern in (_FROM, _ABOVE) else Range(-math.inf, edge), unit)
    return None


def _single(text: str) -> Band | None:
    numbers = _EXACTLY.findall(text)
    return Band(Range(float(numbers[0][0]), _after(numbers[0][0])), numbers[0][1]) if len(numbers) == 1 else None
