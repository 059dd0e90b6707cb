"""Weighted linear regression, and gamma regression with a log link."""

from dataclasses import dataclass

import numpy as np

from plait.domain.errors import InputError
from plait.fusion.task import Floats


@dataclass(frozen=True)
class Fit:
    coefficients: Floats  # the intercept first
    se: Floats  # as for a simple random sample
    dispersion: float  # Pearson's; for the linear model, the residual variance
    deviance: float


class Design:
    """The donors' predictors with an intercept, standardized so that the normal equations lose no digits."""

    def __init__(self, x: Floats) -> None:
        self._centre, sd = x.mean(axis=0), x.std(axis=0)
        self._scale = np.where(sd > 1e-12 * np.abs(self._centre), sd, np.inf)  # a constant drops out
        self.matrix = self.of(x)

    def of(self, x: Floats) -> Floats:
        return np.column_stack([np.ones(len(x)), (x - self._centre) / self._scale])

    def inverse(self, weight: Floats) -> Floats:
        """A pseudo-inverse, since indicators sum to the intercept."""
        return np.asarray(np.linalg.pinv(self.matrix.T @ (self.matrix * weight[:, None]), 1e-11, hermitian=True))

    def solve(self, y: Floats, weight: Floats) -> Floats:
        return np.asarray(self.inverse(weight) @ (self.matrix.T @ (y.T * weight).T))

    def rank(self) -> int:
        return int(np.linalg.matrix_rank(self.matrix.T @ self.matrix, rtol=1e-11, hermitian=True))

    def fit(self, solved: Floats, weight: Floats, residuals: Floats, deviances: Floats) -> Fit:
        back = np.diag(np.append(1, 1 / self._scale))
        back[0, 1:] = -self._centre / self._scale
        dispersion = float(weight @ residuals**2 / (len(weight) - self.rank()))
        variances = np.diag(back @ self.inverse(weight) @ back.T) * dispersion
        return Fit(back @ solved, np.sqrt(variances), dispersion, float(weight @ deviances))


def linear(design: Design, y: Floats, weight: Floats, x: Floats) -> tuple[Floats, Fit]:
    """The conditional means at `x`, and the model."""
    solved = design.solve(y, weight)
    residuals = y - design.matrix @ solved
    return design.of(x) @ solved, design.fit(solved, weight, residuals, residuals**2)


def gamma(design: Design, y: Floats, weight: Floats, x: Floats) -> tuple[Floats, Fit]:
    """As `linear`, for a positive `y`. Newton's method with halved steps, as the loss is convex."""
    logs = np.log(y)

    def deviances(solved: Floats) -> Floats:
        excess = np.minimum(logs - design.matrix @ solved, 300)
        return np.asarray(2 * (np.expm1(excess) - excess))

    solved = design.solve(logs, weight)
    for _ in range(200):
        ratio = np.exp(logs - design.matrix @ solved)
        step = design.inverse(weight * ratio) @ (design.matrix.T @ (weight * (ratio - 1)))
        if np.abs(step).max() < 1e-7:  # the error after this step is its square
            solved = solved + step
            residuals = np.expm1(logs - design.matrix @ solved)
            return np.exp(design.of(x) @ solved), design.fit(solved, weight, residuals, deviances(solved))
        loss = weight @ deviances(solved)
        while weight @ deviances(solved + step) > loss * (1 + 1e-12):
            step /= 2
        solved = solved + step
    raise InputError("The gamma regression does not converge. Use fewer matching variables, or another method.")
