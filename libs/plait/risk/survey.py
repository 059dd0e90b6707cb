"""Design-based estimates by linearization, with the conventions of R's survey package."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from plait.domain.study import Family, LonelyPsu

Array = NDArray[Any]

_ALIASED = 1e-10  # the share of a column's variation below which the earlier columns are taken to explain it
_MAX_ITERATIONS = 60


@dataclass(frozen=True)
class Sample:
    """The whole design. Estimates name the rows of their domain, so that PSUs without such a row still count."""

    psu: Array  # of each row, numbered from 0 across strata
    stratum: Array  # of each PSU, numbered from 0
    lonely_psu: LonelyPsu

    def totals(self, rows: Array, influence: Array) -> Array:
        """PSU by estimate, from row by estimate."""
        psu = self.psu[rows]
        return np.column_stack([np.bincount(psu, column, len(self.stratum)) for column in influence.T])

    def covariance(self, totals: Array) -> Array:
        sizes = np.bincount(self.stratum)
        lonely = sizes == 1
        means = np.column_stack([np.bincount(self.stratum, column) / sizes for column in totals.T])
        if self.lonely_psu == "adjust":
            means[lonely] = totals.mean(axis=0)
        centred = totals - means[self.stratum]
        covariance: Array = (centred.T * (sizes / np.maximum(sizes - 1, 1))[self.stratum]) @ centred
        return covariance * (len(sizes) / max((~lonely).sum(), 1) if self.lonely_psu == "average" else 1)

    def degrees_of_freedom(self, rows: Array) -> int:
        used = np.bincount(self.psu[rows], minlength=len(self.stratum)) > 0
        return int(used.sum() - np.count_nonzero(np.bincount(self.stratum[used])))

    def means(self, rows: Array, values: Array, weights: Array) -> tuple[Array, Array]:
        """The mean of each column of `values`, which holds just `rows`, and its standard error."""
        shares = weights / weights.sum()
        mean = shares @ values
        return mean, np.sqrt(self.covariance(self.totals(rows, (values - mean) * shares[:, None])).diagonal())


@dataclass(frozen=True)
class Fit:
    """The intercept, then a coefficient a column: NaN where the column is redundant or the estimate infinite."""

    coefficients: Array
    influence: Array  # row by coefficient
    leverage: Array
    redundant: Array

    @property
    def rank(self) -> int:
        return int((~self.redundant).sum())


def fit_glm(x: Array, y: Array, weights: Array, family: Family) -> Fit:
    # Measuring from the first row keeps large offsets out of the normal equations and makes constants exactly zero.
    origin = np.append(0, x[0])
    z = np.empty((len(origin), len(y)))
    z[0], z[1:] = 1, (x - x[0]).T
    weights = weights / weights.mean()
    information = (z * weights) @ z.T
    kept = _independent(information)
    z, information = z[kept], information[np.ix_(kept, kept)]
    if family == "gaussian":
        inverse = np.linalg.inv(information)
        beta = inverse @ (z @ (weights * y))
        residual, curvature, finite = y - beta @ z, weights, np.ones(len(z), bool)
    else:
        beta, inverse, residual, curvature, finite = _iterate(z, y, weights, family)
    pulls = inverse @ z
    leverage = np.einsum("pn,pn->n", pulls, z) * curvature
    pulls *= weights * residual
    beta[0] -= origin[kept] @ beta
    pulls[0] -= origin[kept] @ pulls
    coefficients, influence = np.full(len(kept), np.nan), np.zeros((len(kept), len(y)))
    coefficients[kept], influence[kept] = np.where(finite, beta, np.nan), pulls
    return Fit(coefficients, influence.T, leverage, ~kept)


def _independent(gram: Array) -> Array:
    """Which columns add something to those before them."""
    rest, kept = gram.copy(), np.zeros(len(gram), bool)
    for place in range(len(gram)):
        if rest[place, place] > _ALIASED * gram[place, place]:
            kept[place] = True
            rest -= np.outer(rest[place], rest[place] / rest[place, place])
    return kept


def _iterate(z: Array, y: Array, weights: Array, family: Family) -> tuple[Array, Array, Array, Array, Array]:
    """Fisher scoring for the logit or the gamma's log link."""

    def loss(eta: Array) -> float:
        with np.errstate(over="ignore"):
            return float(weights @ (np.logaddexp(0, eta) - y * eta if family == "binomial" else eta + y * np.exp(-eta)))

    beta, mean = np.zeros(len(z)), np.average(y, weights=weights)
    beta[0] = special.logit(np.clip(mean, 1e-9, 1 - 1e-9)) if family == "binomial" else np.log(mean)
    spread, eta = np.abs(z).max(axis=1), beta @ z
    current, settled = loss(eta), False
    for _ in range(_MAX_ITERATIONS):
        if family == "binomial":
            fitted = special.expit(eta)
            residual, curvature = y - fitted, weights * np.maximum(fitted * (1 - fitted), 1e-13)
        else:
            residual, curvature = y * np.exp(-eta) - 1, weights
        information = (z * curvature) @ z.T
        scale = np.outer(root := np.sqrt(information.diagonal()), root)
        inverse = np.linalg.pinv(information / scale, rcond=1e-15, hermitian=True) / scale
        score = z @ (weights * residual)
        step = inverse @ score
        # Under separation the gain vanishes while the separated coefficients keep taking whole steps.
        moving = np.abs(step) * spread
        if moving.max() < 1e-9 or (settled := step @ score < 1e-11 * len(y) and moving.max() > 0.1):
            break
        for _ in range(30):
            if (tried := loss(eta := (beta + step) @ z)) <= current + 1e-12 * abs(current):
                break
            step /= 2
        beta, current = beta + step, tried
    return beta, inverse, residual, curvature, moving < 1e-4 if settled or moving.max() < 1e-4 else moving < 0


def p_value(estimate: float, se: float, df: int) -> float:
    return float(2 * special.stdtr(df, -abs(estimate / se)))


def p_of_equality(estimates: Array, covariance: Array, df: int) -> float | None:
    """The adjusted Wald test that the estimates are all the same."""
    contrasts = np.diff(np.eye(len(estimates)), axis=0)
    gaps, count = contrasts @ estimates, len(contrasts)
    spread = contrasts @ covariance @ contrasts.T
    if df < count or np.linalg.matrix_rank(spread) < count:
        return None
    wald = gaps @ np.linalg.solve(spread, gaps)
    return float(special.fdtrc(count, df - count + 1, wald * (df - count + 1) / (df * count)))


def q_values(p: Array, *, any_dependence: bool) -> Array:
    """Benjamini-Hochberg, or Benjamini-Yekutieli for any dependence. scipy.stats has both but takes long to import."""
    order, ranks = np.argsort(p), np.arange(1, len(p) + 1)
    scaled = p[order] * len(p) / ranks * ((1 / ranks).sum() if any_dependence else 1)
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return q
