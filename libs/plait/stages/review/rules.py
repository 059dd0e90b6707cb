"""One concept's rules, once for each distinct coding, and the values that they give in each source."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from plait.domain.conversion import conversion
from plait.domain.decision import Key
from plait.domain.rule import OTHER, Rule
from plait.domain.variable import QUANTILES, as_number, code_text
from plait.recode.checks import Distribution
from plait.recode.expressions import harmonized
from plait.stages import disclosed, listings
from plait.stages.checks import findings
from plait.stages.columns import Column
from plait.stages.decide import decide
from plait.stages.harmonize import Harmonization
from plait.stages.review.overview import statuses
from plait.stages.review.snapshot import Review, View
from plait.stages.rows import TYPES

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


def _measured(review: Review, row: int, own: Sequence[Rule]) -> Distribution | None:
    """A profile cannot tell what ranges and further missing codes do to an amount, so then the rows are read."""
    member, found = review.state.members[row], review.distribution(row, own)
    if not found or found.counts or not any(r.range or (r.code != OTHER and r.code in member.reviewed) for r in own):
        return found
    (source, name), target = member.variable.key, TYPES[review.rows.type_for([(member.variable, own)])]
    query = review.rows.scan(source).select(value=harmonized(name, review.rows.types[source][name], own, target))
    values = query.drop_nulls().collect(engine="streaming")["value"]
    if all(rule.harmonized_code != OTHER for rule in own):
        return Distribution(found.rows, len(values), {code_text(v): n for v, n in values.value_counts().rows()}, ())
    if values.is_empty() or not target.is_numeric():
        return Distribution(found.rows, len(values), {}, ())
    amounts = values.to_numpy()
    return Distribution(
        found.rows, len(values), {}, tuple(np.quantile(amounts, QUANTILES).tolist()), float(amounts.std())
    )


def _preview(review: Review, column: Column, status: Mapping[int, str]) -> View:
    state, small = review.state, review.settings.small_count
    rules_of = dict(zip(column.rows, column.draft.rules, strict=True))
    found = {row: _measured(review, row, rules_of[row]) for row in sorted(column.rows)}
    codes = disclosed.common_codes(list(filter(None, found.values())), _SHOWN_LEVELS, small)
    codes.sort(key=lambda code: as_number(code) or 0)
    flags = defaultdict(list)
    for each in findings(state, column, small, (), lambda member, _: found[state.row_of[member.variable.key]]):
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
