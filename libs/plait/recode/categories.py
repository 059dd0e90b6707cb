"""Rules for a concept whose values are categories."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from plait.domain.rule import OTHER, Rule
from plait.domain.variable import as_number
from plait.recode.labels import meaning
from plait.recode.levels import Level, common_levels
from plait.recode.member import SUSPECT, Member

UNSEEN = "not in the codebook"

_Answers = tuple[tuple[str, str], ...]  # code and label
_Target = tuple[str, str]  # harmonized code and label


def category_rules(members: Sequence[Member], *, tentative: bool) -> list[list[Rule]]:
    """Rules for each member's real answers. A target, or else the commonest coding, lends the concept its codes."""
    coding_of = {member: _coding(member.answers, folded=len(members) > 1) for member in members}
    uses = Counter(coding for member, coding in coding_of.items() if member.scale == "levels" and coding)
    declared = {coding for member, coding in coding_of.items() if member.labelled}
    wanted = {coding for member, coding in coding_of.items() if member.leads}
    order = sorted(uses, key=lambda own: (own not in wanted, own not in declared, -uses[own]))
    codings, levels = _reconciled(order, uses, tentative, fixed=bool(order) and order[0] in wanted)
    targets = _targets(levels, codings, members)
    drafted: dict[_Answers, dict[str, Rule]] = {coding: {} for coding in codings}
    has_extra = {c for level in levels if len(level.codings) < len(codings) for c in level.codings}
    for level, (code, label) in zip(levels, targets, strict=True):
        # A word absent from one sample says little. A level absent from a codebook changes what the others mean.
        absent = set(range(len(codings))) - level.codings
        lacking = any(codings[c] in declared or c in has_extra for c in absent)
        for c, p in level.places:
            doubt = level.doubts.get((c, p)) or "not a level in every source" * lacking
            own, text = codings[c][p]
            drafted[codings[c]][own] = Rule(own, text, code, label, status="proposed" if doubt else "sure", note=doubt)
            if codings[0] in wanted and 0 not in level.codings:
                drafted[codings[c]][own] = Rule(own, text, status="open", note="not a level of the target")
    known = {own: text for coding in reversed(codings) for own, text in coding}
    rules = []
    for member in members:
        found = drafted.get(coding_of[member], {}) if member.scale == "levels" else {}
        if len(found) < len(member.answers):
            first = {_spelling(*answer): found.get(answer[0]) for answer in coding_of[member]}
            twins = ((code, found.get(code) or first[_spelling(code, label)]) for code, label in member.answers.items())
            found = {code: replace(rule, code=code, label=member.answers[code]) for code, rule in twins if rule}
        rules.append(_banded(member, levels, targets) or _with_rest(member, found, known, alone=len(members) == 1))
    return rules


def _coding(answers: Mapping[str, str], *, folded: bool) -> _Answers:
    """`folded` keeps one of the words that were typed in several ways: Alive and alive."""
    first: dict[str, tuple[str, str]] = {}
    for code, label in answers.items():
        first.setdefault(_spelling(code, label) if folded else code, (code, label))
    return tuple(first.values())


def _spelling(code: str, label: str) -> str:
    is_word = code == label and len(code) > 2
    return re.sub(r"(?<=[a-z])[\s._-]+(?=[a-z])|[\s.]+$", " ", code.casefold()).strip() if is_word else code


def _reconciled(
    codings: list[_Answers], uses: Counter[_Answers], tentative: bool, *, fixed: bool
) -> tuple[list[_Answers], list[Level]]:
    """Leave out any coding that shares no cut with the others, which would merge all levels into one.

    If the first is `fixed`, as a target's is, leave out any that would merge its levels at all.
    """

    def levels_of(chosen: list[_Answers]) -> list[Level] | None:
        labels = [tuple(label for _, label in coding) for coding in chosen]
        levels = common_levels(labels, [uses[coding] for coding in chosen if tentative])
        if fixed and any(sum(c == 0 for c, _ in level.places) > 1 for level in levels):
            return None
        taken = (Counter(c for c, _ in level.places).items() for level in levels if len(level.places) > 2)
        return None if any(number == len(chosen[c]) > 1 for own in taken for c, number in own) else levels

    if (levels := levels_of(codings)) is not None:
        return codings, levels
    kept: list[_Answers] = []
    for coding in codings:
        kept += [coding] * (levels_of([*kept, coding]) is not None)
    return kept, levels_of(kept) or []


