"""The rows of a SAS transport file.

pyreadstat reads the header. Its rows would lose the tags of missing values (.A to .Z), end quietly where a file is
cut short, and restart from the top for each chunk; the records have a fixed width, so NumPy reads them instead.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from plait.domain.errors import InputError
from plait.formats.columns import batch_rows

_CARD = 80  # the file is a sequence of punched cards
_ROWS_START = b"HEADER RECORD*******OBS"
_NEXT_TABLE = b"HEADER RECORD*******MEMB"
_TAGS = pl.Series([f".{chr(byte).lower()}" if 65 <= byte <= 90 or byte == 95 else None for byte in range(256)])

# A column's values, and the tags of its missing values if it has any.
Tagged = tuple[pl.Series, pl.Series | None]


def xport_chunks(path: Path, widths: Sequence[int], texts: Sequence[bool], where: str) -> Iterator[list[Tagged]]:
    record = sum(widths)
    ends = np.cumsum(widths)
    with path.open("rb") as stream:
        rows = _count_rows(stream, path.stat().st_size, record, where)
        step = batch_rows(len(widths))
        for first in range(0, max(rows, 1), step):
            block = np.frombuffer(stream.read(min(step, rows - first) * record), np.uint8).reshape(-1, record)
            yield [
                _text(block[:, end - width : end], f"{where}, column {position + 1}")
                if text
                else _numbers(block[:, end - width : end])
                for position, (end, width, text) in enumerate(zip(ends, widths, texts, strict=True))
            ]


def _count_rows(stream: BinaryIO, size: int, record: int, where: str) -> int:
    """Leaves the stream at the first row."""
    while (card := stream.read(_CARD)) and not card.startswith(_ROWS_START):
        pass
    start = stream.tell()
    while block := stream.read(_CARD << 14):
        if _NEXT_TABLE in block:
            raise InputError(f"{where}: holds several tables. Export each as a file of its own.")
    rows, left = divmod(size - start, record)
    stream.seek(max(start, size - _CARD))
    tail = stream.read()
    padding = len(tail) - len(tail.rstrip(b" "))
    if not card or size % _CARD or left > padding:
        raise InputError(f"{where}: ends in the middle of row {rows + 1}, so the file is cut short. Copy it again.")
    stream.seek(start)
    # The last card is filled up with spaces, which can look like whole rows when rows are short.
    return rows - max(min(padding, _CARD - 1) - left, 0) // record


def _numbers(cells: NDArray[np.uint8]) -> Tagged:
    """IBM hexadecimal floats: a sign, a power of 16 biased by 64, and up to 56 bits of fraction."""
    full = np.zeros((len(cells), 8), np.uint8)
    full[:, : cells.shape[1]] = cells
    lead = full[:, 0]
    fraction = (full.view(">u8")[:, 0] & ((1 << 56) - 1)).astype(np.int64)
    # Bits beyond the 53 of a double are dropped, not rounded, as SAS does.
    spare = np.maximum(np.frexp(fraction >> 52)[1] - 1, 0)
    values = np.ldexp((fraction >> spare << spare).astype(np.float64), (lead & 0x7F).astype(np.int32) * 4 - 312)
    values[lead >= 0x80] *= -1
    missing = (fraction == 0) & ((lead == ord(".")) | (lead == ord("_")) | ((lead >= ord("A")) & (lead <= ord("Z"))))
    values[missing] = np.nan
    tagged = missing & (lead != ord("."))
    return pl.Series(values, nan_to_null=True), _TAGS.gather(lead * tagged) if tagged.any() else None


def _text(cells: NDArray[np.uint8], where: str) -> Tagged:
    values = np.ascontiguousarray(cells).view(f"S{cells.shape[1]}")[:, 0].tolist()
    try:
        return pl.Series([value.decode() for value in values], dtype=pl.String), None
    except UnicodeDecodeError:
        raise InputError(f"{where}: is not UTF-8 text. Export the file again from a UTF-8 SAS session.") from None
