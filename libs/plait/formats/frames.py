"""Tables that are already typed: Parquet files, and Polars or pandas frames."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from plait.domain.errors import InputError
from plait.domain.variable import code_text
from plait.formats.layout import check_names

FRAME = "the data frame"  # stands where a message would name a file


@contextmanager
def polars_errors(where: str) -> Iterator[None]:
    """Polars quotes cells in its errors, so they stop here."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = f"its query fails with {type(error).__name__}" if where == FRAME else "is cut short or damaged"
        raise InputError(f"{where}: {cause}.") from None


def scan_parquet(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def as_polars(frame: Any) -> pl.DataFrame | pl.LazyFrame:
    """A pandas frame is converted without pyarrow, which Plait does not depend on. A named index becomes columns."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame
    if not hasattr(frame, "reset_index") or not hasattr(frame, "columns"):
        raise InputError(f"Expected a Polars or pandas data frame, not {type(frame).__name__}.")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(level=levels)
    check_names(dict(enumerate(map(str, frame.columns))), FRAME)
    return pl.DataFrame([_from_pandas(column).alias(str(name)) for name, column in frame.items()])


def _from_pandas(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":
        return pl.Series(column.to_numpy().astype("datetime64[us]"))
    absent = column.isna().tolist()
    series = from_values([None if gone else value for value, gone in zip(column.tolist(), absent, strict=True)])
    return series.cast(pl.Float32) if str(column.dtype) in ("Float32", "float[pyarrow]") else series


def from_values(values: Sequence[object]) -> pl.Series:
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {str}:
        return pl.Series(values, dtype=pl.String)
    if kinds in ({float}, {float, int}):
        return pl.Series(values, dtype=pl.Float64, strict=False)
    if len(kinds) == 1 and not issubclass(next(iter(kinds)), int | datetime | date):
        return pl.Series(values, strict=False)
    # Mixed values, integers of any size and dates in any zone are all read back from their text without loss.
    return pl.Series([_spell(value) for value in values], dtype=pl.String)


def _spell(value: object) -> str | None:
    return None if value is None or (isinstance(value, float) and not math.isfinite(value)) else code_text(value)
