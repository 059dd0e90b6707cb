"""One estimate and interval from the analyses of several draws."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from plait.domain.errors import InputError
from plait.domain.fusion import Pooled


def pool(estimates: ArrayLike, variances: ArrayLike) -> Pooled:
    """Rubin's rules, from each draw's estimate and its squared standard error.

    They assume that the donors are among the rows analysed. On the recipients alone the interval is too wide,
    which `Fused.pool` corrects.
    """
    q, u = np.asarray(estimates, float), np.asarray(variances, float)
    if q.ndim != 1 or q.shape != u.shape or len(q) < 2:
        raise InputError("Pooling needs an estimate and a variance from each of at least two draws.")
    between = (1 + 1 / len(q)) * q.var(ddof=1)
    total = u.mean() + between
    return _pooled(q.mean(), total, (len(q) - 1) * (total / between) ** 2 if between else np.inf)


def pool_nested(estimates: ArrayLike, variances: ArrayLike) -> Pooled:
    """Rubin's rules in Reiter's two-stage form, for analyses that leave out the donors. Each row is one model's draws.

    The noise of picking donors is part of both the variance within a draw and that between draws, yet it averages
    out of the estimate. Draws under one model measure it, so that it can be taken off both.
    """
    q, u = np.asarray(estimates, float), np.asarray(variances, float)
    models, repeats = q.shape
    noise, between = q.var(axis=1, ddof=1).mean(), q.mean(axis=1).var(ddof=1)
    total = max(u.mean() - noise, 0) + max(between - noise / repeats, 0) + between / models
    doubt = ((1 + 1 / models) * between) ** 2 / (models - 1) + ((1 + 1 / repeats) * noise) ** 2 / (q.size - models)
    return _pooled(q.mean(), total, max(total**2 / doubt, 4) if doubt else np.inf)


def _pooled(estimate: float, variance: float, df: float) -> Pooled:
    se = np.sqrt(variance)
    reach = stdtrit(df, 0.975) * se
    return Pooled(*map(float, (estimate, se, df, estimate - reach, estimate + reach)))
