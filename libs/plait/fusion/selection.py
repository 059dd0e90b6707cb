"""The choice of matching variables among those that two tables share."""

from contextlib import suppress

import numpy as np
import polars as pl

from plait.domain.errors import InputError
from plait.domain.fusion import FusionOptions
from plait.fusion.coding import Table, common, own
from plait.fusion.draws import target_space
from plait.fusion.task import Floats

_MOST_ROWS = 20_000
_MOST_CHOSEN = 8


def candidates(recipient: Table, donor: Table, options: FusionOptions) -> list[str]:
    """Common variables with no other role that are comparable, mostly present, and not row numbers."""
    used = {*options.take, *options.give, *options.classes, recipient.weight, donor.weight}
    found = []
    for name in donor.frame.columns:
        if name in recipient.frame.columns and name not in used:
            columns = recipient.frame[name], donor.frame[name]
            numbering = all(_is_numbering(each) for each in columns)
            numbering |= any(each.dtype == pl.String and each.n_unique() > len(each) / 2 > 2 for each in columns)
            if not numbering and all(each.null_count() < len(each) / 2 for each in columns):
                with suppress(InputError):
                    common(recipient, donor, [name], options)
                    found.append(name)
    return found


def _is_numbering(column: pl.Series) -> bool:
    return column.dtype.is_integer() and (len(column) >= 100 or column.is_sorted()) and column.is_unique().all()


def choose(recipient: Table, donor: Table, options: FusionOptions) -> tuple[str, ...]:
    """Forward selection by BIC on the donors, for the best prediction of the targets. At least one is chosen,
    if there is one."""
    if not (names := candidates(recipient, donor, options)):
        if options.classes:
            return ()
        raise InputError(f"{recipient.name} and {donor.name} have no comparable variable in common to match on.")
    z = own(donor, options.take, options.categorical)
    rows = np.random.default_rng(options.seed).permutation(np.flatnonzero(z.complete()))[:_MOST_ROWS]
    if len(rows) < 2:
        return tuple(names[:1])
    sample = Table(donor.name, donor.frame[rows], "")
    x, residuals = own(sample, names, options.categorical), target_space(z.rows(rows))
    terms = {name: _terms(values, levels) for name, values, levels in zip(names, x.values.T, x.levels, strict=True)}
    chosen: list[str] = []
    while terms and len(chosen) < (1 if options.method == "rank" else _MOST_CHOSEN):
        bases = {name: _basis(each) for name, each in terms.items()}
        gains = {name: _gain(basis, residuals) for name, basis in bases.items()}
        best = max(gains, key=gains.__getitem__)
        if chosen and gains[best] <= 0:
            break
        chosen.append(best)
        basis = bases[best]
        residuals = residuals - basis @ (basis.T @ residuals)
        terms = {name: each - basis @ (basis.T @ each) for name, each in terms.items() if name != best}
    return tuple(chosen)


def _terms(values: Floats, levels: int) -> Floats:
    """Centred columns that let a quantity's effect bend, and that are zero where it is missing."""
    present = ~np.isnan(values)
    terms = np.zeros((len(values), levels or 2))
    if present.any():
        seen = values[present, None]
        own = seen == np.arange(levels) if levels else np.hstack([seen, np.abs(seen - np.median(seen))])
        terms[present] = (own - own.mean(axis=0)) / np.where(np.ptp(own * 1.0, axis=0), own.std(axis=0), np.inf)
    return terms


def _basis(terms: Floats) -> Floats:
    variances, axes = np.linalg.eigh(terms.T @ terms)
    kept = variances > 1e-8 * len(terms)
    return np.asarray(terms @ axes[:, kept] / np.sqrt(variances[kept]))


def _gain(basis: Floats, residuals: Floats) -> float:
    """The fall in BIC, summed over the targets' columns."""
    before = (residuals**2).sum(axis=0) + 1e-9
    after = np.maximum(before - ((basis.T @ residuals) ** 2).sum(axis=0), 1e-9)
    return float((len(basis) * np.log(before / after) - basis.shape[1] * np.log(len(basis))).sum())
