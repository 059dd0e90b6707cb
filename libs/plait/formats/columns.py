"""Give every column one of Plait's five types and write the table: one pass to look, one to write."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import polars as pl

from plait.domain.errors import InputError
from plait.formats.inference import conventions, reading, trim
from plait.formats.spelling import Seen, survey

# What a String column means: the file has no types, has types, or has types and codes that refer to the spelling.
Text = Literal["untyped", "declared", "verbatim"]

BATCH_CELLS = 2_000_000


def batch_rows(width: int) -> int:
    return max(BATCH_CELLS // width, 100)


def store_columns(
    frame: pl.DataFrame | pl.LazyFrame,
    names: Sequence[str],
    parquet: Path,
    where: str,
    text: Text,
    separator: str = ",",
) -> None:
    """Write `frame` with its columns called `names`."""
    schema = frame.collect_schema()
    keys = [str(position) for position in range(len(names))]
    if schema.names() != keys:
        frame = frame.rename(dict(zip(schema, keys, strict=True)))
    places = {key: f"{where}, column {name!r}" for key, name in zip(keys, names, strict=True)}
    widened = {key: _widen(pl.col(key), dtype, places[key]) for key, dtype in zip(keys, schema.dtypes(), strict=True)}
    frame = frame.with_columns(column for column in widened.values() if column is not None)
    dtypes = dict(frame.collect_schema())

    batches = [frame] if isinstance(frame, pl.DataFrame) else frame.collect_batches(chunk_size=batch_rows(len(keys)))
    texts = [key for key in keys if dtypes[key] == pl.String and text != "verbatim"]
    seen, fine = _look(batches, texts)
    table = conventions(seen, separator)

    columns = []
    for key, name in zip(keys, names, strict=True):
        column = pl.col(key)
        if key in seen:
            column = reading(seen[key], table, text == "declared", places[key])(column)
        elif dtypes[key] == pl.String:
            column = trim(column)
        elif dtypes[key] == pl.Float64 and key not in fine:
            column = column.cast(pl.Int64)
        elif dtypes[key] == pl.Datetime and key not in fine:
            column = column.cast(pl.Date)
        columns.append(column.alias(name))
    if isinstance(frame, pl.DataFrame):
        frame.select(columns).write_parquet(parquet, compression="lz4", statistics=False)
    else:
        rows = batch_rows(len(keys))
        frame.select(columns).sink_parquet(parquet, compression="lz4", statistics=False, row_group_size=rows)


def _look(batches: Iterable[pl.DataFrame], texts: Sequence[str]) -> tuple[dict[str, Seen], set[str]]:
    """The flags of the text columns, and the columns that need their fractions or their time of day."""
    seen = dict.fromkeys(texts, Seen(0))
    fine: set[str] = set()
    floats, moments = pl.col(pl.Float64), pl.col(pl.Datetime("us"))
    for batch in batches:
        for key, flags in zip(texts, survey([batch[key] for key in texts]), strict=True):
            seen[key] |= flags
        needs = batch.select(
            ((floats != floats.floor()) | (floats.abs() >= 2.0**63)).any(),
            (moments != moments.dt.truncate("1d")).any(),
        )
        fine.update(column.name for column in needs if column.item())
    return seen, fine


def _widen(column: pl.Expr, dtype: pl.DataType, where: str) -> pl.Expr | None:
    """The column as one of the five types, or None if it needs no change."""
    if dtype in (pl.String, pl.Int64, pl.Date):
        return None
    if dtype.is_float():
        # Through its shortest spelling, so that a Float32 0.1 does not become 0.10000000149.
        wide = column if dtype == pl.Float64 else column.cast(pl.String).cast(pl.Float64)
        return pl.when(wide.is_finite()).then(wide)
    if dtype in (pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32):
        return column.cast(pl.Int64)
    if dtype.is_decimal():
        return column.cast(pl.String).str.replace(r"\.0*$|(\.\d*[1-9])0+$", "${1}")
    if isinstance(dtype, pl.Datetime):
        utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if dtype.time_zone else column
        return utc.dt.cast_time_unit("us")
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if dtype.is_integer() or dtype in (pl.Boolean, pl.Categorical, pl.Enum, pl.Time, pl.Null):
        return column.cast(pl.String)
    raise InputError(f"{where}: holds {dtype.base_type()} values. Make it numbers, text or dates, or drop it.")
