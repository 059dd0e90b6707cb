import numpy as np
import polars as pl
import pytest
from pytest import approx

import plait


def test_draws_keep_spread_margins_and_relations_where_means_do_not(files):
    a, b = files
    fused = plait.fuse(a, b, on=["age", "sex"], take=["z", "smoker"])
    table, bounds = fused.table, fused.bounds.correlations.row(0, named=True)
    draws = [table[name] for name in ("z", *(f"z_draw{n}" for n in range(2, 11)))]
    assert np.mean([each.std() for each in draws]) == approx(b["z"].std(), rel=0.05)
    assert np.mean([np.polyfit(a["age"], each, 1)[0] for each in draws]) == approx(0.5, abs=0.08)
    assert (table.filter(sex="male")["smoker"] == "yes").mean() == approx(0.5, abs=0.1)
    assert len(table.join(b, left_on=["z_draw3", "smoker_draw3"], right_on=["z", "smoker"])) == len(a)
    assert bounds["fused"] == approx(bounds["independent"], abs=0.1)
    means = plait.fuse(a, b, on=["age", "sex"], take="z", method="linear")
    assert means.margins["sd_ratio"].item() < 0.7
    assert means.bounds.correlations["fused"].item() > bounds["independent"] + 0.1


def test_the_tree_is_used_only_where_it_validates_better():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(-2, 2, (3000, 2)), rng.normal(0, 0.3, 3000)
    frame = pl.DataFrame(x, ["a", "b"])
    for z, method in ((x[:, 0] + x[:, 1], "pmm"), (x[:, 0] ** 2 * np.sign(x[:, 1]), "tree")):
        fused = plait.fuse(frame, frame.with_columns(z=z + noise), on=["a", "b"], take="z", draws=1)
        assert fused.summary.method == method
        assert np.corrcoef(fused.table["z"], z)[0, 1] > 0.85


def test_numeric_codes_are_not_taken_for_a_scale():
    rng = np.random.default_rng(0)
    code = rng.integers(1, 4, 600)
    b = pl.DataFrame({"code": code, "age": rng.uniform(size=600), "z": 10.0 * (code == 2) + rng.normal(size=600)})
    table = plait.fuse(b.drop("z"), b, on=["code", "age"], take="z", method="pmm").table
    assert table.filter(code=2)["z"].min() > 5


def test_intervals_cover():
    """benchmarks/fusion.py has the full simulation; this one is large enough to catch a wrong variance."""
    rng, scores = np.random.default_rng(0), []
    for seed in range(80):
        x = rng.normal(size=(2, 150))
        b = pl.DataFrame({"x": x[1], "z": 0.5 * x[1] + rng.normal(size=150)})
        fused = plait.fuse(pl.DataFrame({"x": x[0]}), b, on="x", take="z", method="pmm", draws=1, seed=seed)
        found = fused.pool(lambda table: (table["z"].mean(), table["z"].var() / 150), models=10, repeats=4)
        scores.append((found["low"].item() < 0 < found["high"].item(), found["se"].item() ** 2))
    covered, variance = np.mean(scores, axis=0)
    assert covered > 0.87
    assert variance == approx((0.25 + 1 + 0.1 + 0.025) / 150, rel=0.2)


def test_rubins_rules():
    found = plait.pool([1, 2, 3], [0.5, 1, 1.5])
    assert found["estimate", "se", "df"].row(0) == approx((2, (7 / 3) ** 0.5, 2 * (7 / 4) ** 2))
    several = plait.pool([[1, 1], [1, 2], [1, 3]], [[4, 0.5], [4, 1], [4, 1.5]])
    assert several["high"].to_list() == approx([1 + 2 * 1.959964, found["high"].item()])
    with pytest.raises(plait.InputError, match="two draws"):
        plait.pool([1], [1])


def test_a_seed_repeats_the_result(files):
    one, same, other = (plait.fuse(*files, on="age", take="z", method="pmm", seed=seed).table for seed in (1, 1, 2))
    assert one.equals(same)
    assert not one.equals(other)


def test_matching_variables_are_chosen_for_what_they_predict(files):
    a, b = (each.with_row_index("id").with_columns(year=year) for each, year in zip(files, (2001, 2009), strict=True))
    assert set(plait.fuse(a, b, take="z", method="nearest").summary.on) == {"age", "sex"}
