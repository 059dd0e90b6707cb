"""Small tables that people edit in a spreadsheet and hand back."""

import gzip
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from plait.domain.errors import InputError
from plait.formats.delimited import Delimited, open_delimited
from plait.formats.files import format_of, unpacked
from plait.formats.frames import FRAME, as_polars, polars_errors, scan_parquet
from plait.formats.layout import HEAD_ROWS, body, check_names, find_header, heading
from plait.formats.workbook import Worksheet, open_worksheet, open_worksheets

_Page = Delimited | Worksheet | pl.DataFrame | pl.LazyFrame

# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
_FORMULA = r"^'*[\t\r]*[=+\-@]"
_ESCAPED = r"^'('*[\t\r]*[=+\-@])"
_PLAIN_NUMBER = r"^[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767


def place(source: Any) -> str:
    """What a message calls a file or a frame."""
    return str(source) if isinstance(source, Path | str) else FRAME


def read_sheet(source: Any, required: Sequence[str], known: Sequence[str] = ()) -> pl.DataFrame:
    """A file or frame as trimmed text under lower-case headers, with each row's `line`. Empty cells are "".

    `known` names further headers by which to find the header row.
    """
    where = place(source)
    with polars_errors(where), _opened(source, every_sheet=False) as pages:
        (page,) = pages.values()
        sheet = _tidy(page, [*required, *known], where, short_rows=True)
    if absent := [name for name in required if name not in sheet]:
        raise InputError(f"{where}: has no column {', '.join(map(repr, absent))}. It needs {', '.join(required)}.")
    return sheet


def read_pages(source: Any, score: Callable[[list[str]], int]) -> dict[str, pl.DataFrame]:
    """`read_sheet` for each sheet of a workbook in which some row has a `score` as a header, by the sheet's name."""
    where, found = place(source), {}
    with polars_errors(where), _opened(source, every_sheet=True) as pages:
        for title, page in pages.items():
            if isinstance(page, Delimited | Worksheet):
                header = max((cells for _, cells in islice(page.rows(), HEAD_ROWS)), key=score, default=[])
            else:
                header = page.collect_schema().names()
            if score(header):
                named = f"{where}, sheet {title!r}" if len(pages) > 1 else where
                found[title] = _tidy(page, [heading(cell) for cell in header if cell.strip()], named, short_rows=False)
    return found


@contextmanager
def _opened(source: Any, every_sheet: bool) -> Iterator[Mapping[str, _Page]]:
    if not isinstance(source, Path | str):
        yield {"": as_polars(source)}
        return
    kind, where = format_of(Path(source)), str(source)
    if kind not in ("text", "excel", "parquet"):
        raise InputError(f"{where}: this table must be CSV, TSV, Excel or Parquet.")
    with unpacked(Path(source)) as (plain, _):
        if kind == "excel":
            yield open_worksheets(plain, where) if every_sheet else {"": open_worksheet(plain, where)}
        else:
            yield {"": scan_parquet(plain) if kind == "parquet" else open_delimited(plain, where)}


def _tidy(page: _Page, known: Sequence[str], where: str, short_rows: bool) -> pl.DataFrame:
    if isinstance(page, Delimited | Worksheet):
        frame, lines = _read_grid(page, known, where, short_rows)
    else:
        frame, lines = _read_frame(page, where)
    names = [heading(name) for name in frame.columns]
    check_names(dict(enumerate(names)), where)
    frame.columns = names
    cells = pl.all().fill_null("").str.strip_chars().str.replace(_ESCAPED, "${1}")
    frame = frame.select(cells)
    filled = frame.select(pl.any_horizontal(pl.all() != "")).to_series()
    return frame.with_columns(pl.Series("line", lines, pl.Int64)).filter(filled)


def _read_grid(
    grid: Delimited | Worksheet, known: Sequence[str], where: str, short_rows: bool
) -> tuple[pl.DataFrame, Sequence[int]]:
    header = find_header(list(islice(grid.rows(), HEAD_ROWS)), where, known)
    rows = list(body(grid.rows(), header, where, short_rows))
    columns = (pl.Series(name, [cells[at] for _, cells in rows], pl.String) for at, name in header.names.items())
    return pl.DataFrame(list(columns)), [line for line, _ in rows]


def _read_frame(source: pl.DataFrame | pl.LazyFrame, where: str) -> tuple[pl.DataFrame, Sequence[int]]:
    frame = source.lazy().collect()
    columns = []
    for column in frame:
        if column.dtype.is_nested() or column.dtype == pl.Object:
            raise InputError(f"{where}, column {column.name!r}: must hold text or numbers.")
        floats = column.dtype.is_float()
        columns.append(
            column.fill_nan(None).cast(pl.String).str.strip_suffix(".0") if floats else column.cast(pl.String)
        )
    return pl.DataFrame(columns), range(2, frame.height + 2)  # as if under a header line


def write_sheet(frame: pl.DataFrame, path: Path) -> None:
    """Write CSV, TSV (both also gzipped), Parquet or xlsx by suffix, so that a spreadsheet runs none of its text."""
    name = path.name.lower()
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    if name.endswith(".parquet"):
        _escape(frame, _ESCAPED).write_parquet(path)
    elif name.endswith(".xlsx"):
        _write_workbook(_escape(frame, _ESCAPED), path)
    elif name.removesuffix(".gz").endswith((".csv", ".tsv")):
        separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        frame = _escape(frame, _FORMULA).with_columns(pl.col(pl.String).replace("", None))
        frame.columns = _escape(pl.DataFrame({"name": frame.columns}), _FORMULA)["name"].to_list()
        with gzip.GzipFile(path, "wb", compresslevel=3, mtime=0) if name.endswith(".gz") else path.open("wb") as stream:
            frame.write_csv(stream, separator=separator)  # type: ignore[arg-type]
    else:
        raise InputError(f"{path}: cannot write this format. Use .csv, .tsv, .xlsx or .parquet.")


def _escape(frame: pl.DataFrame, pattern: str) -> pl.DataFrame:
    """Put an apostrophe before matching text. Typed formats need one only where reading would take one away."""
    return frame.with_columns(escaped(pl.col(pl.String), pattern))


def escaped(text: pl.Expr, pattern: str = _FORMULA) -> pl.Expr:
    risky = text.str.contains(pattern) & ~text.str.contains(_PLAIN_NUMBER)
    return pl.when(~risky).then(text).otherwise(text.str.replace("^", "'"))


def _write_workbook(frame: pl.DataFrame, path: Path) -> None:
    import xlsxwriter

    lengths = (column.str.len_chars() > _EXCEL_CHARACTERS for column in frame if column.dtype == pl.String)
    if frame.height > _EXCEL_ROWS or frame.width > _EXCEL_COLUMNS or any(long.any() for long in lengths):
        raise InputError(
            f"{path}: Excel holds {_EXCEL_ROWS:,} rows, {_EXCEL_COLUMNS:,} columns and {_EXCEL_CHARACTERS:,} "
            "characters in a cell, and this table has more. Write .csv or .parquet."
        )
    options = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd",
        "remove_timezone": True,
    }
    with path.open("wb") as stream, xlsxwriter.Workbook(stream, options) as book:
        sheet = book.add_worksheet()
        # write() would still take {=...} for a formula.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else 0)
        as_text = book.add_format({"num_format": "@"})  # a code typed in later keeps its leading zeros too
        for position, column in enumerate(frame):
            sheet.set_column(position, position, 18, as_text if column.dtype == pl.String else None)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
        for line, cells in enumerate(frame.iter_rows(), start=1):
            sheet.write_row(line, 0, cells)
