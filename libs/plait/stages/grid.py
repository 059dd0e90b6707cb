"""Target first: for each wanted variable and each source, the variable that supplies it, or "no match"."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from plait.domain.errors import InputError
from plait.stages.harmonize import Harmonization

NO_MATCH = "none"  # as a verdict: nothing in this source supplies the target

_LIKELY = 0.3  # a target's best candidate is more often right than its probability, which counts look-alikes, says
_FIELDS = "source_a variable_a source_b variable_b status probability verdict label_a label_b caution nearest comment"


def grid(state: Harmonization, target: str) -> pl.DataFrame:
    """A row per cell, in the queue's layout so that `decide` takes it back."""
    sources = list(dict.fromkeys(variable.source for variable in state.variables))
    if target not in sources:
        said = f"The project has no source {target}" if target else "Name the source that lists the wanted variables"
        raise InputError(f"{said}: give --target, or `target` in plait.yaml, one of {', '.join(sources)}.")
    options, rows = _options(state, target), []
    refusals = {
        (row, state.variables[other].source): d
        for p, d in state.verdicts.different.items()
        for row, other in (p, p[::-1])
    }
    for row, wanted in enumerate(state.variables):
        if wanted.source != target:
            continue
        members = {state.variables[other].source: other for other in state.accepted.members[state.accepted.of[row]]}
        for source in (name for name in sources if name != target):
            chance, best = max(options[row, source], default=(None, -1))
            refusal = refusals.get((row, source))
            if source in members:
                best = members[source]
                chance = next((p for p, other in options[row, source] if other == best), None)
                stacked = state.column_of[best] is state.column_of[row]
                status = "needs rules" if not stacked else "approved" if best in state.approvals else "accepted"
            else:
                status = "proposed" if (chance or 0) >= _LIKELY else "no match"
            found = state.variables[best] if best >= 0 else None
            if status == "no match" or not found:
                nearest = f"{found.name} {found.label}".strip() if found else ""
                cells = "", status, chance, "", wanted.label, "", "", nearest, refusal.comment if refusal else ""
            else:
                cells = found.name, status, chance, "", wanted.label, found.label, state.doubt(row, best), "", ""
            rows.append((*wanted.key, source, *cells))
    schema = dict.fromkeys(_FIELDS.split(), pl.String()) | {"probability": pl.Float64()}
    return pl.DataFrame(rows, schema, orient="row").with_columns(pl.col("probability").round(3))


def _options(state: Harmonization, target: str) -> dict[tuple[int, str], list[tuple[float, int]]]:
    """For a target and a source, each candidate that no verdict has ruled out, with its probability."""
    wanted = [row for row, variable in enumerate(state.variables) if variable.source == target]
    found = defaultdict(list)
    for ends in (("a", "b"), ("b", "a")):
        for row, other, chance in state.links.filter(pl.col(ends[0]).is_in(wanted))[*ends, "probability"].iter_rows():
            if not state.accepted.ruled_apart(row, other):
                found[row, state.variables[other].source].append((chance, other))
    return found


def with_refusals(lines: list[dict[str, Any]], state: Harmonization) -> Iterator[dict[str, Any]]:
    """The lines of a sheet, where the verdict `none` has become `different` from every candidate in that source."""
    options: dict[str, dict[tuple[int, str], list[tuple[float, int]]]] = {}
    for line in lines:
        row = state.row_of.get((line["source_a"], line["variable_a"]))
        if line["verdict"].casefold() != NO_MATCH or row is None:
            yield line
            continue
        if line["source_a"] not in options:
            options[line["source_a"]] = _options(state, line["source_a"])
        others = [state.variables[other].name for _, other in options[line["source_a"]][row, line["source_b"]]]
        # With no candidate at all, any variable of the source can carry the verdict and its reason.
        anchor = (variable.name for variable in state.variables if variable.source == line["source_b"])
        for name in others or [next(anchor, "")]:
            yield line | {"variable_b": name, "verdict": "different"}
