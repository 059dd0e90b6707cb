"""Stage II: supervised cadre models, many at a time.

One tensor holds all models with the same number of cadres M, as exposure x part x model x column. The parts are M
rows of regression weights, M centres and the gate's feature weights d. The columns are the controls, the exposure and
a constant; centres and d stay zero in the last two.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor

from plait.domain.study import Study
from plait.risk.survey import Array

MINIBATCH = 128
_LEARNING_RATE = 0.04
_SMALLEST_CADRE = 0.03  # of the rows; a model with a smaller cadre is chosen only if all models have one
_SCORED_ROWS = 2048  # at a time

# Stochastic steps leave small values where the elastic net means zeros, so BIC also chooses where to cut them off.
_GATE_CUTS = (0.1, 0.25, 0.5)  # of the strongest feature
_WEIGHT_CUTS = (1.5, 3.0, 5.0)  # in units of 1 / sqrt(rows)


@dataclass(frozen=True)
class Problem:
    """One exposure's rows for finding cadres."""

    x: Array  # standardized controls, then the standardized exposure
    y: Array  # standardized, or -1 and 1
    weights: Array
    seed: int


@dataclass(frozen=True)
class Setting:
    cadres: int
    lambda_d: float
    lambda_w: float
    start: int


@dataclass(frozen=True)
class Fitted:
    setting: Setting
    bic: float
    lopsided: bool
    d: Array
    centres: Array
    weights: Array  # cadre by column


def grid(study: Study) -> list[list[Setting]]:
    """The settings to try, by number of cadres. One cadre has no gate and one optimum."""
    lambda_d, lambda_w = sorted(set(study.lambda_d)), sorted(set(study.lambda_w))
    return [
        [Setting(cadres, *rest) for rest in product(lambda_d, lambda_w, range(study.starts))]
        if cadres > 1
        else [Setting(1, 0.0, penalty, 0) for penalty in lambda_w]
        for cadres in sorted(set(study.cadres))
    ]


def choose(problems: Sequence[Problem], study: Study, *, binary: bool) -> list[Fitted]:
    """Each problem's model of least BIC. The problems must have equally many columns."""
    by_count = [fit(problems, settings, study, binary=binary) for settings in grid(study)]
    return [
        min((model for models in fitted for model in models), key=lambda model: (model.lopsided, model.bic))
        for fitted in zip(*by_count, strict=True)
    ]


@torch.inference_mode()
def fit(problems: Sequence[Problem], settings: Sequence[Setting], study: Study, *, binary: bool) -> list[list[Fitted]]:
    """Every setting on every problem. A model's start and minibatches do not depend on what it is fitted with."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    tables = [
        torch.tensor(
            np.column_stack([p.x, np.ones(len(p.y)), p.y, p.weights / p.weights.mean()]),
            dtype=torch.float32,
            device=device,
        )
        for p in problems
    ]
    starts = np.stack([np.stack([_start(p, setting) for setting in settings], axis=1) for p in problems])
    theta = torch.tensor(starts, dtype=torch.float32, device=device)
    firsts = np.cumsum([0, *map(len, tables)])
    order = np.stack([_minibatches(p, study.steps) + first for p, first in zip(problems, firsts, strict=False)], axis=1)
    _descend(theta, torch.cat(tables), torch.tensor(order, device=device), settings, study, binary)
    return [_pruned(own[None], table, settings, study.gamma, binary) for own, table in zip(theta, tables, strict=True)]


def _start(problem: Problem, setting: Setting) -> Array:
    cadres, varies = setting.cadres, np.ptp(problem.x[:, :-1], axis=0) > 0
    identity = [round(penalty * 1e9) for penalty in (setting.lambda_d, setting.lambda_w)]
    random = np.random.default_rng([problem.seed, cadres, setting.start, *identity])
    theta = np.zeros((2 * cadres + 1, len(varies) + 2))
    if cadres > 1:
        # Unlike slopes give the gate something to tell apart from the first step.
        theta[:cadres, -2] = np.linspace(-0.1, 0.1, cadres)
        theta[cadres:-1, :-2] = random.normal(0, 0.6 / math.sqrt(len(varies)), (cadres, len(varies))) * varies
        theta[-1, :-2] = 0.1 * varies
    return theta


def _minibatches(problem: Problem, steps: int) -> Array:
    random, rows, needed = np.random.default_rng(problem.seed), len(problem.y), steps * MINIBATCH
    epochs = [random.permutation(rows) for _ in range(math.ceil(needed / rows))]
    return np.concatenate(epochs)[:needed].reshape(steps, MINIBATCH)


def _descend(
    theta: Tensor, table: Tensor, order: Tensor, settings: Sequence[Setting], study: Study, binary: bool
) -> None:
    """Adam on the loss, then the elastic net's proximal step."""
    cadres = settings[0].cadres
    strength, mixing = torch.zeros_like(theta[0]), torch.full_like(theta[0], study.alpha_w)
    strength[:cadres, :, :-1] = theta.new_tensor([[setting.lambda_w] for setting in settings])
    strength[-1], mixing[-1] = theta.new_tensor([[setting.lambda_d] for setting in settings]), study.alpha_d
    lasso, ridge = strength * mixing, 2 * strength * (1 - mixing)
    momentum, square = torch.zeros_like(theta), torch.zeros_like(theta)
    for step, rows in enumerate(order, 1):
        done = step / len(order)
        slope = gradient(theta, table[rows], study.gamma, binary)
        momentum.lerp_(slope, 0.1)
        square.lerp_(slope.square_(), 0.02)
        rate = _LEARNING_RATE * min(1, 2.02 - 2 * done) * math.sqrt(1 - 0.98**step)
        stride = square.sqrt().add_(1e-4).reciprocal_().mul_(rate)
        theta.addcmul_(momentum, stride, value=-1 / (1 - 0.9**step))
        # At full strength from the start, the penalty would close the gate before the cadres differ.
        stride.mul_(min(1, 3 * done) ** 2)
        cut = stride * lasso
        theta.sub_(theta.clamp(-cut, cut)).div_(stride.mul_(ridge).add_(1))
        theta[:, -1].clamp_(min=0)


