"""A fitted cadre model as plain numbers, and the rule by which it assigns subjects."""

import msgspec
import numpy as np

from plait.domain.study import Study
from plait.risk.survey import Array


class Feature(msgspec.Struct, frozen=True):
    """A numeric control, or the indicator of one level of a categorical control."""

    column: str
    level: str | None = None


class Model(msgspec.Struct, frozen=True):
    """Centres and weights apply to features less `mean`, over `scale`."""

    exposure: str
    features: list[Feature]
    mean: list[float]  # of the features, the transformed exposure and the response
    scale: list[float]
    d: list[float]
    centres: list[list[float]]
    weights: list[list[float]]  # for each cadre: of the features, the exposure and a constant
    lambda_d: float
    lambda_w: float
    bic: float

    def __post_init__(self) -> None:
        widths = {len(self.d), *map(len, self.centres), len(self.mean) - 2, len(self.scale) - 2}
        if widths != {len(self.features)} or not self.centres or min(self.scale) <= 0:
            raise ValueError("the numbers do not fit the features")

    def assign(self, x: Array) -> Array:
        """The nearest centre, counted from 1, or 0 where a feature that the gate uses is NaN."""
        used = np.flatnonzero(self.d)
        standard = (x[:, used] - np.take(self.mean, used)) / np.take(self.scale, used)
        distances = [(standard - np.take(centre, used)) ** 2 @ np.take(self.d, used) for centre in self.centres]
        return np.where(np.isnan(standard).any(axis=1), 0, np.argmin(distances, axis=0) + 1)


class Models(msgspec.Struct, frozen=True):
    """What `models.json` holds. The study says how to derive the features."""

    study: Study
    levels: dict[str, list[str]]  # of each categorical control in the cohort
    models: list[Model]
