"""Writers of the harmonized table. Parquet and CSV stream, so their memory does not grow with rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import polars as pl

from plait.domain.errors import InputError
from plait.domain.variable import Variable
from plait.formats.labelled import SPSS, STATA, write_labelled
from plait.formats.sheets import escaped

_GROUP_CELLS = 5_000_000  # a Parquet row group is built in memory


class Writer(Protocol):
    def __call__(self, table: pl.LazyFrame, path: Path, variables: Sequence[Variable] = ()) -> dict[str, str]:
        """Write the table, labelled by `variables` where the format has labels. Returns old name to new name."""


def table_writer(target: Path) -> Writer:
    """The writer for the target's suffix."""
    name = target.name.lower()
    plain = name.removesuffix(".gz")
    if not name.endswith((".parquet", ".dta", ".sav")) and not plain.endswith((".csv", ".tsv")):
        raise InputError(f"{target}: cannot write this format. Use .parquet, .csv, .tsv, .dta or .sav.")

    def write(table: pl.LazyFrame, path: Path, variables: Sequence[Variable] = ()) -> dict[str, str]:
        if name.endswith((".dta", ".sav")):
            return write_labelled(table, path, variables, STATA if name.endswith(".dta") else SPSS, str(target))
        if name.endswith(".parquet"):
            _parquet(table, path)
        else:
            _delimited(table, path, separator="\t" if plain.endswith(".tsv") else ",", gzip=plain != name)
        return {}

    return write


def _parquet(table: pl.LazyFrame, path: Path) -> None:
    table.sink_parquet(
        path, compression="snappy", row_group_size=max(1000, _GROUP_CELLS // len(table.collect_schema()))
    )


def _delimited(table: pl.LazyFrame, path: Path, separator: str, gzip: bool) -> None:
    names = pl.DataFrame({"name": table.collect_schema().names()}).select("name", safe=escaped(pl.col("name")))
    table = table.with_columns(escaped(pl.col(pl.String))).rename(dict(names.iter_rows()))
    table.sink_csv(path, separator=separator, compression="gzip" if gzip else "uncompressed", check_extension=False)
