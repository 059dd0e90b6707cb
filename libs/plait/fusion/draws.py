"""Multiple imputation of real donors' values, by predictive mean matching or from the leaves of a tree.

Each draw reweights the donors by a Bayesian bootstrap, refits the model and picks donors by those weights. So the
draws differ by as much as the donor sample leaves unknown, which pooling needs.
"""

from dataclasses import replace

import numpy as np

from plait.fusion.neighbours import Neighbourhoods, nearest
from plait.fusion.regression import Design
from plait.fusion.task import Block, Coded, Floats, Rows, Task, blocks

LEAST_DONORS = 5
_FEW_VALUES = 10  # whole numbers with no more values than this may be codes, so each gets its own effect
_TARGET_LEVELS = 20  # the commonest levels of a target are modelled; the rest come with their donors
_COMPONENTS = 6  # of the predicted means
_TREE_ROWS = 40_000  # that a tree is grown on; all donors then fill its leaves
_POOL = 50_000  # donors that a small block samples, as more would add nothing to its precision


class Sampler:
    def __init__(self, task: Task, learner: str, seed: int) -> None:
        self._task, self._seed, self._grow = task, seed, learner == "tree"
        x, donor_x = _with_codes(task.recipient.x, task.donor.x)
        coded = Task(replace(task.recipient, x=x), replace(task.donor, x=donor_x), task.z)
        z, rng = target_space(task.z), np.random.default_rng(seed)
        self._blocks: list[tuple[Block, Floats, Design, Floats]] = []
        for block in blocks(coded, LEAST_DONORS):
            if len(block.donors) > (enough := max(_POOL, 20 * len(block.recipients))):
                block = replace(block, donors=rng.choice(block.donors, enough, replace=False))
            recipient, donor = block.x(coded)
            design = Design(donor.expanded())
            self._blocks.append((block, design.of(recipient.expanded()), design, z[block.donors]))

    def draw(self, number: int, repeats: int = 1) -> Rows:
        """Each recipient's donor, `repeats` times under the model of one bootstrap."""
        rng = np.random.default_rng([self._seed, number + 1])
        weights = self._task.donor.weight * rng.exponential(size=len(self._task.donor))
        chosen = np.empty((repeats, len(self._task.recipient)), np.intp)
        for block, x, design, z in self._blocks:
            weight = weights[block.donors]
            near = _by_leaf(x, design, z, weight, rng) if self._grow else _by_predicted_mean(x, design, z, weight)
            for repeat in chosen:
                repeat[block.recipients] = block.donors[near.draw(weight, rng)]
        return chosen


def target_space(z: Coded) -> Floats:
    """The targets as columns in which each variable has variance 1."""
    parts = []
    for values, levels in zip(z.values.T, _with_codes(z)[0].levels, strict=True):
        part = values[:, None]
        if levels:
            found, counts = np.unique(values, return_counts=True)
            part = (part == found[np.argsort(-counts, kind="stable")[:_TARGET_LEVELS]]).astype(float)
        parts.append((part - part.mean(axis=0)) / (np.sqrt(part.var(axis=0).sum()) or 1))
    return np.hstack(parts)


def may_be_codes(values: Floats) -> bool:
    found = np.unique(values[:5000])  # settles most measurements cheaply
    if len(found) <= _FEW_VALUES + 1:
        found = np.unique(values)
    found = found[~np.isnan(found)]
    return 2 < len(found) <= _FEW_VALUES and bool((found == np.rint(found)).all())


def _with_codes(*sides: Coded) -> list[Coded]:
    """Takes numbers that may be codes as categories. The last side has the donors, who must cover every code."""
    values, levels = [side.values for side in sides], list(sides[0].levels)
    for c in range(len(levels)):
        if not levels[c] and may_be_codes(column := sides[-1].values[:, c]):
            codes = np.unique(column[~np.isnan(column)])
            if all((np.isin(each[:, c], codes) | np.isnan(each[:, c])).all() for each in values):
                values, levels[c] = [each.copy() for each in values], len(codes)
                for each in values:
                    each[:, c] = np.where(np.isnan(each[:, c]), np.nan, np.searchsorted(codes, each[:, c]))
    return [Coded(sides[0].names, tuple(levels), each) for each in values]


def _by_predicted_mean(x: Floats, design: Design, z: Floats, weight: Floats) -> Neighbourhoods:
    slopes = design.solve(z, weight)[1:]
    predicted = design.matrix[:, 1:] @ slopes
    variances, axes = np.linalg.eigh(predicted.T @ predicted / len(z))
    kept = int(np.clip((variances > 0.002 * variances[-1]).sum(), 1, _COMPONENTS))
    # On a grid far finer than the spread of the means, a million rows are a few thousand distinct points.
    step = 0.02 * kept**1.5 * np.sqrt(max(variances[-1], 1e-12))
    projection = slopes @ axes[:, -kept:] / step
    least = int(np.clip(np.sqrt(len(z)) / kept, 3, max(5, 10 // kept)))
    return nearest(np.rint(x[:, 1:] @ projection), np.rint(design.matrix[:, 1:] @ projection), least=least)


def _by_leaf(x: Floats, design: Design, z: Floats, weight: Floats, rng: np.random.Generator) -> Neighbourhoods:
    from sklearn.tree import DecisionTreeRegressor

    rows = rng.choice(len(z), min(len(z), _TREE_ROWS), replace=False)
    leaf = max(LEAST_DONORS, round(len(rows) ** 0.4))
    tree = DecisionTreeRegressor(min_samples_leaf=leaf, random_state=int(rng.integers(2**31)))
    tree.fit(design.matrix[rows], z[rows], sample_weight=weight[rows])
    recipient, donor = (tree.apply(each)[:, None].astype(float) for each in (x, design.matrix))
    return nearest(recipient, donor)
