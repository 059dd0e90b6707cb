"""Stage I: from a table to the arrays that the models use, with the count of rows after each step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np
import polars as pl

from plait.domain.errors import InputError
from plait.domain.formula import parse
from plait.domain.spelling import stray_text
from plait.domain.study import Controls, Exposures, Family, Study
from plait.domain.variable import NUMBER, as_number, code_text
from plait.risk.model import Feature
from plait.risk.survey import Array, Sample

MAX_LEVELS = 100
_FEW_CODES = 6  # a response with no more whole values than this is likelier a code than a quantity


@dataclass(frozen=True)
class Exposure:
    name: str
    rows: Array  # in the cohort, complete and of positive weight
    values: Array  # of those rows, transformed
    weights: Array
    standardize: bool
    controls: int  # the place of its controls in the cohort's


@dataclass(frozen=True)
class Encoded:
    """Controls as numbers, with every level of a categorical one."""

    features: list[Feature]
    x: Array


@dataclass(frozen=True)
class Cohort:
    sample: Sample
    family: Family
    y: Array
    controls: list[Encoded]
    levels: dict[str, list[str]]
    exposures: list[Exposure]
    everyone: Exposure | None  # the rows and weights that describe the cohort, unless only subsamples have weights
    counts: pl.DataFrame


def needed(study: Study, wanted: Iterable[str]) -> list[str]:
    """`wanted` and the columns they are derived from, each after those it depends on."""
    uses: dict[str, Sequence[str]] = {}
    waiting = list(wanted)
    while waiting:
        if (name := waiting.pop()) and name not in uses:
            uses[name] = parse(study.derive[name]).names if name in study.derive else ()
            waiting += uses[name]
    try:
        return list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        raise InputError(
            f"derive: {error.args[1][0]} is defined by itself; give the new variable a new name."
        ) from None


def cohort_columns(study: Study) -> list[str]:
    criteria = [name for criterion in study.include for name in parse(criterion).names]
    return [*study.design.strata_columns, study.design.psu, study.design.weight, *criteria]


def group_columns(group: Exposures) -> list[str]:
    return [*group.columns, group.weight, *group.controls.columns]


def study_columns(study: Study) -> list[str]:
    grouped = [name for group in study.exposures for name in group_columns(group)]
    return needed(study, [*cohort_columns(study), study.response, *study.controls.columns, *grouped])


def derived(table: pl.DataFrame, study: Study, columns: Sequence[str]) -> pl.DataFrame:
    """Just `columns`, which are in the order of `needed`, with the study's missing codes made null."""
    if absent := [name for name in columns if name not in table.schema and name not in study.derive]:
        more = f" (and {len(absent) - 1} more that the study uses)" * (len(absent) > 1)
        raise InputError(f"The data have no column {absent[-1]!r}{more}.")
    for name in columns:
        if name in study.derive:
            if name in table.schema:
                raise InputError(f"derive: the data already have a column {name}; give the new variable a new name.")
            table = table.with_columns(parse(study.derive[name]).evaluate(table).alias(name))
        if name in study.variables and (codes := study.variables[name].missing):
            column = table[name]
            among = (
                column.cast(pl.Float64).is_in(pl.Series(map(as_number, codes), dtype=pl.Float64).implode())
                if column.dtype.is_numeric()
                else column.cast(pl.String).is_in(codes)
            )
            column = pl.select(pl.when(~among).then(column)).to_series().alias(name)
            if column.dtype == pl.String and column.str.contains(NUMBER).all():
                column = column.cast(pl.Float64)
            table = table.with_columns(column)
    return table[list(columns)]


def encode(table: pl.DataFrame, features: Sequence[Feature], levels: Mapping[str, Sequence[str]]) -> Array:
    """NaN where a value is missing or is none of its column's levels."""
    x = np.empty((len(table), len(features)))
    places = {
        name: _codes(table[name])
        .replace_strict(levels[name], range(len(levels[name])), default=None, return_dtype=pl.Float64)
        .to_numpy()
        for name in {feature.column for feature in features if feature.level is not None}
    }
    for place, feature in enumerate(features):
        if feature.level is None:
            x[:, place] = _numbers(table[feature.column])
        else:
            own = places[feature.column]
            x[:, place] = np.where(np.isnan(own), np.nan, own == levels[feature.column].index(feature.level))
    return x


