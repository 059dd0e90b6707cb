"""The Python face of statistical fusion."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from plait import formats
from plait.adapters.folder import replacing
from plait.domain.errors import InputError
from plait.domain.fusion import FusionOptions
from plait.domain.progress import Progress, silent
from plait.domain.settings import Settings
from plait.domain.spelling import aliases
from plait.domain.variable import Variable, code_text
from plait.formats.files import format_of
from plait.fusion import coding, selection
from plait.fusion.coding import Table
from plait.fusion.distances import gower_matrix
from plait.fusion.report import report as report_page
from plait.fusion.result import Fused
from plait.fusion.task import Floats
from plait.recode.member import Member
from plait.stages.tables import codebook_of, load_labelled, load_table, one_blas_thread, suspected

_MOST_DISTANCES = 10**8


class Sources(Protocol):
    """What fusion needs of a project."""

    def table(self, *, sources: Sequence[str]) -> pl.DataFrame: ...

    def rules(self, *, accepted: bool) -> pl.DataFrame: ...

    def settings(self) -> Settings: ...


def fuse(
    recipient: Any,
    donor: Any,
    options: FusionOptions | None = None,
    *,
    project: Sources | None = None,
    codebook: Any = None,
    output: str | os.PathLike[str] | None = None,
    report: bool = True,
    progress: Progress = silent,
    **settings: Any,
) -> Fused:
    """Impute the donor's `take` variables in the recipient, matching `on` variables that both have.

    The two are files, Polars or pandas frames, or the names of sources of `project`. `settings` are fields of
    `FusionOptions`. With `output`, the files that `fusion_files` names are written: all of them, or none.
    `codebook` says which columns of two files are categories, and which codes are missing.
    """
    options = replace(options, **settings) if options else FusionOptions(**settings)
    if project and codebook is not None:
        raise InputError("A project has its own codebooks. Add one with: plait link --codebook FILE")
    if project:
        options = replace(options, small_count=max(options.small_count, project.settings().small_count))
    files = fusion_files(output, options, report=report) if output else {}
    write = formats.table_writer(Path(output)) if output else None
    given = () if project else (recipient, donor)
    inputs = [Path(each).resolve() for each in given if isinstance(each, str | os.PathLike)]
    if clashes := [path for path in files.values() if path.resolve() in inputs]:
        raise InputError(f"{clashes[0]} is an input. Write the result to another file.")

    progress("Reading", 0, 1)
    both = (*options.on, *options.classes, options.weight)
    reader = _Reader(options, project, codebook)
    donor_rows, b = reader.read(donor, "donor", (*both, *options.take))
    offered = [name for name in b.frame.columns if name not in options.take] * (not options.on)
    own = (*options.give, *options.versus, options.recipient_weight)
    rows, a = reader.read(recipient, "recipient", (*both, *own, *offered))
    shared_weight = options.weight if options.weight in a.frame.columns else ""
    a, b = replace(a, weight=options.recipient_weight or shared_weight), replace(b, weight=options.weight)
    for name in options.versus:
        a.column(name)
    for name in (*options.categorical, *options.ordinal):
        (a if name in a.frame.columns else b).column(name)
    codes = [name for name in (*a.codes, *b.codes) if name not in options.ordinal]
    options = replace(options, categorical=(*options.categorical, *codes))
    if not options.on and not (options.method == "random" and options.classes):
        chosen = selection.choose(a, b, options) + (selection.choose(b, a, _reversed(options)) if options.give else ())
        options = replace(options, on=chosen[:1] if options.method == "rank" else chosen)
    quantities = [name for name in (*options.on, *options.take, *options.give) if name not in options.categorical]
    a, b = (replace(table, suspects=suspected(table.frame, quantities)) for table in (a, b))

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
    tables = _Reader(options).read(a, "first table", on)[1], _Reader(options).read(b, "second table", on)[1]
    if tables[0].frame.height * tables[1].frame.height > _MOST_DISTANCES:
        raise InputError(f"That is over {_MOST_DISTANCES:,} distances. `fuse` finds the nearest without them all.")
    return gower_matrix(*coding.common(*tables, options.on, options), options.importance)


def _reversed(options: FusionOptions) -> FusionOptions:
    return replace(options, take=options.give, give=options.take, versus=())


@dataclass(frozen=True)
class _Reader:
    options: FusionOptions
    project: Sources | None = None
    codebook: Any = None

    def read(self, given: Any, role: str, needed: Sequence[str]) -> tuple[pl.DataFrame, Table]:
        """The rows as they are, and as they are analysed. There, `needed` columns have the letter case asked for."""
        is_named, options = isinstance(given, str | os.PathLike), self.options
        name = str(given) if is_named else f"the {role}"
        given = self.project.table(sources=[name]) if self.project else given
        rows = given if isinstance(given, pl.DataFrame) else load_table(given)
        if not rows.height:
            raise InputError(f"{name}: has no rows.")
        clean = rows.rename(aliases(rows.columns, needed))
        if self.project:
            return rows, Table(name, clean, codes=_coded(clean, self.project))
        named, listed = {*needed, *options.take, *options.give}, codebook_of(given, self.codebook)
        used = [column for column in clean.columns if column in named or not options.on]
        codes = [column for column, dtype in clean.schema.items() if dtype in (pl.Categorical, pl.Enum)]
        if is_named and format_of(Path(given)) not in ("text", "parquet", "excel"):
            clean, variables = load_labelled(given, used, listed)  # SPSS, Stata and SAS files declare missing codes
        else:
            clean, variables = _without_missing_codes(clean, used, listed)
        codes += [variable.name for variable in variables if variable.levels and Member(variable).scale == "levels"]
        return rows, Table(name, clean, codes=codes)


def _without_missing_codes(
    frame: pl.DataFrame, used: list[str], codebook: list[Variable]
) -> tuple[pl.DataFrame, list[Variable]]:
    """Plain numbers, of which no codebook speaks, are spared the reader."""
    columns, variables = [frame[name] for name in used], list[Variable]()
    plain = {c.name for c in columns if not codebook and (c.dtype == pl.Float64 or c.dtype.is_integer())}
    changed = [c.fill_nan(None) for c in columns if c.name in plain and c.dtype.is_float() and c.is_nan().any()]
    if others := [column for column in columns if column.name not in plain]:
        loaded, variables = load_labelled(pl.DataFrame(others), [column.name.strip() for column in others], codebook)
        changed += [column.alias(given.name) for column, given in zip(loaded, others, strict=True)]
    return frame.with_columns(changed) if changed else frame, variables


def _coded(table: pl.DataFrame, project: Sources) -> list[str]:
    """The columns of which the project labels every value."""
    labelled = project.rules(accepted=True).filter(pl.col("harmonized_label") != "")
    codes = dict(labelled.group_by("column", maintain_order=True).agg("harmonized_code").iter_rows())
    return [
        name
        for name, known in codes.items()
        if name in table.columns and {code_text(value) for value in table[name].drop_nulls().unique()} <= set(known)
    ]
