"""The associations that the data cannot rule out, between variables that no row has both of."""

from dataclasses import dataclass

import numpy as np

from plait.fusion.task import Floats, Rows


@dataclass(frozen=True)
class CorrelationBounds:
    low: float
    independent: float  # what conditional independence implies, and so what fusion gives
    high: float


@dataclass(frozen=True)
class FrechetBounds:
    """Shares of the table of Y by Z."""

    low: Floats
    independent: Floats
    high: Floats
    low_without_x: Floats
    high_without_x: Floats


def correlation_bounds(
    x: tuple[Floats, Floats], y: Floats, z: Floats, weights: tuple[Floats, Floats]
) -> CorrelationBounds:
    """The correlations of Y and Z that leave the whole correlation matrix valid. Pairs are recipient, then donor."""
    inverse = np.linalg.pinv(_correlations(np.vstack(x), np.concatenate(weights)), 1e-10, hermitian=True)
    with_y, with_z = (
        _correlations(np.column_stack([own, common]), weight)[0, 1:]
        for own, common, weight in zip((y, z), x, weights, strict=True)
    )
    centre = float(np.clip(with_y @ inverse @ with_z, -1, 1))
    unexplained = [max(1 - float(own @ inverse @ own), 0) for own in (with_y, with_z)]
    reach = float(np.sqrt(np.prod(unexplained)))
    return CorrelationBounds(max(centre - reach, -1), centre, min(centre + reach, 1))


def correlation(y: Floats, z: Floats, weight: Floats) -> float:
    return float(_correlations(np.column_stack([y, z]), weight)[0, 1])


def _correlations(columns: Floats, weight: Floats) -> Floats:
    """Zero for a constant column."""
    centred = (columns - weight @ columns / weight.sum()) * (np.ptp(columns, axis=0) > 0)
    products = centred.T @ (centred * weight[:, None])
    scale = np.sqrt(np.where(np.diag(products), np.diag(products), 1))
    return np.asarray(products / np.outer(scale, scale))


def frechet_bounds(x: tuple[Rows, Rows], y: Rows, z: Rows, weights: tuple[Floats, Floats]) -> FrechetBounds:
    """`x` numbers each row's cell of the common variables. P(x) comes from both files together."""
    cells = max(each.max() for each in x) + 1
    tables = []
    for cell, own, weight in zip(x, (y, z), weights, strict=True):
        levels = own.max() + 1
        tables.append(np.bincount(cell * levels + own, weight, cells * levels).reshape(cells, levels))
    totals = [table.sum(axis=1, keepdims=True) for table in tables]
    share = (totals[0] + totals[1]).ravel() / (totals[0] + totals[1]).sum()
    margin_y, margin_z = (table.sum(axis=0) / table.sum() for table in tables)

    def given_x(unseen_y: Floats | float, unseen_z: Floats | float) -> tuple[Floats, Floats]:
        """With stand-ins for the cells that one file lacks."""
        py, pz = (
            np.where(total, table / np.where(total, total, 1), unseen)
            for table, total, unseen in zip(tables, totals, (unseen_y, unseen_z), strict=True)
        )
        return py[:, :, None], pz[:, None, :]

    return FrechetBounds(
        low=np.tensordot(share, np.maximum(np.add(*given_x(0, 0)) - 1, 0), 1),
        independent=np.tensordot(share, np.multiply(*given_x(margin_y, margin_z)), 1),
        high=np.tensordot(share, np.minimum(*given_x(1, 1)), 1),
        low_without_x=np.maximum(margin_y[:, None] + margin_z - 1, 0),
        high_without_x=np.minimum(margin_y[:, None], margin_z),
    )
