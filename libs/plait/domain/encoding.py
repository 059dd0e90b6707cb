"""The shape of a text encoder, so that algorithms need not know where models come from."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

# One unit-length row per text; an empty text gives zeros.
Encode = Callable[[Sequence[str]], Vectors]


def concatenated(encoders: Sequence[Encode]) -> Encode:
    """One encoder whose cosine is the mean of theirs."""
    if len(encoders) == 1:
        return encoders[0]
    return lambda texts: np.hstack([encode(texts) for encode in encoders]) / np.float32(len(encoders) ** 0.5)
