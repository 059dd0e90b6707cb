"""Where the table is in a grid of cells that a person laid out: titles above, totals below, gaps between."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from plait.domain.errors import InputError
from plait.formats.numerals import BLANKS

# A row's cells, and the line of the file on which it starts.
Row = tuple[int, list[str]]

HEAD_ROWS = 60
MAX_COLUMNS = 120_000  # Stata/MP's own limit

_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*")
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
        _check_is_header(rows[index], below, where)
        _check_one_header(below, where)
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
        comment = filled[0].startswith("##") or (filled[0].startswith("#") and len(cells) != len(rows[-1][1]))
        if not comment and (extents[index] >= usual or len(filled) > 2):
            return index
    return 0


def _words_above_numbers(cells: list[str], below: Sequence[Row], at_least: int) -> set[str]:
    words = set()
    for position, cell in enumerate(cells):
        if _is_value(cell) and not is_number(cell):
            column = [row[position] for _, row in below if position < len(row) and _is_value(row[position])]
            if len(column) >= at_least and all(map(is_number, column)):
                words.add(cell.strip())
    return words


def _is_value(cell: str) -> bool:
    return cell.strip().lower() not in ("", *BLANKS)


def _check_is_header(header: Row, below: Sequence[Row], where: str) -> None:
    """Without a header, the first person would be lost. Numbers can be names too: of years, or of questions."""
    line, cells = header
    numbers = [name for name in _filled(cells) if is_number(name)]
    if not numbers or _words_above_numbers(cells, below, at_least=1):
        return
    years = all(re.fullmatch(r"(19|20)\d\d", name) for name in numbers)
    counting = any(numbers == [str(start + step) for step in range(len(numbers))] for start in (0, 1))
    if is_number(cells[0]) or len(numbers) < 2 or not (years or counting):
        raise InputError(f"{where}, line {line}: holds values where column names should be. Name every column.")


def _check_one_header(below: Sequence[Row], where: str) -> None:
    """A second header would pass for a person and turn every column of numbers into text."""
    if not below or any(map(is_number, below[0][1])):
        return
    words = _words_above_numbers(below[0][1], below[1:], at_least=2)
    filled = _filled(below[0][1])
    nothing_else = len(filled) > 1 and set(filled) == words
    if len(words) >= 2 or nothing_else or any(word.startswith(("(", "[")) for word in words):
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


def check_last_row(before: Row, last: Row, where: str) -> None:
    """Refuse a total or a footnote, which would be counted as a person."""
    line, cells = last
    first, *rest = _filled(cells)
    total = _TOTAL.fullmatch(first) and rest and all(map(is_number, rest)) and first not in before[1]
    note = not rest and len(_filled(before[1])) > 2 and len(first.split()) > 2 and len(before[1][0].split()) == 1
    if total or note:
        raise InputError(f"{where}, line {line}: is a total or a note below the table, not a record. Delete the line.")
