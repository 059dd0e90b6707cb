"""One data file or frame in memory, for the commands that work outside a project."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
from threadpoolctl import ThreadpoolController

from plait import formats
from plait.domain.rule import OTHER, Rule
from plait.domain.spelling import aliases, one_spelling
from plait.domain.variable import Variable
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


def load_labelled(given: Any, analysed: Sequence[str]) -> tuple[pl.DataFrame, list[Variable]]:
    """As `load_table`, with the labels that the file holds."""
    with tempfile.TemporaryDirectory() as scratch:
        parquet = Path(scratch) / "table.parquet"
        is_file = isinstance(given, str | os.PathLike)
        variables = formats.read_table(Path(given), parquet) if is_file else formats.store_frame(given, parquet)
        table = pl.read_parquet(parquet, glob=False)
    names = aliases(table.columns, analysed)
    table, variables = table.rename(names), [replace(v, name=names.get(v.name, v.name)) for v in variables]
    # A bare column of numbers declares nothing.
    coded = [
        v
        for v in variables
        if v.name in analysed and (v.levels or v.missing_ranges or table[v.name].dtype == pl.String)
    ]
    for variable in profile([table[[v.name for v in coded]]], coded) if coded else ():
        stored = table[variable.name].dtype
        target = (
            pl.Float64() if stored == pl.String and variable.profile and variable.profile.kind == "number" else stored
        )
        rules = [*Member(variable).missing_rules(), Rule(OTHER, harmonized_code=OTHER)]
        table = table.with_columns(harmonized(variable.name, stored, rules, target).alias(variable.name))
        if target == pl.String:
            words = table[variable.name].str.to_lowercase()
            is_condition = words.is_in(["true", "false"]).all()
            table = table.with_columns(words == "true" if is_condition else one_spelling([table[variable.name]])[0])
    return table, variables
