"""Any data file or frame, to typed Parquet and a list of its variables."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from plait.domain.errors import InputError
from plait.domain.variable import Variable
from plait.formats.cases import json_table, xml_table
from plait.formats.codebooks.model import Field
from plait.formats.columns import BATCH_CELLS, store_columns
from plait.formats.delimited import Delimited, open_delimited, rewrite
from plait.formats.files import format_of, may_be_fixed_width, unpacked
from plait.formats.fixed_width import store_fixed_width
from plait.formats.frames import FRAME, as_polars, polars_errors, scan_parquet
from plait.formats.layout import HEAD_ROWS, Header, Row, body, check_last_row, check_names, find_header
from plait.formats.statistical import store_statistical
from plait.formats.workbook import Worksheet, open_worksheet


def read_table(path: Path, parquet: Path, layout: Sequence[Field] = ()) -> list[Variable]:
    """Write the rows of a data file to `parquet`, and return its variables in file order.

    Every column becomes Int64, Float64, String, Date or Datetime. Large files stream, through temporary files
    beside `parquet`. With a `layout` the file is fixed-width, and a folder is a collection of XML reports.
    """
    kind, where = "xml" if path.is_dir() else format_of(path), str(path)
    if kind == "xml":
        return _store_typed(xml_table(path), parquet, where)
    with unpacked(path, parquet.parent) as (plain, scratch), polars_errors(where):
        if layout:
            store_fixed_width(plain, layout, parquet, scratch, where)
            return [Variable("", field.name) for field in layout]
        if kind == "json":
            return _store_typed(json_table(plain, where), parquet, where)
        if kind == "parquet":
            return _store_typed(scan_parquet(plain), parquet, where)
        if kind == "text":
            return _store_text(open_delimited(plain, where), may_be_fixed_width(path), parquet, scratch)
        if kind == "excel":
            return _store_grid(open_worksheet(plain, where), parquet, scratch, where)
        return store_statistical(plain, kind, parquet, scratch, where)


def store_frame(frame: Any, parquet: Path) -> list[Variable]:
    """`read_table` for a Polars DataFrame or LazyFrame, or a pandas frame."""
    with polars_errors(FRAME):
        return _store_typed(as_polars(frame), parquet, FRAME)


def _store_typed(frame: pl.DataFrame | pl.LazyFrame, parquet: Path, where: str) -> list[Variable]:
    names = [name.strip() for name in frame.collect_schema()]
    if names[:1] == [""]:
        names[0] = "column_1"
    check_names(dict(enumerate(names)), where)
    store_columns(frame, names, parquet, where, "declared")
    return [Variable("", name) for name in names]


def _store_text(grid: Delimited, may_be_fixed: bool, parquet: Path, scratch: Path) -> list[Variable]:
    head = [cells for _, cells in islice(grid.rows(), 3)] if may_be_fixed and grid.separator in " ," else []
    # Records with no header and no separator would otherwise pass for one column of text.
    if head and all(
        len(cells) == 1 and len(re.findall(r"\d", cells[0])) > max(4, len(cells[0].split())) for cells in head
    ):
        raise InputError(f"{grid.where}: looks like fixed-width data. Give its layout with --codebook.")
    return _store_grid(grid, parquet, scratch, grid.where)


def _store_grid(grid: Delimited | Worksheet, parquet: Path, scratch: Path, where: str) -> list[Variable]:
    header = find_header(list(islice(grid.rows(), HEAD_ROWS)), where)
    names = list(header.names.values())
    rows, all_records = _check_rows(grid, header, where)
    separator = grid.separator if isinstance(grid, Delimited) else ","

    def store(frame: pl.LazyFrame) -> bool:
        """False if Polars does not find the rows that were checked."""
        if rows * len(names) <= BATCH_CELLS:
            whole = frame.collect()
            if whole.height == rows:
                store_columns(whole, names, parquet, where, "untyped", separator)
            return whole.height == rows
        store_columns(frame, names, parquet, where, "untyped", separator)
        return bool(scan_parquet(parquet).select(pl.len()).collect().item() == rows)

    # Polars reads a plain file in place. One with empty rows, stray quotes or old line ends is first made plain.
    try:
        done = isinstance(grid, Delimited) and all_records and grid.scannable(header) and store(grid.scan(header))
    except pl.exceptions.PolarsError:
        done = False
    if not done and not store(rewrite(body(grid.rows(), header, where), header, scratch / "plain.csv")):
        raise pl.exceptions.ShapeError
    return [Variable("", name) for name in names]


def _check_rows(grid: Delimited | Worksheet, header: Header, where: str) -> tuple[int, bool]:
    """The number of records, and whether every row below the header is one."""
    below = 0

    def counted() -> Iterator[Row]:
        nonlocal below
        for row in grid.rows():
            below += row[0] > header.line
            yield row

    ending = deque(enumerate(body(counted(), header, where), start=1), maxlen=2)
    if len(ending) == 2:
        check_last_row(ending[0][1], ending[1][1], where)
    records = ending[-1][0] if ending else 0
    return records, records == below
