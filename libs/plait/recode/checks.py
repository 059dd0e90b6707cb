"""Compares a concept's harmonized values from source to source, to find where its meaning may have moved."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

from plait.domain.rule import OTHER, Rule
from plait.domain.variable import as_number
from plait.recode.member import Member

_SHIFT = 0.2  # the share of rows that must move
_VALID_SHIFT = 0.25


@dataclass(frozen=True)
class Distribution:
    """One variable's values under its rules, as far as its profile tells."""

    rows: int
    valid: int
    counts: dict[str, int]  # by harmonized code, for categories and bare codes
    quantiles: tuple[float, ...]  # at QUANTILES, for amounts
    sd: float = 0


def distribution(member: Member, rules: Sequence[Rule]) -> Distribution | None:
    """None when there are no rows, or a rule is still open."""
    profile = member.variable.profile
    if not profile or not profile.rows or any(rule.status == "open" for rule in rules):
        return None
    exact = {rule.code: rule for rule in rules}
    ranges = [(stretch, rule) for rule in rules if (stretch := rule.range)]
    counts: Counter[str] = Counter()
    for code, rows in profile.counts.items():
        number = as_number(code)
        in_range = (rule for stretch, rule in ranges if number is not None and number in stretch)
        if (rule := exact.get(code) or next(in_range, exact.get(OTHER))) and not rule.missing_reason:
            counts[code if rule.harmonized_code == OTHER else rule.harmonized_code] += rows
    valid = counts.total() if profile.complete else profile.valid
    other = exact.get(OTHER)
    if other and other.harmonized_code == OTHER and not member.has_few_codes and member.scale != "levels":
        caps = [(span, number) for span, rule in ranges if (number := as_number(rule.harmonized_code)) is not None]
        quantiles = tuple(
            next((number for span, number in caps if value in span), value * other.factor + other.offset)
            for value in profile.quantiles
        )
        return Distribution(profile.rows, valid, {}, quantiles, (profile.sd or 0) * abs(other.factor))
    return Distribution(profile.rows, valid, dict(counts) if profile.complete else {}, ())


def breaks(series: Sequence[Distribution], small_count: int) -> Iterator[tuple[int, str, str]]:
    """Place, check and detail of each step from one source to the next that stands out from the usual drift."""
    steps = list(pairwise(series))
    gaps = [_gap(a, b) if min(a.valid, b.valid) > small_count else 0 for a, b in steps]
    for place, ((a, b), gap) in enumerate(zip(steps, gaps, strict=True), 1):
        before, after = a.valid / a.rows, b.valid / b.rows
        if abs(after - before) > _VALID_SHIFT + 1.5 / math.sqrt(min(a.rows, b.rows)):
            shares = [_share(each.valid, each.rows, small_count) for each in (a, b)]
            yield place, "valid share", f"goes from {shares[0]} to {shares[1]}; was it asked of other people?"
        usual = median([*gaps[: place - 1], *gaps[place:]] or [0])
        if gap > max(_SHIFT, 2 * usual):
            yield place, "distribution", _change(a, b, small_count)


def _gap(a: Distribution, b: Distribution) -> float:
    """The share of rows that would have to move, less what sampling explains. A shift of one SD moves about 0.4."""
    size = min(a.valid, b.valid)
    if a.counts and b.counts:
        codes = a.counts.keys() | b.counts.keys()
        moved = sum(abs(a.counts.get(code, 0) / a.valid - b.counts.get(code, 0) / b.valid) for code in codes) / 2
        return moved - math.sqrt(len(codes) / size) / 2
    if a.quantiles and b.quantiles and (spread := min(a.sd, b.sd) or max(a.sd, b.sd)):
        shift = fmean(abs(x - y) for x, y in zip(a.quantiles[1:-1], b.quantiles[1:-1], strict=True))
        return 0.4 * shift / spread - 1 / math.sqrt(size)
    return 0


def _change(a: Distribution, b: Distribution, small_count: int) -> str:
    if not a.counts:
        return "quartiles go from {:.4g}, {:.4g}, {:.4g} to {:.4g}, {:.4g}, {:.4g}".format(
            *a.quantiles[3:8:2], *b.quantiles[3:8:2]
        )
    code = max(
        sorted(a.counts.keys() | b.counts.keys()),
        key=lambda c: abs(a.counts.get(c, 0) / a.valid - b.counts.get(c, 0) / b.valid),
    )
    shares = [_share(each.counts.get(code, 0), each.valid, small_count) for each in (a, b)]
    return f"code {code} goes from {shares[0]} to {shares[1]} of the answers"


def _share(part: int, whole: int, small_count: int) -> str:
    if 0 < part <= small_count:
        return "a few"
    return "all but a few" if 0 < whole - part <= small_count else f"{part / whole:.0%}"


def top_code(member: Member) -> str:
    """The largest value, if far more rows hold it than hold its neighbours: everyone older is recorded as 85."""
    profile = member.variable.profile
    if member.scale != "number" or not profile or not profile.quantiles or member.has_few_codes or member.is_numbering:
        return ""
    if not profile.complete:
        return f"{profile.quantiles[-1]:.12g}" * (profile.quantiles[-1] == profile.quantiles[-2])
    *below, (top, rows) = [(code, rows) for code, rows in member.held.items() if code not in member.suspects][-5:]
    return top * (rows > 20 and rows > 2.5 * max((count for _, count in below), default=rows))