def _forward(theta: Tensor, rows: Tensor, gamma: float, binary: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Memberships and cadres' values, as exposure x cadre x model x row, and the values mixed by membership."""
    cadres = theta.shape[1] // 2
    centres, d = theta[:, cadres:-1], theta[:, -1:]
    # The x^2 of the squared distance is the same for every cadre and cancels in the softmax, so the gate is linear.
    gate = centres * d * (2 * gamma)
    gate[..., -1] = (gate * centres).sum(-1) * -0.5
    x = rows[..., :-2].mT.contiguous()
    shape = (len(theta), cadres, theta.shape[2], -1)
    membership = torch.bmm(gate.flatten(1, 2), x).view(shape).softmax(1)
    values = torch.bmm(theta[:, :cadres].flatten(1, 2), x).view(shape)
    if binary:
        values.mul_(-rows[:, None, None, :, -2]).clamp_(-30, 30).exp_()
    return membership, values, (membership * values).sum(1, keepdim=True)


def gradient(theta: Tensor, rows: Tensor, gamma: float, binary: bool) -> Tensor:
    """Of the mean weighted loss. Written out, it keeps far fewer large tensors than autograd would."""
    cadres = theta.shape[1] // 2
    membership, values, mixed = _forward(theta, rows, gamma, binary)
    x, y, weights = rows[..., :-2], rows[:, None, None, :, -2].contiguous(), rows[..., -1:] / rows.shape[1]
    pull = membership.mul_((1 + mixed).reciprocal_() if binary else (mixed - y).mul_(2))
    weighted, shape = x * weights, (len(theta), cadres, theta.shape[2], -1)
    by_weight = torch.bmm(((pull * values).mul_(-y) if binary else pull).flatten(1, 2), weighted).view(shape)
    by_gate = torch.bmm(values.sub_(mixed).mul_(pull).flatten(1, 2), weighted).view(shape) * gamma
    centres, d = theta[:, cadres:-1], theta[:, -1:]
    shifted = by_gate - centres * by_gate[..., -1:]
    return torch.cat([by_weight, 2 * d * shifted, (centres * (by_gate + shifted)).sum(1, keepdim=True)], dim=1)


def _scores(theta: Tensor, table: Tensor, gamma: float, binary: bool) -> tuple[Tensor, Tensor]:
    """The BIC of each of one exposure's models, and whether it has a cadre too small to test."""
    cadres, count = theta.shape[1] // 2, len(table)
    loss, sizes = theta.new_zeros(theta.shape[2]), theta.new_zeros(cadres, theta.shape[2])
    for rows in torch.split(table, _SCORED_ROWS):
        membership, _, mixed = (part[0] for part in _forward(theta, rows[None], gamma, binary))
        loss += ((mixed[0].log1p() if binary else (mixed[0] - rows[:, -2]).square()) * rows[:, -1]).sum(-1)
        sizes += (membership == membership.amax(0)).sum(-1)
    gate_features = theta[0, -1].count_nonzero(-1)
    free = theta[0, :cadres, :, :-1].count_nonzero((0, 2)) + cadres + (cadres - 1) * (gate_features + 1)
    deviance = 2 * loss if binary else count * (loss / count).clamp(min=1e-12).log()
    lopsided = (sizes.amin(0) < _SMALLEST_CADRE * count) | ((gate_features == 0) & (cadres > 1))
    return (deviance + math.log(count) * free).nan_to_num(math.inf), lopsided


def _pruned(theta: Tensor, table: Tensor, settings: Sequence[Setting], gamma: float, binary: bool) -> list[Fitted]:
    cadres = settings[0].cadres
    centres = theta[:, cadres:-1]
    influence = theta[:, -1] * (centres.amax(1) - centres.amin(1))
    sizes = torch.full_like(theta, math.inf)
    sizes[:, -1] = influence / influence.amax(-1, keepdim=True)
    sizes[:, :cadres, :, :-1] = theta[:, :cadres, :, :-1].abs() * math.sqrt(len(table))
    bic, lopsided = _scores(theta, table, gamma, binary)
    for part, cuts in ((slice(-1, None), _GATE_CUTS * (cadres > 1)), (slice(cadres), _WEIGHT_CUTS)):
        for cut in cuts:
            trial = theta.clone()
            trial[:, part] *= sizes[:, part] >= cut
            trial_bic, trial_lopsided = _scores(trial, table, gamma, binary)
            better = (trial_bic < bic) & (lopsided | ~trial_lopsided)
            theta, bic = trial.where(better[:, None], theta), trial_bic.where(better, bic)
            lopsided = trial_lopsided.where(better, lopsided)
    models = theta[0].transpose(0, 1).double().cpu().numpy()
    return [
        Fitted(setting, score, small, model[-1, :-2], model[cadres:-1, :-2], model[:cadres])
        for setting, score, small, model in zip(settings, bic.tolist(), lopsided.tolist(), models, strict=True)
    ]
