"""Stata and SPSS files with their labels, under names that those programs accept."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from plait.domain.errors import InputError
from plait.domain.variable import Variable, as_number

MAX_CELLS = 200_000_000  # the library takes a whole table


@dataclass(frozen=True, slots=True)
class Package:
    """What a program's files can hold. Lengths are in bytes."""

    title: str
    name: int
    label: int
    value_label: int
    text: int
    columns: int
    reserved: str


STATA = Package(
    "Stata", 32, 80, 32_000, 2_000_000_000, 32_767,
    r"_all|_b|byte|_coef|_cons|double|float|if|in|int|long|_n|_pi|_pred|_rc|_se|_skip|str[\dl]+|using|with",
)  # fmt: skip
SPSS = Package("SPSS", 64, 255, 120, 32_767, 120_000, r"all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with")


def write_labelled(
    table: pl.LazyFrame, path: Path, variables: Sequence[Variable], package: Package, where: str
) -> dict[str, str]:
    import pyreadstat

    names = _valid_names(table.collect_schema().names(), package)
    most = MAX_CELLS // len(names)
    frame = table.head(most + 1).collect(engine="streaming")
    if frame.height > most or frame.width > package.columns:
        raise InputError(
            f"{where}: Plait writes {package.title} files of up to {MAX_CELLS:,} cells and {package.columns:,} "
            "columns. Write .parquet or .csv, or choose fewer sources."
        )
    described = {variable.name: variable for variable in variables}
    columns, labels, codings = [], {}, {}
    for column in frame:
        variable, name = described.get(column.name, Variable("", column.name)), names[column.name]
        column = _storable(column, variable.levels, package, where)
        columns.append(column.alias(name))
        unit = f" ({variable.unit})" if variable.unit and variable.unit not in variable.label else ""
        label = variable.label or (column.name if name != column.name or unit else "")
        labels[name] = _shortened(label, package.label, _shortened(unit, package.label // 2))
        if coding := _value_labels(variable.levels, column.dtype, package):
            codings[name] = coding
    # Without this, SPSS shows the code 1 as 1.00.
    shown = {column.name: "F8.0" for column in columns if column.dtype.is_integer() and package is SPSS}
    write = pyreadstat.write_dta if package is STATA else pyreadstat.write_sav
    try:
        write(pl.DataFrame(columns), path, column_labels=labels, variable_value_labels=codings, variable_format=shown)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        raise InputError(f"{where}: could not be written as a {package.title} file. Write .parquet or .csv.") from None
    return {old: new for old, new in names.items() if old != new}


def _valid_names(names: Sequence[str], package: Package) -> dict[str, str]:
    """Names that are valid already keep their spelling. Letter case does not tell two apart."""

    def valid(name: str) -> str:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        letters = re.sub(r"\W+", "_", letters).rstrip("_")
        refused = not letters[:1].isalpha() or re.fullmatch(package.reserved, letters, re.IGNORECASE)
        return ("v_" * bool(refused) + letters.lstrip("_"))[: package.name].rstrip("_")

    wanted, taken, given = {name: valid(name) for name in names}, set[str](), {}
    for name in sorted(names, key=lambda name: wanted[name] != name):
        new, number = wanted[name], 1
        while new.casefold() in taken:
            number += 1
            new = f"{wanted[name][: package.name - len(str(number)) - 1]}_{number}"
        taken.add(new.casefold())
        given[name] = new
    return {name: given[name] for name in names}


def _storable(column: pl.Series, levels: Mapping[str, str], package: Package, where: str) -> pl.Series:
    if column.dtype in (pl.Categorical, pl.Enum, pl.Null):
        column = column.cast(pl.String)
    if column.dtype == pl.String:
        # Stata labels only numbers.
        codes = pl.Series([*levels, *column.drop_nulls().unique()], dtype=pl.String) if levels else None
        if codes is not None and codes.str.contains(r"^(0|-?[1-9][0-9]{0,8})$").all():
            return column.cast(pl.Int32)
        if (column.str.len_bytes() > package.text).any():
            raise InputError(f"{where}, column {column.name!r}: has text longer than {package.title} holds.")
        return column.fill_null("")
    if column.dtype.is_integer():
        size = column.cast(pl.Float64).abs()
        # Both programs keep large numbers as floats, which would round a long id.
        if (size >= 2.0**53).any():
            return column.cast(pl.String).fill_null("")
        return column.cast(pl.Float64 if (size > 2e9).any() else pl.Int32)
    return column


def _value_labels(levels: Mapping[str, str], dtype: pl.DataType, package: Package) -> Mapping[Any, str]:
    labels = {code: _shortened(label, package.value_label) for code, label in levels.items() if label != code}
    if dtype == pl.String:
        return labels if package is SPSS else {}
    numbers = {number: label for code, label in labels.items() if (number := as_number(code)) is not None}
    if not dtype.is_numeric():
        return {}
    if package is SPSS and dtype.is_float():
        return numbers
    return {int(number): label for number, label in numbers.items() if number.is_integer() and abs(number) <= 2e9}


def _shortened(text: str, limit: int, ending: str = "") -> str:
    room = limit - len(ending.encode())
    if len(encoded := text.encode()) > room:
        text = encoded[: room - 3].decode(errors="ignore") + "..."
    return text + ending
