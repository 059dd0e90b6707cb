"""How far two samples' distributions of one variable agree."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, chdtri

from plait.fusion.task import Floats, Rows


@dataclass(frozen=True)
class Agreement:
    total_variation: float
    overlap: float
    bhattacharyya: float
    hellinger: float
    pearson: float  # with row counts as sample sizes, so without any design effect
    df: int
    critical: float  # Pearson's statistic at p = 0.05
    p: float

    @property
    def differs(self) -> bool:
        """By the usual rule for the Hellinger distance, and by more than chance."""
        return self.hellinger > 0.05 and self.p < 0.01


def compare(a: Rows, b: Rows, weights: tuple[Floats, Floats], *, b_is_reference: bool = False) -> Agreement:
    """`a` and `b` number each row's category. A reference is taken as the population, free of sampling error."""
    size = max(a.max(), b.max()) + 1
    p, q = (np.bincount(own, weight, size) / weight.sum() for own, weight in zip((a, b), weights, strict=True))
    p, q = p[p + q > 0], q[p + q > 0]
    if b_is_reference:
        with np.errstate(divide="ignore"):
            pearson = len(a) * ((p - q) ** 2 / q).sum()
    else:
        pearson = len(a) * len(b) * ((p - q) ** 2 / (len(a) * p + len(b) * q)).sum()
    apart, alike, df = float(np.abs(p - q).sum() / 2), min(float(np.sqrt(p * q).sum()), 1), len(p) - 1
    chance = float(chdtrc(df, pearson)) if df else 1.0
    return Agreement(apart, 1 - apart, alike, (1 - alike) ** 0.5, float(pearson), df, float(chdtri(df, 0.05)), chance)


def banded(a: Floats, b: Floats, bands: int = 10) -> tuple[Rows, Rows]:
    """Two samples of a quantity, cut at their joint quantiles."""
    cuts = cuts_of(np.concatenate([a, b]), bands)
    return np.searchsorted(cuts, a), np.searchsorted(cuts, b)


def cuts_of(values: Floats, bands: int) -> Floats:
    """The top of each band but the last."""
    cuts = np.unique(np.quantile(values[:: len(values) // 50_000 + 1], np.arange(1, bands) / bands, method="lower"))
    if cuts[-1] == values.max():  # a common top value gets a band of its own
        cuts[-1] = np.nextafter(cuts[-1], -np.inf)
    return np.asarray(cuts)


def compare_values(a: Floats, b: Floats, categorical: bool, weights: tuple[Floats, Floats]) -> Agreement | None:
    """Of the values that are present; None if a side has none."""
    in_a, in_b = (~np.isnan(own) & (weight > 0) for own, weight in zip((a, b), weights, strict=True))
    if not in_a.any() or not in_b.any():
        return None
    a, b = a[in_a], b[in_b]
    numbered = (a.astype(np.intp), b.astype(np.intp)) if categorical else banded(a, b)
    return compare(*numbered, (weights[0][in_a], weights[1][in_b]))
