"""Joins the tables of one source on a key, which is checked first."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import polars as pl

from plait.domain.errors import InputError
from plait.domain.variable import Variable

ID_NAME = re.compile(
    r"(^|[^a-z])id|id$|seqn|key$|serial|subj|participant|respondent|patient|person|^(case|record)", re.I
)


@dataclass(frozen=True)
class Table:
    name: str
    file: str
    rows: pl.LazyFrame
    variables: list[Variable]

    def column(self, name: str) -> str | None:
        """The table's own spelling of a name."""
        names = [variable.name for variable in self.variables]
        return name if name in names else next((own for own in names if own.casefold() == name.casefold()), None)


def join_tables(source: str, tables: Sequence[Table], stated: Sequence[str]) -> tuple[Table, list[str]]:
    """One row per key, people who are in any table included. Also returns the key."""
    key = list(stated) or _find_key(source, tables)
    for column in key:
        if not any(table.column(column) for table in tables):
            raise InputError(f"plait.yaml, keys: no table of {source} has a column {column}.")
    key = [next(filter(None, (table.column(column) for table in tables))) for column in key]
    # A table with only part of the key (the person, not the visit) goes last and is spread over the visits.
    tables = sorted(tables, key=lambda table: -len(_own_key(table, key)))
    if len(_own_key(tables[0], key)) < len(key):
        raise InputError(f"plait.yaml, keys: no table of {source} has all of {', '.join(key)}.")
    for table in tables:
        if fault := _fault(table, key):
            raise InputError(fault)
    tables = _with_one_key_type(_qualified(tables, key), key)
    return reduce(lambda left, right: _join(left, right, key), tables), key


def _own_key(table: Table, key: Sequence[str]) -> list[str]:
    return [own for column in key if (own := table.column(column))]


def _find_key(source: str, tables: Sequence[Table]) -> list[str]:
    first = tables[0]
    common = [variable.name for variable in first.variables if all(table.column(variable.name) for table in tables)]
    # Ids come before any column that merely happens not to repeat: joining on that would pair strangers.
    ids = [name for name in common if ID_NAME.search(name)] or [n for n in common if n == first.variables[0].name]
    options = [[name] for name in ids or common[: len(common) == 1]]
    if not options:
        raise InputError(
            f"{source}: its tables ({', '.join(table.file for table in tables)}) have no id column in common. "
            "Name the key under `keys` in plait.yaml, or pass the files as separate sources."
        )
    options += [ids] * (len(ids) > 1)
    return next((key for key in options if not any(_fault(table, key) for table in tables)), options[0])


def _fault(table: Table, key: Sequence[str]) -> str | None:
    own = _own_key(table, key)
    if not own:
        return f"{table.file}: it has no column of the key {', '.join(key)}."
    blank, repeated = pl.any_horizontal(pl.col(own).is_null()), ~pl.struct(own).is_first_distinct()
    found = table.rows.select(blank=blank.arg_true().first(), repeated=repeated.arg_true().first()).collect()
    if (row := found["blank"][0]) is not None:
        return f"{table.file}, data row {row + 1}: the key {', '.join(own)} is empty, so the row cannot be joined."
    if (row := found["repeated"][0]) is not None:
        return (
            f"{table.file}, data row {row + 1}: the key {', '.join(own)} repeats, so a join would multiply rows. "
            f"If rows are visits, add the visit column in plait.yaml (keys: [{own[0]}, VISIT]); "
            "otherwise move the file out of this source's folder."
        )
    return None


def _qualified(tables: Sequence[Table], key: Sequence[str]) -> list[Table]:
    """A name that two tables use becomes `table.name`, and the key gets one spelling."""
    uses = Counter(variable.name for table in tables for variable in table.variables)
    renamed = []
    for table in tables:
        names = {v.name: f"{table.name}.{v.name}" if uses[v.name] > 1 else v.name for v in table.variables}
        names |= {own: column for column in key if (own := table.column(column))}
        variables = [replace(variable, name=names[variable.name]) for variable in table.variables]
        renamed.append(replace(table, rows=table.rows.rename(names), variables=variables))
    return renamed


def _with_one_key_type(tables: list[Table], key: Sequence[str]) -> list[Table]:
    """A spreadsheet turns the id 007 into 7. Where the other tables' ids have one width, pad it back."""
    for column in key:
        types = [table.rows.collect_schema().get(column) for table in tables]
        if len(set(filter(None, types))) < 2:
            continue
        text, ids = pl.col(column).cast(pl.String), pl.col(column)
        as_text = [table.rows.select(ids) for table, kind in zip(tables, types, strict=True) if kind == pl.String]
        padded = pl.concat(as_text).filter(ids.str.contains(r"^0\d+$")) if as_text else pl.LazyFrame({column: [""]})
        widths = padded.select(ids.str.len_chars().unique()).collect()[column]
        if len(widths) > 1:
            raise InputError(f"{tables[0].file}: {column} has leading zeros in some tables of the source only.")
        number = text.str.strip_suffix(".0").str.zfill(widths[0] if len(widths) else 0)
        tables = [
            table if kind in (None, pl.String) else replace(table, rows=table.rows.with_columns(number))
            for table, kind in zip(tables, types, strict=True)
        ]
    return tables


def _join(left: Table, right: Table, key: Sequence[str]) -> Table:
    on = _own_key(right, key)
    ids = [table.rows.select(on).collect() for table in (left, right)]
    if all(map(len, ids)) and ids[1].join(ids[0], on=on, how="semi").is_empty():
        raise InputError(
            f"{right.file}: none of its {', '.join(on)} values occurs in {left.file}. "
            "Tables of one source describe the same people; pass files of other people as separate sources."
        )
    rows = left.rows.join(right.rows, on=on, how="full", coalesce=True, maintain_order="left_right")
    theirs = {variable.name: variable for variable in right.variables}
    variables = [v if v.label or v.name not in on else theirs[v.name] for v in left.variables]
    return replace(left, rows=rows, variables=variables + [v for v in right.variables if v.name not in on])
