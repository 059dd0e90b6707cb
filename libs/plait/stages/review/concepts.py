"""The concept-by-source grid, and one concept's history of names and codings."""

from itertools import groupby
from statistics import mode

from plait.domain.decision import Key
from plait.stages.review.overview import statuses
from plait.stages.review.snapshot import Review, View

_SHOWN_LEVELS = 12


def grid(review: Review) -> View:
    """Targets first, then the widest. A cell is its source's place, its status, and its variable's name and label."""
    state, concepts = review.state, []
    labels: dict[str, int] = {}  # each is sent once, since most repeat from source to source
    for name, rows in state.named(state.concepts).items():
        found = [(state.variables[row], status) for row, status in sorted(statuses(review, rows).items())]
        cells = [(review.place_of[v.source], s, v.name, labels.setdefault(v.label, len(labels))) for v, s in found]
        concept = {"name": name, "label": _label(review, rows), "key": state.variables[rows[0]].key, "cells": cells}
        concepts.append((not any(state.members[row].leads for row in rows), -len(rows), concept))
    return {
        "revision": review.revision,
        "sources": list(review.place_of),
        "labels": list(labels),
        "concepts": [concept for *_, concept in sorted(concepts, key=lambda entry: entry[:2])],
    }


def concept(review: Review, key: Key) -> View:
    """The concept that holds the variable."""
    state = review.state
    (column,) = state.drafts_of([review.row(key)])
    status = statuses(review, column.rows)

    def definition(row: int) -> tuple[str, str, list[tuple[str, str]], str, str]:
        member = state.members[row]
        return member.variable.name, member.variable.label, list(member.labelled.items()), member.unit, status[row]

    timeline = []
    for (name, label, levels, unit, standing), run in groupby(sorted(column.rows), definition):
        rows = list(run)
        timeline.append(
            {
                "name": name,
                "label": label,
                "levels": levels[:_SHOWN_LEVELS],
                "more_levels": max(len(levels) - _SHOWN_LEVELS, 0),
                "unit": unit,
                "status": standing,
                "span": review.span(rows),
                "places": review.places(rows),
                "keys": [state.variables[row].key for row in rows],
            }
        )
    return {
        "revision": review.revision,
        "name": column.name,
        "label": _label(review, column.rows),
        "key": state.variables[column.rows[0]].key,
        "sources": list(review.place_of),
        "timeline": timeline,
    }


def _label(review: Review, rows: list[int]) -> str:
    """The target's, or else the commonest."""
    members = [review.state.members[row] for row in rows if review.state.variables[row].label]
    labels = [member.variable.label for member in [each for each in members if each.leads] or members]
    return mode(labels or [""])
