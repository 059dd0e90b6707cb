"""The edited rows of a rules sheet."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations

from plait.domain.decision import Decision, Key, basis_of
from plait.domain.errors import InputError
from plait.domain.rule import OTHER, Rule
from plait.domain.variable import as_number
from plait.recode.draft import draft
from plait.recode.member import Member
from plait.stages import listings
from plait.stages.decide.lines import Line, row_of, said_by
from plait.stages.harmonize import Harmonization


def on_rules(lines: list[Line], state: Harmonization, where: str) -> Iterator[tuple[int, Decision]]:
    drafted: dict[Key, dict[str, Line]] = defaultdict(dict)
    listed = [(row_of(state, line, "", where), line) for line in lines]
    touched = {row for row, _ in listed}
    concepts = state.drafts_of(touched)
    for line in listings.rules(state, concepts).iter_rows(named=True):
        drafted[line["source"], line["variable"]][line["code"]] = line
    concept_of = {row: concept.name for concept in concepts for row in concept.rows}
    edits: list[tuple[int, Line, Line]] = []
    unedited: dict[str, dict[str, str]] = defaultdict(dict)  # per concept, what each harmonized code means
    for row, line in listed:
        own = drafted[state.variables[row].key]
        line["code"] = _spelled(line["code"], own)
        before = own.get(line["code"]) or dict.fromkeys(listings.EDITABLE, "")
        line = {"concept": concept_of[row]} | {n: before[n] for n in listings.EDITABLE} | line
        if listings.fingerprint([line[name] for name in listings.EDITABLE]) not in (
            line.get("draft"),
            before.get("draft"),
        ):
            edits.append((row, line, before))
        elif line["harmonized_label"]:
            unedited[line["concept"]].setdefault(line["harmonized_code"], line["harmonized_label"])
    edited = {(state.variables[row].key, line["code"]) for row, line, _ in edits}
    for key, own in drafted.items():  # a sheet may hold only the rows that change
        for code, line in own.items():
            if line["harmonized_label"] and (key, code) not in edited:
                unedited[line["concept"]].setdefault(line["harmonized_code"], line["harmonized_label"])
    changed: dict[int, dict[str, Rule]] = {}
    for row, line, before in edits:
        variable, place = state.variables[row], f"{where}, line {line['line']}"
        rules = changed.setdefault(row, dict(state.members[row].reviewed))
        if line["status"].casefold() == "undo":
            rule, verdict = rules.pop(line["code"], Rule(line["code"])), "undo"
        else:
            rule, verdict = _rule(line, before, unedited[line["concept"]], state.members[row], place), "rule"
            rules[rule.code] = rule
        said = said_by(line)
        yield line["line"], Decision(verdict, variable.key, None, rule, basis_of(variable, code=rule.code), **said)  # type: ignore[arg-type]
    for row, rules in changed.items():
        refuse_unusable(replace(state.members[row], reviewed=rules), where)


def _spelled(code: str, known: Mapping[str, object]) -> str:
    """The code as the project spells it, should a spreadsheet have dropped its zeros or changed its case."""
    if code in known:
        return code
    twins = [own for own in known if listings.fingerprint([own]) == listings.fingerprint([code]) and len(code) < 7]
    return twins[0] if len(twins) == 1 else code


def _rule(line: Line, before: Line, labels: Mapping[str, str], member: Member, place: str) -> Rule:
    code, target, label, reason = (
        line[name] for name in ("code", "harmonized_code", "harmonized_label", "missing_reason")
    )
    factor, offset = (as_number(line[name] or default) for name, default in (("factor", "1"), ("offset", "0")))
    if not factor or offset is None or not math.isfinite(factor + offset):
        raise InputError(f"{place}: factor and offset must be numbers with a decimal point, and factor not 0.")
    if target and reason:  # the cell that was just filled wins
        if bool(before["missing_reason"]) == bool(before["harmonized_code"]):
            raise InputError(f"{place}: give a harmonized_code or a missing_reason, not both.")
        target, reason = (target, "") if before["missing_reason"] else ("", reason)
    rule = Rule(code, member.variable.levels.get(code, ""), missing_reason=reason, status="reviewed")
    profile = member.variable.profile
    numeric = (
        not profile or profile.kind in ("number", "empty") or any(as_number(held) is not None for held in member.held)
    )
    if not code or (code[0] in "[(" and not rule.range and code not in {*member.held, *member.variable.levels}):
        raise InputError(f"{place}: the code must be a value, a range such as [30,40), or * for any other value.")
    if (rule.range or (factor, offset) != (1, 0)) and not numeric:
        raise InputError(f"{place}: {member.variable.name} does not hold numbers, so it takes no range or factor.")
    if reason:
        return rule
    if not target and (line["factor"], line["offset"], line["status"]) != (
        before["factor"],
        before["offset"],
        before["status"],
    ):
        target = OTHER if code == OTHER or rule.range else ""
    if not target:
        raise InputError(f"{place}: give a harmonized_code, or a missing_reason to make the value missing.")
    if target == OTHER:
        return replace(rule, harmonized_code=OTHER, factor=factor, offset=offset, unit=line["unit"])
    if (factor, offset) != (1, 0):
        raise InputError(f"{place}: a factor or offset needs * as the harmonized_code.")
    if label in ("", before["harmonized_label"]) and target != before["harmonized_code"]:
        label = labels.get(target, label or member.answers.get(code, ""))
    return replace(rule, harmonized_code=target, harmonized_label=label)


def refuse_unusable(member: Member, where: str) -> None:
    place = f"{where}, {member.variable.source} {member.variable.name}"
    ranges = [stretch for rule in member.reviewed.values() if (stretch := rule.range)]
    for x, y in combinations(ranges, 2):
        if x.overlaps(y):
            raise InputError(f"{place}: the ranges {x} and {y} overlap.")
    drafted = draft([member])
    for rule in drafted.rules[0]:
        if rule.status == "open":
            raise InputError(f"{place}, code {rule.code}: {rule.note}. Give it that label, or another code.")
        if ranges and drafted.scale == "levels" and rule.harmonized_code == OTHER:
            raise InputError(f"{place}: some values lie outside the ranges. Widen them, or add a rule for the code *.")
