"""Decide: a sheet that a person filled in, checked whole, as new decisions."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from os import PathLike
from typing import Any

from plait import formats
from plait.domain.decision import Decision, Key, Verdict, basis_of, standing
from plait.domain.errors import InputError
from plait.domain.rule import OTHER, Rule
from plait.domain.variable import as_number
from plait.matching.grouping import Groups
from plait.recode.draft import draft
from plait.recode.member import Member
from plait.stages import exchange_in, listings
from plait.stages.harmonize import Harmonization

_PAIRS = ("source_a", "variable_a", "source_b", "variable_b", "verdict")
_RULES = ("source", "variable", "code", "harmonized_code")
_CONCEPTS = ("concept", "source", "variable", "verdict")
_VERDICTS: dict[str, Verdict] = {"same": "same", "different": "different", "undo": "undo"}

_Line = dict[str, Any]


def decide(sheet: Any, state: Harmonization, log: Sequence[Decision], notes: list[str]) -> list[Decision]:
    """The decisions in a queue, concepts or rules sheet that would change something.

    So too for another tool's crosswalk, of which `notes` gets what is left out.
    """
    where = str(sheet) if isinstance(sheet, PathLike) else "the frame"
    table = formats.read_sheet(sheet, (), known=(*_PAIRS, *_RULES, *_CONCEPTS, *exchange_in.HEADERS))
    lines = table.to_dicts()
    if set(_RULES) <= set(table.columns):
        made = list(_on_rules(lines, state, where))
    elif set(_PAIRS) <= set(table.columns):
        made = list(_on_pairs(lines, state, where))
    elif set(_CONCEPTS) <= set(table.columns):
        made = list(_on_concepts(lines, state, where))
    elif exchange_in.is_crosswalk(table):
        made = exchange_in.imported(table, state, where, notes)
    else:
        layouts = "; or ".join(", ".join(columns) for columns in (_PAIRS, _RULES, _CONCEPTS))
        raise InputError(f"{where}: not a queue, rules or concepts sheet. It needs the columns {layouts}.")
    first: dict[tuple[object, ...], tuple[int, Decision]] = {}
    for line, decision in made:
        earlier, other = first.setdefault(decision.subject, (line, decision))
        if (other.verdict, other.rule) != (decision.verdict, decision.rule):
            raise InputError(f"{where}, line {line}: it contradicts line {earlier}.")
    last = {decision.subject: (decision.verdict, decision.rule, decision.basis) for decision in standing(log)}
    new = [
        (line, d)
        for subject, (line, d) in first.items()
        if (subject in last if d.verdict == "undo" else last.get(subject) != (d.verdict, d.rule, d.basis))
    ]
    _refuse_contradictions(new, state, where)
    return [decision for _, decision in new]


def _row(state: Harmonization, line: _Line, end: str, where: str) -> int:
    source, name = line[f"source{end}"], line[f"variable{end}"]
    if (source, name) in state.row_of:
        return state.row_of[source, name]
    found = [
        row
        for key, row in state.row_of.items()
        if (key[0].casefold(), key[1].casefold()) == (source.casefold(), name.casefold())
    ]
    if len(found) == 1:
        return found[0]
    known = any(key[0] == source for key in state.row_of)
    fault = f"{source} has no variable {name!r}" if known else f"the project has no source {source!r}"
    raise InputError(f"{where}, line {line['line']}: {fault}.")


def _verdict(line: _Line, where: str) -> Verdict:
    if not (verdict := _VERDICTS.get(line["verdict"].casefold())):
        raise InputError(f"{where}, line {line['line']}: the verdict must be same, different, undo or empty.")
    return verdict


def _on_pair(state: Harmonization, line: _Line, a: int, b: int, where: str) -> tuple[int, Decision]:
    x, y = state.variables[a], state.variables[b]
    said = {"reviewer": line.get("reviewer", ""), "comment": line.get("comment", "")}
    return line["line"], Decision(_verdict(line, where), x.key, y.key, None, basis_of(x, y), **said)


def _on_pairs(lines: list[_Line], state: Harmonization, where: str) -> Iterator[tuple[int, Decision]]:
    for line in lines:
        if line["verdict"]:
            a, b = _row(state, line, "_a", where), _row(state, line, "_b", where)
            if a == b:
                raise InputError(f"{where}, line {line['line']}: both sides are one variable.")
            yield _on_pair(state, line, a, b, where)


def _on_concepts(lines: list[_Line], state: Harmonization, where: str) -> Iterator[tuple[int, Decision]]:
    """`same` ties a variable to the other rows of its concept so marked; `different` parts it from all the rest."""
    concepts = defaultdict(list)
    for line in lines:
        concepts[line["concept"]].append(line)
    for own in concepts.values():
        if not any(line["verdict"] for line in own):
            continue
        marked = [(line, _row(state, line, "", where), line["verdict"] and _verdict(line, where)) for line in own]
        same = [row for _, row, verdict in marked if verdict == "same"]
        kept = [row for _, row, verdict in marked if verdict in ("same", "")]
        for line, row, verdict in marked:
            if verdict == "same":
                others = same[:1] if len(same) > 1 else [other for other in kept if other != row][:1]
            else:
                others = (kept or [other for _, other, _ in marked]) if verdict else []
            yield from (_on_pair(state, line, other, row, where) for other in others if other != row)


def _refuse_contradictions(new: list[tuple[int, Decision]], state: Harmonization, where: str) -> None:
    pairs = [(line, d.verdict, (state.row_of[d.a], state.row_of[d.b])) for line, d in new if d.b]
    replaced = {frozenset(pair) for _, _, pair in pairs}
    same, different = (
        [pair for pair in own if frozenset(pair) not in replaced] for own in (state.same, state.different)
    )
    groups = Groups(
        [0] * len(state.variables), different + [pair for _, verdict, pair in pairs if verdict == "different"]
    )
    for a, b in same:
        groups.join(a, b)
    for line, verdict, (a, b) in pairs:
        if verdict == "different" and groups.of[a] == groups.of[b]:
            raise InputError(f"{where}, line {line}: earlier `same` verdicts join these two. Undo one of those too.")
    for line, verdict, (a, b) in pairs:
        if verdict == "same":
            if groups.ruled_apart(a, b):
                raise InputError(
                    f"{where}, line {line}: with the other `same` verdicts, this would join two variables "
                    "that are marked `different`. `plait show decisions` lists the earlier ones."
                )
            groups.join(a, b)


def _on_rules(lines: list[_Line], state: Harmonization, where: str) -> Iterator[tuple[int, Decision]]:
    drafted: dict[Key, dict[str, _Line]] = defaultdict(dict)
    for line in listings.rules(state).iter_rows(named=True):
        drafted[line["source"], line["variable"]][line["code"]] = line
    concept_of = {row: name for name, rows in state.named(state.concepts).items() for row in rows}
    edits: list[tuple[int, _Line, _Line]] = []
    unedited: dict[str, dict[str, str]] = defaultdict(dict)  # per concept, what each harmonized code means
    for line in lines:
        row = _row(state, line, "", where)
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
        said = {"reviewer": line.get("reviewer", ""), "comment": line.get("comment", "")}
        yield line["line"], Decision(verdict, variable.key, None, rule, basis_of(variable, code=rule.code), **said)  # type: ignore[arg-type]
    for row, rules in changed.items():
        _refuse_unusable(Member(state.variables[row], rules), where)


def _spelled(code: str, known: Mapping[str, object]) -> str:
    """The code as the project spells it, should a spreadsheet have dropped its zeros or changed its case."""
    if code in known:
        return code
    twins = [own for own in known if listings.fingerprint([own]) == listings.fingerprint([code]) and len(code) < 7]
    return twins[0] if len(twins) == 1 else code


def _rule(line: _Line, before: _Line, labels: Mapping[str, str], member: Member, place: str) -> Rule:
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


def _refuse_unusable(member: Member, where: str) -> None:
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
