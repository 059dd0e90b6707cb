import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal
from scipy import stats

import plait
from plait.risk.cadres import gradient
from plait.risk.survey import p_of_equality, p_value


@pytest.fixture(scope="module")
def result(survey, plan):
    return plait.study(plan, data=survey)


@pytest.mark.parametrize("binary", [False, True])
def test_the_gradient_is_that_of_the_papers_loss(binary):
    random = torch.Generator().manual_seed(0)
    theta, rows = (torch.randn(shape, generator=random, dtype=torch.float64) for shape in [(2, 7, 4, 6), (2, 50, 8)])
    theta[:, -1], theta[:, 3:, :, -2:] = theta[:, -1].abs() / 10, 0
    rows[..., -3], rows[..., -2], rows[..., -1] = 1, rows[..., -2].sign(), rows[..., -1].abs()
    x, y, weight = rows[:, None, None, :, :-2], rows[:, None, :, -2], rows[:, None, :, -1]
    free = theta.clone().requires_grad_()
    w, c, d = free[:, :3, :, None], free[:, 3:6, :, None, :-2], free[:, 6:, :, None, :-2]
    g, e = (-5 * (d * (x[..., :-2] - c) ** 2).sum(-1)).softmax(1), (w * x).sum(-1)
    loss = (g * (-y[:, None] * e).exp()).sum(1).log1p() if binary else ((g * e).sum(1) - y) ** 2
    (loss * weight).mean(-1).sum().backward()
    torch.testing.assert_close(gradient(theta, rows, 5, binary), free.grad)


@pytest.mark.parametrize("response", ["y", "ill"])
def test_effects_that_cancel_are_found_in_the_planted_subgroups(survey, plan, response):
    found = plait.study(plan | {"response": response}, data=survey)
    whole, young, old = found.results.filter(exposure="planted").rows(named=True)
    assert whole["p"] > 0.05
    assert young["estimate"] < 0 < old["estimate"]
    assert max(young["q"], old["q"], old["q_difference"]) < 1e-6
    assert "lower age" in young["description"]
    assert "higher age" in old["description"]
    assert found.results.filter(exposure="inert")["subpopulation"].to_list() == ["all"]
    # With two even groups, agreement of 95% is an adjusted Rand index of 0.81.
    assert ((plait.assign(found, survey)["planted_cadre"] == 2) == (survey["age"] > 50)).mean() > 0.95


def test_q_covers_the_whole_cohort_the_cadres_and_their_difference(result):
    table = result.results
    expected = stats.false_discovery_control([*table["p"], table["p_difference"].max()])
    np.testing.assert_allclose([*table["q"], table["q_difference"].max()], expected)


def test_tested_rows_have_no_say_in_the_cadres(survey, plan, result):
    def scrambling(function, batches):
        return (function(replace(batch, y=np.where(batch.discovery, batch.y, -batch.y))) for batch in batches)

    changed = plait.study(plan, data=survey, map=scrambling)
    assert changed.models == result.models
    cadres = pl.col("subpopulation") != "all"
    np.testing.assert_allclose(changed.results.filter(cadres)["estimate"], -result.results.filter(cadres)["estimate"])


def test_same_rows_tests_every_row(survey, plan):
    table = plait.study(plan | {"inference": "same-rows", "cadres": [2]}, data=survey).results
    assert table.filter(exposure="planted")["n"][1:].sum() == len(survey)


def test_the_split_into_batches_changes_nothing(survey, plan, result):
    def backwards(function, batches):
        calls = pickle.loads(pickle.dumps([(function, batch) for batch in batches]))  # as a cluster sends them
        return [pickle.loads(pickle.dumps(work(batch))) for work, batch in calls][::-1]

    apart = plait.study(plan, data=survey, map=backwards, batch_size=1)
    assert_frame_equal(apart.results, result.results, check_exact=True)


def test_without_an_effect_few_cadres_are_significant(survey, plan):
    random = np.random.default_rng(1)
    noise = {f"e{number}": random.normal(size=1500) for number in range(128)}
    forced = {"exposures": [{"columns": list(noise)}], "cadres": [3], "lambda_d": [0.001], "starts": 1, "steps": 150}
    table = plait.study(plan | forced, data=survey.head(1500).with_columns(**noise), batch_size=64).results
    p = table.filter(pl.col("subpopulation") != "all")["p"].drop_nulls()
    assert len(p) > 300
    assert 0.01 < (p < 0.05).mean() <= 0.06


def test_the_difference_of_two_is_a_t_test():
    found = p_of_equality(np.array([1.0, 3.0]), np.array([[0.5, 0.1], [0.1, 0.7]]), 12)
    assert found == pytest.approx(p_value(2, 1, 12))


def test_assigning_needs_only_what_the_gate_uses(result):
    assigned = plait.assign(result, pl.DataFrame({"id": ["a", "b", "c"], "age": [25, None, 75]}), keep=["id"])
    assert assigned.rows() == [("a", 1), ("b", None), ("c", 2)]
