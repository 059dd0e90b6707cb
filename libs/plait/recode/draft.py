"""Drafts the rules that bring the members of a concept to one scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from plait.domain.rule import OTHER, Range, Rule
from plait.domain.variable import as_number
from plait.recode.categories import category_rules
from plait.recode.labels import meaning
from plait.recode.member import Member, Scale
from plait.recode.values import value_rules


@dataclass(frozen=True)
class Draft:
    scale: Scale
    rules: list[list[Rule]]  # per member

    @property
    def levels(self) -> dict[str, str]:
        found = (rule for rules in self.rules for rule in rules if rule.harmonized_label and not rule.missing_reason)
        return {rule.harmonized_code: rule.harmonized_label for rule in found}

    @property
    def unit(self) -> str:
        return next((rule.unit for rules in self.rules for rule in rules if rule.unit), "")

    @property
    def doubt(self) -> str:
        """The gravest reason why Plait may not apply these rules unasked; empty if it may."""
        doubted = [rule for rules in self.rules for rule in rules if rule.status in ("open", "proposed")]
        if not doubted:
            return ""
        rule = min(doubted, key=lambda rule: (rule.status != "open", rule.code != OTHER))
        return rule.note if rule.code == OTHER else f"{rule.label or 'a code'}: {rule.note}"


def draft(members: Sequence[Member], *, tentative: bool = False) -> Draft:
    """While the grouping is `tentative`, a few coarse members do not cost the many their detail."""
    scales = {member.scale for member in members}
    # Words without a codebook need no coding: beside free text they are text.
    free_text = any(member.scale == "text" and not member.has_few_codes for member in members)
    coded = "levels" in scales and not (free_text and not any(m.labelled or m.reviewed for m in members))
    drafted = category_rules(members, tentative=tentative) if coded else value_rules(members)
    order: tuple[Scale, ...] = ("text", "number", "date", "empty")
    scale: Scale = "levels" if coded else next(each for each in order if each in scales)
    rules = [_with_reviewed(member, own + member.missing_rules()) for member, own in zip(members, drafted, strict=True)]
    return Draft(scale, _without_clashes(rules) if coded else rules)


def _with_reviewed(member: Member, drafted: list[Rule]) -> list[Rule]:
    if not member.reviewed:
        return drafted
    ranges = [stretch for rule in member.reviewed.values() if (stretch := rule.range)]
    rules = {rule.code: rule for rule in drafted if not _superseded(rule, member, ranges)}
    if OTHER in member.reviewed and member.reviewed[OTHER].converts:  # drafted bands would cut the unconverted values
        note = "has a factor, so write its bands in its own unit"
        bands = (rule for rule in rules.values() if rule.range and not rule.missing_reason)
        rules |= {rule.code: Rule(rule.code, status="open", note=note) for rule in bands}
    return list({**rules, **member.reviewed}.values())


def _superseded(rule: Rule, member: Member, ranges: Sequence[Range]) -> bool:
    """Whether a person's broader rule already covers a drafted one. Missing codes yield only to a rule of their own."""
    if rule.missing_reason:
        return False
    if own := rule.range:
        return any(own.overlaps(stretch) for stretch in ranges)
    if rule.code == OTHER:
        return rule.status != "sure" and bool(ranges) and member.is_covered_by(ranges)
    number = as_number(rule.code)
    in_range = number is not None and any(number in stretch for stretch in ranges)
    return (in_range and rule.code not in member.suspects) or (
        OTHER in member.reviewed and member.scale != "levels" and rule.status != "open"
    )


def _without_clashes(rules: list[list[Rule]]) -> list[list[Rule]]:
    """Rules written for two concepts that were joined later may give one code two meanings."""
    labels: dict[str, str] = {}

    def checked(rule: Rule) -> Rule:
        code, label = rule.harmonized_code, rule.harmonized_label
        if not label or meaning(labels.setdefault(code, label)) == meaning(label):
            return rule
        return replace(rule, harmonized_code="", status="open", note=f"{code} already means {labels[code]}")

    return [[checked(rule) for rule in own] for own in rules]
