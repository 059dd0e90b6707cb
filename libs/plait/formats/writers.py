"""Writers of the harmonized table. They stream, so memory does not grow with rows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from plait.domain.errors import InputError
from plait.formats.sheets import escaped

Writer = Callable[[pl.LazyFrame, Path], None]

_GROUP_CELLS = 5_000_000  # a Parquet row group is built in memory


def table_writer(target: Path) -> Writer:
    """The writer for the target's suffix."""
    name = target.name.lower()
    if name.endswith(".parquet"):
        return _parquet
    if (plain := name.removesuffix(".gz")).endswith((".csv", ".tsv")):
        return partial(_delimited, separator="\t" if plain.endswith(".tsv") else ",", gzip=plain != name)
    raise InputError(f"{target}: cannot write this format. Use .parquet, .csv or .tsv.")


def _parquet(table: pl.LazyFrame, path: Path) -> None:
    table.sink_parquet(path, row_group_size=max(1000, _GROUP_CELLS // len(table.collect_schema())))


def _delimited(table: pl.LazyFrame, path: Path, separator: str, gzip: bool) -> None:
    names = pl.DataFrame({"name": table.collect_schema().names()}).select("name", safe=escaped(pl.col("name")))
    table = table.with_columns(escaped(pl.col(pl.String))).rename(dict(names.iter_rows()))
    table.sink_csv(path, separator=separator, compression="gzip" if gzip else "uncompressed", check_extension=False)
