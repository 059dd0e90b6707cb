"""The graph embedding that the default linker weighs among its other evidence."""

from collections.abc import Sequence

import numpy as np

from plait.domain.encoding import Encode, Vectors
from plait.domain.graph_settings import GraphSettings
from plait.domain.progress import Progress, silent
from plait.domain.variable import Variable
from plait.matching.hgnn.graph import build_graph


def graph_evidence(variables: Sequence[Variable], encode: Encode, seed: int, progress: Progress = silent) -> Vectors:
    """A unit vector for each variable."""
    settings = GraphSettings(seed=seed, epochs=40, learning_rate=0.01)
    if not variables:
        return np.zeros((0, settings.dimension), dtype=np.float32)
    from plait.matching.hgnn.network import Convolution
    from plait.matching.hgnn.training import train

    return train(build_graph(variables, encode), settings, Convolution, progress)[: len(variables)]
