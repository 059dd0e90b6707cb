"""Read: data files and codebooks in, sources with profiled variables out."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import polars as pl

from plait import formats
from plait.domain.errors import InputError
from plait.domain.progress import Progress, silent
from plait.domain.settings import Settings
from plait.domain.source import Source
from plait.domain.variable import Variable
from plait.matching.profiling import profile
from plait.stages.artifacts import Artifacts, load, save
from plait.stages.join import Table, join_tables

# A source's tables by name: each a file or a frame.
Tables = Mapping[str, Any]

_BATCH_CELLS = 4_000_000


def find_sources(paths: Sequence[Path], skip: Sequence[Path] = ()) -> dict[str, Tables]:
    """A file is a source. In a folder each data file is a source, and so is each sub-folder, whose files are tables."""
    skipped = {path.resolve() for path in skip}

    def inside(folder: Path) -> list[Path]:
        return [
            p for p in sorted(folder.iterdir()) if p.resolve() not in skipped and not p.name.startswith((".", "__"))
        ]

    def named(files: Sequence[Path]) -> Iterator[tuple[str, Path]]:
        return ((name, file) for file in files if file.is_file() and (name := formats.table_name(file)))

    found: list[tuple[str, Path, Tables]] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        entries = inside(path) if path.is_dir() else [path]
        new: list[tuple[str, Path, Tables]] = [(name, file, {name: file}) for name, file in named(entries)]
        for folder in filter(Path.is_dir, entries):
            if tables := list(named(inside(folder))):
                _refuse_twins(tables, "table")
                new.append((folder.name, folder, dict(tables)))
        if not new:
            raise InputError(f"{path}: no data file here. Plait reads CSV, TSV, Parquet, Excel, SAS, Stata and SPSS.")
        found += [entry for entry in new if entry[1].resolve() not in {known.resolve() for _, known, _ in found}]
    _refuse_twins([(name, path) for name, path, _ in found], "source")
    return {name: tables for name, _, tables in found}


def _refuse_twins(named: Sequence[tuple[str, Path]], what: str) -> None:
    first: dict[str, Path] = {}
    for name, path in named:
        if first.setdefault(name, path) != path:
            raise InputError(f"{first[name]} and {path} would both be the {what} {name}. Rename or remove one.")


def ingest(
    known: Sequence[Source],
    data: Mapping[str, Tables],
    codebooks: Mapping[str, Any],
    settings: Settings,
    artifacts: Artifacts,
    progress: Progress = silent,
) -> list[Source]:
    """The sources that are new or changed. New data keeps a source's codebooks, and a new codebook its data."""
    entries = {name: formats.read_codebook(codebook) for name, codebook in codebooks.items()}
    sources = {source.name: source for source in known}
    changed = dict.fromkeys(data)
    for done, (name, tables) in enumerate(data.items(), 1):
        sources[name] = _store(sources.get(name, Source(name)), tables, settings.key_of(name), artifacts)
        progress("Reading data", done, len(data))
    # Codebooks that name their sources go first, so that the others can find those sources.
    for file, variables in sorted(entries.items(), key=lambda item: not any(v.source for v in item[1])):
        for name, own in _by_source(file, variables, sources, list(data), artifacts).items():
            source = sources.get(name, Source(name))
            others = {other: digest for other, digest in source.codebooks.items() if other != file}
            sources[name] = replace(source, codebooks=others | {file: save(artifacts, own)})
            changed[name] = None
    described = []
    for done, name in enumerate(changed, 1):
        described.append(_describe(sources[name], artifacts))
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


def _store(source: Source, given: Tables, stated_key: list[str], artifacts: Artifacts) -> Source:
    tables, files = [], {}
    for name, each in given.items():
        parquet = artifacts.scratch(".parquet")
        if isinstance(each, Path):
            variables = formats.read_table(each, parquet)
            with each.open("rb") as file:
                files[each.name] = hashlib.file_digest(file, "sha256").hexdigest()
        else:
            variables = formats.store_frame(each, parquet)
        rows = pl.scan_parquet(parquet, glob=False)
        tables.append(Table(name, str(each) if isinstance(each, Path) else name, rows, variables))
    table, key = tables[0], []
    if len(tables) > 1 or stated_key:
        table, key = join_tables(source.name, tables, stated_key)
        table.rows.sink_parquet(parquet := artifacts.scratch(".parquet"))
    count = pl.scan_parquet(parquet, glob=False).select(pl.len()).collect().item()
    header = save(artifacts, table.variables)
    return replace(source, table=artifacts.put(parquet), header=header, files=files, key=tuple(key), rows=count)


