"""Read: data files and codebooks in, sources with profiled variables out."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from plait import formats
from plait.domain.progress import Progress, silent
from plait.domain.settings import Settings
from plait.domain.source import Source
from plait.domain.variable import Variable, with_levels_from_label
from plait.formats import Codebook, Field
from plait.formats.codebooks.model import merged, with_codings, with_numeric_codes
from plait.matching.profiling import profile
from plait.stages.artifacts import Artifacts, load, save
from plait.stages.inputs import Tables
from plait.stages.join import Table, join_tables
from plait.stages.placement import Given, Known, layout_for, place

_BATCH_CELLS = 4_000_000


def ingest(
    known: Sequence[Source],
    data: Mapping[str, Tables],
    codebooks: Mapping[str, Any],
    settings: Settings,
    artifacts: Artifacts,
    progress: Progress = silent,
) -> list[Source]:
    """The sources that are new or changed. New data keeps a source's codebooks, and a new codebook its data."""
    given = [
        Given(file, formats.open_codebook(each), each.resolve().parent.name if isinstance(each, Path) else "")
        for file, each in codebooks.items()
    ]
    sources = {name: Source(name) for name in data} | {source.name: source for source in known}
    # Placing a codebook takes a look at every source; new data alone concerns only its own.
    seen = {name: Known(books=_books(sources[name], artifacts)) for name in (sources if given else data)}
    cut: dict[str, dict[str, str]] = defaultdict(dict)
    for done, (name, tables) in enumerate(data.items(), 1):
        layouts = {}
        for table, path in tables.items():
            if isinstance(path, Path):
                layouts[table], files = layout_for(path, name, table, given, seen[name].books, sources)
                for file in files:
                    cut[file][name] = "" if name in cut[file] else table
        sources[name] = _store(sources[name], tables, layouts, settings.key_of(name), artifacts)
        progress("Reading data", done, len(data))
    for name, each in seen.items():
        each.tables, each.columns = sources[name].tables, [v.name for v in _header(sources[name], artifacts)]
    changed = dict.fromkeys([*data, *place(given, seen, list(data), cut)])
    described = []
    for done, name in enumerate(changed, 1):
        books = seen[name].books
        source = replace(sources.get(name, Source(name)), codebooks={f: save(artifacts, b) for f, b in books.items()})
        described.append(_describe(source, list(books.values()), artifacts))
        progress("Profiling values", done, len(changed))
    return described


def in_order(sources: Iterable[Source]) -> list[Source]:
    """By time where every source has one, and otherwise by name, with wave2 before wave10."""
    listed = list(sources)
    timed = all(source.time for source in listed)

    def natural(text: str) -> list[tuple[str, int]]:
        return [(letters, int(digits or -1)) for letters, digits in re.findall(r"(\D*)(\d*)", text.casefold())]

    return sorted(listed, key=lambda source: (natural(source.time) if timed else [], natural(source.name), source.name))


def variables_of(sources: Iterable[Source], artifacts: Artifacts) -> list[Variable]:
    """Every variable, in the order by which later stages number them."""
    return [variable for source in in_order(sources) for variable in load(artifacts, source.variables, list[Variable])]


def _books(source: Source, artifacts: Artifacts) -> dict[str, Codebook]:
    return {file: load(artifacts, digest, Codebook) for file, digest in source.codebooks.items()}


def _header(source: Source, artifacts: Artifacts) -> list[Variable]:
    return load(artifacts, source.header, list[Variable]) if source.header else []


def digest_of(path: Path) -> str:
    """The SHA-256 of a data file; for a folder of reports, of their names and digests."""
    if path.is_dir():
        listing = "".join(f"{digest_of(file)}  {file.name}\n" for file in formats.reports_in(path))
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _store(
    source: Source, given: Tables, layouts: Mapping[str, list[Field]], stated_key: list[str], artifacts: Artifacts
) -> Source:
    tables, files = [], {}
    for name, each in given.items():
        parquet = artifacts.scratch(".parquet")
        if isinstance(each, Path):
            variables = formats.read_table(each, parquet, layouts[name])
            files[each.name] = digest_of(each)
        else:
            variables = formats.store_frame(each, parquet)
        rows = pl.scan_parquet(parquet, glob=False)
        tables.append(Table(name, str(each) if isinstance(each, Path) else name, rows, variables))
    table, key = tables[0], list[str]()
    if len(tables) > 1 or stated_key:
        table, key = join_tables(source.name, tables, stated_key)
        table.rows.sink_parquet(parquet := artifacts.scratch(".parquet"))
    count = pl.scan_parquet(parquet, glob=False).select(pl.len()).collect().item()
    header = save(artifacts, table.variables)
    return replace(
        source,
        table=artifacts.put(parquet),
        header=header,
        files=files,
        key=tuple(key),
        rows=count,
        tables=tuple(given),
    )


def _describe(source: Source, books: Sequence[Codebook], artifacts: Artifacts) -> Source:
    header = _header(source, artifacts)
    variables = {variable.name: variable for variable in header}
    for book in with_codings(books):
        columns = _Columns(list(variables), source.tables)
        meanings = Counter(name for name, *_ in {(v.name, v.label, *v.levels.items()) for v in book.variables})
        for table, entries in book.tables.items():
            for entry in entries:
                # As in a join, a name that tables use for different things becomes `table.name`.
                for name in columns.described_by(table, entry.name, apart=meanings[entry.name] > 1):
                    variables[name] = merged(variables.get(name, entry), replace(entry, name=name))
    variables = {name: with_levels_from_label(variable) for name, variable in variables.items()}
    if source.table:
        rows = pl.scan_parquet(artifacts.path(source.table), glob=False)
        numeric = [name for name, dtype in rows.collect_schema().items() if dtype.is_numeric()]
        variables |= {name: with_numeric_codes(variables[name]) for name in numeric}
        size = max(1000, _BATCH_CELLS // len(header))
        batches = [rows.collect()] if source.rows <= size else rows.collect_batches(chunk_size=size)
        variables |= {each.name: each for each in profile(batches, [variables[each.name] for each in header])}
    times = Counter(variable.time for variable in variables.values() if variable.time)
    described = [replace(variable, source=source.name) for variable in variables.values()]
    time, forms = max(times, key=times.__getitem__, default=""), any(variable.form for variable in described)
    return replace(source, variables=save(artifacts, described), time=time, has_forms=forms)


class _Columns:
    """Codebooks differ from their data in letter case, and in whether a table's name comes before a column's."""

    def __init__(self, names: Sequence[str], tables: Sequence[str]) -> None:
        self._names, self._tables = set(names), tables
        cases = Counter(name.casefold() for name in names)
        self._spelling = {name.casefold(): name for name in names if cases[name.casefold()] == 1}

    def _find(self, name: str) -> str | None:
        return name if name in self._names else self._spelling.get(name.casefold())

    def described_by(self, table: str, name: str, apart: bool) -> list[str]:
        if found := self._find(f"{table}.{name}") or self._find(name) or self._find(name.partition(".")[2]):
            return [found]
        twins = [] if table in self._tables else [self._find(f"{own}.{name}") for own in self._tables]
        return list(filter(None, twins)) or [f"{table}.{name}" if apart and table else name]
