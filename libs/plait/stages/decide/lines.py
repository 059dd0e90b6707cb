"""What the lines of every kind of sheet have in common."""

from typing import Any

from plait.domain.errors import InputError
from plait.stages.harmonize import Harmonization

Line = dict[str, Any]


def row_of(state: Harmonization, line: Line, end: str, where: str) -> int:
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


def said_by(line: Line) -> dict[str, Any]:
    return {"reviewer": line.get("reviewer", ""), "comment": line.get("comment", "")}
