"""What a file's name says about it, and its bytes without gzip."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from plait.domain.errors import InputError

Format = Literal["text", "parquet", "excel", "xport", "sas", "stata", "spss", "json", "xml"]

_FORMATS: dict[str, Format] = {
    ".csv": "text",
    ".tsv": "text",
    ".tab": "text",
    ".txt": "text",
    ".dat": "text",
    ".raw": "text",
    ".asc": "text",
    ".fwf": "text",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".xml": "xml",
    ".parquet": "parquet",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".xls": "excel",
    ".xpt": "xport",
    ".sas7bdat": "sas",
    ".dta": "stata",
    ".sav": "spss",
    ".zsav": "spss",
}

# Survey files shrink 5 to 50 times; deflate itself stops near 1,000.
_MAX_EXPANSION = 300
_EXPANSION_ALLOWED_ANYWAY = 256 << 20


def _without_gz(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def table_name(path: Path) -> str | None:
    """The stem of a data file, or None for any other file, a hidden one or a spreadsheet's lock file."""
    plain = _without_gz(path)
    if path.name.startswith((".", "~$")) or plain.suffix.lower() not in _FORMATS:
        return None
    return plain.stem


def may_be_fixed_width(path: Path) -> bool:
    return _without_gz(path).suffix.lower() in (".txt", ".dat", ".raw", ".asc", ".fwf")


def head_of(path: Path, size: int = 1 << 20) -> bytes:
    """The first bytes of a file, without gzip. Whatever is wrong with the file is reported when it is read."""
    try:
        with path.open("rb") if _without_gz(path) == path else gzip.open(path) as stream:
            return stream.read(size)
    except (OSError, EOFError, zlib.error):
        return b""


def format_of(path: Path) -> Format:
    found = _FORMATS.get(_without_gz(path).suffix.lower())
    if found is None:
        raise InputError(f"{path}: not a format that Plait reads. Use one of {', '.join(_FORMATS)}, gzipped or not.")
    return found


def check_expansion(packed: int, unpacked: int, where: str) -> None:
    if unpacked > max(_EXPANSION_ALLOWED_ANYWAY, packed * _MAX_EXPANSION):
        raise InputError(
            f"{where}: unpacks to over {_MAX_EXPANSION} times its size, which is the limit. "
            "If you trust the file, give it as uncompressed CSV."
        )


@contextmanager
def unpacked(path: Path, scratch: Path | None = None) -> Iterator[tuple[Path, Path]]:
    """Yield a path to the plain bytes of a file, and a folder under `scratch` that lasts as long."""
    try:
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be opened: {error.strerror}.") from None
    with stream, tempfile.TemporaryDirectory(dir=scratch, prefix=".plait-") as name:
        folder = Path(name)
        if not stream.peek(1):
            raise InputError(f"{path}: the file is empty.")
        if _without_gz(path) == path:
            yield path, folder
            return
        plain = folder / f"unpacked{_without_gz(path).suffix.lower()}"
        try:
            with gzip.open(stream) as packed, plain.open("wb") as out:
                while block := packed.read(1 << 20):
                    out.write(block)
                    check_expansion(stream.tell(), out.tell(), str(path))
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{path}: the gzip data is cut short, damaged or not gzip. Copy it again.") from None
        yield plain, folder
