"""Decide: a sheet that a person filled in, checked whole, as new decisions."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from plait import formats
from plait.domain.decision import Decision, standing
from plait.domain.errors import ConflictError, InputError
from plait.stages import exchange_in
from plait.stages.decide.conflicts import refuse_contradictions
from plait.stages.decide.lines import Line, said_by
from plait.stages.decide.links import on_concepts, on_pairs
from plait.stages.decide.names import on_names, refuse_taken_names
from plait.stages.decide.rules import on_rules, refuse_unusable
from plait.stages.grid import with_refusals
from plait.stages.harmonize import Harmonization

_PAIRS = ("source_a", "variable_a", "source_b", "variable_b", "verdict")
_RULES = ("source", "variable", "code", "harmonized_code")
_CONCEPTS = ("concept", "source", "variable", "verdict")
_NAMES = ("concept", "new_name")
_UNDO = ("undo",)


def decide(sheet: Any, state: Harmonization, log: Sequence[Decision], notes: list[str]) -> list[Decision]:
    """The decisions in a queue, concepts, rules, names or undo sheet that would change something.

    So too for another tool's crosswalk, of which `notes` gets what is left out.
    """
    where = str(sheet) if isinstance(sheet, PathLike) else "the frame"
    table = formats.read_sheet(sheet, (), known=(*_PAIRS, *_RULES, *_CONCEPTS, *_NAMES, *_UNDO, *exchange_in.HEADERS))
    lines = table.to_dicts()
    if set(_RULES) <= set(table.columns):
        made = list(on_rules(lines, state, where))
    elif set(_PAIRS) <= set(table.columns):
        made = list(on_pairs(list(with_refusals(lines, state)), state, where))
    elif set(_CONCEPTS) <= set(table.columns):
        made = [*on_concepts(lines, state, where), *on_names(lines, state, where)]
    elif set(_NAMES) <= set(table.columns):
        made = list(on_names(lines, state, where))
    elif set(_UNDO) <= set(table.columns):
        made = _taken_back(lines, log, where)
        after = Harmonization(state.linked, [*log, *(decision for _, decision in made)])
        for row in after.verdicts.rules.keys() & {state.row_of.get(d.a) for _, d in made if d.rule}:
            refuse_unusable(after.members[row], where)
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
    last = {each.subject: (each.claim, each.basis) for each in standing(d for d in log if d.subject in first)}
    new = [
        (line, d)
        for subject, (line, d) in first.items()
        if (subject in last if d.verdict == "undo" else last.get(subject) != (d.claim, d.basis))
    ]
    refuse_contradictions(new, state, where)
    refuse_taken_names(new, state, where)
    return [decision for _, decision in new]


def _taken_back(lines: list[Line], log: Sequence[Decision], where: str) -> list[tuple[int, Decision]]:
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
            restored.setdefault(decision.subject, (line["line"], replace(before, **said_by(line))))
        last[decision.subject] = decision
    for subject, decision in undone.items():
        if (later := last[subject]).claim not in (decision.claim, restored[subject][1].claim):
            raise ConflictError(
                f"{later.signature} has since decided `{later.verdict}` on {later.about}. Nothing was recorded."
            )
    return list(restored.values())
