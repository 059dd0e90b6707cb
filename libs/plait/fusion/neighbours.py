"""Nearest donors, with every tie. Identical rows are searched once, since survey variables repeat a great deal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from plait.fusion.task import Floats, Rows

_ROUNDING = 1e-13  # of a coordinate, relative to the largest; 0.3 - 0.2 and 0.2 - 0.1 must tie
_CELLS = 2_000_000  # of one query's answer
_THREADED = 2_000  # queries from which threads repay their start
_CACHED = 50_000  # points beyond which the search waits on memory


@dataclass(frozen=True)
class Groups:
    """Rows with equal points: group g is order[starts[g]:starts[g + 1]]."""

    points: Floats
    order: Rows
    starts: Rows

    @staticmethod
    def of(points: Floats) -> "Groups":
        # Sorting one projection is much quicker than sorting rows. A collision only splits a group in two.
        order = np.argsort(points @ np.exp(-np.arange(points.shape[1]) / np.pi))
        ordered = points.take(order, axis=0)
        changes = np.flatnonzero((ordered[1:] != ordered[:-1]) @ np.ones(points.shape[1], bool))
        starts = np.concatenate([[0], changes + 1, [len(points)]])
        return Groups(ordered.take(starts[:-1], axis=0), order, starts)

    @cached_property
    def sizes(self) -> Rows:
        return np.diff(self.starts)

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values[self.order], self.starts[:-1])

    def unsorted(self, ordered: np.ndarray) -> np.ndarray:
        """From the order of the groups back to that of the rows."""
        restored = np.empty_like(ordered)
        restored[self.order] = ordered
        return restored

    def spread(self, values: Floats) -> Floats:
        """Each group's value for each of its rows."""
        return self.unsorted(np.repeat(values, self.sizes, axis=0))


@dataclass(frozen=True)
class Neighbourhoods:
    """Recipient group r may take from the donor groups members[starts[r]:starts[r + 1]]."""

    recipients: Groups
    donors: Groups
    members: Rows
    starts: Rows
    closest: Floats

    def distances(self) -> Floats:
        return self.recipients.spread(self.closest)

    def sums(self, values: Floats) -> Floats:
        """For each recipient, the sum over its donors."""
        return self.recipients.spread(np.add.reduceat(self.donors.sums(values)[self.members], self.starts[:-1]))

    def draw(self, weight: Floats, rng: np.random.Generator) -> Rows:
        """For each recipient, one of its donors, in proportion to weight."""
        first, last = (np.repeat(ends, self.recipients.sizes) for ends in (self.starts[:-1], self.starts[1:]))
        groups = self.members[_draw_between(self.donors.sums(weight)[self.members], first, last, rng)]
        starts, order = self.donors.starts, self.donors.order
        return self.recipients.unsorted(order[_draw_between(weight[order], starts[groups], starts[groups + 1], rng)])


def _draw_between(weight: Floats, first: Rows, last: Rows, rng: np.random.Generator) -> Rows:
    running = np.concatenate([[0], np.cumsum(weight)])
    low = running[first]
    drawn = np.searchsorted(running, low + rng.random(len(first)) * (running[last] - low), side="right") - 1
    return np.asarray(np.clip(drawn, first, last - 1))


def nearest(recipient: Floats, donor: Floats, power: int = 2, least: int = 1) -> Neighbourhoods:
    """For each recipient, its `least` nearest donors and all that tie with the farthest of them."""
    recipients, donors = Groups.of(recipient), Groups.of(donor)
    tree = KDTree(donors.points, leafsize=24, balanced_tree=False, compact_nodes=False)
    tolerance = _ROUNDING * donor.shape[1] * max(np.abs(each.points).max() for each in (recipients, donors))
    least, closest = min(least, len(donor)), np.empty(len(recipients.points))
    owners, members = [], []
    pending, width = np.arange(len(closest)), least + 1
    if len(pending) > _CACHED:  # in the order of a tree of their own, successive queries visit the same donors
        pending = KDTree(recipients.points, leafsize=128, balanced_tree=False, compact_nodes=False).indices
    while len(pending):
        width, tied = min(width, tree.n), []
        for rows in np.array_split(pending, -(-len(pending) * width // _CELLS)):
            workers = -1 if len(rows) > _THREADED else 1
            apart, found = tree.query(recipients.points[rows], range(1, width + 1), p=power, workers=workers)
            closest[rows] = radius = apart[:, 0]
            if least > 1:
                radius = apart[np.arange(len(rows)), (donors.sizes[found].cumsum(axis=1) >= least).argmax(axis=1)]
            within = apart <= radius[:, None] + tolerance
            if width < tree.n:  # where the last one found ties, more may
                tied.append(rows[within[:, -1]])
                within[within[:, -1].copy()] = False
            cells = np.flatnonzero(within)
            owners.append(rows[cells // width])
            members.append(found.ravel()[cells])
        pending, width = np.concatenate([pending[:0], *tied]), width * 4
    owner = np.concatenate(owners)
    starts = np.concatenate([[0], np.bincount(owner).cumsum()])
    return Neighbourhoods(
        recipients, donors, np.concatenate(members)[np.argsort(owner, kind="stable")], starts, closest
    )
