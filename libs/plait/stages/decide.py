"""Decide: a sheet that a person filled in, checked whole, as new decisions."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from os import PathLike
from typing import Any

from plait import formats
from plait.domain.decision import APART, Decision, Key, Verdict, basis_of, standing
from plait.domain.errors import ConflictError, InputError
from plait.domain.rule import OTHER, Rule
from plait.domain.variable import as_number
from plait.matching.grouping import Groups
from plait.recode.draft import draft
from plait.recode.member import Member
from plait.stages import exchange_in, listings
from plait.stages.columns import RESERVED
from plait.stages.grid import with_refusals
from plait.stages.harmonize import Harmonization

_PAIRS = ("source_a", "variable_a", "source_b", "variable_b", "verdict")
_RULES = ("source", "variable", "code", "harmonized_code")
_CONCEPTS = ("concept", "source", "variable", "verdict")
_NAMES = ("concept", "new_name")
_UNDO = ("undo",)
_ON_PAIRS: tuple[Verdict, ...] = ("same", *APART, "undo")
_ON_CONCEPTS: tuple[Verdict, ...] = ("same", "different", "undo")
_COLUMN_NAME = re.compile(r"[^\W\d_]\w{0,63}")

_Line = dict[str, Any]


def decide(sheet: Any, state: Harmonization, log: Sequence[Decision], notes: list[str]) -> list[Decision]:
    """The decisions in a queue, concepts, rules, names or undo sheet that would change something.

    So too for another tool's crosswalk, of which `notes` gets what is left out.
    """
    where = str(sheet) if isinstance(sheet, PathLike) else "the frame"
    table = formats.read_sheet(sheet, (), known=(*_PAIRS, *_RULES, *_CONCEPTS, *_NAMES, *_UNDO, *exchange_in.HEADERS))
    lines = table.to_dicts()
    if set(_RULES) <= set(table.columns):
        made = list(_on_rules(lines, state, where))
    elif set(_PAIRS) <= set(table.columns):
        made = list(_on_pairs(list(with_refusals(lines, state)), state, where))
    elif set(_CONCEPTS) <= set(table.columns):
        made = [*_on_concepts(lines, state, where), *_on_names(lines, state, where)]
    elif set(_NAMES) <= set(table.columns):
        made = list(_on_names(lines, state, where))
    elif set(_UNDO) <= set(table.columns):
        made = _taken_back(lines, log, where)
        after = Harmonization(state.linked, [*log, *(decision for _, decision in made)])
        for row in after.verdicts.rules.keys() & {state.row_of.get(d.a) for _, d in made if d.rule}:
            _refuse_unusable(after.members[row], where)
    elif exchange_in.is_crosswalk(table):
        made = exchange_in.imported(table, state, where, notes)
    else:
        layouts = "; or ".join(", ".join(columns) for columns in (_PAIRS, _RULES, _CONCEPTS, _NAMES, _UNDO))
        raise InputError(f"{where}: not a queue, rules or concepts sheet. It needs the columns {layouts}.")
    first: dict[tuple[object, ...], tuple[int, Decision]] = {}
    for line, decision in made:
        earlier, other = first.setdefault(decision.subject, (line, decision))
        if other.claim != decision.claim:
            raise InputError(f"{where}, line {line}: it contradicts line {earlier}.")
    last = {decision.subject: (decision.claim, decision.basis) for decision in standing(log)}
    new = [
        (line, d)
        for subject, (line, d) in first.items()
        if (subject in last if d.verdict == "undo" else last.get(subject) != (d.claim, d.basis))
    ]
    _refuse_contradictions(new, state, where)
    _refuse_taken_names(new, state, where)
    return [decision for _, decision in new]


def refuse_overtaken(new: Sequence[Decision], unseen: Sequence[Decision], state: Harmonization) -> None:
    """Refuse a verdict on two chains if another has said the opposite meanwhile, through other variables."""

    def chains(decision: Decision) -> set[int]:
        return {state.accepted.of[state.row_of[key]] for key in (decision.a, decision.b) if key in state.row_of}

    unseen = [each for each in standing(unseen) if each.b]
    joins, parts = ([each for each in unseen if (each.verdict == "same") == side] for side in (True, False))
    for decision in new:
        for other in parts if decision.verdict == "same" else joins if decision.verdict in APART else ():
            if other.reviewer != decision.reviewer and chains(other) == chains(decision):
                raise ConflictError(
                    f"{other.signature} decided `{other.verdict}` on {other.about}, which are in the same chains. "
                    "Nothing was recorded."
                )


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


def _verdict(line: _Line, where: str, allowed: Sequence[Verdict] = _ON_PAIRS) -> Verdict:
    for verdict in allowed:
        if verdict == line["verdict"].casefold():
            return verdict
    raise InputError(f"{where}, line {line['line']}: the verdict must be {', '.join(allowed)} or empty.")


def _said(line: _Line) -> dict[str, Any]:
    return {"reviewer": line.get("reviewer", ""), "comment": line.get("comment", "")}


def _on_pair(state: Harmonization, line: _Line, a: int, b: int, where: str) -> tuple[int, Decision]:
    x, y = state.variables[a], state.variables[b]
    return line["line"], Decision(_verdict(line, where), x.key, y.key, None, basis_of(x, y), **_said(line))


def _on_pairs(lines: list[_Line], state: Harmonization, where: str) -> Iterator[tuple[int, Decision]]:
    for line in lines:
        if line["verdict"].casefold() in ("name", "undo") and not (line["source_b"] or line.get("code")):
            # A name's row in the listing of decisions.
            key, name = state.variables[_row(state, line, "_a", where)].key, line.get("becomes", "")
            yield line["line"], Decision(_verdict(line, where, ("name", "undo")), key, name=name, **_said(line))
        elif line["verdict"]:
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
        marked = [
            (line, _row(state, line, "", where), line["verdict"] and _verdict(line, where, _ON_CONCEPTS))
            for line in own
        ]
        same = [row for _, row, verdict in marked if verdict == "same"]
        kept = [row for _, row, verdict in marked if verdict in ("same", "")]
        for line, row, verdict in marked:
            if verdict == "same":
                others = same[:1] if len(same) > 1 else [other for other in kept if other != row][:1]
            else:
                others = (kept or [other for _, other, _ in marked]) if verdict else []
            yield from (_on_pair(state, line, other, row, where) for other in others if other != row)


def _on_names(lines: list[_Line], state: Harmonization, where: str) -> Iterator[tuple[int, Decision]]:
    lines = [line for line in lines if line.get("new_name")]
    columns = {column.name.casefold(): column for column in state.columns} if lines else {}
    for line in lines:
        if column := columns.get(line["concept"].casefold()):
            if column.name != line["new_name"]:
                # On the variable that carries the present name, if one does, so that the new name replaces it.
                row = next((r for r in column.rows if state.verdicts.names.get(r) == column.name), column.rows[0])
                yield line["line"], Decision("name", state.variables[row].key, name=line["new_name"], **_said(line))
        elif line["new_name"] not in state.verdicts.names.values():  # otherwise the sheet was loaded before
            raise InputError(f"{where}, line {line['line']}: the project has no concept {line['concept']!r}.")


def _refuse_taken_names(new: list[tuple[int, Decision]], state: Harmonization, where: str) -> None:
    named = [
        (line, d.name, state.column_of[state.row_of[d.a]])
        for line, d in new
        if d.verdict == "name" and d.a in state.row_of
    ]
    renamed = {column for _, _, column in named}
    owners = {column.name.casefold(): column for column in (state.columns if named else ()) if column not in renamed}
    for line, name, column in named:
        if not _COLUMN_NAME.fullmatch(name):
            raise InputError(
                f"{where}, line {line}: a name is a letter, then up to 63 letters, digits and underscores."
            )
        if name.casefold() in RESERVED or owners.setdefault(name.casefold(), column) is not column:
            raise InputError(f"{where}, line {line}: another column is named {name}.")


def _taken_back(lines: list[_Line], log: Sequence[Decision], where: str) -> list[tuple[int, Decision]]:
    """For each decision that the sheet numbers, what held before it, or else an `undo`."""
    wanted = {}
    for line in (line for line in lines if line["undo"]):
        if not (line["undo"].isdecimal() and len(line["undo"]) < 12 and 0 < int(line["undo"]) <= len(log)):
            raise InputError(f"{where}, line {line['line']}: give a number that `plait show decisions` lists.")
        wanted[int(line["undo"])] = line
    last: dict[tuple[object, ...], Decision] = {}
    restored: dict[tuple[object, ...], tuple[int, Decision]] = {}
    undone = {}
    for number, decision in enumerate(log, 1):
        if number in wanted:
            before = last.get(decision.subject) or replace(decision, verdict="undo")
            line, undone[decision.subject] = wanted[number], decision
            restored.setdefault(decision.subject, (line["line"], replace(before, **_said(line))))
        last[decision.subject] = decision
    for subject, decision in undone.items():
        if (later := last[subject]).claim not in (decision.claim, restored[subject][1].claim):
            raise ConflictError(
                f"{later.signature} has since decided `{later.verdict}` on {later.about}. Nothing was recorded."
            )
    return list(restored.values())


def _refuse_contradictions(new: list[tuple[int, Decision]], state: Harmonization, where: str) -> None:
    pairs = [
        (line, "different" if d.verdict in APART else d.verdict, (state.row_of[d.a], state.row_of[d.b]))
        for line, d in new
        if d.a in state.row_of and d.b in state.row_of
    ]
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
    listed = [(_row(state, line, "", where), line) for line in lines]
    touched = {row for row, _ in listed}
    concepts = state.drafts_of(touched)
    for line in listings.rules(state, concepts).iter_rows(named=True):
        drafted[line["source"], line["variable"]][line["code"]] = line
    concept_of = {row: concept.name for concept in concepts for row in concept.rows}
    edits: list[tuple[int, _Line, _Line]] = []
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
        said = _said(line)
        yield line["line"], Decision(verdict, variable.key, None, rule, basis_of(variable, code=rule.code), **said)  # type: ignore[arg-type]
    for row, rules in changed.items():
        _refuse_unusable(replace(state.members[row], reviewed=rules), where)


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
