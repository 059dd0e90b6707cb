"""Estimates and intervals from the analyses of several draws."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from plait.domain.errors import InputError
from plait.fusion.task import Floats


def pool(estimates: ArrayLike, variances: ArrayLike) -> pl.DataFrame:
    """Rubin's rules, from each draw's estimate and its squared standard error, or a row of each.

    The answer has `estimate`, `se`, `df` and the 95% interval `low` to `high`. The rules assume that the donors are
    among the rows analysed. On the recipients alone the interval is too wide, which `Fused.pool` corrects.
    """
    q, u = np.asarray(estimates, float), np.asarray(variances, float)
    if q.ndim not in (1, 2) or q.shape != u.shape or len(q) < 2:
        raise InputError("Pooling needs an estimate and a variance from each of at least two draws.")
    if (u < 0).any():
        raise InputError("A variance is negative. Give the estimates first, then their squared standard errors.")
    between = (1 + 1 / len(q)) * q.var(axis=0, ddof=1)
    return _pooled(q.mean(axis=0), u.mean(axis=0) + between, between**2 / (len(q) - 1), 0)


def pool_nested(q: Floats, u: Floats) -> pl.DataFrame:
    """Rubin's rules in Reiter's two-stage form, for analyses that leave out the donors. Each row is one model's draws.

    The noise of picking donors is part of both the variance within a draw and that between draws, yet it averages
    out of the estimate. Draws under one model measure it, so that it can be taken off both.
    """
    models, repeats = q.shape[:2]
    noise, between = q.var(axis=1, ddof=1).mean(axis=0), q.mean(axis=1).var(axis=0, ddof=1)
    total = np.maximum(u.mean(axis=(0, 1)) - noise, 0) + np.maximum(between - noise / repeats, 0) + between / models
    doubt = ((1 + 1 / models) * between) ** 2 / (models - 1)
    doubt += ((1 + 1 / repeats) * noise) ** 2 / (models * (repeats - 1))
    return _pooled(q.mean(axis=(0, 1)), total, doubt, 4)


def _pooled(estimate: Floats, variance: Floats, doubt: Floats, least_df: float) -> pl.DataFrame:
    """`doubt` is the denominator of Satterthwaite's degrees of freedom."""
    with np.errstate(divide="ignore", invalid="ignore"):
        df = np.where(doubt, np.maximum(variance**2 / doubt, least_df), np.inf)
    se = np.sqrt(variance)
    reach = stdtrit(df, 0.975) * se
    columns = {"estimate": estimate, "se": se, "df": df, "low": estimate - reach, "high": estimate + reach}
    return pl.DataFrame({name: np.ravel(values) for name, values in columns.items()})