def _by_source(
    file: str, variables: list[Variable], sources: Mapping[str, Source], given: list[str], artifacts: Artifacts
) -> dict[str, list[Variable]]:
    spelling = {name.casefold(): name for name in sources} | {name: name for name in sources}
    found = defaultdict(list)
    for variable in variables:
        name = variable.source
        found[spelling.get(name) or spelling.get(name.casefold(), name)].append(variable)
    if not (unplaced := found.pop("", None)):
        return found
    if found:
        raise InputError(f"{file}, variable {unplaced[0].name}: its source is empty, though other rows name one.")
    stem = formats.table_name(Path(file)) or Path(file).stem
    padded = f"_{stem.casefold().replace('-', '_').replace('.', '_').replace(' ', '_')}_"
    if named := [name for name in sources if f"_{name.casefold().replace('-', '_')}_" in padded]:
        return {max(named, key=len): unplaced}  # wave1_codebook.csv
    with_data = [name for name, source in sources.items() if source.header]
    if not (given := given or [name for name in with_data if file in sources[name].codebooks] or with_data):
        return {stem: unplaced}
    if len(given) == 1:
        return {given[0]: unplaced}
    held = {
        name: {v.name.casefold() for v in load(artifacts, sources[name].header or "", list[Variable])} for name in given
    }
    entries = {variable.name.casefold() for variable in unplaced}
    # Codes change under one name, so sharing a few names with a codebook does not put a source under it.
    fitting = [name for name, own in held.items() if len(own & entries) > min(len(own), len(entries)) / 2]
    if not fitting:
        raise InputError(
            f"{file}: its variables fit none of the sources ({', '.join(given)}). "
            "Add a `source` column, or put the source's name in the file's name."
        )
    return {name: [variable for variable in unplaced if variable.name.casefold() in held[name]] for name in fitting}


def _describe(source: Source, artifacts: Artifacts) -> Source:
    header = load(artifacts, source.header, list[Variable]) if source.header else []
    variables = {variable.name: variable for variable in header}
    cases = Counter(name.casefold() for name in variables)
    spelling = {name.casefold(): name for name in variables if cases[name.casefold()] == 1}
    for digest in source.codebooks.values():
        for entry in load(artifacts, digest, list[Variable]):
            name = _column_for(entry.name, variables, spelling)
            variables[name] = _merge(variables.get(name, entry), replace(entry, name=name))
    if source.table:
        rows = pl.scan_parquet(artifacts.path(source.table), glob=False)
        size = max(1000, _BATCH_CELLS // len(header))
        batches = [rows.collect()] if source.rows <= size else rows.collect_batches(chunk_size=size)
        variables |= {each.name: each for each in profile(batches, [variables[each.name] for each in header])}
    times = Counter(variable.time for variable in variables.values() if variable.time)
    described = [replace(variable, source=source.name) for variable in variables.values()]
    return replace(source, variables=save(artifacts, described), time=max(times, key=times.__getitem__, default=""))


def _column_for(name: str, columns: Mapping[str, Variable], spelling: Mapping[str, str]) -> str:
    """Codebooks differ from their data in letter case, and may prefix a table's name that the data did not need."""
    if name in columns:
        return name
    return spelling.get(name.casefold()) or spelling.get(name.casefold().partition(".")[2], name)


def _merge(earlier: Variable, later: Variable) -> Variable:
    stated = {field.name: value for field in fields(later) if (value := getattr(later, field.name))}
    stated["levels"] = {**earlier.levels, **later.levels}
    stated["missing"] = tuple(dict.fromkeys(earlier.missing + later.missing))
    return replace(earlier, **stated)
