"""Fixed-width data, cut into columns by a codebook's layout."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from plait.domain.errors import InputError
from plait.formats.codebooks.model import MAX_RECORD, Field
from plait.formats.columns import Text, batch_rows, store_columns
from plait.formats.files import head_of
from plait.formats.frames import scan_parquet
from plait.formats.layout import HEAD_ROWS, check_names

_BATCH_BYTES = 32 << 20


def _lines(path: Path, where: str) -> Iterator[str]:
    """One character to a byte, since layouts count bytes."""
    with path.open(encoding="latin-1") as stream:
        if stream.read(3) != "\xef\xbb\xbf":
            stream.seek(0)
        while line := stream.readline(MAX_RECORD + 2):
            if len(line) > MAX_RECORD + 1:
                raise InputError(f"{where}: has a line of over {MAX_RECORD:,} characters, which is the limit.")
            yield line


def is_delimited(path: Path, layout: Sequence[Field]) -> bool:
    """Whether the file has a header, tabs, or other separators that come regularly but not at fixed places."""
    lines = head_of(path).decode("latin-1").splitlines()
    head = [line for line in lines[: min(HEAD_ROWS, max(1, len(lines) - 1))] if line.strip() and line[0] != "#"]
    names = {field.name.casefold() for field in layout}
    words = set(re.findall(r"[\w.]+", head[0].casefold())) if head else set()
    if len(words & names) > min(len(words), len(names)) / 2:
        return True
    for mark in "\t,;|":
        places = {tuple(found.start() for found in re.finditer(re.escape(mark), line)) for line in head}
        count = min(counts) if len(counts := set(map(len, places))) == 1 else 0
        if count and (mark == "\t" or (len(places) > 1 and count >= len(layout) / 2)):
            return True
    return False


def store_fixed_width(path: Path, layout: Sequence[Field], parquet: Path, scratch: Path, where: str) -> None:
    names = [field.name for field in layout]
    check_names(dict(enumerate(names)), where)
    extent = max(field.end for field in layout)
    size = max(1, min(batch_rows(len(layout)), _BATCH_BYTES // extent))
    lines, parts, lengths, done = _lines(path, where), list[Path](), set[int](), 0
    while batch := list(islice(lines, size)):
        *whole, last = batch
        lengths.update(len(line) - 1 for line in (batch if last.endswith("\n") else whole) if len(line) > 1)
        # Lines may lack their trailing blanks, so a short one shows a cut only among lines of one length.
        if not last.endswith("\n") and last != "\x1a":
            if len(lengths) == 1 and done + len(whole) > 1 and len(last) < min(*lengths, extent):
                raise InputError(
                    f"{where}, line {done + len(batch)}: is shorter than the rest, so the file is cut short."
                )
            lengths.add(len(last))
        numbers = [done + at for at, line in enumerate(batch, 1) if line.strip(" \n\x1a")]
        if numbers:
            cells = _cut([batch[number - done - 1].rstrip("\n") for number in numbers], layout, extent, where)
            parts.append(scratch / f"{len(parts)}.parquet")
            _typed(cells, layout, numbers, where).write_parquet(parts[-1], compression="lz4", statistics=False)
        done += len(batch)
    if not parts:
        raise InputError(f"{where}: the file is empty.")
    if sum(field.start > max(lengths) for field in layout) > len(layout) / 4:
        raise InputError(
            f"{where}: its lines end at column {max(lengths)} and the layout at {extent}: they do not fit."
        )
    frame = pl.concat([scan_parquet(part) for part in parts], parallel=False)
    untyped = any(field.numeric is None for field in layout)
    text: Text = (
        "verbatim" if not untyped else "declared" if any(field.numeric is False for field in layout) else "untyped"
    )
    store_columns(frame.collect() if len(parts) == 1 else frame, names, parquet, where, text)


def _cut(lines: list[str], layout: Sequence[Field], extent: int, where: str) -> pl.DataFrame:
    raw = [line.encode("latin-1") for line in lines]
    records: Sequence[str | bytes] = raw
    unfit = InputError(f"{where}: is not UTF-8 text, or the layout cuts a character in two. Save it as UTF-8.")
    if not all(map(bytes.isascii, raw)):
        try:
            decoded = [line.decode() for line in raw]
        except UnicodeDecodeError:
            raise unfit from None
        # A file converted to UTF-8 after it was laid out has its columns in characters.
        if len(set(map(len, decoded))) < len(set(map(len, raw))):
            records = decoded
    kind = "S" if records is raw else "U"
    grid = np.array(records, f"{kind}{extent}").view(f"{kind}1").reshape(len(lines), extent)
    columns = (
        np.ascontiguousarray(grid[:, field.start - 1 : field.end]).view(f"{kind}{field.end - field.start + 1}")[:, 0]
        for field in layout
    )
    frame = pl.DataFrame([pl.Series(str(position), column) for position, column in enumerate(columns)])
    try:
        return frame.select(pl.all().cast(pl.String).str.strip_chars(" \0"))
    except pl.exceptions.PolarsError:
        raise unfit from None


def _typed(cells: pl.DataFrame, layout: Sequence[Field], lines: Sequence[int], where: str) -> pl.DataFrame:
    columns = []
    for text, field in zip(cells, layout, strict=True):
        if not field.numeric:
            columns.append(text)
            continue
        number = text.cast(pl.Float64, strict=False)
        if number.has_nulls() and len(wrong := (number.is_null() & ~text.is_in(["", "."])).arg_true()):
            raise InputError(
                f"{where}, line {lines[wrong[0]]}, columns {field.start}-{field.end}: {field.name} is not a number. "
                "The layout belongs to another file, or should declare this variable as text."
            )
        if field.decimals:
            shifted = (text + f"e-{field.decimals}").cast(pl.Float64, strict=False)
            number = shifted.zip_with(text.str.contains(r"^[-+]?\d+$"), number)
        elif (number.abs() >= 2.0**53).any():
            raise InputError(f"{where}: {field.name} has more digits than a number holds. Declare it as text.")
        columns.append(number)
    return pl.DataFrame(columns)
