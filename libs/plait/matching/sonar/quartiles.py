"""Three quartiles of each variable within each subgroup of a source."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from plait.domain.variable import Statistics

# A group of each anchor, or "" for any. Sources that lack an anchor still share the subgroups that leave it open.
Subgroup = tuple[str, str, str]  # age, sex, race
EVERYONE: Subgroup = ("", "", "")

Quartiles = NDArray[np.float32]  # by variable, subgroup and quartile; NaN where too few have a value

SMALLEST = 20  # valid values; with fewer, quartiles are noise and come close to showing a person's value
_NORMAL_QUARTILE = 0.6745


def subgroup_rows(anchors: Sequence[NDArray[np.str_]], smallest: int) -> Mapping[Subgroup, NDArray[np.intp]]:
    """The rows of everyone and of each subgroup that is large enough. An anchor has each row's group, or ""."""
    choices = [{"": np.ones(len(own), bool)} | {g: own == g for g in np.unique(own).tolist() if g} for own in anchors]
    found = {
        (age, sex, race): np.flatnonzero(a & b & c)
        for (age, a), (sex, b), (race, c) in product(*(choice.items() for choice in choices))
    }
    return {subgroup: rows for subgroup, rows in found.items() if len(rows) >= smallest}


def quartiles(values: NDArray[np.float32], smallest: int) -> Quartiles:
    """Of each row, whose NaNs are missing values. As np.nanquantile, which is fifty times slower."""
    ordered, valid = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1, keepdims=True)
    place = np.maximum(valid - 1, 0) * np.array([0.25, 0.5, 0.75])
    low, high = (np.take_along_axis(ordered, end(place).astype(int), axis=1) for end in (np.floor, np.ceil))
    return np.where(valid >= smallest, low + (high - low) * (place % 1), np.nan).astype(np.float32)


def published_quartiles(given: Statistics) -> NDArray[np.float64]:
    """A guess for a variable without rows: a normal spread about the median, within the extremes."""
    middle = given.mean if given.median is None else given.median
    if middle is None or given.sd is None:
        return np.full(3, np.nan)
    return np.asarray(np.clip(middle + _NORMAL_QUARTILE * given.sd * np.array([-1, 0, 1]), given.min, given.max))
