"""Recipes as files, and the table that a recipe makes from the files that it names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from plait import formats
from plait.domain.errors import InputError
from plait.domain.progress import Progress
from plait.domain.recipe import RECIPE_FORMAT, Recipe
from plait.domain.settings import Settings
from plait.domain.variable import Variable
from plait.stages.artifacts import Artifacts
from plait.stages.ingest import digest_of, ingest
from plait.stages.inputs import Tables
from plait.stages.rows import Rows

_MAX_BYTES = 1 << 30
_OWN_COLUMNS = {
    "source": "The source that the row comes from",
    "visit": "The visit that the row describes",
    "pooled_weight": "The survey weight, times its share of the years exported",
    "pooled_stratum": "The sampling stratum, distinct between sources",
    "pooled_psu": "The primary sampling unit, distinct between strata",
}


class _Stamp(msgspec.Struct):
    format: int


def beside(table: Path, what: str) -> Path:
    return table.with_name(f"{formats.table_name(table) or table.stem}.{what}")


def write_recipe(recipe: Recipe, path: Path) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(recipe), indent=1))


def read_recipe(path: Path) -> Recipe:
    if not path.is_file() or path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: no such recipe under 1 GB. `plait export` writes one beside each table.")
    try:
        if msgspec.json.decode(text := path.read_bytes(), type=_Stamp).format > RECIPE_FORMAT:
            raise InputError(f"{path} was written by a newer Plait. Upgrade to use it.")
        return msgspec.json.decode(text, type=Recipe)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: not a Plait recipe: {error}.") from None


def described(recipe: Recipe, names: list[str]) -> list[Variable]:
    """The label, levels and unit of each of the table's columns."""
    known = {name: Variable("", name, label) for name, label in _OWN_COLUMNS.items()}
    known |= {name: Variable("", name, each.label, unit=each.unit) for name, each in recipe.derived.items()}
    known |= {each.name: Variable("", each.name, each.label, each.levels, unit=each.unit) for each in recipe.columns}
    return [
        known.get(name) or Variable("", name, f"Why {name.rstrip('_').removesuffix('_missing')} is missing")
        for name in names
    ]


def rows_for(
    recipe: Recipe, data: Mapping[str, Tables], codebooks: Mapping[str, Any], artifacts: Artifacts, progress: Progress
) -> Rows:
    """The recipe's sources, read anew. Its rules cover the codes of those very files, so no others will do."""
    wanted: dict[str, Tables] = {}
    for source in recipe.sources:
        if source.name not in data:
            raise InputError(f"The recipe needs the source {source.name}: {', '.join(source.files) or 'a frame'}.")
        files = {each.name: each for each in data[source.name].values() if isinstance(each, Path)}
        for name, digest in source.files.items():
            if name not in files or digest_of(files[name]) != digest:
                fault = "is not the file that the recipe was made from" if name in files else "is not among the data"
                raise InputError(f"{files.get(name, name)} {fault} (source {source.name}, SHA-256 {digest}).")
        tables = data[source.name].items()
        wanted[source.name] = {n: each for n, each in tables if not isinstance(each, Path) or each.name in source.files}
    keys = Settings(keys={source.name: source.key for source in recipe.sources})
    rows = Rows(ingest([], wanted, codebooks, keys, artifacts, progress), artifacts)
    for source in recipe.sources:
        found = rows.sources[source.name]
        if found.rows != source.rows or (not source.files and found.table != source.table):
            raise InputError(f"{source.name} does not hold the rows that the recipe was made from.")
    for each in (each for column in recipe.columns for each in column.inputs):
        if each.variable not in rows.types.get(each.source, ()):
            raise InputError(f"The recipe uses {each.variable} of {each.source}, which the data lack.")
    return rows
