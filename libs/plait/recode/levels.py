"""The finest coding that every one of several codings can reach, found from their labels alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from plait.domain.rule import Range
from plait.recode.bands import Band, Coding, bands, describe
from plait.recode.level_links import Link, level_links

Place = tuple[int, int]  # a coding, and a label in it

_REWORDED = "matched by similar wording"
_MERGED = "merged, as another source is coarser"
_WOULD_MERGE = "coarser than in other sources; approving the link will merge their levels"


@dataclass(eq=False)
class Level:
    places: list[Place]
    label: str = ""
    doubts: dict[Place, str] = field(default_factory=dict)
    band: Band | None = None

    @property
    def codings(self) -> set[int]:
        return {coding for coding, _ in self.places}


def common_levels(codings: Sequence[Coding], uses: Sequence[int] = ()) -> list[Level]:
    """Every label falls in one level. Labels are never split, and share a level only for a stated reason.

    Given how many variables use each coding, a label may merge others only if at least as many variables use it, and
    it takes in no more than half of their coding.
    """
    level_at = {(c, p): Level([(c, p)]) for c, coding in enumerate(codings) for p in range(len(coding))}
    links = [
        (link, (c, link.first), (d, link.second))
        for c, d in combinations(range(len(codings)), 2)
        for link in level_links(codings[c], codings[d])
    ]

    def merge(first: Level, second: Level, doubted: list[Place], doubt: str) -> None:
        first.doubts |= second.doubts | dict.fromkeys(doubted, doubt)
        first.places = first.places + second.places
        level_at.update(dict.fromkeys(second.places, first))

    for link, x, y in sorted(links, key=lambda entry: -entry[0].strength):
        first, second = level_at[x], level_at[y]
        if link.strength and first.codings.isdisjoint(second.codings):
            merge(first, second, second.places * (link.strength < 1), _REWORDED)
    used = {place: level.codings for place, level in level_at.items()}
    taken_in = Counter((wide, narrow[0]) for link, x, y in links for wide, narrow in _wider(link, x, y))

    def would_cost_too_much(wide: Place, narrow: Place) -> bool:
        outvoted = sum(uses[c] for c in used[wide] - used[narrow]) < sum(uses[c] for c in used[narrow])
        return outvoted or taken_in[wide, narrow[0]] > max(2, len(codings[narrow[0]]) / 2)

    for link, x, y in links:
        first, second = level_at[x], level_at[y]
        if link.strength or first is second:
            continue
        if held := [wide for wide, narrow in _wider(link, x, y) if uses and would_cost_too_much(wide, narrow)]:
            level_at[held[0]].doubts[held[0]] = _WOULD_MERGE
        else:
            merge(first, second, first.places + second.places, _MERGED)
    levels = list(dict.fromkeys(level_at.values()))
    for level in levels:
        level.places.sort()
        _name(level, codings)
    return levels


def _wider(link: Link, x: Place, y: Place) -> list[tuple[Place, Place]]:
    """Each label that reaches beyond the other, with that other."""
    return [(x, y)] * link.first_is_wider + [(y, x)] * link.second_is_wider


def _name(level: Level, codings: Sequence[Coding]) -> None:
    per_coding = Counter(c for c, _ in level.places)
    coarsest = min(per_coding, key=per_coding.__getitem__)
    level.label = " / ".join(codings[c][p] for c, p in level.places if c == coarsest)
    if banded := [(codings[c][p], band) for c, p in level.places if (band := bands(codings[c])[p])]:
        unit = next((band.unit for _, band in banded if band.unit), "")
        ranges = [band.in_unit(unit) for _, band in banded]
        level.band = Band(Range(min(own.low for own in ranges), max(own.high for own in ranges)), unit)
        whole = (label for (label, _), own in zip(banded, ranges, strict=True) if own == level.band.range)
        level.label = next(whole, describe(level.band))
