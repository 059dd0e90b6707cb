"""Rules for a concept whose values carry over as they are, or times a factor: numbers, dates, ids, bare codes."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from plait.domain.conversion import conversion
from plait.domain.rule import OTHER, Rule
from plait.domain.variable import QUANTILES, as_number, code_text
from plait.recode.bands import open_ended
from plait.recode.labels import likeness, meaning
from plait.recode.member import SUSPECT, Member, Scale

_QUARTILES = [QUANTILES.index(share) for share in (0.25, 0.5, 0.75)]
_SCALE_GAP = 1.8  # under the smallest common slip, pounds for kilograms
_TIME = ("year", "month", "week", "day")


def value_rules(members: Sequence[Member]) -> list[list[Rule]]:
    chosen = [rule.unit for member in members if (rule := member.reviewed.get(OTHER)) and rule.unit]
    wanted = [member.unit for member in members if member.leads and member.unit]
    units = Counter(chosen or wanted or [member.unit for member in members if member.unit])
    unit = max(units, key=units.__getitem__, default="")
    scales: Counter[Scale] = Counter(member.scale for member in members if member.scale != "empty")
    subject = " ".join(member.variable.label or member.variable.name.replace("_", " ") for member in members)
    carried = {member: member.reviewed.get(OTHER) or _carry(member, unit, subject, scales) for member in members}
    # Each member must agree with some settled one, not with all: values drift over fifty years.
    settled = [m for m in members if carried[m].status != "open" and m.scale != "empty"]
    waiting = sorted(settled, key=lambda m: (not m.variable.profile, m.unit != unit, -_company(m, settled, carried)))
    settled = waiting[:1] + [member for member in waiting[1:] if member.reviewed]
    waiting = [member for member in waiting if member not in settled]
    for trusted in settled:  # grows as it goes
        # One without values agrees with both pounds and kilograms, so it vouches only for others without.
        judged = (member for member in waiting if trusted.variable.profile or not member.variable.profile)
        agreeing = [member for member in judged if not _disagreement(member, trusted, carried)]
        settled += agreeing
        waiting = [member for member in waiting if member not in agreeing]
    for member in waiting:
        note = _disagreement(member, settled[0], carried)
        carried[member] = replace(carried[member], harmonized_code="", status="open", note=note)
    if unit and not any(member.unit and member.variable.profile for member in members):
        for member in (m for m in settled if m.variable.profile and not m.unit and not m.reviewed):
            carried[member] = replace(carried[member], status="proposed", note=f"states no unit; taken to be {unit}")
    declared = {code: other for other in members for code in other.missing if as_number(code) is not None}
    return [_rules(member, carried[member], members, declared) for member in members]


def _company(member: Member, others: Sequence[Member], carried: dict[Member, Rule]) -> int:
    """How many of a sample of the others agree with it, so that the odd one out is the one left open."""
    sample = others[:: max(1, len(others) // 4)] if len(others) > 2 else ()
    return sum(not _disagreement(member, other, carried) for other in sample)


def _carry(member: Member, unit: str, subject: str, scales: Counter[Scale]) -> Rule:
    rule = Rule(OTHER, harmonized_code=OTHER, unit=unit)
    if member.scale != "empty" and member.scale != max(scales, key=scales.__getitem__):
        note = "mixes " + " and ".join(f"{scale}s" for scale in sorted(scales))
        if "date" in scales:
            return replace(rule, harmonized_code="", status="open", note=note)
        if not member.is_numbering:
            return replace(rule, status="proposed", note=note)
    if not member.unit or not unit or member.unit == unit:
        return rule
    found = conversion(member.unit, unit, subject) if member.scale in ("number", "empty") else None
    if found is None:
        return replace(
            rule, harmonized_code="", status="open", note=f"no known conversion from {member.unit} to {unit}"
        )
    # Ages in whole years are rounded down, so months divided by twelve are not quite the same thing.
    rule = replace(rule, status="proposed") if member.unit in _TIME else rule
    return replace(rule, factor=found[0], offset=found[1], note=f"{member.unit} to {unit}")


def _disagreement(member: Member, other: Member, carried: dict[Member, Rule]) -> str:
    """Why the two cannot be taken to be on one scale; empty if they can."""
    where = other.variable.source
    for code, label in member.labelled.items():
        for theirs, text in other.labelled.items():
            alike = likeness(meaning(label), meaning(text))
            if (code == theirs and not alike and not open_ended(label)) or (code != theirs and alike == 1):
                return f"code {code} is {label} here, but code {theirs} is {text} in {where}"
    if member.is_numbering and other.is_numbering:
        return ""
    if member.has_few_codes and other.has_few_codes:
        return f"has no labels, and its codes are used differently in {where}" * _codes_differ(member, other)
    mine, theirs_ = (_quartiles(each, carried[each]) for each in (member, other))
    if not mine or not theirs_:
        return ""
    ratios = [x / y for x, y in zip(mine, theirs_, strict=True) if x > 0 and y > 0]
    apart = mine[0] > theirs_[2] or theirs_[0] > mine[2]
    enough = all(each.variable.profile and each.variable.profile.valid >= 30 for each in (member, other))
    if len(ratios) > 1 and (apart or enough) and (min(ratios) > _SCALE_GAP or max(ratios) < 1 / _SCALE_GAP):
        return f"values are about {ratios[-2]:.3g} times those of {where}; another unit?"
    if apart and enough and carried[member].factor != carried[other].factor:
        return f"even after conversion, values lie apart from those of {where}; is a unit misstated?"
    if member.has_few_codes != other.has_few_codes and (apart or _codes_differ(member, other)) and enough:
        few, many = (member, other) if member.has_few_codes else (other, member)
        if apart or len(many.held) > 3 * len(few.held) or not many.is_listed:
            return f"looks like codes in {few.variable.source}, but like amounts in {many.variable.source}"
    return ""


def _quartiles(member: Member, rule: Rule) -> list[float]:
    profile = member.variable.profile
    values = [profile.quantiles[place] for place in _QUARTILES] if profile and profile.quantiles else []
    return [value * rule.factor + rule.offset for value in values]


def _codes_differ(member: Member, other: Member) -> bool:
    """Whether the shares of the codes differ by more than sampling and slow change would explain."""
    x, y = member.held, other.held
    n, m = sum(x.values()), sum(y.values())
    if not n or not m or len(x) == len(y) == 1:
        return False
    if len(x) > 1 and len(y) > 1 and x.keys() - y.keys() and y.keys() - x.keys() and len(x) == len(y) == 2:
        return True  # 0/1 against 1/2 shows in the smallest sample
    unseen = any(
        own[code] / size > max(0.05, 8 / rest)
        for own, size, theirs, rest in ((x, n, y, m), (y, m, x, n))
        for code in own.keys() - theirs.keys()
    )
    distance = sum(abs(x.get(code, 0) / n - y.get(code, 0) / m) for code in x.keys() | y.keys()) / 2
    return unseen or distance > 0.25 + math.sqrt(max(len(x), len(y)) / min(n, m)) / 2


def _rules(member: Member, carried: Rule, members: Sequence[Member], declared: dict[str, Member]) -> list[Rule]:
    """The member's rule for any value, after those for codes that deserve a row of their own.

    `declared` has the codes that some member calls missing.
    """
    listed = {**(member.held if member.has_few_codes and not member.is_numbering else {}), **member.labelled}
    rules = {code: _single(code, member, carried, members) for code in listed}
    for code in member.suspects:
        rule = replace(_single(code, member, carried, members), note=SUSPECT)
        # Where the other sources are clean, stacking it would put it into their means.
        clean = any(other.variable.profile and code not in {*other.held, *_extremes(other)} for other in members)
        held = len(members) > 1 and (declared or carried.converts or (clean and not _could_be_rare(code)))
        rules[code] = replace(rule, harmonized_code="", status="open") if held else rule
    ends = _extremes(member) if declared else set()
    for code in declared.keys() & ends - member.variable.levels.keys() - member.reviewed.keys():
        other = declared[code]
        rules[code] = Rule(code, status="open", note=f"means {other.missing[code]} in {other.variable.source}")
    return [*rules.values(), carried]


def _could_be_rare(code: str) -> bool:
    """A lone 9 among counts may be real."""
    return code in ("7", "8", "9")


def _extremes(member: Member) -> set[str]:
    """The values at either end, where a sentinel would be."""
    profile = member.variable.profile
    if not profile or not profile.quantiles:
        return set()
    codes = list(member.held) if profile.complete else [code_text(profile.quantiles[end]) for end in (0, -1)]
    return {*codes[:1], *codes[-3:]}


def _single(code: str, member: Member, carried: Rule, members: Sequence[Member]) -> Rule:
    label, number = member.labelled.get(code, ""), as_number(code)
    if carried.status == "open":
        return Rule(code, label, status="open", note=carried.note)
    value = code_text(number * carried.factor + carried.offset) if number is not None and carried.converts else code
    rule = Rule(code, label, value, label)
    if label and number is not None and open_ended(label) and not carried.converts:
        members = [m for m in members if not any(own.range for own in m.reviewed.values())]  # not capped by hand
        caps = {own for other in members for own, text in other.labelled.items() if open_ended(text)}
        beyond = [m for m in members if (p := m.variable.profile) and p.quantiles and p.quantiles[-1] > number]
        top = bool(member.held) and number >= max(map(float, member.held))
        if (top and beyond) or caps - member.labelled.keys():
            lowest = (
                min([code, *(own for own in caps if (as_number(own) or 0) > number / 2)], key=float) if top else code
            )
            note = f"the top code differs between sources; a common cap is [{lowest},inf] to {lowest} in each"
            return replace(rule, harmonized_label="", status="proposed", note=note)
    return rule
