"""New names for columns."""

import re
from collections.abc import Iterator

from plait.domain.decision import Decision
from plait.domain.errors import InputError
from plait.stages.columns import RESERVED
from plait.stages.decide.lines import Line, said_by
from plait.stages.harmonize import Harmonization

_COLUMN_NAME = re.compile(r"[^\W\d_]\w{0,63}")


def on_names(lines: list[Line], state: Harmonization, where: str) -> Iterator[tuple[int, Decision]]:
    lines = [line for line in lines if line.get("new_name")]
    columns = {column.name.casefold(): column for column in state.columns} if lines else {}
    for line in lines:
        if column := columns.get(line["concept"].casefold()):
            if column.name != line["new_name"]:
                # On the variable that carries the present name, if one does, so that the new name replaces it.
                row = next((r for r in column.rows if state.verdicts.names.get(r) == column.name), column.rows[0])
                yield line["line"], Decision("name", state.variables[row].key, name=line["new_name"], **said_by(line))
        elif line["new_name"] not in state.verdicts.names.values():  # otherwise the sheet was loaded before
            raise InputError(f"{where}, line {line['line']}: the project has no concept {line['concept']!r}.")


def refuse_taken_names(new: list[tuple[int, Decision]], state: Harmonization, where: str) -> None:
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
