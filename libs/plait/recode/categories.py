"""Rules for a concept whose values are categories."""

from collections import Counter
from collections.abc import Sequence
from itertools import count

from plait.domain.rule import OTHER, Rule
from plait.domain.variable import as_number
from plait.recode.labels import meaning
from plait.recode.levels import Level, common_levels
from plait.recode.member import Member


def category_rules(members: Sequence[Member]) -> list[list[Rule]]:
    """Rules for each member's real answers. The commonest coding lends the concept its codes."""
    uses = Counter(tuple(member.answers.items()) for member in members if member.scale == "levels" and member.answers)
    declared = {tuple(member.labelled.items()) for member in members}
    codings = sorted(uses, key=lambda coding: (coding not in declared, -uses[coding]))
    levels = common_levels([tuple(label for _, label in coding) for coding in codings])
    if len(codings) > 1 and any(_swallows_all(level, codings) for level in levels):
        # Bands with no cut in common would merge into one that says nothing.
        levels = common_levels([tuple(label for _, label in codings[0])])
        codings = codings[:1]
    targets = _targets(levels, codings, members)
    drafted: list[dict[str, Rule]] = [{} for _ in codings]
    have = [{c for c, _ in level.places} for level in levels]
    partial = {c for present in have if len(present) < len(codings) for c in present}
    for level, present, (code, label) in zip(levels, have, targets, strict=True):
        # A word absent from one sample says little. A level absent from a codebook changes what the others mean.
        lacking = [c for c in range(len(codings)) if c not in present and (codings[c] in declared or c in partial)]
        for c, p in level.places:
            doubt = level.doubts.get((c, p)) or ("not a level in every source" if lacking else "")
            own, text = codings[c][p]
            drafted[c][own] = Rule(own, text, code, label, status="proposed" if doubt else "sure", note=doubt)
    by_coding = dict(zip(codings, drafted, strict=True))
    known = {own: text for coding in reversed(codings) for own, text in coding}
    rules = []
    for member in members:
        found = by_coding.get(tuple(member.answers.items()), {}) if member.scale == "levels" else {}
        rules.append(_banded(member, levels, targets) or _with_rest(member, found, known, alone=len(members) == 1))
    return rules


def _swallows_all(level: Level, codings: Sequence[tuple[tuple[str, str], ...]]) -> bool:
    return any(taken == len(codings[c]) > 1 for c, taken in Counter(c for c, _ in level.places).items())


def _targets(
    levels: list[Level], codings: Sequence[tuple[tuple[str, str], ...]], members: Sequence[Member]
) -> list[tuple[str, str]]:
    """A code and label for each level: a person's where they gave that answer one, otherwise a source's own."""
    chosen = {
        rule.harmonized_code: rule.harmonized_label
        for member in reversed(members)
        for rule in member.reviewed.values()
        if rule.harmonized_code not in ("", OTHER)
    }
    by_meaning = {meaning(label): (code, label) for code, label in chosen.items() if label}
    own = [codings[level.places[0][0]][level.places[0][1]] for level in levels]
    reference = [code for code, _ in codings[0]] if codings else []
    numbered = all(as_number(code) is not None for code in reference)
    taken = set(chosen) | (set(members[0].held) - set(reference) if len(members) == 1 else set())
    # A new code must not look like another level's, nor like a missing code of old.
    avoid = {*reference, *(code for member in members for code in member.missing)}
    fresh = (str(n) for n in count(1) if str(n) not in avoid and str(n) not in taken)
    targets = []
    for level, (code, text) in zip(levels, own, strict=True):
        if target := by_meaning.get(meaning(level.label)):
            targets.append(target)
            continue
        if code == text and not numbered:
            code = level.label
        elif code in taken or (level.places[0][0] > 0 and (code in avoid or numbered != (as_number(code) is not None))):
            code = next(fresh) if numbered else level.label
        code = next(fresh) if code in taken else code
        taken.add(code)
        targets.append((code, level.label))
    return targets


def _banded(member: Member, levels: list[Level], targets: list[tuple[str, str]]) -> list[Rule]:
    """A measurement meets the bands of the other sources, if it plainly is on their scale."""
    profile = member.variable.profile
    if member.scale != "number" or member.has_few_codes or not profile or not profile.quantiles:
        return []
    bands = [
        (level.band.in_unit(member.unit), target) for level, target in zip(levels, targets, strict=True) if level.band
    ]
    reached = [next((r for r, _ in bands if value in r), None) for value in profile.quantiles[1:-1]]
    if len(set(reached) - {None}) < 2 or reached.count(None) > 2:
        return []
    note = "banded, as another source is coarser"
    rules = [Rule(str(r), "", *target, status="proposed", note=note) for r, target in bands]
    if not member.is_covered_by([r for r, _ in bands]):
        rules.append(Rule(OTHER, status="open", note="some values lie outside every band"))
    return rules + [Rule(code, status="open", note="looks like a code for a missing value") for code in member.suspects]


def _with_rest(member: Member, drafted: dict[str, Rule], known: dict[str, str], *, alone: bool) -> list[Rule]:
    """Add a rule for each code whose meaning is not known. Equal codes are no reason to think the meaning equal."""
    listed = member.scale == "levels" or member.has_few_codes
    rest = [code for code in {**member.answers, **member.held} if code not in drafted] if listed else []
    if member.has_unlisted or (not listed and member.scale != "empty"):
        rest.append(OTHER)
    rules = [drafted[code] for code in member.answers if code in drafted]
    for code in rest:
        if alone:
            rules.append(Rule(code, harmonized_code=code, status="proposed", note="not in the codebook"))
        elif code in member.answers:
            rules.append(
                Rule(code, member.answers[code], status="open", note="its bands share no cut with the others'")
            )
        else:
            hint = f"; elsewhere this code is {known[code]}" if code in known else ""
            note = "not categories, unlike the other sources" if code == OTHER else f"has no label{hint}"
            rules.append(Rule(code, status="open", note=note))
    return rules
