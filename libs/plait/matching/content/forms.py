"""Tells prose from ids, dates, URLs, coded lists and plain codes."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from statistics import fmean

from plait.domain.variable import Form

_URL = re.compile(r"\W*((https?|ftp)://|www\.)\S", re.I)
_MONTH = r"(\d\d?|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(rf"(\d\d?([-/. ]){_MONTH}\2\d{{2,4}}|\d{{4}}([-/.])\d\d?\4\d\d?)([ T][\d:.+Z ]+([ap]m)?)?", re.I)
_ID = re.compile(r"(?=.*\d)[\w.:#/-]{3,100}")
_WORD = re.compile(r"[^\W\d_]+")
_SEPARATOR = re.compile(r"\s*[|;]\s*")
_READ = 300  # characters of a cell that are looked at

_MOST = 0.8
_FEWEST = 6  # values seen once, before a short answer can be told from a rare code
_MANY = 50  # values seen once, which no list of codes has
_OPEN = 0.25  # the share of cells seen once, which estimates the chance that the next cell is new (Good and Turing)
_SENTENCE = 6  # words


def form_of(counts: Mapping[str, int], *, overflowed: bool = False, ragged: bool = False) -> Form:
    """`counts` has rows per valid value, or a sample of them if the values `overflowed` the profile.

    A `ragged` column fills only the table's first rows, as in a sheet that lists each variable's permitted values.
    """
    once = [value[:_READ] for value, rows in counts.items() if rows == 1]
    if not once:
        return ""
    values = [value[:_READ] for value in counts]

    def mostly(test: Callable[[str], object]) -> bool:
        return sum(bool(test(value)) for value in values) >= _MOST * len(values)

    if mostly(_URL.match):
        return "url"
    if mostly(_DATE.fullmatch):
        return "date"
    words = fmean(len(_WORD.findall(value)) for value in once)
    is_open = overflowed or len(once) >= _MANY or len(once) >= _OPEN * sum(counts.values())
    has_stops = 2 * sum(value.endswith(".") for value in once) > len(once)
    if ragged and len(once) == len(counts) and words < 2 * _SENTENCE and not has_stops:
        return ""
    if mostly(_ID.fullmatch):
        return "id" if len(once) >= _FEWEST and len(counts) > sum(counts.values()) / 2 else ""
    if _is_list(values):
        return "list"
    return "prose" if is_open and words >= (2 if has_stops or len(once) >= _FEWEST else _SENTENCE) else ""


def _is_list(values: list[str]) -> bool:
    """Many combinations of few items."""
    split = [_SEPARATOR.split(value) for value in values]
    items = Counter(item for own in split for item in own)
    alone = sum(uses == 1 for uses in items.values())
    return len(values) >= _FEWEST and 2 * sum(len(own) > 1 for own in split) > len(split) and alone < items.total() / 10


def is_serial(distinct: int, rows: int, spread: float) -> bool:
    """Whether whole numbers repeat far less than measurements would: `spread` is the width of their middle half."""
    expected_ties = rows**2 / (4 * max(spread, 1))
    return rows >= 30 and rows - distinct < min(expected_ties - 10, rows) / 4
