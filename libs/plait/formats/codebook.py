"""Plait's own codebook: a table with one row per variable."""

import json
import re
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import polars as pl

from plait.domain.errors import InputError
from plait.domain.variable import Statistics, Variable
from plait.formats import numerals
from plait.formats.inference import conventions, reading
from plait.formats.sheets import place, read_cells
from plait.formats.spelling import Seen, survey

_TEXTS = ("source", "variable", "label", "levels", "unit", "question", "time")
_STATISTICS = tuple(field.name for field in fields(Statistics))

# A pair starts after a separator only if a code follows, so labels may hold separators: 1=Yes, daily; 2=No
_PAIR_STYLES = (  # what starts a pair, what comes between pairs, what comes between code and label
    (r"[-.\w]+\s*:", r"[;|\n]", ":"),
    (r"[-.\w]+\s*,", r"[|\n]", ","),  # REDCap
    (r"[^=;|\n]+?(?<![<>\s])\s*=", r"[;|\n]", "="),
)
_LOOSE_PAIRS = re.compile(r",\s*(?=[-.\w]+\s*=)|(?<![\s=])\s+(?=-?\d+\s*=)")  # 1=Yes, 2=No or 1=Yes 2=No


def read_codebook(source: Any) -> list[Variable]:
    """The variables of a codebook file or frame, in its order. A row that is repeated exactly counts once."""
    where = place(source)
    sheet = read_cells(source, ["variable"], short_rows=False)
    texts = sheet.select("line", *(pl.col(name) if name in sheet else pl.lit("").alias(name) for name in _TEXTS))
    # R writes NA for an empty cell, but sodium is NA too.
    texts = texts.with_columns(
        pl.col("unit", "question", "time").replace("NA", ""),
        pl.when(pl.col("label") == "NA", pl.col("variable").str.to_uppercase() != "NA")
        .then(pl.lit(""))
        .otherwise("label")
        .alias("label"),
    )
    parsed: dict[str, dict[str, str]] = {"": {}}
    found: dict[tuple[str, str], tuple[int, Variable]] = {}
    for row, statistics in zip(texts.iter_rows(), _statistics(sheet, where), strict=True):
        line, origin, name, label, levels, unit, question, time = row
        if not name:
            raise InputError(f"{where}, line {line}: the cell under 'variable' is empty.")
        if levels not in parsed:
            parsed[levels] = _levels(levels, f"{where}, line {line}")
        variable = Variable(
            origin, name, label, dict(parsed[levels]), unit=unit, question=question, time=time, statistics=statistics
        )
        first, earlier = found.setdefault((origin, name), (line, variable))
        if first != line and earlier != variable:
            raise InputError(f"{where}, line {line}: describes the same variable as line {first}, but differently.")
    return [variable for _, variable in found.values()]


def _statistics(sheet: pl.DataFrame, where: str) -> list[Statistics | None]:
    names = [name for name in _STATISTICS if name in sheet]
    if not names:
        return [None] * sheet.height
    number = f"{numerals.pattern(False)}|{numerals.pattern(True)}"
    # A top-coded figure (>89, as dbGaP gives ages) does not say what the statistic is.
    sheet = sheet.with_columns(pl.col(names).str.replace(r"^[<>]=? ?[-0-9.,]+$", ""))
    for name in names:
        cells = pl.col(name)
        wrong = sheet.filter(~cells.str.contains(number), ~cells.str.to_lowercase().is_in(["", *numerals.BLANKS]))
        if wrong.height:
            raise InputError(f"{where}, line {wrong['line'][0]}: the cell under {name!r} is not a number.")
    # These columns are known to be numbers: a leading zero marks no code, and a comma no list.
    seen = {name: flags & ~Seen.CODE for name, flags in zip(names, survey([sheet[n] for n in names]), strict=True)}
    table = conventions(seen, separator=";" if any(flags & Seen.COMMA for flags in seen.values()) else ",")
    numbers = sheet.select(
        reading(flags, table, False, f"{where}, column {name!r}")(pl.col(name)).cast(pl.Float64, strict=False)
        for name, flags in seen.items()
    )
    return [
        Statistics(**row) if any(value is not None for value in row.values()) else None
        for row in numbers.iter_rows(named=True)
    ]


def _levels(text: str, where: str) -> dict[str, str]:
    if text.lower() in numerals.BLANKS:
        return {}
    levels: dict[str, str] = {}
    for code, label in _json_pairs(text, where) if text[0] in "{[" else _text_pairs(text, where):
        code = re.sub(r"^(-?(?:0|[1-9]\d*))\.0$", r"\1", code.strip())
        if levels.setdefault(code, label.strip()) != label.strip():
            raise InputError(f"{where}: 'levels' gives one code two labels.")
    return levels


def _json_pairs(text: str, where: str) -> Iterable[tuple[str, str]]:
    try:
        parsed = json.loads(text, object_pairs_hook=tuple, parse_int=str, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        raise InputError(f'{where}: \'levels\' is not valid JSON. Write {{"1": "Yes"}} or 1=Yes; 2=No.') from None
    pairs = parsed if isinstance(parsed, tuple) else [(item, item) for item in parsed]
    if not all(isinstance(code, str) and isinstance(label, str | None) for code, label in pairs):
        raise InputError(f"{where}: 'levels' must map each code to one label.")
    return [(code, label or "") for code, label in pairs]


def _text_pairs(text: str, where: str) -> Iterable[tuple[str, str]]:
    text = text.strip(";| \n")
    for start, between, within in _PAIR_STYLES:
        if re.match(start, text):
            parts = re.split(rf"{between}\s*(?={start})", text)
            if len(parts) == 1 and within == "=":
                parts = _LOOSE_PAIRS.split(text)
            if len(parts) > 1 or within == "=":
                return [(code, label) for code, _, label in (part.partition(within) for part in parts)]
    raise InputError(f"{where}: 'levels' is neither JSON nor pairs like 1=Yes; 2=No.")
