"""The Python face of statistical fusion."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from plait import formats
from plait.adapters.folder import replacing
from plait.domain.errors import InputError
from plait.domain.fusion import FusionOptions
from plait.domain.progress import Progress, silent
from plait.domain.spelling import aliases
from plait.domain.variable import code_text
from plait.formats.files import format_of
from plait.fusion import coding, selection
from plait.fusion.coding import Table
from plait.fusion.distances import gower_matrix
from plait.fusion.report import report as report_page
from plait.fusion.result import Fused
from plait.fusion.task import Floats
from plait.stages.tables import load_table, one_blas_thread

_MOST_DISTANCES = 10**8


class Sources(Protocol):
    """What fusion needs of a project."""

    def table(self, *, sources: Sequence[str]) -> pl.DataFrame: ...

    def rules(self, *, accepted: bool) -> pl.DataFrame: ...


def fuse(
    recipient: Any,
    donor: Any,
    options: FusionOptions | None = None,
    *,
    project: Sources | None = None,
    output: str | os.PathLike[str] | None = None,
    report: bool = True,
    progress: Progress = silent,
    **settings: Any,
) -> Fused:
    """Impute the donor's `take` variables in the recipient, matching `on` variables that both have.

    The two are files, Polars or pandas frames, or the names of sources of `project`. `settings` are fields of
    `FusionOptions`. With `output`, the files that `fusion_files` names are written: all of them, or none.
    """
    options = replace(options, **settings) if options else FusionOptions(**settings)
    files = fusion_files(output, options, report=report) if output else {}
    write = formats.table_writer(Path(output)) if output else None
    inputs = [Path(each).resolve() for each in (recipient, donor) if isinstance(each, str | os.PathLike)]
    if clashes := [path for path in files.values() if path.resolve() in inputs]:
        raise InputError(f"{clashes[0]} is an input. Write the result to another file.")

    progress("Reading", 0, 1)
    both = (*options.on, *options.classes, options.weight)
    donor_rows, b = _read(donor, "donor", (*both, *options.take), options, project)
    offered = [name for name in b.frame.columns if name not in options.take] * (not options.on)
    own = (*options.give, *options.versus, options.recipient_weight)
    rows, a = _read(recipient, "recipient", (*both, *own, *offered), options, project)
    shared_weight = options.weight if options.weight in a.frame.columns else ""
    a, b = replace(a, weight=options.recipient_weight or shared_weight), replace(b, weight=options.weight)
    for name in options.versus:
        a.column(name)
    for name in (*options.categorical, *options.ordinal):
        (a if name in a.frame.columns else b).column(name)
    codes = [name for table in (rows, donor_rows) for name in _coded(table, project) if name not in options.ordinal]
    options = replace(options, categorical=(*options.categorical, *codes))
    if not options.on and not (options.method == "random" and options.classes):
        chosen = selection.choose(a, b, options) + (selection.choose(b, a, _reversed(options)) if options.give else ())
        options = replace(options, on=chosen[:1] if options.method == "rank" else chosen)

    with one_blas_thread():
        fused = Fused.of(rows, a, b, options, progress)
        if options.give:
            fused = replace(fused, reverse=Fused.of(donor_rows, b, a, _reversed(options), progress))
    if write:
        with replacing(*files.values()) as paths:
            drafts = dict(zip(files, paths, strict=True))
            progress("Writing", 0, 1)
            write(fused.table.lazy(), drafts["table"])
            if fused.reverse:
                write(fused.reverse.table.lazy(), drafts["donor"])
            if report:
                progress("Checking the result", 0, 1)
                with one_blas_thread():
                    drafts["report"].write_text(report_page(fused), encoding="utf-8")
    return fused


def fusion_files(output: str | os.PathLike[str], options: FusionOptions, *, report: bool = True) -> dict[str, Path]:
    """Where `fuse` writes the `table`, the `donor` with what it was given, and the `report`."""
    table = Path(output)
    formats.table_writer(table)  # refuses other formats
    stem = formats.table_name(table) or table.stem
    files = {"table": table}
    if options.give:
        files["donor"] = table.with_name(f"{stem}.donor{table.name.removeprefix(stem)}")
    if report:
        files["report"] = table.with_name(f"{stem}.report.html")
    return files


def gower(a: Any, b: Any, on: Sequence[str], **settings: Any) -> Floats:
    """Gower's distance from each row of `a` to each of `b`. `settings` are categorical, ordinal and importance."""
    options = FusionOptions(take=("",), on=tuple(on), method="nearest", **settings)
    tables = _read(a, "first table", on, options, None)[1], _read(b, "second table", on, options, None)[1]
    if tables[0].frame.height * tables[1].frame.height > _MOST_DISTANCES:
        raise InputError(f"That is over {_MOST_DISTANCES:,} distances. `fuse` finds the nearest without them all.")
    return gower_matrix(*coding.common(*tables, options.on, options), options.importance)


def _reversed(options: FusionOptions) -> FusionOptions:
    return replace(options, take=options.give, give=options.take, versus=())


def _read(
    given: Any, role: str, needed: Sequence[str], options: FusionOptions, project: Sources | None
) -> tuple[pl.DataFrame, Table]:
    """The rows as they are, and as they are analysed: there, the `needed` columns are in the letter case asked for."""
    is_named = isinstance(given, str | os.PathLike)
    name = str(given) if is_named else f"the {role}"
    given = project.table(sources=[name]) if project else given
    rows = given if isinstance(given, pl.DataFrame) else load_table(given)
    if not rows.height:
        raise InputError(f"{name}: has no rows.")
    clean = rows.rename(aliases(rows.columns, needed))
    named = {*needed, *options.take, *options.give}
    used = [column for column in clean.columns if column in named or not options.on]
    if project:
        return rows, Table(name, clean)
    if is_named and format_of(Path(given)) not in ("text", "parquet", "excel"):
        return rows, Table(name, load_table(given, used))  # SPSS, Stata and SAS files declare their own missing codes
    return rows, Table(name, _without_missing_codes(clean, used))


def _without_missing_codes(frame: pl.DataFrame, used: list[str]) -> pl.DataFrame:
    schema = frame.schema
    floats = [frame[name].fill_nan(None) for name in used if schema[name] == pl.Float64 and frame[name].is_nan().any()]
    others = [name for name in used if schema[name] != pl.Float64 and not schema[name].is_integer()]
    if others:
        loaded = load_table(frame[others], [name.strip() for name in others])
        floats += [column.alias(name) for column, name in zip(loaded, others, strict=True)]
    return frame.with_columns(floats) if floats else frame


def _coded(table: pl.DataFrame, project: Sources | None) -> list[str]:
    """The columns known to hold categories: by their type, or because a project labels all their values."""
    if not project:
        return [name for name, dtype in table.schema.items() if dtype in (pl.Categorical, pl.Enum)]
    labelled = project.rules(accepted=True).filter(pl.col("harmonized_label") != "")
    codes = dict(labelled.group_by("column", maintain_order=True).agg("harmonized_code").iter_rows())
    return [
        name
        for name, known in codes.items()
        if name in table.columns and {code_text(value) for value in table[name].drop_nulls().unique()} <= set(known)
    ]
