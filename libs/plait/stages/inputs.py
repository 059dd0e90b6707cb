"""Which files and frames are which source's tables, and which are codebooks."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from plait import formats
from plait.domain.errors import InputError

PathLike = str | os.PathLike[str]
# A source's tables by name: each a file or a frame.
Tables = Mapping[str, Any]

_XML = re.compile(r"\.xml(\.gz)?$", re.IGNORECASE)
PAPERWORK = re.compile(
    r"(.*[-_. ])?(read[-_ ]?me|licen[cs]e|copying|copyright|change[-_]?log|citation|(md5|sha\d*|check)sums?)([-_. ].*)?"
    r"\.txt|read[-_ ]?me\.\w+|(notice|manifest|terms[-_ ]of[-_ ]use)\.txt"
    r"|(datapackage|dataset_description|metadata)\.json",
    re.IGNORECASE,
)


def link_inputs(data: Any, codebooks: Any, *skip: Path) -> tuple[dict[str, Tables], dict[str, Any]]:
    """Each source's tables and each codebook, by name, from whatever `link` takes."""
    books = named_files(codebooks)
    return _tables(data, [*skip, *(book for book in books.values() if isinstance(book, Path))]), books


def _tables(data: PathLike | Sequence[PathLike] | Mapping[str, Any], skip: Sequence[Path]) -> dict[str, Tables]:
    if isinstance(data, Mapping):
        named = {str(name): each if isinstance(each, Mapping) else {name: each} for name, each in data.items()}
        return {name: {str(table): file_or_frame(each) for table, each in own.items()} for name, own in named.items()}
    paths: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError('Frames need names: pass data as {"source name": frame, ...}.')
    return find_sources([Path(path) for path in paths], skip)


def named_files(given: Any) -> dict[str, Any]:
    """By the name under which a later version replaces each."""
    if isinstance(given, Mapping):
        return {str(name): file_or_frame(each) for name, each in given.items()}
    books = [file_or_frame(each) for each in (given if isinstance(given, list | tuple) else [given])]
    names = [book.name if isinstance(book, Path) else f"codebook {place}" for place, book in enumerate(books, 1)]
    # wave1/codebook.csv and wave2/codebook.csv are two codebooks.
    return {str(book) if names.count(name) > 1 else name: book for name, book in zip(names, books, strict=True)}


def file_or_frame(given: Any) -> Any:
    return Path(given) if isinstance(given, str | os.PathLike) else given


def find_sources(paths: Sequence[Path], skip: Sequence[Path] = ()) -> dict[str, Tables]:
    """A file is a source. In a folder each data file is a source, and so is each sub-folder, whose files are tables."""
    skipped = {path.resolve() for path in skip}

    def inside(folder: Path) -> list[Path]:
        return [
            p for p in sorted(folder.iterdir()) if p.resolve() not in skipped and not p.name.startswith((".", "__"))
        ]

    def tables_in(folder: Path) -> list[tuple[str, Path]]:
        files = [file for file in inside(folder) if file.is_file() and not PAPERWORK.fullmatch(file.name)]
        tables = [(name, file) for file in files if (name := formats.table_name(file)) and not _XML.search(file.name)]
        # Reports are one table. A lone XML file beside data files is more likely their metadata.
        reports = sorted(set(files).intersection(formats.reports_in(folder)))
        if len(reports) > 1:
            return [*tables, (folder.resolve().name, folder)]
        return tables or [(formats.table_name(file) or "", file) for file in reports]

    found: list[tuple[str, Path, Tables]] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        own = tables_in(path) if path.is_dir() else [(name, path) for name in filter(None, [formats.table_name(path)])]
        new: list[tuple[str, Path, Tables]] = [(name, file, {name: file}) for name, file in own]
        for folder in filter(Path.is_dir, inside(path) if path.is_dir() else []):
            if tables := tables_in(folder):
                _refuse_twins(tables, "table")
                new.append((folder.name, folder, dict(tables)))
        if not new:
            raise InputError(
                f"{path}: no data file here. Plait reads CSV, TSV, Parquet, Excel, SAS, Stata, SPSS, JSON, XML and "
                "fixed-width text. A codebook goes after --codebook."
            )
        found += [entry for entry in new if entry[1].resolve() not in {known.resolve() for _, known, _ in found}]
    _refuse_twins([(name, path) for name, path, _ in found], "source")
    return {name: tables for name, _, tables in found}


def _refuse_twins(named: Sequence[tuple[str, Path]], what: str) -> None:
    first: dict[str, Path] = {}
    for name, path in named:
        if first.setdefault(name, path) != path:
            raise InputError(f"{first[name]} and {path} would both be the {what} {name}. Rename or remove one.")
