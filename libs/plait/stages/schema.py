"""The integrated schema: an attribute for each concept, with its name, members and top terms."""

import re

import polars as pl

from plait.domain.settings import Settings
from plait.domain.variable import Variable
from plait.formats.sql import create_table
from plait.matching.content.likeness import are_nameless
from plait.matching.content.naming import Field, name_for
from plait.matching.wording import name_words
from plait.stages.columns import RESERVED
from plait.stages.harmonize import Harmonization
from plait.stages.rows import Rows
from plait.stages.texts import Texts, uses

_COLUMNS = ("name", "concept", "type", "holds", "members", "top_terms")
_SHOWN_TERMS = 10
_NAME_BYTES = 56  # PostgreSQL cuts names at 63


def schema(state: Harmonization, rows: Rows, settings: Settings, *, accepted: bool) -> pl.DataFrame:
    """For the best grouping; or, if `accepted`, for the export's columns under the names that it gives them."""
    texts, nameless = Texts(state, rows, settings), are_nameless(state.variables)
    columns = sorted(state.columns if accepted else state.drafts, key=lambda column: -len(column.rows))
    chosen = {column.name for column in columns if accepted or column.name in state.verdicts.names.values()}
    taken, found = {name.casefold() for name in (*RESERVED, *chosen)}, []
    for column in columns:
        members = [state.variables[row] for row in column.rows]
        used = {row: uses(texts.sample(row)) for row in column.rows if row in texts.fields}
        top = texts.top_terms(list(used.values())) if used else []
        if (name := column.name) not in chosen:
            fields = [
                _field(variable, nameless[row], texts.top_terms([used[row]]) if row in used else [])
                for row, variable in zip(column.rows, members, strict=True)
            ]
            # A survey's names are codes that its users know, so only text and a vocabulary's terms rename.
            renamed = used or any(field.term for field in fields)
            name = _unused(_identifier(name_for(fields, top)) if renamed else "", name, taken)
        kind = rows.type_for(list(zip(members, column.draft.rules, strict=True)))
        holds = next((variable.form for variable in members if variable.form), column.draft.scale)
        listed = "; ".join(":".join(variable.key) for variable in members)
        found.append((name, column.name, kind, holds, listed, ", ".join(top[:_SHOWN_TERMS])))
    return pl.DataFrame(found, dict.fromkeys(_COLUMNS, pl.String), orient="row")


def ddl(table: str, listed: pl.DataFrame, exported: pl.Schema | None) -> str:
    """The columns are those `exported`, if given, and otherwise those `listed` by `schema`."""
    if exported:
        types = {name: kind.base_type().__name__ for name, kind in exported.items()}
    else:
        types = {"source": "String"} | dict(listed.select("name", "type").iter_rows())
    notes = listed.select("name", "members", "top_terms").iter_rows()
    return create_table(table, types, {name: own + f" ({top})" * bool(top) for name, own, top in notes})


def _field(variable: Variable, nameless: bool, top_terms: list[str]) -> Field:
    name = "" if nameless else name_words(variable.name.rpartition(".")[2] or variable.name).lower()
    return Field(name, top_terms, variable.synonyms.get(name, ""))


def _identifier(words: str) -> str:
    return re.sub(r"\W+", "_", words).encode()[:_NAME_BYTES].decode(errors="ignore").strip("_")


def _unused(wanted: str, otherwise: str, taken: set[str]) -> str:
    name, number = (stem := wanted or otherwise), 1
    while name.casefold() in taken:
        name = f"{stem}_{(number := number + 1)}"
    taken.add(name.casefold())
    return name
