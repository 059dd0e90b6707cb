"""One data file or frame in memory, for the commands that work outside a project."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
from threadpoolctl import ThreadpoolController

from plait import formats
from plait.domain.errors import InputError
from plait.domain.missing import looks_like_sentinel, missing_reason
from plait.domain.rule import OTHER, Rule
from plait.domain.spelling import aliases, one_spelling
from plait.domain.variable import Variable, code_text
from plait.matching.profiling import profile
from plait.recode.expressions import harmonized
from plait.recode.member import Member

_thread_pools = cache(ThreadpoolController)  # finding them takes milliseconds


def one_blas_thread() -> Any:
    """A context for regressions on a table. On its narrow matrices more threads gain nothing, and on a busy machine
    they wait for each other: a study took twenty times as long."""
    return _thread_pools().limit(limits=1, user_api="blas")


def load_table(given: Any, analysed: Sequence[str] = ()) -> pl.DataFrame:
    """In the `analysed` columns that it has, missing codes become null, so that they never enter a mean.

    Those columns are found in any letter case, and each of their categories gets one spelling.
    """
    return load_labelled(given, analysed)[0]


def codebook_of(given: Any, codebook: Any) -> list[Variable]:
    """The variables of `codebook`, a file or a frame; without one, of the dictionary beside an export."""
    if codebook is None and isinstance(given, str | os.PathLike):
        beside = Path(given).parent / f"{formats.table_name(Path(given))}.dictionary.csv"
        codebook = beside if beside.is_file() else None
    return [] if codebook is None else formats.read_codebook(Path(codebook) if isinstance(codebook, str) else codebook)


def load_labelled(
    given: Any, analysed: Sequence[str], codebook: Sequence[Variable] = ()
) -> tuple[pl.DataFrame, list[Variable]]:
    """As `load_table`, with what the file and the codebook say of the analysed columns."""
    with tempfile.TemporaryDirectory() as scratch:
        parquet = Path(scratch) / "table.parquet"
        is_file = isinstance(given, str | os.PathLike)
        variables = formats.read_table(Path(given), parquet) if is_file else formats.store_frame(given, parquet)
        table = pl.read_parquet(parquet, glob=False)
    names = aliases(table.columns, analysed)
    table = table.rename(names)
    known = {name: replace(v, name=name) for v in variables if (name := names.get(v.name, v.name)) in analysed}
    names = aliases([listed.name for listed in codebook], table.columns)
    for listed in codebook:
        if own := known.get(names.get(listed.name, listed.name)):
            for code, label in listed.levels.items():
                if bool(missing_reason(own.levels.get(code, label))) != bool(missing_reason(label)):
                    raise InputError(
                        f"The codebook has a code of {own.name} both as an answer and as missing. Keep only the "
                        "rows of this table's source."
                    )
            known[own.name] = replace(
                own,
                label=listed.label or own.label,
                levels={**own.levels, **listed.levels},
                missing=own.missing + listed.missing,
                missing_ranges=own.missing_ranges + listed.missing_ranges,
            )
    # A bare column of numbers declares nothing.
    coded = [v for v in known.values() if v.levels or v.missing or v.missing_ranges or table[v.name].dtype == pl.String]
    for variable in profile([table[[v.name for v in coded]]], coded) if coded else ():
        stored, known[variable.name] = table[variable.name].dtype, variable
        target = (
            pl.Float64() if stored == pl.String and variable.profile and variable.profile.kind == "number" else stored
        )
        rules = [*Member(variable).missing_rules(), Rule(OTHER, harmonized_code=OTHER)]
        table = table.with_columns(harmonized(variable.name, stored, rules, target).alias(variable.name))
        if target == pl.String:
            words = table[variable.name].str.to_lowercase()
            is_condition = words.is_in(["true", "false"]).all()
            table = table.with_columns(words == "true" if is_condition else one_spelling([table[variable.name]])[0])
    return table, list(known.values())


def suspected(table: pl.DataFrame, names: Iterable[str]) -> list[str]:
    """The columns with a value such as 9999 or -9, far from the rest, that nothing declares missing."""

    def is_odd(column: pl.Series) -> bool:  # spares most columns their profile
        ends = (column.min(), column.max()) if column.dtype.is_numeric() else ()
        return any(
            end in (7, 8, 9) or (looks_like_sentinel(text := code_text(end)) and "." not in text) for end in ends
        )

    odd = pl.DataFrame([table[name] for name in dict.fromkeys(names) if name in table.schema and is_odd(table[name])])
    profiled = profile([odd], [Variable("", name) for name in odd.columns]) if odd.width else ()
    return [variable.name for variable in profiled if Member(variable).suspects]
