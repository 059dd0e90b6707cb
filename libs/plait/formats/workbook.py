"""Excel workbooks as rows of text, so that they are laid out and typed exactly as CSV is."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from plait.domain.errors import InputError
from plait.formats.files import check_expansion
from plait.formats.layout import Row

# A sheet is held in memory as a full rectangle, however few of its cells are filled.
_MAX_CELLS = 50_000_000
_MAX_UNPACKED = 2 << 30
_FILLED_CELL = re.compile(rb"""r=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]*>""")


@dataclass(frozen=True, slots=True)
class Worksheet:
    cells: pl.DataFrame

    def rows(self) -> Iterator[Row]:
        for line, cells in enumerate(self.cells.iter_rows(), start=1):
            yield line, list(cells)


def open_worksheet(path: Path, where: str) -> Worksheet:
    """The one sheet of a workbook that has any cells."""
    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            _check_size(path, where)
        book = fastexcel.read_excel(path.read_bytes())
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names]
        sheets = [sheet for sheet in sheets if sheet.width]
        if not sheets:
            raise InputError(f"{where}: the workbook is empty.")
        if len(sheets) > 1:
            names = ", ".join(repr(sheet.name) for sheet in sheets)
            raise InputError(f"{where}: several sheets have cells ({names}). Save each table as a file of its own.")
        texts = pl.DataFrame(sheets[0])
        numbers = pl.DataFrame(book.load_sheet(sheets[0].name, header_row=None, skip_rows=0, dtypes="float"))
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
    return Worksheet(pl.DataFrame([_exact(text, number) for text, number in zip(texts, numbers, strict=True)]))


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
