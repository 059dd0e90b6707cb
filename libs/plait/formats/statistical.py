"""SAS, Stata and SPSS files, with their labels and declared missing values."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from plait.domain.errors import InputError
from plait.domain.variable import Variable, code_text
from plait.formats.columns import batch_rows, store_columns
from plait.formats.files import Format
from plait.formats.frames import scan_parquet
from plait.formats.layout import check_names
from plait.formats.xport import Tagged, xport_chunks


@dataclass(frozen=True, slots=True)
class _Package:
    title: str
    reader: str
    epoch: datetime
    clocks: dict[str, int]  # display formats that mark a date, and the microseconds in their unit


_SECOND, _DAY = 10**6, 86_400 * 10**6
_SAS_CLOCKS = {
    r"(DATETIME|DATEAMPM|[EB]8601D[TNZX]|IS8601D[TNZ]|NLDATM|MDYAMPM|DTDATE)[\d.]*": _SECOND,
    r"(DATE|(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQ)[BCDNPS]?|([EB]|IS)8601DA|MONYY|YYMON|JULIAN|NLDATE"
    r"|(WEEK|WORD)DAT[EX])[\d.]*": _DAY,
}
_PACKAGES: dict[Format, _Package] = {
    "xport": _Package("SAS transport", "read_xport", datetime(1960, 1, 1), _SAS_CLOCKS),
    "sas": _Package("SAS", "read_sas7bdat", datetime(1960, 1, 1), _SAS_CLOCKS),
    "stata": _Package("Stata", "read_dta", datetime(1960, 1, 1), {r"%-?t?d.*": _DAY, r"%-?tc.*": 1000}),
    "spss": _Package(
        "SPSS", "read_sav", datetime(1582, 10, 14), {r"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR)[\d.]*": _SECOND}
    ),
}


def store_statistical(path: Path, kind: Format, parquet: Path, scratch: Path, where: str) -> list[Variable]:
    package = _PACKAGES[kind]
    tagging = {} if kind == "xport" else {"user_missing": True}
    _, meta = _read(package, path, where, metadataonly=True, **tagging)
    names: list[str] = meta.column_names
    check_names(dict(enumerate(names)), where)
    types = [meta.readstat_variable_types[name] for name in names]
    if kind == "xport":
        widths = [meta.variable_storage_width[name] for name in names]
        chunks = xport_chunks(path, widths, [stored == "string" for stored in types], where)
    else:
        chunks = _chunks(package, path, meta, where)

    # A tag in any chunk makes its whole column text, so tags wait in columns of their own until all are seen.
    parts: list[pl.LazyFrame] = []
    tags: dict[int, set[str]] = {}
    for chunk in chunks:
        columns = [values.alias(str(position)) for position, (values, _) in enumerate(chunk)]
        for position, (_, found) in enumerate(chunk):
            if found is not None:
                columns.append(found.alias(f"tags{position}"))
                tags.setdefault(position, set()).update(found.drop_nulls().unique())
        parts.append(pl.DataFrame(columns).lazy())
        if len(parts) > 1:
            parts[-1].sink_parquet(scratch / f"{len(parts)}.parquet", compression="lz4", statistics=False)
            parts[-1] = scan_parquet(scratch / f"{len(parts)}.parquet")

    variables, values = [], []
    for position, name in enumerate(names):
        variable = _describe(name, meta, tags.get(position, set()))
        column = pl.col(str(position))
        if types[position] == "float":
            column = column.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
        unit = None if types[position] == "string" else _clock(package, meta.original_variable_types.get(name))
        if unit:
            column = _moments(column, variable, package.epoch, unit)
            variable = _describe_dates(variable)
        if position in tags:
            column = _spelled(column, dated=bool(unit)).fill_null(pl.col(f"tags{position}"))
        variables.append(variable)
        values.append(column.alias(str(position)))
    frame = pl.concat(parts, how="diagonal", parallel=False).select(values)
    store_columns(frame.collect(engine="in-memory") if len(parts) == 1 else frame, names, parquet, where, "verbatim")
    return variables


def _read(package: _Package, path: Path, where: str, **options: object) -> tuple[dict[str, list[Any]], Any]:
    import pyreadstat

    try:
        with path.open("rb") as stream:
            read = getattr(pyreadstat, package.reader)
            columns, meta = read(stream, output_format="dict", disable_datetime_conversion=True, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        if isinstance(error, UnicodeDecodeError) or "encoding" in str(error):
            raise InputError(f"{where}: its text is not in the encoding it declares. Save it as UTF-8.") from None
        raise InputError(f"{where}: is cut short, damaged or not a {package.title} file.") from None
    return columns, meta


def _chunks(package: _Package, path: Path, meta: Any, where: str) -> Iterator[list[Tagged]]:
    # A compressed file is unpacked from the top for each chunk, so chunks are as large as memory fairly allows.
    step, done = 3 * batch_rows(len(meta.column_names)), 0
    while True:
        columns, part = _read(package, path, where, user_missing=True, row_offset=done, row_limit=step)
        rows = len(columns[meta.column_names[0]])
        yield [
            _split_tags(columns.pop(name), meta.readstat_variable_types[name], name in part.missing_user_values)
            for name in meta.column_names
        ]
        done += rows
        if rows < step or done == meta.number_rows:
            break
    if done < (meta.number_rows or 0):
        raise InputError(f"{where}: has {done:,} of its {meta.number_rows:,} rows, so it is cut short. Copy it again.")


def _split_tags(values: list[Any], stored: str, tagged: bool) -> Tagged:
    if stored == "string":
        return pl.Series(values, dtype=pl.String), None
    tags = None
    if tagged:
        tags = pl.Series(
            [_code(value, stored) if isinstance(value, str) else None for value in values], dtype=pl.String
        )
        values = [None if isinstance(value, str) else value for value in values]
    return pl.Series(values, dtype=pl.Float64, strict=False).fill_nan(None), tags


def _code(value: object, stored: str) -> str:
    if isinstance(value, str):
        return value.strip() if stored == "string" else f".{value.lower()}"
    return code_text(float(str(np.float32(value))) if stored == "float" and isinstance(value, float) else value)


def _describe(name: str, meta: Any, tags: set[str]) -> Variable:
    stored = meta.readstat_variable_types[name]
    labels = meta.variable_value_labels.get(name, {})
    levels = {_code(code, stored): label.strip() for code, label in labels.items()}
    tags = tags | {_code(code, stored) for code in labels if isinstance(code, str) and stored != "string"}
    declared = meta.missing_ranges.get(name, [])
    return Variable(
        source="",
        name=name,
        label=(meta.column_names_to_labels.get(name) or "").strip(),
        levels=levels,
        missing=(*(_code(span["lo"], stored) for span in declared if span["lo"] == span["hi"]), *sorted(tags)),
        missing_ranges=tuple(
            # SPSS's LOWEST and HIGHEST arrive as infinities, which JSON cannot hold.
            (max(span["lo"], -sys.float_info.max), min(span["hi"], sys.float_info.max))
            for span in declared
            if span["lo"] != span["hi"]
        ),
    )


def _clock(package: _Package, display: str | None) -> int | None:
    matching = (unit for form, unit in package.clocks.items() if re.fullmatch(form, display or "", re.IGNORECASE))
    return next(matching, None)


def _moments(column: pl.Expr, variable: Variable, epoch: datetime, unit: int) -> pl.Expr:
    """Dates from a count of units. A number declared missing would make a false date, so it becomes null."""
    codes = [(float(code), float(code)) for code in variable.missing if not _is_tag(code)]
    for low, high in (*codes, *variable.missing_ranges):
        column = pl.when(~column.is_between(low, high)).then(column)
    offset = (epoch - datetime(1970, 1, 1)).total_seconds() * _SECOND / unit
    return ((column + offset) * unit).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))


def _is_tag(code: str) -> bool:
    return code.startswith(".")


def _describe_dates(variable: Variable) -> Variable:
    levels = {code: label for code, label in variable.levels.items() if _is_tag(code)}
    return Variable("", variable.name, variable.label, levels, tuple(filter(_is_tag, variable.missing)))


def _spelled(column: pl.Expr, dated: bool) -> pl.Expr:
    if dated:
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    return column.map_batches(_code_texts, return_dtype=pl.String, is_elementwise=True)


def _code_texts(numbers: pl.Series) -> pl.Series:
    distinct = numbers.drop_nulls().unique()
    texts = pl.Series(map(code_text, distinct), dtype=pl.String)
    return numbers.replace_strict(distinct, texts, default=None, return_dtype=pl.String)
