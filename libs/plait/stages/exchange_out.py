"""Crosswalk: the links and rules in force, in another tool's format."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import polars as pl

from plait import formats
from plait.domain.crosswalk import FORMATS, Crosswalk, CrosswalkFormat
from plait.domain.decision import Decision
from plait.domain.errors import InputError
from plait.domain.rule import OTHER, Rule
from plait.domain.settings import Settings
from plait.domain.source import Source
from plait.domain.variable import Variable, as_number
from plait.formats.exchange import cchsflow, rmonize, sssom
from plait.formats.exchange.model import Input, Notes, Target
from plait.stages.columns import Column
from plait.stages.harmonize import Harmonization
from plait.stages.join import ID_NAME

# SKOS speaks of the object: a subject that is broader has a narrow match.
_RELATED: dict[str, sssom.Predicate] = {"broader": "narrowMatch", "narrower": "broadMatch"}


def check_target(target: Path, format: str) -> None:
    if format not in FORMATS:
        raise InputError(f"A crosswalk's format is one of {', '.join(FORMATS)}.")
    suffixes = (".tsv",) if format == "sssom" else (".csv", ".tsv", ".xlsx")
    if target.suffix.lower() not in suffixes:
        raise InputError(f"{target}: a crosswalk for {format} is written as {' or '.join(suffixes)}.")


def crosswalk(
    state: Harmonization, sources: Sequence[Source], settings: Settings, format: CrosswalkFormat, path: Path
) -> Crosswalk:
    if format == "sssom":
        matches = list(_matches(state))
        sssom.write(matches, path)
        return Crosswalk(len({each.object.name for each in matches if not each.rejected}), len(matches))
    notes, hidden = Notes(), state.identifying(settings.identifiers)
    targets = [
        _target(state, column, notes)
        for column in state.columns
        if column not in hidden and (len(column.rows) > 1 or state.members[column.rows[0]].reviewed)
    ]
    for name in (*settings.derived, *settings.fill):
        notes.add(name, "plait.yaml", "its formula is left out")
    if format == "cchsflow":
        table = cchsflow.write(targets, notes)
        written = table["variable"]
    else:
        table = rmonize.write(targets, _ids(state, sources), notes)
        written = table.filter(~pl.col("Mlstr_harmo::rule_category").is_in(["id_creation", "undetermined"]))[:, 1]
    formats.write_sheet(table, path)
    return Crosswalk(written.n_unique(), table.height, tuple(notes))


def _label(state: Harmonization, column: Column) -> str:
    """The latest label that does not speak of another unit."""
    own = zip(column.rows, column.draft.rules, strict=True)
    labels = [state.variables[row].label for row, rules in own if not any(rule.converts for rule in rules)]
    return next(filter(None, reversed(labels)), "")


def _target(state: Harmonization, column: Column, notes: Notes) -> Target:
    drafted, inputs = column.draft, []
    uses = Counter(state.variables[row].source for row in column.rows)
    for row, rules in zip(column.rows, drafted.rules, strict=True):
        variable = state.variables[row]
        if uses[variable.source] > 1:
            notes.add(column.name, variable.source, "left out, because it has several inputs in one source")
        else:
            inputs.append(Input(variable, rules, state.linked_by(row)))
    numbers = [
        as_number(r.harmonized_code) for own in drafted.rules for r in own if r.harmonized_code not in ("", OTHER)
    ]
    copies = any(rule.harmonized_code == OTHER for own in drafted.rules for rule in own)
    categorical = drafted.scale == "levels" and bool(drafted.levels) and not copies
    kind: Literal["integer", "decimal", "text", "date"] = "date" if drafted.scale == "date" else "decimal"
    if drafted.scale == "text" or None in numbers:
        kind = "text"
    elif categorical and all(number.is_integer() for number in filter(None, numbers)):
        kind = "integer"
    return Target(column.name, _label(state, column), drafted.unit, kind, categorical, inputs)


def _ids(state: Harmonization, sources: Sequence[Source]) -> dict[str, str]:
    """Each source's key, or else its first variable that is named like an id and seems never to repeat."""
    ids = {source.name: source.key[0] if len(source.key) == 1 else "" for source in sources}
    for variable in state.variables:
        profile = variable.profile
        distinct = profile and profile.valid == profile.rows and max(profile.counts.values(), default=1) == 1
        if not ids[variable.source] and distinct and ID_NAME.search(variable.name):
            ids[variable.source] = variable.name
    return ids


def _matches(state: Harmonization) -> Iterator[sssom.Match]:
    """Each accepted variable to its concept, then each pair that a person ruled apart."""
    best: dict[int, float] = {}
    group = state.accepted.of
    for a, b, chance in state.links.select("a", "b", "probability").sort("probability").iter_rows():
        if group[a] == group[b]:
            best[a] = best[b] = chance
    for name, rows in state.named(state.accepted).items():
        column = state.column_of[rows[0]]
        concept = Variable("", name, _label(state, column))
        rules = dict(zip(column.rows, column.draft.rules, strict=True))
        for row in rows if len(rows) > 1 else ():
            predicate, comment = _closeness(rules.get(row))
            if approval := state.approvals.get(row):
                yield _manual(state.variables[row], concept, approval, predicate, comment)
            else:
                yield sssom.Match(state.variables[row], concept, predicate, confidence=best.get(row), comment=comment)
    for (a, b), decision in state.verdicts.different.items():
        predicate = _RELATED.get(decision.verdict, "exactMatch")
        yield _manual(state.variables[a], state.variables[b], decision, predicate, "")


def _manual(a: Variable, b: Variable, decision: Decision, predicate: sssom.Predicate, comment: str) -> sssom.Match:
    said = "; ".join(filter(None, [comment, decision.comment]))
    rejected = decision.verdict == "different"
    return sssom.Match(a, b, predicate, rejected, True, decision.reviewer, decision.made[:10], comment=said)


def _closeness(rules: Sequence[Rule] | None) -> tuple[sssom.Predicate, str]:
    if rules is None:
        return "closeMatch", "not stacked until its rules are written"
    coded = [rule for rule in rules if rule.harmonized_code not in ("", OTHER)]
    if any(rule.range for rule in coded) or len({rule.harmonized_code for rule in coded}) < len(coded):
        return "broadMatch", "the concept is coarser"
    if any(rule.converts for rule in rules):
        return "closeMatch", "in another unit"
    return "exactMatch", ""
