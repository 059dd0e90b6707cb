"""The shape of a text encoder, so that algorithms need not know where models come from."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

# One unit-length row per text; an empty text gives zeros.
Encode = Callable[[Sequence[str]], Vectors]
