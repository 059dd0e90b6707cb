"""The finest coding that every one of several codings can reach, found from their labels alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations

from plait.domain.rule import Range
from plait.recode.bands import Band, bands, describe
from plait.recode.labels import DEGREES, Words, alternatives, likeness, meaning

Coding = tuple[str, ...]  # the labels of one variable's real answers
Place = tuple[int, int]  # a coding, and a label in it

_ALIKE = 0.55
_MAX_COMPARISONS = 5000  # of leftover labels; past this only equal meanings match
_REWORDED = "matched by similar wording"
_MERGED = "merged, as another source is coarser"


@dataclass
class Level:
    places: list[Place]
    label: str = ""
    doubts: dict[Place, str] = field(default_factory=dict)
    band: Band | None = None


def common_levels(codings: Sequence[Coding]) -> list[Level]:
    """Every label falls in one level. Labels are never split, and share a level only for a stated reason."""
    level_at = {(c, p): Level([(c, p)]) for c, coding in enumerate(codings) for p in range(len(coding))}
    links = [
        (strength, (c, p), (d, q))
        for c, d in combinations(range(len(codings)), 2)
        for strength, p, q in _links(codings[c], codings[d])
    ]
    for strength, x, y in sorted(links, key=lambda link: -link[0]):
        first, second = level_at[x], level_at[y]
        # Only containment may put two labels of one coding together.
        if first is second or (strength > 0 and {c for c, _ in first.places} & {c for c, _ in second.places}):
            continue
        if strength < 1:
            doubted = second.places if strength > 0 else first.places + second.places
            first.doubts |= dict.fromkeys(doubted, _REWORDED if strength > 0 else _MERGED)
        first.places += second.places
        first.doubts |= second.doubts
        level_at |= dict.fromkeys(second.places, first)
    levels = list({id(level): level for level in level_at.values()}.values())
    for level in levels:
        level.places.sort()
        _name(level, codings)
    return levels


@lru_cache(maxsize=1 << 12)
def _bands(coding: Coding) -> list[Band | None]:
    return bands(coding)


def _name(level: Level, codings: Sequence[Coding]) -> None:
    per_coding = Counter(c for c, _ in level.places)
    coarsest = min(per_coding, key=per_coding.__getitem__)
    level.label = " / ".join(codings[c][p] for c, p in level.places if c == coarsest)
    if stretches := [band for c, p in level.places if (band := _bands(codings[c])[p])]:
        unit = next((band.unit for band in stretches if band.unit), "")
        ranges = [band.in_unit(unit) for band in stretches]
        level.band = Band(Range(min(r.low for r in ranges), max(r.high for r in ranges)), unit)
        whole = [
            (c, p) for c, p in level.places if (b := _bands(codings[c])[p]) and b.in_unit(unit) == level.band.range
        ]
        level.label = codings[whole[0][0]][whole[0][1]] if whole else describe(level.band)


@lru_cache(maxsize=1 << 12)
def _links(a: Coding, b: Coding) -> list[tuple[float, int, int]]:
    """Strength and places: 1 for the same answer, 0 where one label takes in the other, between for a rewording."""
    links = list(_band_links(a, b))
    x, y = (
        {place: key for place, key in enumerate(_keys(coding)) if not (links and _bands(coding)[place])}
        for coding in (a, b)
    )
    place_in_b = {key: place for place, key in y.items()}

    def take(found: list[tuple[float, int, int]]) -> None:
        links.extend(found)
        for _, p, q in found:
            x.pop(p, None)
            y.pop(q, None)

    take([(1.0, p, place_in_b[key]) for p, key in x.items() if key in place_in_b])
    if len(x) * len(y) <= _MAX_COMPARISONS:
        take([(0.0, p, q) for p, q in _lumped(a, x, y)] + [(0.0, p, q) for q, p in _lumped(b, y, x)])
        take(_reworded(x, y, _common_words(a) | _common_words(b)))
        take(_by_elimination(a, b, links, list(x), list(y)))
    # What one source itemizes, another counts under "Other".
    others = [next((p for p, label in enumerate(coding) if _is_residual(label)), None) for coding in (a, b)]
    if links and others[1] is not None and not y.keys() - {others[1]}:
        links += [(0.0, p, others[1]) for p in x]
    elif links and others[0] is not None and not x.keys() - {others[0]}:
        links += [(0.0, others[0], q) for q in y]
    return links


def _keys(coding: Coding) -> list[Words]:
    """Meanings, told apart by the exact label or the place where one coding has the same meaning twice."""
    keys = [meaning(label) for label in coding]
    times, exact = Counter(keys), Counter(coding)
    return [
        key if times[key] == 1 else (*key, label, str(place) * (exact[label] > 1))
        for place, (key, label) in enumerate(zip(keys, coding, strict=True))
    ]


def _is_residual(label: str) -> bool:
    words = [word for word in meaning(label) if word not in ("all", "some")]
    return words[:1] == ["other"] and (len(words) <= 2 or words[1] in ("race", "specify", "please"))


def _band_links(a: Coding, b: Coding) -> Iterator[tuple[float, int, int]]:
    theirs = [(q, band) for q, band in enumerate(_bands(b)) if band]
    for p, mine in enumerate(_bands(a)):
        for q, band in theirs if mine else ():
            assert mine is not None
            own, other = mine.range, band.in_unit(mine.unit)
            if own.overlaps(other):
                # "Under 12" and "0 to 11" are one band.
                same = (max(own.low, 0), own.high) == (max(other.low, 0), other.high)
                units = [{word for word in meaning(label) if word in _MEASURES} for label in (a[p], b[q])]
                if not all(units) or units[0] == units[1]:
                    yield (1.0 if same else 0.0), p, q


_MEASURES = frozenset(("kg", "lb", "pound", "gram", "cm", "inch", "inche", "km", "mile", "ounce", "oz"))


def _lumped(coding: Coding, coarse: dict[int, Words], fine: dict[int, Words]) -> Iterator[tuple[int, int]]:
    """Labels that take in several: "Widowed/divorced", or "Agree" beside "Strongly agree" and "Somewhat agree"."""
    for p, key in coarse.items():
        parts = [meaning(part) for part in alternatives(coding[p])]
        inside = [q for q, other in fine.items() if any(likeness(part, other) > 0.9 for part in parts)]
        if len(parts) < 2 or len(inside) < 2:
            inside = [
                q
                for q, other in fine.items()
                if tuple(word for word in other if word not in DEGREES) == key
                or key == other[:1] in (("yes",), ("no",))
            ]
        if len(inside) > 1:
            yield from ((p, q) for q in inside)


def _common_words(coding: Coding) -> set[str]:
    times = Counter(word for label in coding for word in set(meaning(label)))
    return {word for word, count in times.items() if count >= max(2, 0.7 * len(coding))}


def _reworded(x: dict[int, Words], y: dict[int, Words], common: set[str]) -> list[tuple[float, int, int]]:
    """Pairs that are each other's clear best, taken strongest first."""
    scores = sorted(((likeness(x[p], y[q], common), p, q) for p in x for q in y), reverse=True)
    scores = [entry for entry in scores if entry[0] >= _ALIKE]
    found = []
    while scores:
        score, p, q = best = scores.pop(0)
        if not any(other > score - 0.02 and (r == p or s == q) for other, r, s in scores):
            found.append(best)
        scores = [entry for entry in scores if entry[1] != p and entry[2] != q]
    return found


def _by_elimination(
    a: Coding, b: Coding, links: list[tuple[float, int, int]], x: list[int], y: list[int]
) -> list[tuple[float, int, int]]:
    """In lists of one length whose other labels all pair off, a last pair that shares a word is one answer."""
    if (
        len(a) == len(b) == len(links) + 1 > 2
        and len(x) == len(y) == 1
        and likeness(meaning(a[x[0]]), meaning(b[y[0]]))
    ):
        return [(0.1, x[0], y[0])]
    return []
