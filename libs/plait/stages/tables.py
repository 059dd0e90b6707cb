"""One data file or frame in memory, for the commands that work outside a project."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from plait import formats
from plait.domain.rule import OTHER, Rule
from plait.matching.profiling import profile
from plait.recode.expressions import harmonized
from plait.recode.member import Member


def load_table(given: Any, analysed: Sequence[str] = ()) -> pl.DataFrame:
    """In the `analysed` columns that it has, missing codes become null, so that they never enter a mean."""
    with tempfile.TemporaryDirectory() as scratch:
        parquet = Path(scratch) / "table.parquet"
        is_file = isinstance(given, str | os.PathLike)
        variables = formats.read_table(Path(given), parquet) if is_file else formats.store_frame(given, parquet)
        table = pl.read_parquet(parquet, glob=False)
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
    return table
