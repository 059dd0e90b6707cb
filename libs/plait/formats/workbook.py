"""Excel workbooks as rows of text, so that they are laid out and typed exactly as CSV is."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from plait.domain.errors import InputError
from plait.formats.files import check_expansion
from plait.formats.layout import HEAD_ROWS, Row

# A sheet is held in memory as a full rectangle, however few of its cells are filled.
_MAX_CELLS = 50_000_000
_MAX_UNPACKED = 2 << 30
_NOTES = re.compile(
    r"read[ _-]?me|notes?|info(rmation)?|about|instructions?|licen[cs]e|change[ _]?log|legend|key|cover( sheet)?"
    r"|contents|documentation|description|metadata|code[ _]?book|(data[ _]?)?dictionary|variables|categories",
    re.IGNORECASE,
)
_FILLED_CELL = re.compile(rb"""r=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]*>""")


@dataclass(frozen=True, slots=True)
class Worksheet:
    cells: pl.DataFrame

    def rows(self) -> Iterator[Row]:
        for line, cells in enumerate(self.cells.iter_rows(), start=1):
            yield line, list(cells)


def open_worksheet(path: Path, where: str) -> Worksheet:
    """The one sheet of a workbook that has a table. Others may hold notes."""
    sheets = open_worksheets(path, where)
    tables = {name: sheet for name, sheet in sheets.items() if not _is_notes(name, sheet)}
    if len(tables) == 1:
        (table,) = tables.values()
        # A sheet of clinical notes has the table's id among its headers.
        if not any(_header(sheet) & _header(table) for sheet in sheets.values() if sheet is not table):
            return table
    if len(sheets) > 1:
        names = ", ".join(map(repr, sheets))
        raise InputError(f"{where}: several sheets have cells ({names}). Save each table as a file of its own.")
    return next(iter(sheets.values()))


def _is_notes(name: str, sheet: Worksheet) -> bool:
    if _NOTES.fullmatch(name.strip()):
        return True
    if sheet.cells.height > HEAD_ROWS:
        return False
    rows = [[cell for cell in cells if cell] for _, cells in sheet.rows()]
    return max(map(len, rows)) == 1 and any(len(row[0].split()) > 3 for row in rows if row)


def _header(sheet: Worksheet) -> set[str]:
    rows = ({cell.casefold() for cell in cells if cell} for _, cells in islice(sheet.rows(), HEAD_ROWS))
    return next((row for row in rows if len(row) > 1), set())


def open_worksheets(path: Path, where: str) -> dict[str, Worksheet]:
    """The sheets that have any cells, by name."""
    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            _check_size(path, where)
        book = fastexcel.read_excel(path.read_bytes())
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names]
        sheets = [sheet for sheet in sheets if sheet.width]
        if not sheets:
            raise InputError(f"{where}: the workbook is empty.")
        read = {
            sheet.name: (
                pl.DataFrame(sheet),
                pl.DataFrame(book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float")),
            )
            for sheet in sheets
        }
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        pl.exceptions.PolarsError,
    ):
        raise InputError(
            f"{where}: is cut short, has a password or is not an Excel workbook. Save it again as .xlsx."
        ) from None
    return {name: Worksheet(pl.DataFrame(list(map(_exact, *cells)))) for name, cells in read.items()}


def _exact(text: pl.Series, number: pl.Series) -> pl.Series:
    """Restore the digits that fastexcel rounds away when it spells a number with nine decimals."""
    shown = text.cast(pl.Float64, strict=False)
    rounded = ((shown != number) & ((shown - number).abs() < 1e-8)).fill_null(False)
    return number.cast(pl.String).zip_with(rounded, text).fill_null("").alias(text.name)


def _check_size(path: Path, where: str) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_expansion(path.stat().st_size, size, where)
        if size > _MAX_UNPACKED:
            raise InputError(f"{where}: unpacks to over {_MAX_UNPACKED >> 30} GB, which is the limit. Save it as CSV.")
        cells = sum(_area(archive, name) for name in archive.namelist() if re.search(r"sheets/[^/]+$", name))
    if cells > _MAX_CELLS:
        raise InputError(
            f"{where}: its sheets span {cells:,} cells; the limit is {_MAX_CELLS:,}. "
            "Delete stray cells far from the table, or save it as CSV."
        )


def _area(archive: zipfile.ZipFile, name: str) -> int:
    """Rows times columns up to the last cell that holds a value. The size that a sheet declares can be wrong."""
    rows = columns = 0
    with archive.open(name) as stream:
        block = b""
        while more := stream.read(1 << 22):
            block = block[-256:] + more
            references = _FILLED_CELL.findall(block)
            for letters in {letters for letters, _ in references}:
                columns = max(columns, sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])))
            rows = max(rows, max((int(row) for _, row in references), default=0))
    return rows * columns
