"""Matching with limited uses of each donor, at the least total distance.

This is a transportation problem. It is solved on a few candidate pairs; its dual prices then name the pairs that
could improve it and bound the optimum from below, so the matrix of all distances is never held.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count

import numpy as np
from scipy.sparse import coo_matrix
from scipy.spatial.distance import cdist

from plait.domain.errors import InputError
from plait.fusion.neighbours import Groups
from plait.fusion.task import Floats, Rows

_MOST_PAIRS = 10**10  # of distinct recipients and distinct donors
_PRICED_PAIRS = 6 * 10**9  # over all rounds; a budget of work rather than time keeps results reproducible
_COARSE_PAIRS = 10**6  # above this, a sample is solved first for its prices
_CANDIDATES = 8  # that a round adds for each recipient
_CHUNK = 200_000  # distances at a time, to stay in cache
_EXACT = 1e-9


@dataclass(frozen=True)
class _Plan:
    recipients: Rows
    donors: Rows
    amounts: Rows
    prices: Floats  # of the recipients
    bound: float


def assign(recipient: Floats, donor: Floats, uses: Rows, power: int, rng: np.random.Generator) -> tuple[Rows, float]:
    """Each recipient's donor, and a lower bound on the total distance. `uses` are positive, and enough."""
    recipients, donors = Groups.of(recipient), Groups.of(donor)
    if len(recipients.points) * len(donors.points) > _MOST_PAIRS:
        raise InputError(
            f"Constrained matching takes up to {_MOST_PAIRS:,} pairs of distinct rows in a class. "
            "Add --classes, or round the matching variables."
        )
    capacity = np.add.reduceat(uses[donors.order], donors.starts[:-1])
    plan = _solve(recipients.points, recipients.sizes, donors.points, capacity, power, _EXACT)
    # Equal rows are paired at random: in file order, two sorted files would gain an association.
    groups = np.repeat(plan.donors, plan.amounts)
    groups = groups[np.lexsort((rng.random(len(groups)), np.repeat(plan.recipients, plan.amounts)))]
    # Within a group, every donor gives once before any gives twice.
    wanted = np.bincount(groups, minlength=len(capacity))
    group_of = np.repeat(np.arange(len(capacity)), donors.sizes)
    offers = np.minimum(uses[donors.order], wanted[group_of])
    slots = np.repeat(np.arange(len(donor)), offers)
    slots = slots[np.lexsort((rng.random(len(slots)), _turns(offers), group_of[slots]))]
    slots = slots[_turns(np.bincount(group_of[slots], minlength=len(capacity))) < wanted[group_of[slots]]]
    chosen = np.empty_like(groups)
    chosen[np.lexsort((rng.random(len(groups)), groups))] = donors.order[slots]
    return recipients.unsorted(chosen), plan.bound


def _turns(counts: Rows) -> Rows:
    """0, 1, ... within each run of the given length."""
    return np.asarray(np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts))


def _solve(r: Floats, supply: Rows, d: Floats, capacity: Rows, power: int, tolerance: float) -> _Plan:
    from ot import emd

    n, m, spare = len(r), len(d), int(capacity.sum() - supply.sum())
    prices = _first_prices(r, supply, d, capacity, power)
    pairs = np.union1d(_cheapest(r, d, prices, power)[0], _feasible(supply, capacity))
    # One more recipient takes the spare uses at no cost.
    idle = np.arange(m if spare else 0)
    masses = np.append(supply, spare)[: n + bool(spare)].astype(float)
    bound = 0.0
    for _ in range(int(np.clip(_PRICED_PAIRS // (n * m), 2, 200))):
        i, j = np.divmod(pairs, m)
        costs = np.concatenate([np.linalg.norm(r[i] - d[j], power, axis=1), np.zeros(len(idle))])
        graph = coo_matrix((costs, (np.append(i, np.full(len(idle), n)), np.append(j, idle))), (len(masses), m))
        flow, log = emd(masses, capacity.astype(float), graph, numItermax=2**62, log=True)
        offered, least = _cheapest(r, d, prices := log["v"], power)
        bound = max(bound, float(supply @ least + capacity @ prices - spare * prices.max()))
        if log["cost"] - bound <= tolerance * log["cost"]:
            break
        pairs = np.union1d(pairs, np.append(offered, _offered_back(r, d, log["u"][:n], power)))
    real = flow.row < n
    return _Plan(flow.row[real], flow.col[real], np.rint(flow.data[real]).astype(np.intp), log["u"][:n], bound)


def _first_prices(r: Floats, supply: Rows, d: Floats, capacity: Rows, power: int) -> Floats:
    """Where the files differ, near donors run out, and the nearest pairs alone are poor candidates."""
    if len(r) * len(d) <= _COARSE_PAIRS:
        return np.zeros(len(d))
    fewer, room = supply[::3] * 1000, capacity[::3]
    room = np.ceil(room * (fewer.sum() / room.sum() * capacity.sum() / supply.sum()) + 1e-6).astype(np.intp)
    return _cheapest(d, r[::3], _solve(r[::3], fewer, d[::3], room, power, 0.003).prices, power)[1]


def _feasible(supply: Rows, capacity: Rows) -> Rows:
    """Pairs that serve everyone, by filling donors in order."""
    served, filled = supply.cumsum(), capacity.cumsum()
    marks = np.union1d(served, filled[filled < served[-1]])
    return np.asarray(np.searchsorted(served, marks) * len(capacity) + np.searchsorted(filled, marks))


def _offered_back(r: Floats, d: Floats, prices: Floats, power: int) -> Rows:
    j, i = np.divmod(_cheapest(d, r, prices, power)[0], len(r))
    return np.asarray(i * len(d) + j)


def _cheapest(r: Floats, d: Floats, prices: Floats, power: int) -> tuple[Rows, Floats]:
    """For each of `r`, some of `d` at a low distance less price, as i * len(d) + j; and the lowest such value."""
    # The best of each of several interleaved stripes costs far less than the several best overall.
    stripes = np.resize(np.arange(len(d)), (-(-len(d) // _CANDIDATES), _CANDIDATES)).T.copy()
    points, paid = d[stripes.ravel()], prices[stripes.ravel()]

    def price(rows: Rows) -> tuple[Rows, Floats]:
        reduced = cdist(r[rows], points, "cityblock" if power == 1 else "euclidean")
        reduced -= paid
        reduced = reduced.reshape(len(rows), *stripes.shape)
        best = reduced.argmin(axis=2)
        least = np.take_along_axis(reduced, best[:, :, None], axis=2).min(axis=(1, 2))
        return (rows[:, None] * len(d) + stripes[np.arange(_CANDIDATES), best]).ravel(), least

    with ThreadPoolExecutor(cpu_count()) as threads:
        found = list(threads.map(price, np.array_split(np.arange(len(r)), min(len(r), len(r) * len(d) // _CHUNK + 1))))
    return np.concatenate([pairs for pairs, _ in found]), np.concatenate([least for _, least in found])
