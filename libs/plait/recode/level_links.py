"""Which labels of one coding answer to which of another."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from plait.recode.bands import Coding, bands
from plait.recode.labels import DEGREES, Words, alternatives, likeness, meaning

_ALIKE = 0.55
_MAX_COMPARISONS = 5000  # of leftover labels; past this only equal meanings match
_MEASURES = frozenset(("kg", "lb", "pound", "gram", "cm", "inch", "inche", "km", "mile", "ounce", "oz"))

_Left = dict[int, Words]  # the labels still unmatched, by place


class Link(NamedTuple):
    first: int
    second: int
    strength: float  # 1 for the same answer, less for a rewording, 0 where one label takes in the other
    first_is_wider: bool = False
    second_is_wider: bool = False


@lru_cache(maxsize=1 << 12)
def level_links(a: Coding, b: Coding) -> list[Link]:
    links = list(_by_band(a, b))
    banded = bool(links)
    x, y = ({p: key for p, key in enumerate(_keys(own)) if not (banded and bands(own)[p])} for own in (a, b))

    def take(found: list[Link]) -> None:
        links.extend(found)
        for link in found:
            x.pop(link.first, None)
            y.pop(link.second, None)

    place_in_b = {key: place for place, key in y.items()}
    take([Link(p, place_in_b[key], 1) for p, key in x.items() if key in place_in_b])
    if _is_yes_or_no(a) and _is_yes_or_no(b):
        # To a question with two answers, "No, anomaly absent" is "No".
        take([Link(p, q, 1) for p, q in product(x, y) if x[p][0] == y[q][0] and 1 in (len(x[p]), len(y[q]))])
    if len(x) * len(y) <= _MAX_COMPARISONS:
        lumps = [Link(p, q, 0, first_is_wider=True) for p, q in _lumped(a, x, y)]
        take(lumps + [Link(p, q, 0, second_is_wider=True) for q, p in _lumped(b, y, x)])
        take(_reworded(_plain(a, x), _plain(b, y), _common_words(a) | _common_words(b)))
        # In lists of one length whose other labels all pair off, a last pair that shares a word is one answer.
        if len(a) == len(b) == len(links) + 1 > 2 and len(x) == len(y) == 1:
            take([Link(p, q, 0.1) for p, q in product(_plain(a, x), _plain(b, y)) if likeness(x[p], y[q])])
    # What one source itemizes, another counts under "Other".
    rest_a, rest_b = (next((p for p, label in enumerate(own) if _is_residual(label)), None) for own in (a, b))
    if links and rest_b is not None and y.keys() <= {rest_b}:
        links += [Link(p, rest_b, 0, second_is_wider=True) for p in x]
    elif links and rest_a is not None and x.keys() <= {rest_a}:
        links += [Link(rest_a, q, 0, first_is_wider=True) for q in y]
    return links


def _keys(coding: Coding) -> list[Words]:
    """Meanings, told apart by the exact label or the place where one coding has the same meaning twice."""
    keys = [meaning(label) for label in coding]
    times, exact = Counter(keys), Counter(coding)
    return [
        key if times[key] == 1 else (label, str(place) * (exact[label] > 1))
        for place, (key, label) in enumerate(zip(keys, coding, strict=True))
    ]


def _plain(coding: Coding, left: _Left) -> _Left:
    """A label that its coding uses twice cannot be matched by wording."""
    return {place: key for place, key in left.items() if key == meaning(coding[place])}


def _is_yes_or_no(coding: Coding) -> bool:
    """Not so "Yes / sometimes", which takes in a second answer."""
    lumps = any(re.search(r"/|\bor\b", label, re.I) for label in coding)
    return len(coding) == 2 and {meaning(label)[0] for label in coding} == {"yes", "no"} and not lumps


def _is_residual(label: str) -> bool:
    words = [word for word in meaning(label) if word not in ("all", "some")]
    return words[:1] == ["other"] and (len(words) <= 2 or words[1] in ("race", "specify", "please"))


def _by_band(a: Coding, b: Coding) -> Iterator[Link]:
    ours, theirs = ([(place, band) for place, band in enumerate(bands(own)) if band] for own in (a, b))
    for (p, mine), (q, band) in product(ours, theirs):
        own, other = mine.range, band.in_unit(mine.unit)
        if own.overlaps(other):
            units = _MEASURES.intersection(meaning(a[p])), _MEASURES.intersection(meaning(b[q]))
            low, other_low = max(own.low, 0), max(other.low, 0)  # "Under 12" and "0 to 11" are one band
            wider = low < other_low or own.high > other.high, other_low < low or other.high > own.high
            if not all(units) or units[0] == units[1]:
                yield Link(p, q, 0 if any(wider) else 1, *wider)


def _lumped(coding: Coding, coarse: _Left, fine: _Left) -> Iterator[tuple[int, int]]:
    """Labels that take in several: "Widowed/divorced", or "Agree" beside "Strongly agree" and "Somewhat agree"."""
    for p, key in coarse.items():
        parts = [meaning(part) for part in alternatives(coding[p])]
        inside = [q for q, other in fine.items() if len(parts) > 1 and any(_is_all_but(x, other) for x in parts)]
        if len(inside) < 2:
            inside = [q for q, other in fine.items() if key == _without_degree(other)]
        if len(inside) > 1:
            yield from ((p, q) for q in inside)


def _is_all_but(a: Words, b: Words) -> bool:
    return abs(len(a) - len(b)) < 3 and likeness(a, b) > 0.9


def _without_degree(words: Words) -> Words:
    return words[:1] if words[0] in ("yes", "no") else tuple(word for word in words if word not in DEGREES)


def _common_words(coding: Coding) -> set[str]:
    times = Counter(word for label in coding for word in set(meaning(label)))
    return {word for word, count in times.items() if count >= max(2, 0.7 * len(coding))}


def _reworded(x: _Left, y: _Left, common: set[str]) -> list[Link]:
    """Pairs that are each other's clear best, taken strongest first."""
    options = [Link(p, q, score) for p, q in product(x, y) if (score := likeness(x[p], y[q], common)) >= _ALIKE]
    found = []
    while options:
        best = max(options, key=lambda link: link.strength)
        rivals = [link for link in options if link.first == best.first or link.second == best.second]
        if sum(link.strength > best.strength - 0.02 for link in rivals) == 1:
            found.append(best)
        options = [link for link in options if link not in rivals]
    return found
