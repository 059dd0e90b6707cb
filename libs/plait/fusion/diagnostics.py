"""The checks on a fusion, as tables."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from plait.domain.disclosure import suppress
from plait.domain.errors import InputError
from plait.domain.fusion import FusionOptions, Method
from plait.fusion.bounds import correlation, correlation_bounds, frechet_bounds
from plait.fusion.coding import Table, code
from plait.fusion.comparison import Agreement, banded, compare_values, cuts_of
from plait.fusion.draws import may_be_codes
from plait.fusion.methods import Imputation, impute
from plait.fusion.task import Floats, Rows, Task
from plait.fusion.validation import errors, hold_out

_COMPARED: tuple[Method, ...] = ("pmm", "tree", "linear", "gamma", "hotdeck", "nearest")
_LEAST_HELD = 20
_MOST_VERSUS = 6  # when none are named
_MOST_LEVELS = 12  # along one side of a Fréchet table
_CELL_ROWS = 30  # on average, in the smaller file; in sparser cells the bounds would close by chance


@dataclass(frozen=True)
class Validation:
    held: int
    measures: pl.DataFrame  # a row for each variable and method
    points: dict[tuple[str, str], tuple[Floats, Floats]]  # true and imputed, by variable and method
    skipped: dict[str, str]  # why a method could not run


@dataclass(frozen=True)
class Bounds:
    correlations: pl.DataFrame  # a row for each pair of quantities
    frechet: pl.DataFrame  # a row for each cell of the other pairs' tables


def agreement(recipient: Table, donor: Table, options: FusionOptions) -> pl.DataFrame:
    weights, rows = (recipient.weights(), donor.weights()), []
    for name in (*options.on, *options.classes):
        categorical = name in (*options.categorical, *options.classes)
        (a, b), levels = code([recipient.frame[name], donor.frame[name]], categorical)
        if found := compare_values(a, b, bool(levels), weights):
            rows.append({"variable": name, **asdict(found), "differs": found.differs})
    schema = {"variable": str, **Agreement.__annotations__, "differs": bool}
    return pl.DataFrame(rows, schema)


def margins(task: Task, imputation: Imputation) -> pl.DataFrame:
    weights, rows = (task.recipient.weight, task.donor.weight), []
    for c, name in enumerate(task.z.names):
        shape = _shape(imputation.values(task, c), task.z.values[:, c], bool(task.z.levels[c]), weights)
        rows.append({"variable": name, **shape})
    return pl.DataFrame(rows)


def _shape(imputed: Floats, true: Floats, categorical: bool, weights: tuple[Floats, Floats]) -> dict[str, float | None]:
    found = compare_values(imputed, true, categorical, weights)
    spreads = [float(np.cov(own, aweights=w, ddof=0)) ** 0.5 for own, w in zip((imputed, true), weights, strict=True)]
    return {
        "sd_ratio": None if categorical or not np.ptp(true) else spreads[0] / spreads[1],
        "hellinger": found.hellinger if found else None,
    }


def validate(task: Task, options: FusionOptions) -> Validation:
    split, held = hold_out(task, options.seed)
    if len(held) < _LEAST_HELD:
        return Validation(len(held), pl.DataFrame(), {}, {})
    rows, skipped = [], {}
    points: dict[tuple[str, str], tuple[Floats, Floats]] = {}
    weights = split.recipient.weight, split.recipient.weight
    for c, name in enumerate(task.z.names):
        true, categorical = task.z.values[held, c], bool(task.z.levels[c])
        for method in dict.fromkeys((options.method, *_COMPARED)):
            means = method in ("linear", "gamma")
            if categorical and (means or method == "hotdeck"):
                continue
            tried = options if method == options.method else FusionOptions(options.take, method=method)
            own = replace(split, z=split.z.columns((c,))) if means else split
            try:
                found = impute(own, replace(tried, draws=1) if method in ("pmm", "tree") else tried)
            except InputError as error:
                positive = method == "gamma" and "positive" in str(error)
                skipped[f"{method} for {name}"] = "it needs positive values" if positive else "too few donors"
                continue
            imputed = found.values(own, 0 if means else c)
            if not categorical:
                points[name, method] = true, imputed
            missed = {"wrong": float((true != imputed).mean())} if categorical else asdict(errors(true, imputed))
            rows.append({"variable": name, "method": method, **missed, **_shape(imputed, true, categorical, weights)})
    numbers = dict.fromkeys(("arb", "asrb", "aab", "asd", "wrong", "sd_ratio", "hellinger"), float)
    return Validation(len(held), pl.DataFrame(rows, {"variable": str, "method": str, **numbers}), points, skipped)


def coefficients(recipient: Table, donor: Table, imputation: Imputation, options: FusionOptions) -> pl.DataFrame:
    terms = ["intercept"]
    for name in options.on:
        levels = code([recipient.frame[name], donor.frame[name]], name in options.categorical)[1]
        terms += [f"{name}={level}" for level in levels] or [name]
    rows = [
        (name, term, estimate, None if donor.weight else se, fit.dispersion, fit.deviance)
        for name, fit in imputation.fits.items()
        for term, estimate, se in zip(terms, fit.coefficients.tolist(), fit.se.tolist(), strict=True)
    ]
    return pl.DataFrame(rows, ["variable", "term", "estimate", "se", "dispersion", "deviance"], orient="row")


def bounds(recipient: Table, donor: Table, task: Task, imputation: Imputation, options: FusionOptions) -> Bounds:
    correlations, cells = [], []
    whole = [side.x.complete() & (side.weight > 0) for side in (task.recipient, task.donor)]
    b = task.donor.rows(np.flatnonzero(whole[1]))
    # Two weighted files each estimate the population's counts, and are pooled as such.
    per_a, per_b = (each.mean_weight() if recipient.weight and donor.weight else 1 for each in (recipient, donor))
    for versus in options.versus or options.give or _own_variables(recipient, donor):
        y, y_levels = _for_bounds(recipient.column(versus), options)
        a = task.recipient.rows(rows := np.flatnonzero(whole[0] & ~np.isnan(y)))
        if min(len(a), len(b)) < _LEAST_HELD:
            continue
        y, weights = y[rows], (a.weight, b.weight)
        classes = np.unique(np.append(a.classes, b.classes))[1:100]
        for c, name in enumerate(task.z.names):
            (z, z_levels), pair = _for_bounds(donor.frame[name], options), {"versus": versus, "variable": name}
            z = z[b.row]
            if not y_levels and not z_levels:
                xa, xb = (np.hstack([side.x.expanded(), side.classes[:, None] == classes]) for side in (a, b))
                found = asdict(correlation_bounds((xa, xb), y, z, weights))
                fused = correlation(y, imputation.values(task, c)[rows], a.weight)
                correlations.append({**pair, **found, "fused": fused})
                continue
            (ys, y_names), (zs, z_names) = _published(y, y_levels, options), _published(z, z_levels, options)
            table = asdict(frechet_bounds(_cells(Task(a, b, task.z)), ys, zs, (a.weight * per_a, b.weight * per_b)))
            cells += [
                {**pair, "versus_level": y_name, "level": z_name, **{key: float(v[i, j]) for key, v in table.items()}}
                for i, y_name in enumerate(y_names)
                for j, z_name in enumerate(z_names)
            ]
    return Bounds(pl.DataFrame(correlations), pl.DataFrame(cells))


def _for_bounds(column: pl.Series, options: FusionOptions) -> tuple[Floats, list[str]]:
    """Numbers that may be codes get a table, which means something either way. A correlation would not."""
    (values,), levels = code([column], column.name in options.categorical)
    if not levels and may_be_codes(values):
        (values,), levels = code([column], categorical=True)
    return values, levels


def _own_variables(recipient: Table, donor: Table) -> list[str]:
    """The first that only the recipient has, other than its weight, identifiers and free text."""
    found = []
    for column in recipient.frame.head(20_000):
        if column.name not in (*donor.frame.columns, recipient.weight) and not column.dtype.is_nested():
            distinct = column.drop_nulls().n_unique()
            measured = column.dtype.is_float() or (column.dtype.is_integer() and distinct < len(column))
            if distinct > 1 and (measured or (column.dtype == pl.String and distinct <= _MOST_LEVELS)):
                found.append(column.name)
    return found[:_MOST_VERSUS]


def _published(values: Floats, levels: list[str], options: FusionOptions) -> tuple[Rows, list[str]]:
    """Categories that can be shown: a quantity in bands, and rare levels together."""
    if not levels:
        tops = cuts_of(values, 4)
        found, numbers = np.unique(np.searchsorted(tops, values), return_inverse=True)
        ends = [f"{'up to' if top in values else 'below'} {top:,.6g}" for top in tops]
        starts = [f"{'above' if top in values else 'from'} {top:,.6g}" for top in tops]
        names = [ends[0], *map("{}, {}".format, starts, ends[1:]), starts[-1]]
        return numbers, [names[band] for band in found]
    counts = np.bincount(values.astype(np.intp), minlength=len(levels))
    common = [level for level, count in enumerate(suppress(counts.tolist(), options.small_count)) if count]
    shown = sorted(sorted(common, key=lambda level: -counts[level])[:_MOST_LEVELS])
    places = np.full(len(levels), len(shown))
    places[shown] = np.arange(len(shown))
    numbers = places[values.astype(np.intp)]
    return numbers, [*(levels[level] for level in shown), "other"][: numbers.max() + 1]


def _cells(task: Task) -> tuple[Rows, Rows]:
    """Classes crossed with as many matching variables as the rows can fill."""
    a, b = task.recipient, task.donor
    factors = [np.append(a.classes, b.classes)]
    for xa, xb, levels in zip(a.x.values.T, b.x.values.T, a.x.levels, strict=True):
        factors.append(np.append(xa, xb).astype(np.intp) if levels else np.append(*banded(xa, xb, 5)))
    cells = np.zeros(len(a) + len(b), np.intp)
    for factor in factors:
        crossed = cells * (factor.max() + 1) + factor
        filled = np.bincount(crossed) > 0
        if filled.sum() * _CELL_ROWS <= min(len(a), len(b)):
            cells = (filled.cumsum() - 1)[crossed]
    return cells[: len(a)], cells[len(a) :]
