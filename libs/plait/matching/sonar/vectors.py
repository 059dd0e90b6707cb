"""One vector for each variable: the meaning of its description, then the shape and the scale of its quartiles."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from plait.domain.encoding import Encode, Vectors
from plait.domain.units import unit_of
from plait.domain.variable import Variable
from plait.matching.sonar.quartiles import Quartiles
from plait.matching.views import Rows, distinct, unit
from plait.matching.wording import wordings

_DISTRIBUTION_SHARE = 0.25  # of the cosine, where both variables have text and quartiles
_CENTRING_PRIOR = 20  # texts: the mean of a few is mostly those texts themselves
_WAVES = 16


def descriptions(variables: Sequence[Variable]) -> list[str]:
    """Labels without their visit. A variable without one has the words of its name, unless that is a mere number."""
    return [
        said.label if variable.label or re.search(r"(?!var\b|col\b)\b[^\W\d_]{2}", said.label) else ""
        for variable, said in zip(variables, wordings(variables), strict=True)
    ]


def pools(variables: Sequence[Variable], described: Sequence[str]) -> Rows:
    """For each variable, the first of its source that has the same description and unit."""
    first: dict[object, int] = {}
    keys = ((v.source, text, unit_of(v)) if v.label else v.key for v, text in zip(variables, described, strict=True))
    return np.array([first.setdefault(key, row) for row, key in enumerate(keys)], np.int32)


def semantic(described: Sequence[str], encode: Encode) -> Vectors:
    """Centred, since some models find all texts alike and would leave every decision to the quartiles."""
    texts, row = distinct(described)
    vectors = encode(texts)
    present = vectors.any(axis=1, keepdims=True)
    return unit(vectors - present * vectors.sum(axis=0) / (len(texts) + _CENTRING_PRIOR))[row]


def pooled(found: Quartiles, pool: Rows) -> Quartiles:
    """Each variable's quartiles replaced by their mean over its pool."""
    sums, counts = np.zeros_like(found), np.zeros_like(found)
    np.add.at(sums, pool, np.nan_to_num(found))
    np.add.at(counts, pool, ~np.isnan(found))
    return np.divide(sums, counts, out=np.full_like(found, np.nan), where=counts > 0)[pool]


def distribution(found: Quartiles) -> Vectors:
    """Zeros for a variable without quartiles. The first subgroup is everyone.

    Shape, which no factor changes, is how subgroups depart from everyone, and how wide the quartiles lie. An absent
    subgroup is zeros, so a product runs over those that both variables have. Scale is the size of the quartiles.
    """
    overall = np.nan_to_num(found[:, 0]).astype(float)
    width, size = overall[:, 2] - overall[:, 0], np.abs(overall[:, [0, 2]]).sum(axis=1)
    departures = np.nan_to_num(found[:, 1:] - found[:, :1]).reshape(len(found), -1)
    # Departures of a fraction of the width are chance, and are not blown up to full length.
    length = np.sqrt(np.square(departures, dtype=float).sum(axis=1) + (width / 2) ** 2)
    pattern = departures / np.maximum(length, 1e-30)[:, None]
    spread = _waves(np.log(width / np.maximum(size, 1e-30) + 0.01)[:, None], 0.5)
    scale = _waves(np.arcsinh(100 * overall), 0.4)
    return unit(np.hstack([pattern, 0.5 * spread, scale]) * ~np.isnan(found[:, 0, :1]))


def joined(text: Vectors, values: Vectors) -> Vectors:
    if not values.any():
        return text
    return unit(np.hstack([(1 - _DISTRIBUTION_SHARE) ** 0.5 * text, _DISTRIBUTION_SHARE**0.5 * values]))


def _waves(numbers: NDArray[np.float64], reach: float) -> NDArray[np.float64]:
    """Fourier features: the product of two rows is about the mean of exp(-distance / reach) over their columns."""
    count = _WAVES * numbers.shape[1]
    angles = np.tile(numbers, _WAVES) * np.tan(np.pi / 2 * (np.arange(count) + 0.5) / count) / reach
    return np.asarray(np.hstack([np.cos(angles), np.sin(angles)]) / count**0.5)
