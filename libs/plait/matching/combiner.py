"""Turns the features of a pair into log-odds, as a sum over the kinds of evidence."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np
from numpy.typing import NDArray

from plait.matching.views import Scores

Features = Mapping[str, NDArray[np.floating]]

_CHUNK = 1 << 14


@dataclass(frozen=True)
class Term:
    """One kind of evidence: a small network that never falls as a likeness rises."""

    features: list[str]
    hidden: list[list[float]]  # a row per feature
    offsets: list[float]
    output: list[float]
    linear: list[float]
    bias: float

    def __call__(self, features: Features) -> Scores:
        hidden, offsets, output, linear = (
            np.array(weights, np.float32) for weights in (self.hidden, self.offsets, self.output, self.linear)
        )
        columns = [features[name] for name in self.features]
        weight = np.empty(len(columns[0]), np.float32)
        for start in range(0, len(weight), _CHUNK):
            x = np.array([column[start : start + _CHUNK] for column in columns], np.float32)
            weight[start : start + _CHUNK] = output @ np.tanh(hidden.T @ x + offsets[:, None]) + linear @ x + self.bias
        return weight


@dataclass(frozen=True)
class Pass:
    prior: float
    terms: dict[str, Term]

    def weights(self, features: Features) -> dict[str, Scores]:
        return {evidence: term(features) for evidence, term in self.terms.items()}

    def __call__(self, features: Features) -> Scores:
        with ThreadPoolExecutor(os.cpu_count()) as pool:  # NumPy lets go of the interpreter
            return np.asarray(sum(pool.map(lambda term: term(features), self.terms.values())) + np.float32(self.prior))


@cache
def shipped_passes() -> list[Pass]:
    """The first pass sees each pair alone; later ones also see the scores that the pass before gave its neighbours."""
    return msgspec.json.decode(files(__package__).joinpath("combiner.json").read_bytes(), type=list[Pass])
