"""Methods tried on donors whose true values are held out."""

from dataclasses import dataclass

import numpy as np

from plait.domain.errors import InputError
from plait.domain.fusion import Method
from plait.fusion.draws import LEAST_DONORS, Sampler, target_space
from plait.fusion.task import Floats, Rows, Task

_MOST_ROWS = 10_000
_LEAST_TO_CHOOSE = 200


@dataclass(frozen=True)
class Errors:
    """The paper's measures. The relative two leave out true values of zero."""

    arb: float  # average relative bias
    asrb: float  # average squared relative bias
    aab: float  # average absolute bias
    asd: float  # average squared deviation


def errors(true: Floats, imputed: Floats) -> Errors:
    missed = np.abs(true - imputed)
    relative = missed[true != 0] / np.abs(true[true != 0]) if true.any() else np.array([np.nan])
    return Errors(*(float(each.mean()) for each in (relative, relative**2, missed, missed**2)))


def hold_out(task: Task, seed: int) -> tuple[Task, Rows]:
    """Six in ten donors give to the other four, as in the paper. Also returns which donors those are."""
    shuffled = np.random.default_rng(seed).permutation(len(task.donor))[:_MOST_ROWS]
    giving, held = np.split(shuffled, [len(shuffled) * 3 // 5])
    classes = task.donor.classes
    served = np.bincount(classes[giving], minlength=classes.max() + 1) >= 2 * LEAST_DONORS
    held = held[served[classes[held]]]
    return Task(task.donor.rows(held), task.donor.rows(giving), task.z.rows(giving)), held


def better_learner(task: Task, seed: int) -> Method:
    """The tree, if its draws beat those of pmm by two standard errors of the energy score.

    That score is least for draws from the true distribution, so it does not reward shrinking to the mean.
    """
    split, held = hold_out(task, seed)
    if len(split.donor) + len(held) < _LEAST_TO_CHOOSE or len(held) < 2 or not task.donor.x.names:
        return "pmm"
    given, true = np.split(target_space(task.z.rows(np.append(_places(task, split), held))), [len(split.donor)])
    scores = []
    for learner in ("pmm", "tree"):
        try:
            sampler = Sampler(split, learner, seed)
        except InputError:  # the split has too few donors for some pattern of missing values
            return "pmm"
        drawn = given[np.vstack([sampler.draw(number, 4) for number in range(4)])]
        apart = np.linalg.norm(drawn - np.roll(drawn, 4, axis=0), axis=2)
        scores.append((np.linalg.norm(drawn - true, axis=2) - apart / 2).mean(axis=0))
    gain = scores[0] - scores[1]
    return "tree" if gain.mean() > 2 * gain.std() / np.sqrt(len(gain)) else "pmm"


def _places(task: Task, split: Task) -> Rows:
    return np.searchsorted(task.donor.row, split.donor.row)
