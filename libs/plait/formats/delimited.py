"""CSV and its kin. The csv module checks every line and knows line numbers; Polars reads the cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from plait.domain.errors import InputError
from plait.formats.layout import HEAD_ROWS, Header, Row, is_empty, is_number

_MAX_CELL = 16 << 20
_HEAD_CHARACTERS = 4 << 20
_SEPARATORS = "\t;|,"  # the comma last: it loses ties because it also occurs within numbers and prose


@dataclass(frozen=True, slots=True)
class Delimited:
    """A text file whose separator is known."""

    path: Path
    where: str
    separator: str
    spaced: bool  # spaces come between a separator and a quote
    hint: bool  # the first line is Excel's `sep=`

    def rows(self) -> Iterator[Row]:
        reader = csv.reader(
            text_lines(self.path, self.where), delimiter=self.separator, skipinitialspace=self.spaced, strict=True
        )
        line = 1
        try:
            for cells in reader:
                if line > self.hint:
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                cause = f"a cell is longer than {_MAX_CELL:,} characters, or its closing quote is missing."
            else:
                cause = "a quoted cell does not end properly. The file is cut short, or a quote inside is not doubled."
            raise InputError(f"{self.where}, line {line}: {cause}") from None

    def scannable(self, header: Header) -> bool:
        return not self.spaced and not any("\n" in cell or "\r" in cell for cell in header.cells)

    def scan(self, header: Header) -> pl.LazyFrame:
        return _scan(self.path, header, self.separator, skip_lines=header.line)


def _scan(path: Path, header: Header, separator: str = ",", skip_lines: int = 0) -> pl.LazyFrame:
    """The named columns as text. They are called by position, because Polars gives some names a meaning."""
    frame = pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        skip_lines=skip_lines,
        schema={str(position): pl.String for position in range(len(header.cells))},
        raise_if_empty=False,
        glob=False,
    )
    return frame if len(header.names) == len(header.cells) else frame.select(map(str, header.names))


def rewrite(rows: Iterable[Row], header: Header, path: Path) -> pl.LazyFrame:
    """Write checked rows as plain CSV and scan that."""
    width = len(header.cells)
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerows(cells[:width] + [""] * (width - len(cells)) for _, cells in rows)
    return _scan(path, header)


def open_delimited(path: Path, where: str) -> Delimited:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    head = ""
    for line in islice(text_lines(path, where), HEAD_ROWS):
        head += line
        if len(head) > _HEAD_CHARACTERS:
            break
    if "\0" in head.partition("\n")[0]:
        raise _not_utf8(where)
    hint = re.match(r'"?sep=([^\r\n"])"?[,;\t]*[\r\n]', head, re.IGNORECASE)
    separator = hint[1] if hint else _separator(head)
    return Delimited(path, where, separator, spaced=separator == " " or f'{separator} "' in head, hint=bool(hint))


def text_lines(path: Path, where: str) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            yield from stream
    except UnicodeDecodeError:
        with path.open(encoding="utf-8", errors="surrogateescape") as stream:
            line = next(number for number, text in enumerate(stream, 1) if re.search("[\udc80-\udcff]", text))
        raise _not_utf8(f"{where}, line {line}") from None


def _not_utf8(where: str) -> InputError:
    return InputError(f'{where}: is not UTF-8 text. Save it again as UTF-8 (in Excel: "CSV UTF-8").')


def _split(head: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return [cells for cells in reader if not is_empty(cells)]
    except csv.Error:  # reported with its line when the rows are read
        return []


def _separator(head: str) -> str:
    """The separator that splits the most lines into one number of cells."""
    agreeing = {}
    for separator in _SEPARATORS:
        if separator in head:
            widths = [len(cells) for cells in _split(head, separator)]
            width, count = max(Counter(widths).items(), key=lambda item: item[::-1], default=(1, 0))
            if width > 1 or (widths and widths[0] > 1):
                agreeing[separator] = (width > 1, count)
    if agreeing:
        return max(agreeing, key=agreeing.__getitem__)
    rows = _split(head, " ")
    aligned = len(rows) > 1 and all(len(cells) == len(rows[0]) > 1 for cells in rows)
    return " " if aligned and all(any(map(is_number, cells)) for cells in rows[1:]) else ","
