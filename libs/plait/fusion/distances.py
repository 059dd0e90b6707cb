"""Each distance as a space in which it is Manhattan or Euclidean, so that a k-d tree can search it."""

from dataclasses import dataclass

import numpy as np

from plait.domain.fusion import FusionOptions
from plait.fusion.task import Coded, Floats, Task


@dataclass(frozen=True)
class Space:
    """For rows that have the variables it was made for."""

    transform: Floats  # a factor for each expanded column, or a matrix
    power: int

    def points(self, x: Coded) -> Floats:
        if not self.transform.size:  # with nothing to match on, all donors tie
            return np.zeros((len(x.values), 1))
        return x.expanded() @ self.transform if self.transform.ndim == 2 else x.expanded() * self.transform


def space(task: Task, columns: tuple[int, ...], options: FusionOptions) -> Space:
    """Ranges and covariances are those of both files stacked. Two unlike categories are 1 apart."""
    sides = task.recipient.x.columns(columns), task.donor.x.columns(columns)
    if not columns:
        return Space(np.empty(0), 1)
    if options.distance == "mahalanobis":
        return Space(_whitening(np.vstack([x.expanded()[x.complete()] for x in sides])), 2)
    levels, power = np.array(sides[0].levels), 2 if options.distance == "euclidean" else 1
    importance = np.array(options.importance)[list(columns)] if options.importance else np.ones(len(columns))
    # Unlike categories differ in two indicators.
    factors = (importance / np.where(levels, 2, 1)) ** (1 / power)
    if options.distance == "gower":
        factors /= np.where(levels, 1, _ranges(*sides)) * importance.sum()
    return Space(np.repeat(factors, np.maximum(levels, 1)), power)


def gower_matrix(a: Coded, b: Coded, importance: tuple[float, ...] = ()) -> Floats:
    """Every row of `a` against every row of `b`, over the variables that both rows have."""
    total, present = np.zeros((2, len(a.values), len(b.values)))
    for c, (spread, weight) in enumerate(zip(_ranges(a, b), importance or [1.0] * len(a.names), strict=True)):
        apart = np.abs(a.values[:, c, None] - b.values[:, c])
        total += weight * np.nan_to_num(np.sign(apart) if a.levels[c] else apart / spread)
        present += weight * ~np.isnan(apart)
    return np.asarray(total / np.where(present, present, np.nan))


def _ranges(a: Coded, b: Coded) -> Floats:
    pairs = zip(a.values.T, b.values.T, strict=True)
    return np.array([np.fmax.reduce(both := np.concatenate(pair)) - np.fmin.reduce(both) or 1.0 for pair in pairs])


def _whitening(stacked: Floats) -> Floats:
    # Through correlations, so that units do not decide which directions count as collinear.
    sd = np.where(np.ptp(stacked, axis=0), stacked.std(axis=0), 1.0)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov((stacked / sd).T)))
    kept = variances > 1e-10
    return np.asarray(axes[:, kept] / np.sqrt(variances[kept]) / sd[:, None])
