"""One concept's rules, once for each distinct coding, and the values that they give in each source."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from plait.domain.conversion import conversion
from plait.domain.decision import Key
from plait.domain.variable import as_number, code_text
from plait.stages import disclosed, listings
from plait.stages.checks import findings
from plait.stages.columns import Column
from plait.stages.decide import decide
from plait.stages.harmonize import Harmonization
from plait.stages.review.overview import statuses
from plait.stages.review.snapshot import Review, View

_SHOWN_LEVELS = 10


def rules(review: Review, key: Key, edits: Sequence[Mapping[str, str]] = ()) -> View:
    """For the concept that holds the variable, as they would be with `edits`, rows of a rules sheet, recorded."""
    saved = review.state
    (column,) = saved.drafts_of([review.row(key)])
    status, codings = statuses(review, column.rows), defaultdict(list)
    secret = not review.identifiers.isdisjoint(column.rows)
    # By the saved rules, so that codings keep their places while a person edits.
    for row, own in sorted(zip(column.rows, column.draft.rules, strict=True), key=lambda entry: entry[0]):
        codings[saved.members[row].unit, frozenset(own)].append(row)
    if edits:
        new = decide(pl.DataFrame(edits, infer_schema_length=None), saved, saved.decisions, [])
        review = replace(review, state=Harmonization(saved.linked, [*saved.decisions, *new]))
        tentative = column is not saved.column_of[column.rows[0]]
        column = replace(column, draft=review.state.draft(column.rows, tentative=tentative))
    rules_of = dict(zip(column.rows, column.draft.rules, strict=True))
    return {
        "revision": len(saved.decisions),
        "name": column.name,
        "key": saved.variables[column.rows[0]].key,
        "identifier": secret,
        "unit": column.draft.unit,
        "codings": [
            {
                "keys": [saved.variables[row].key for row in rows],
                "span": review.span(rows),
                "label": saved.variables[rows[0]].label,
                "unit": saved.members[rows[0]].unit,
                "rules": [
                    {"code": rule.code, "label": rule.label, "note": rule.note}
                    | dict(zip(listings.EDITABLE, listings.rule_cells(rule), strict=True))
                    for rule in rules_of[rows[0]]
                ],
            }
            for rows in ([] if secret else codings.values())
        ],
        **({"legend": [], "series": []} if secret else _preview(review, column, status)),
    }


def conversions(review: Review, key: Key, unit: str) -> list[View]:
    """Factor and offset to `unit`, for each variable of the concept that has a known conversion."""
    state = review.state
    members = [state.members[row] for row in state.concepts.members[state.concepts.of[review.row(key)]]]
    subject = " ".join(member.variable.label or member.variable.name for member in members)
    return [
        {"key": member.variable.key, "factor": code_text(found[0]), "offset": code_text(found[1])}
        for member in members
        if member.unit and (found := conversion(member.unit, unit, subject))
    ]


def _preview(review: Review, column: Column, status: Mapping[int, str]) -> View:
    state, small = review.state, review.settings.small_count
    rules_of = dict(zip(column.rows, column.draft.rules, strict=True))
    found = {row: review.distribution(row, rules_of[row]) for row in sorted(column.rows)}
    codes = disclosed.common_codes(list(filter(None, found.values())), _SHOWN_LEVELS, small)
    codes.sort(key=lambda code: as_number(code) or 0)
    flags = defaultdict(list)
    for each in findings(state, column, small):
        flags[each.source, each.variable].append({"check": each.check, "detail": each.detail})
    levels = column.draft.levels
    return {
        "legend": [{"code": code, "label": levels.get(code, "")} for code in codes],
        "series": [
            {
                "key": state.variables[row].key,
                "status": status[row],
                "has_rows": bool(state.variables[row].profile),
                "plot": review.plot(own, codes),
                "flags": flags[state.variables[row].key],
            }
            for row, own in found.items()
        ],
    }