def prepare(table: pl.DataFrame, study: Study) -> Cohort:
    _check_roles(study)
    for name, column in study.variables.items():
        if column.missing and name not in table.schema and name not in study.derive:  # a slip would let codes in
            raise InputError(f"variables: the data have no column {name!r}.")
    table = derived(table, study, study_columns(study))
    inside = np.ones(len(table), bool)
    counts: list[tuple[str | None, str, int]] = [(None, "rows in the data", len(table))]

    def keep(step: str, passing: Array) -> None:
        np.logical_and(inside, passing, out=inside)
        counts.append((None, step, int(inside.sum())))
        if not inside.any():
            raise InputError(f"No rows are left after the step {step!r}.")

    for criterion in study.include:
        if (met := parse(criterion).evaluate(table)).dtype != pl.Boolean:
            raise InputError(f"include: {criterion!r} is not a condition; compare it with something.")
        keep(criterion, met.fill_null(False).to_numpy())
    keep(f"{study.response} is known", ~np.isnan(y := _numbers(table[study.response])))
    for name in study.controls.columns:
        keep(f"{name} is known", table[name].is_not_null().to_numpy())

    control_sets: list[Controls] = []
    encoded: list[Encoded] = []
    levels: dict[str, list[str]] = {}
    exposures = []

    def placed(controls: Controls) -> int:
        if controls not in control_sets:
            levels.update({name: _levels(table[name].filter(inside)) for name in controls.categorical})
            features = [Feature(name) for name in controls.numeric]
            features += [Feature(name, level) for name in controls.categorical for level in levels[name]]
            control_sets.append(controls)
            encoded.append(Encoded(features, encode(table, features, levels)))
        return control_sets.index(controls)

    for group in study.exposures:
        place = placed(study.controls_of(group))
        weights = _weights(table, group.weight or study.design.weight)
        complete = ~np.isnan(encoded[place].x).any(axis=1) & (weights > 0)
        for name in group.columns:
            measured = inside & ~np.isnan(values := _numbers(table[name]))
            rows = np.flatnonzero(measured & complete)
            counts += [(name, "measured", int(measured.sum())), (name, "with weight and own controls", len(rows))]
            transformed = _transformed(values[rows], name, group)
            exposures.append(Exposure(name, rows, transformed, weights[rows], group.standardize, place))
    tally = pl.DataFrame(counts, {"exposure": pl.String, "step": pl.String, "n": pl.Int64}, orient="row")
    (sample, declared), everyone = _sample(table, study, exposures), None
    if study.design.weight or not any(group.weight for group in study.exposures):
        weights = _weights(table, study.design.weight)
        rows = np.flatnonzero(inside & declared & (weights > 0))
        everyone = Exposure("", rows, np.empty(0), weights[rows], False, placed(study.controls))
    return Cohort(sample, _family(y[inside], study), y, encoded, levels, exposures, everyone, tally)


def _check_roles(study: Study) -> None:
    seen: set[str] = set()
    for group in study.exposures:
        controls = study.controls_of(group)
        if both := set(controls.numeric) & set(controls.categorical):
            raise InputError(f"controls: {min(both)} is listed as both numeric and categorical.")
        if study.response in controls.columns:
            raise InputError(f"controls: {study.response} is the response.")
        if max(study.cadres) > 1 and not controls.columns:
            raise InputError("controls: cadres are defined by the controls; name some, or set `cadres: [1]`.")
        for name in group.columns:
            if name in seen or name == study.response or name in controls.columns:
                raise InputError(f"exposures: {name} is listed twice, or is also the response or a control.")
            seen.add(name)