def _targets(levels: list[Level], codings: Sequence[_Answers], members: Sequence[Member]) -> list[_Target]:
    """A code and label for each level: a person's where they gave that answer one, otherwise a source's own."""
    chosen = {
        rule.harmonized_code: rule.harmonized_label
        for member in reversed(members)
        for rule in member.reviewed.values()
        if rule.harmonized_code not in ("", OTHER)
    }
    by_meaning = {meaning(label): (code, label) for code, label in chosen.items() if label}
    reference = [code for code, _ in codings[0]] if codings else []
    numbered = all(code.lstrip("-").isdecimal() or as_number(code) is not None for code in reference)
    taken = set(chosen) | (set(members[0].held) - set(reference) if len(members) == 1 else set())
    # A new code must not look like another level's, nor like a missing code of old.
    avoid = {*reference, *(code for member in members for code in member.missing)}
    fresh = (str(n) for n in count(1) if str(n) not in avoid and str(n) not in taken)
    targets = []
    for level in levels:
        if by_meaning and (target := by_meaning.get(meaning(level.label))):
            targets.append(target)
            continue
        c, p = level.places[0]
        code, text = codings[c][p]
        if code == text and not numbered:
            code = level.label
        elif c > 0 and (code in avoid or numbered != code.isdecimal()):
            code = next(fresh) if numbered else level.label
        code = next(fresh) if code in taken else code
        taken.add(code)
        targets.append((code, level.label))
    return targets


def _banded(member: Member, levels: list[Level], targets: list[_Target]) -> list[Rule]:
    """A measurement meets the bands of the other sources, if it plainly is on their scale."""
    profile = member.variable.profile
    if member.scale != "number" or member.has_few_codes or not profile or not profile.quantiles:
        return []
    bands = {level.band.in_unit(member.unit): to for level, to in zip(levels, targets, strict=True) if level.band}
    reached = [next((band for band in bands if value in band), None) for value in profile.quantiles[1:-1]]
    # Bare codes 1 to 15 also fall into age bands, but only into the first two.
    if len(set(reached) - {None}) < min(3, max(2, len(bands) - 1)) or reached.count(None) > 2:
        return []
    note = "banded, as another source is coarser"
    rules = [Rule(str(band), "", *target, status="proposed", note=note) for band, target in bands.items()]
    if not member.is_covered_by(list(bands)):
        rules.append(Rule(OTHER, status="open", note="some values lie outside every band"))
    return rules + [Rule(code, status="open", note=SUSPECT) for code in member.suspects]


def _with_rest(member: Member, drafted: dict[str, Rule], known: dict[str, str], *, alone: bool) -> list[Rule]:
    """Add a rule for each code whose meaning is not known. Equal codes are no reason to think the meaning equal."""
    listed = member.scale == "levels" or member.has_few_codes
    rest = [code for code in {**member.answers, **member.held} if code not in drafted] if listed else []
    if member.has_unlisted or (not listed and member.scale != "empty"):
        rest.append(OTHER)
    rules = [drafted[code] for code in member.answers if code in drafted]
    for code in rest:
        if alone:
            rules.append(Rule(code, harmonized_code=code, status="proposed", note=UNSEEN))
        elif code in member.answers and member.scale == "levels":
            rules.append(Rule(code, member.answers[code], status="open", note="shares no cut with the other sources"))
        else:
            hint = f"; elsewhere this code is {known[code]}" if code in known else ""
            note = "not categories, unlike the other sources" if code == OTHER else f"has no label{hint}"
            rules.append(Rule(code, member.answers.get(code, ""), status="open", note=note))
    return rules
