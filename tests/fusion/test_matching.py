"""Hot decks against brute force."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import plait
from plait.fusing import gower
from plait.fusion import constrained
from plait.fusion.neighbours import nearest


@given(st.integers(0, 10**6), st.integers(1, 60), st.integers(1, 4), st.sampled_from([1, 2]), st.integers(1, 8))
def test_neighbourhoods_hold_every_tie_despite_rounding(seed, donors, dimensions, power, least):
    rng = np.random.default_rng(seed)
    r, d = rng.integers(0, 6, (20, dimensions)), rng.integers(0, 6, (donors, dimensions))
    exact = (np.abs(r[:, None] - d) ** power).sum(axis=2)
    within = exact <= np.sort(exact, axis=1)[:, [min(least, donors) - 1]]
    near, values = nearest(r / 10 + 87.3, d / 10 + 87.3, power, least), rng.random(donors)
    assert near.sums(values) == approx(within @ values)
    assert within[np.arange(20), near.draw(values, rng)].all()


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 3), st.sampled_from([1, 2]), st.sampled_from([0, 3]))
def test_constrained_matching_is_optimal(seed, donors, uses, power, digits):
    rng = np.random.default_rng(seed)
    r = rng.normal(0.5, 1, (rng.integers(1, donors * uses + 1), 2)).round(digits)
    d = rng.normal(0, 1, (donors, 2)).round(digits)
    chosen, bound = constrained.assign(r, d, np.full(donors, uses), power, rng)
    costs = cdist(r, d, "minkowski", p=power)
    slots = np.repeat(costs, uses, axis=1)
    best = slots[linear_sum_assignment(slots)].sum()
    assert np.bincount(chosen).max() <= uses
    assert (costs[np.arange(len(r)), chosen].sum(), bound) == approx((best, best), abs=1e-7)


def test_the_order_of_a_large_search_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    r, d, values = rng.integers(0, 40, (2000, 2)) * 1.0, rng.integers(0, 40, (300, 2)) * 1.0, rng.random(300)
    expected = nearest(r, d, 1).sums(values)
    monkeypatch.setattr("plait.fusion.neighbours._CACHED", 0)
    assert nearest(r, d, 1).sums(values) == approx(expected)


@pytest.mark.parametrize("budget", [0, 10**9])
def test_the_stated_gap_holds_the_optimum(monkeypatch, budget):
    monkeypatch.setattr(constrained, "_PRICED_PAIRS", budget)
    monkeypatch.setattr(constrained, "_COARSE_PAIRS", 10_000)
    rng = np.random.default_rng(1)
    r, d = (pl.DataFrame(rng.normal(mean, 1, (400, 2)), ["a", "b"]) for mean in (0, 1))
    found = plait.fuse(r, d.with_columns(z=1.5), on=["a", "b"], take="z", method="constrained", distance="euclidean")
    costs = cdist(r.to_numpy(), d.to_numpy())
    total, gap = found.summary.total_distance, found.summary.gap
    assert total - gap - 1e-6 <= costs[linear_sum_assignment(costs)].sum() <= total + 1e-6
    assert (gap == 0) == bool(budget)


def test_constrained_matching_pairs_equal_rows_at_random():
    a, b = (pl.DataFrame({"x": [1.0] * 500, name: np.arange(500.0)}) for name in "yz")
    fused = plait.fuse(a, b, on="x", take="z", method="constrained").table
    assert fused["z"].n_unique() == 500
    assert abs(np.corrcoef(fused["y"], fused["z"])[0, 1]) < 0.15


def test_recipients_are_matched_on_the_values_they_have(files):
    a, b = files
    a = a.with_columns(age=pl.when(pl.col("noise") < 1).then("age"), sex=pl.when(pl.col("y") > 22).then("sex"))
    roles = {"on": ["age", "sex"], "importance": [2, 1]}
    fused = plait.fuse(a, b, take="z", method="nearest", **roles)
    least = np.nan_to_num(gower(a, b, **roles)).min(axis=1)
    assert fused.matches["distance"].to_numpy() == approx(least)
    assert plait.fuse(a, b, take="z", method="constrained", **roles).matches["donor_row"].is_unique().all()


def test_a_donor_without_a_matching_value_is_not_taken_for_near():
    b = pl.DataFrame({"x": [None, 5.0], "w": [1.0, 2.0], "z": [10, 20]})
    assert plait.fuse(pl.DataFrame({"x": [1.0], "w": [1.0]}), b, on=["x", "w"], take="z", method="nearest").table[
        "z"
    ].to_list() == [20]


def test_the_rank_hot_deck_ignores_units_and_follows_weights():
    a = pl.DataFrame({"x": [4000.0, 1000, 3000, 2000]})
    b = pl.DataFrame({"x": [1.0, 2, 3], "z": [10, 20, 30], "w": [1, 2, 1]})
    assert plait.fuse(a, b, on="x", take="z", method="rank", weight="w").table["z"][[0, 1, 2]].to_list() == [30, 10, 20]


@pytest.mark.parametrize("method", ["draws", "tree", "linear", "gamma", "hotdeck", "nearest", "random", "rank"])
def test_survey_weights_set_the_imputed_mean(method):
    b = pl.DataFrame({"x": [1.0] * 3000, "z": [1.0, 2.0, 50.0] * 1000, "w": [1, 9, 0] * 1000})
    fused = plait.fuse(b.select("x"), b, on="x", take="z", weight="w", method=method)
    assert fused.table["z"].mean() == approx(1.9, abs=0.03)
    assert fused.summary.donors == 2000