def _numbers(column: pl.Series) -> Array:
    if row := stray_text(column):
        raise InputError(
            f"The column {column.name} has text among its numbers, first in row {row:,}. Correct it, or list it "
            "under `variables` if it is a missing code."
        )
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean or column.null_count() == len(column)):
        raise InputError(
            f"The column {column.name} does not hold numbers. List it under categorical controls, or derive a "
            f"number or a condition from it, as in `derive: {{case: \"{column.name} == 'yes'\"}}`."
        )
    values = column.cast(pl.Float64).to_numpy()
    if (np.abs(values) > 1e100).any():
        raise InputError(f"The column {column.name} holds an infinite or absurdly large number.")
    return values


def _codes(column: pl.Series) -> pl.Series:
    distinct = column.drop_nulls().unique()
    return column.replace_strict(
        distinct, [code_text(value) for value in distinct], default=None, return_dtype=pl.String
    )


def _levels(column: pl.Series) -> list[str]:
    distinct = column.drop_nulls().unique().sort()
    if len(distinct) > MAX_LEVELS:
        raise InputError(f"controls: {column.name} has over {MAX_LEVELS} levels. Is it numeric?")
    if distinct.is_empty():
        raise InputError(f"controls: {column.name} has no values in the cohort.")
    return [code_text(value) for value in distinct]


def _weights(table: pl.DataFrame, name: str) -> Array:
    weights = np.nan_to_num(_numbers(table[name])) if name else np.ones(len(table))
    if (weights < 0).any():
        raise InputError(f"The weight {name} is negative in row {np.argmax(weights < 0) + 1:,}.")
    return weights


def _transformed(values: Array, name: str, group: Exposures) -> Array:
    with np.errstate(all="ignore"):
        result: Array = values if group.transform == "none" else getattr(np, group.transform)(values)
    if not np.isfinite(result).all():  # leaving these rows out would drop the least exposed
        raise InputError(
            f"exposures: {name} has zero or negative values, which have no {group.transform}. Choose another "
            "transform, or list them under `variables` if they are missing codes."
        )
    return result


def _family(y: Array, study: Study) -> Family:
    values, name = np.unique(y), study.response
    is_binary = values.tolist() == [0, 1]
    if len(values) == 1:
        raise InputError(f"response: {name} is the same for everyone in the cohort.")
    looks_coded = len(values) <= _FEW_CODES and (values % 1 == 0).all()
    if not is_binary and (study.family == "binomial" or (study.family == "auto" and looks_coded)):
        raise InputError(
            f"response: {name} is not 0 or 1. Say who is a case, as in `derive: {{case: {name} == 1}}`, "
            "or set `family: gaussian` if it is a quantity."
        )
    if study.family == "gamma" and values[0] <= 0:
        raise InputError(f"response: the gamma family needs {name} to be positive.")
    return ("binomial" if is_binary else "gaussian") if study.family == "auto" else study.family


def _sample(table: pl.DataFrame, study: Study, exposures: Sequence[Exposure]) -> tuple[Sample, Array]:
    """The design, and which rows have a place in it."""
    design = study.design
    declared = np.ones(len(table), bool)
    for name in filter(None, [*design.strata_columns, design.psu]):
        declared &= (known := table[name].is_not_null().to_numpy())
        if not known.all() and any(not known[exposure.rows].all() for exposure in exposures):
            raise InputError(f"design: {name} is missing in rows of the cohort. Exclude them with `include`.")

    def numbered(names: Sequence[str]) -> Array:
        keys = [pl.col(name).alias(str(place)) for place, name in enumerate(names)]
        return table.filter(declared).select(pl.struct(keys).rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()

    count = int(declared.sum())
    strata = numbered(design.strata_columns) if design.strata_columns else np.zeros(count, int)
    psu = np.zeros(len(table), int)
    psu[declared] = numbered([*design.strata_columns, design.psu]) if design.psu else np.arange(count)
    stratum = np.zeros(psu.max() + 1, int)
    stratum[psu[declared]] = strata
    if design.lonely_psu == "fail" and (lonely := int((np.bincount(stratum) == 1).sum())):
        raise InputError(f"design: {lonely} of the strata have only one PSU. Merge them, or set `lonely_psu: adjust`.")
    return Sample(psu, stratum, design.lonely_psu), declared
