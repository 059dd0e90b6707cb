"""The supervised step: a linear map, started at the identity, that draws the variables of a concept together."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from plait.domain.encoding import Vectors
from plait.domain.progress import Progress, silent
from plait.matching.grouping import Pair
from plait.matching.views import unit

_ALPHA, _BETA, _BASE = 2.0, 50.0, 0.5
_STEPS, _STEP_SIZE, _LONGEST_STEP = 100, 4.0, 0.2
_PULL_BACK = 0.02  # towards the identity, so that concepts that nobody decided on keep their places
_FEW = 100  # variables; fewer than this move the map less
_BATCH, _PER_CONCEPT = 256, 8


@torch.enable_grad()
def supervised(
    vectors: Vectors, concepts: Sequence[Sequence[int]], apart: Sequence[Pair], seed: int, progress: Progress = silent
) -> Vectors:
    """Unit vectors after the map. Each of `concepts` lists rows that are the same; `apart` are pairs that are not."""
    random, data = np.random.default_rng(seed), torch.from_numpy(vectors)
    concept = np.arange(len(vectors))
    for members in concepts:
        concept[list(members)] = members[0]
    # A row without text or values stays where it is, and has no direction to learn from.
    lessons = [own for rows in (*concepts, *apart) if len(own := [row for row in rows if vectors[row].any()]) > 1]
    change = torch.zeros(vectors.shape[1], vectors.shape[1], requires_grad=True)
    for step in range(_STEPS if lessons else 0):
        drawn = [
            random.permutation(lessons[place])[:_PER_CONCEPT] for place in random.permutation(len(lessons))[:_BATCH]
        ]
        rows = np.concatenate(drawn)[:_BATCH]
        mapped = normalize(data[rows] + data[rows] @ change)
        same = torch.from_numpy(concept[rows, None] == concept[rows])
        others = torch.from_numpy(rows[:, None] != rows)
        loss = multi_similarity(mapped @ mapped.T, same & others, ~same).sum() / max(len(rows), _FEW)
        (gradient,) = torch.autograd.grad(loss + _PULL_BACK / 2 * change.square().sum(), change)
        # Where one direction dominates, a long step would overshoot it.
        length = min(_STEP_SIZE, _LONGEST_STEP / max(float(gradient.norm()), 1e-9)) * (1 - step / _STEPS)
        change.detach().sub_(gradient, alpha=length)
        progress("Learning from decisions", step + 1, _STEPS)
    return unit(vectors + vectors @ change.detach().numpy())


def multi_similarity(cosine: Tensor, same: Tensor, different: Tensor) -> Tensor:
    """The loss of Wang et al. (CVPR 2019) for each row."""

    def soft_worst(sharpness: float, counted: Tensor) -> Tensor:
        excess = (sharpness * (cosine - _BASE)).masked_fill(~counted, -torch.inf)
        return pad(excess, (1, 0)).logsumexp(dim=1) / abs(sharpness)

    return soft_worst(-_ALPHA, same) + soft_worst(_BETA, different)
