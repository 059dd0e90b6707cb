"""Each method, from a task to imputed values."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from plait.domain.errors import InputError
from plait.domain.fusion import FusionOptions
from plait.domain.progress import Progress, silent
from plait.fusion import regression
from plait.fusion.distances import space
from plait.fusion.draws import Sampler
from plait.fusion.neighbours import nearest
from plait.fusion.task import Block, Floats, Rows, Task, blocks


@dataclass(frozen=True)
class Imputation:
    """A target's value is its mean if it has one here, and otherwise the donor's."""

    donors: list[Rows] = field(default_factory=list)  # for each draw
    means: dict[str, Floats] = field(default_factory=dict)
    distances: Floats | None = None
    gap: float | None = None
    fits: dict[str, regression.Fit] = field(default_factory=dict)  # where one model serves all recipients

    def values(self, task: Task, target: int) -> Floats:
        """In the first draw."""
        name = task.z.names[target]
        return self.means[name] if name in self.means else task.z.values[self.donors[0], target]


def impute(task: Task, options: FusionOptions, progress: Progress = silent) -> Imputation:
    """`draws` must have been settled as pmm or tree."""
    progress("Matching", 0, 1)
    if options.method in ("pmm", "tree"):
        sampler, donors = Sampler(task, options.method, options.seed), []
        for number in range(options.draws):
            donors.append(sampler.draw(number)[0])
            progress("Matching", number + 1, options.draws)
        return Imputation(donors)
    if options.method in ("linear", "gamma"):
        return _regression(task, options)
    return _constrained(task, options) if options.method == "constrained" else _hot_deck(task, options)


def _regression(task: Task, options: FusionOptions) -> Imputation:
    for name, levels, values in zip(task.z.names, task.z.levels, task.z.values.T, strict=True):
        if levels:
            raise InputError(f"{name} is a category, which has no mean. Use the default method, draws.")
        if options.method == "gamma" and (values <= 0).any():
            raise InputError(
                f"Donor column {name}, row {task.donor.row[(values <= 0).argmax()] + 1:,}: is zero or negative, and "
                "gamma regression needs positive values. Use the default method, draws, or linear."
            )
    model = regression.gamma if options.method == "gamma" else regression.linear
    means, fits = {name: np.empty(len(task.recipient)) for name in task.z.names}, {}
    for block in blocks(task):
        recipient, donor = block.x(task)
        design, weight = regression.Design(donor.expanded()), task.donor.weight[block.donors]
        if len(weight) <= design.rank():
            raise block.too_few(task, "a regression needs more donors than coefficients")
        for name, y in zip(task.z.names, task.z.values[block.donors].T, strict=True):
            means[name][block.recipients], fits[name] = model(design, y, weight, recipient.expanded())
    whole = len(block.recipients) == len(task.recipient) and len(block.columns) == len(task.donor.x.names)
    return Imputation(means=means, fits=fits if whole else {})


def _placed(task: Task, options: FusionOptions) -> Iterator[tuple[Block, Floats, Floats, int]]:
    """Each block, its recipients and donors as points, and the power of the distance."""
    spaces = cache(lambda columns: space(task, columns, options))
    for block in blocks(task):
        recipient, donor = block.x(task)
        if options.method == "rank" and block.columns:
            weights = task.recipient.weight[block.recipients], task.donor.weight[block.donors]
            yield block, _ranks(recipient.values[:, 0], weights[0]), _ranks(donor.values[:, 0], weights[1]), 1
        else:
            own = spaces(block.columns)
            yield block, own.points(recipient), own.points(donor), own.power


def _ranks(values: Floats, weight: Floats) -> Floats:
    """The weighted share of values up to each."""
    places = np.unique(values, return_inverse=True)[1]
    running = np.bincount(places, weight if weight.any() else None).cumsum()
    return np.asarray(running[places, None] / running[-1])


def _hot_deck(task: Task, options: FusionOptions) -> Imputation:
    if options.method == "rank" and task.donor.x.levels != (0,):
        raise InputError("The rank hot deck needs exactly one numeric variable in --on.")
    size, rng = len(task.recipient), np.random.default_rng(options.seed)
    averaged = [c for c, levels in enumerate(task.z.levels) if options.method == "hotdeck" and not levels]
    drawn = len(averaged) < len(task.z.names)
    donors, distances, means = np.empty(size, np.intp), np.empty(size), np.empty((len(averaged), size))
    for block, recipient, donor, power in _placed(task, options):
        near = nearest(recipient, donor, power, options.neighbours if options.method == "random" else 1)
        weight = task.donor.weight[block.donors]
        distances[block.recipients] = near.distances()
        if drawn:
            donors[block.recipients] = block.donors[near.draw(weight, rng)]
        if averaged:
            total = near.sums(weight)
            for mean, c in zip(means, averaged, strict=True):
                mean[block.recipients] = near.sums(weight * task.z.values[block.donors, c]) / total
    found = Imputation([donors] * drawn, {task.z.names[c]: mean for c, mean in zip(averaged, means, strict=True)})
    return found if options.method == "random" else replace(found, distances=distances)


def _constrained(task: Task, options: FusionOptions) -> Imputation:
    from plait.fusion.constrained import assign

    size, rng = len(task.recipient), np.random.default_rng(options.seed)
    donors, distances, left = np.empty(size, np.intp), np.empty(size), np.full(len(task.donor), options.max_uses)
    bound = 0.0
    for block, recipient, donor, power in _placed(task, options):
        uses = left[block.donors]
        if uses.sum() < len(recipient):
            raise block.too_few(task, "there are more recipients than uses of donors, which --max-uses raises")
        free = np.flatnonzero(uses)
        chosen, least = assign(recipient, donor[free], uses[free], power, rng)
        # If recipients with more matching values went first, the optimum may have left these any donor.
        bound += least if (uses == options.max_uses).all() else nearest(recipient, donor, power).distances().sum()
        donors[block.recipients] = block.donors[free[chosen]]
        distances[block.recipients] = np.linalg.norm(recipient - donor[free[chosen]], power, axis=1)
        np.subtract.at(left, donors[block.recipients], 1)
    gap = float(distances.sum() - bound)
    return Imputation([donors], distances=distances, gap=gap if gap > 1e-8 * max(distances.sum(), 1) else 0.0)
