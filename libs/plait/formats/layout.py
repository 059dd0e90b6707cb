"""Where the table is in a grid of cells that a person laid out: titles above, totals below, gaps between."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from plait.domain.errors import InputError

# A row's cells, and the line of the file on which it starts.
Row = tuple[int, list[str]]

HEAD_ROWS = 60
MAX_COLUMNS = 120_000  # Stata/MP's own limit

_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*")
_MEASURED = re.compile(r"[-+]?\d*[.,]\d+|0|-\d+")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_RULE = re.compile(r"[-=_*]{3,}[-=_*\s]*")


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    cells: list[str]
    names: dict[int, str]  # by position; a gap between columns has no name


def check_names(names: dict[int, str], where: str) -> None:
    """Refuse column names that cannot stand for one variable each."""
    if not names:
        raise InputError(f"{where}: the table has no columns.")
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{where}: {len(names):,} columns; the limit is {MAX_COLUMNS:,}.")
    seen: dict[str, int] = {}
    for position, name in names.items():
        if not name:
            raise InputError(f"{where}: column {position + 1} has no name.")
        if seen.setdefault(name, position) != position:
            raise InputError(f"{where}: columns {seen[name] + 1} and {position + 1} have the same name. Rename one.")


def is_empty(cells: list[str]) -> bool:
    """Whether a row holds nothing, or only a line drawn with dashes."""
    if cells and cells[0][:1].isalnum():
        return False
    return all(not cell or _RULE.fullmatch(cell) for cell in map(str.strip, cells))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if cell]


def _extent(cells: list[str]) -> int:
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def find_header(head: Sequence[Row], where: str, known: Sequence[str] = ()) -> Header:
    """The header among the first rows: the first row with a `known` name, or else the first that spans the table."""
    rows = [row for row in head if not is_empty(row[1])]
    if not rows:
        raise InputError(f"{where}: the file is empty.")
    if known:
        counts = [len(set(known).intersection(map(heading, cells))) for _, cells in rows]
        index = counts.index(max(counts))
    else:
        index = _first_spanning(rows)
    line, cells = rows[index]
    names = {position: cell.strip() for position, cell in enumerate(cells) if cell.strip()}
    below = rows[index + 1 :]
    if not known:
        _check_is_header(rows[index], below, after_title=index > 0 and rows[index - 1][0] == line - 1, where=where)
    if 0 not in names and any(row[0].strip() for _, row in below):
        names = {0: "column_1", **names}  # row names, as R and pandas write them
    check_names(names, f"{where}, line {line}")
    return Header(line, cells, names)


def heading(cell: str) -> str:
    """A column name as Plait's own tables spell it, whatever a person did to its case and spaces."""
    return "_".join(cell.lower().split())


def _first_spanning(rows: Sequence[Row]) -> int:
    extents = [_extent(cells) for _, cells in rows]
    usual = sorted(extents)[len(extents) * 3 // 4]
    for index, (_, cells) in enumerate(rows):
        filled = _filled(cells)
        comment = filled[0].startswith("#") and len(cells) != len(rows[-1][1])
        if not comment and (extents[index] >= usual or len(filled) > 2):
            return index
    return 0


def _check_is_header(header: Row, below: Sequence[Row], after_title: bool, where: str) -> None:
    line, cells = header
    names = _filled(cells)
    numbers = [name for name in names if is_number(name)]
    if len(numbers) == len(names) or (after_title and numbers) or any(map(_MEASURED.fullmatch, numbers[:1])):
        raise InputError(f"{where}, line {line}: holds values where column names should be. Name every column.")
    if len(below) < 3 or any(map(is_number, below[0][1])):
        return
    # A second header would pass for a person and turn every column of numbers into text.
    second, *rest = (row for _, row in below)
    words = 0
    for position, cell in enumerate(second):
        column = [row[position] for row in rest if position < len(row) and row[position].strip()]
        if len(column) >= 2 and all(map(is_number, column)) and cell.strip().upper() not in ("", "NA", ".", "N/A"):
            words += 1
    if words >= 2 or (words and any(cell.strip().startswith(("(", "[")) for cell in second)):
        raise InputError(
            f"{where}, line {below[0][0]}: has words above columns of numbers, like a second header or a row "
            "of units. Keep one header row."
        )


def body(rows: Iterable[Row], header: Header, where: str, short_rows: bool = False) -> Iterator[Row]:
    """The rows of the table, each checked against the header. Empty rows and repeats of the header are left out."""
    width, needed = len(header.cells), max(header.names) + 1
    gaps = [position for position in range(width) if position not in header.names]
    for row in rows:
        line, cells = row
        if line <= header.line or is_empty(cells) or cells == header.cells:
            continue
        if len(cells) != width or gaps:
            if len(cells) < needed and not short_rows:
                raise InputError(
                    f"{where}, line {line}: has {len(cells)} of the header's {needed} cells. "
                    "The file is cut short, or this line is not part of the table."
                )
            for position in (*gaps, *range(width, len(cells))):
                if position < len(cells) and cells[position].strip():
                    raise InputError(
                        f"{where}, line {line}: has a value in column {position + 1}, which the header on line "
                        f"{header.line} does not name. Name the column, or quote cells that hold the separator."
                    )
            cells.extend([""] * (needed - len(cells)))
        yield row


def check_last_row(before: Row | None, last: Row, where: str) -> None:
    """Refuse a total or a footnote, which would be counted as a person."""
    line, cells = last
    if before is None:
        return
    first, *rest = _filled(cells)
    total = _TOTAL.fullmatch(first) and rest and all(map(is_number, rest)) and first not in before[1]
    note = not rest and len(_filled(before[1])) > 2 and len(first.split()) > 2 and len(before[1][0].split()) == 1
    if total or note:
        raise InputError(f"{where}, line {line}: is a total or a note below the table, not a record. Delete the line.")
