"""The settings of the HGNN method."""

import math
from dataclasses import dataclass

from plait.domain.errors import InputError


@dataclass(frozen=True, slots=True)
class GraphSettings:
    """The model is the paper's. The paper's schedule is `epochs=500, batch_size=256, learning_rate=0.0001`."""

    walk_steps: int = 3  # also the negative samples per anchor
    dimension: int = 100  # of both layers
    positive_margin: float = 0.7  # 1 is no margin
    negative_margin: float = 0.0  # -1 is no margin
    banlist: bool = True
    top: int = 20  # nearest variables taken for each variable
    seed: int = 0
    epochs: int = 100  # an epoch takes every node as an anchor once
    batch_size: int = 0  # anchors per step; 0 is all of them, so that an epoch is one step
    learning_rate: float = 0.001

    def __post_init__(self) -> None:
        for name, least in (
            ("walk_steps", 1),
            ("dimension", 2),
            ("top", 1),
            ("seed", 0),
            ("epochs", 1),
            ("batch_size", 0),
        ):
            value = getattr(self, name)
            if not isinstance(value, int) or not least <= value < 2**63:
                raise InputError(f"The graph setting {name} must be a whole number from {least} up, not {value}.")
        if not -1 <= self.negative_margin < self.positive_margin <= 1:
            raise InputError(
                "The graph settings need -1 <= negative_margin < positive_margin <= 1, "
                f"not {self.negative_margin} and {self.positive_margin}."
            )
        if not 0 < self.learning_rate < math.inf:
            raise InputError(f"The graph setting learning_rate must be above 0, not {self.learning_rate}.")
