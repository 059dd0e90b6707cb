"""Stages II and III for a batch of exposures: the unit of work that threads or a cluster share."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from plait.domain.disclosure import suppress
from plait.domain.study import WHOLE_COHORT, Family, Study
from plait.risk.cohort import Cohort, Encoded, Exposure
from plait.risk.model import Model
from plait.risk.survey import Array, Sample, fit_glm, p_of_equality, p_value

if TYPE_CHECKING:
    from plait.risk.cadres import Problem

FEWEST_TO_SEARCH = 100  # rows in which to look for cadres
FEWEST_TO_TEST = 30  # rows of a cadre; with fewer rows or cases, the test's large-sample basis fails
FEWEST_CASES = 10


@dataclass(frozen=True)
class Batch:
    study: Study
    family: Family
    sample: Sample
    y: Array
    controls: Encoded
    discovery: Array  # whether each row may be used to find cadres
    exposures: list[Exposure]


@dataclass
class Association:
    exposure: str
    subpopulation: str
    n: int
    estimate: float | None = None
    se: float | None = None
    p: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    df: int | None = None
    p_difference: float | None = None
    note: str | None = None
    totals: Array | None = None  # of the estimate's influence, by PSU, while its cadres are compared


@dataclass(frozen=True)
class Trait:
    """The mean of a variable, or the share with a level, in a subpopulation. None where few people would show."""

    exposure: str | None  # None for the cohort before any exposure narrows it
    subpopulation: str
    variable: str
    level: str | None
    mean: float | None
    se: float | None
    sd: float | None
    share: float  # the subpopulation's, of the weighted cohort


@dataclass
class Finding:
    """What was found for one exposure."""

    associations: list[Association]
    traits: list[Trait] = field(default_factory=list)
    model: Model | None = None


def batches(cohort: Cohort, study: Study, size: int) -> Iterator[Batch]:
    # Splitting rows within PSUs, not whole PSUs, keeps all the design's degrees of freedom for the tests.
    # The stream is not that of the bare seed, from which simulated data may well have been drawn.
    draws = np.random.default_rng([study.seed, zlib.crc32(b"discovery")]).random(len(cohort.y))
    discovery = draws < (0.5 if study.inference == "held-out" else 1)
    ordered = sorted(cohort.exposures, key=lambda exposure: exposure.controls)
    for place, alike in groupby(ordered, key=lambda exposure: exposure.controls):
        exposures = list(alike)
        for first in range(0, len(exposures), size):
            chosen = exposures[first : first + size]
            yield Batch(study, cohort.family, cohort.sample, cohort.y, cohort.controls[place], discovery, chosen)


def analyse(batch: Batch) -> list[Finding]:
    """One finding for each exposure, whatever other exposures share the batch. It reads and writes nothing."""
    models = _discover(batch) if max(batch.study.cadres) > 1 else {}
    return [_finding(batch, exposure, models.get(exposure.name)) for exposure in batch.exposures]


def describe(cohort: Cohort, study: Study) -> list[Trait]:
    """The response and the controls in the whole cohort."""
    if not (everyone := cohort.everyone):
        return []
    batch = Batch(study, cohort.family, cohort.sample, cohort.y, cohort.controls[everyone.controls], np.empty(0), [])
    return list(_traits(batch, everyone, np.ones(len(everyone.rows), bool), WHOLE_COHORT))


def _distinct(controls: Encoded) -> list[int]:
    """The features, less the first level of each control with two: it says nothing that the second does not."""
    columns = [feature.column for feature in controls.features]
    return [place for place, name in enumerate(columns) if columns.count(name) != 2 or columns.index(name) != place]


def problem(batch: Batch, exposure: Exposure) -> "tuple[Problem, Array, Array] | None":
    """The standardized rows in which to find cadres, and the means and scales used."""
    from plait.risk.cadres import Problem

    chosen = batch.discovery[exposure.rows]
    if chosen.sum() < FEWEST_TO_SEARCH:
        return None
    rows, weights = exposure.rows[chosen], exposure.weights[chosen]
    y = np.log(batch.y[rows]) if batch.family == "gamma" else batch.y[rows]
    table = np.column_stack([batch.controls.x[rows][:, _distinct(batch.controls)], exposure.values[chosen], y])
    constant = np.ptp(table, axis=0) == 0
    mean = np.where(constant, table[0], np.average(table, axis=0, weights=weights))
    scale = np.where(constant, 1, np.sqrt(np.average((table - mean) ** 2, axis=0, weights=weights)))
    if batch.family == "binomial":
        mean[-1] = scale[-1] = 0.5
    table = (table - mean) / scale
    seed = batch.study.seed << 32 | zlib.crc32(exposure.name.encode())
    return Problem(table[:, :-1], table[:, -1], weights, seed), mean, scale


def _discover(batch: Batch) -> dict[str, Model]:
    from plait.risk.cadres import choose

    posed = {exposure.name: found for exposure in batch.exposures if (found := problem(batch, exposure))}
    problems = [own for own, _, _ in posed.values()]
    chosen = choose(problems, batch.study, binary=batch.family == "binomial") if problems else []
    features = [batch.controls.features[place] for place in _distinct(batch.controls)]
    models = {}
    for (name, (_, mean, scale)), fitted in zip(posed.items(), chosen, strict=True):
        # Numbered along the gate's main feature, like cadres of different exposures get like numbers.
        order = np.argsort(fitted.centres[:, np.argmax(fitted.d * np.ptp(fitted.centres, axis=0))])
        numbers = (mean, scale, fitted.d, fitted.centres[order], fitted.weights[order])
        mean_, scale_, d, centres, weights = (array.tolist() for array in numbers)
        setting = fitted.setting
        models[name] = Model(
            name, features, mean_, scale_, d, centres, weights, setting.lambda_d, setting.lambda_w, fitted.bic
        )
    return models


def _finding(batch: Batch, exposure: Exposure, model: Model | None) -> Finding:
    values, everyone = exposure.values, np.ones(len(exposure.rows), bool)
    if exposure.standardize and len(values) and np.ptp(values):
        values = values / np.sqrt(np.cov(values, aweights=exposure.weights, ddof=0))
    x = np.column_stack([batch.controls.x[exposure.rows], values])
    whole = _association(batch, exposure, x, everyone, WHOLE_COHORT)
    whole.totals = None
    if model is None and max(batch.study.cadres) > 1:
        whole.note = whole.note or "too few rows to look for cadres"
    if model is None or len(model.centres) == 1:
        return Finding([whole], model=model)
    cadre = model.assign(x[:, _distinct(batch.controls)])
    members = {str(number): cadre == number for number in range(1, len(model.centres) + 1)}
    tested = ~batch.discovery[exposure.rows] if batch.study.inference == "held-out" else everyone
    parts = [_association(batch, exposure, x, inside & tested, name) for name, inside in members.items()]
    compared = [part for part in parts if part.p is not None]
    if len(compared) > 1:
        covariance = batch.sample.covariance(np.hstack([part.totals for part in compared if part.totals is not None]))
        estimates, df = np.array([part.estimate for part in compared]), min(part.df or 0 for part in compared)
        difference = p_of_equality(estimates, covariance, df)
        for part in compared:
            part.p_difference = difference
    for part in parts:
        part.totals = None
    groups = {WHOLE_COHORT: everyone, **members}
    traits = [trait for name, inside in groups.items() for trait in _traits(batch, exposure, inside, name)]
    return Finding([whole, *parts], traits, model)


def _association(batch: Batch, exposure: Exposure, x: Array, inside: Array, subpopulation: str) -> Association:
    rows, is_cadre = exposure.rows[inside], subpopulation != WHOLE_COHORT
    y, found = batch.y[rows], Association(exposure.name, subpopulation, len(rows))

    def noted(note: str) -> Association:
        found.note = note
        return found

    if len(rows) <= max(batch.study.small_count, 1) or (is_cadre and len(rows) < FEWEST_TO_TEST):
        return noted("too few rows")
    if not np.ptp(y):
        return noted("the response does not vary")
    if is_cadre and batch.family == "binomial" and min(y.sum(), (1 - y).sum()) < FEWEST_CASES:
        return noted("too few cases or non-cases")
    fit = fit_glm(x[inside] if is_cadre else x, y, exposure.weights[inside], batch.family)
    if fit.redundant[-1]:
        return noted("the exposure does not vary, given the controls")
    if np.isnan(fit.coefficients[-1]):
        return noted("no finite estimate: the response is separated")
    influence = fit.influence[:, -1:]
    if is_cadre and batch.study.inference == "held-out":
        # In small domains, heavy rows pull the fit towards themselves, and plain linearization rejects too often.
        influence = influence / np.maximum(1 - fit.leverage, 0.01)[:, None]
    found.totals = batch.sample.totals(rows, influence)
    found.estimate = estimate = float(fit.coefficients[-1])
    found.se = se = float(np.sqrt(batch.sample.covariance(found.totals)[0, 0]))
    found.df = df = batch.sample.degrees_of_freedom(rows) + 1 - fit.rank
    if df <= 0:
        return noted("no residual degrees of freedom")
    if se * np.ptp(x[inside, -1]) <= 1e-10 * np.ptp(y) * (batch.family == "gaussian"):
        return noted("the fit is exact, so there is no error to test against")
    margin = float(special.stdtrit(df, 0.975)) * se
    found.p, found.ci_low, found.ci_high = p_value(estimate, se, df), estimate - margin, estimate + margin
    return found


def _traits(batch: Batch, exposure: Exposure, inside: Array, subpopulation: str) -> Iterator[Trait]:
    rows, weights = exposure.rows[inside], exposure.weights[inside]
    if len(rows) <= max(batch.study.small_count, 1):
        return
    values = np.column_stack([batch.controls.x[rows], batch.y[rows]])
    means, errors = batch.sample.means(rows, values, weights)
    spreads = np.sqrt(np.average((values - means) ** 2, axis=0, weights=weights))
    names = [*((feature.column, feature.level) for feature in batch.controls.features), (batch.study.response, None)]
    share = float(weights.sum() / exposure.weights.sum())
    for column, run in groupby(range(len(names)), key=lambda place: names[place][0]):
        places = list(run)
        own = values[:, places]
        ones = own.sum(axis=0).astype(int).tolist() if ((own == 0) | (own == 1)).all() else [0]
        shown = suppress([*ones, len(rows) - sum(ones)], batch.study.small_count)
        for place, count in zip(places, shown, strict=False):
            numbers = [None if count is None else float(array[place]) for array in (means, errors, spreads)]
            mean, se, sd = numbers
            yield Trait(exposure.name or None, subpopulation, column, names[place][1], mean, se, sd, share)
