"""Results against those of R and StatMatch."""

import json
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from pytest import approx

import plait
from plait.fusing import gower
from plait.fusion.coding import code
from plait.fusion.comparison import compare
from plait.fusion.neighbours import nearest
from plait.fusion.validation import errors

CATEGORIES = ["sex", "marital", "area5", "edu7"]


@pytest.fixture(scope="module")
def paper(shared):
    folder = shared / "data" / "oracles"
    split = pl.read_csv(folder / "fusion-split.csv", infer_schema_length=None)
    whole = {name: split.filter(file=name) for name in "AB"}
    seen = {"A": whole["A"].select("BMXWAIST", "BMXBMI"), "B": whole["B"].select("BMXWAIST", "LBXTC")}
    return json.loads((folder / "fusion.json").read_text()), whole, seen


@pytest.fixture(scope="module")
def statmatch(shared):
    folder = shared / "data" / "oracles"
    a, b = (pl.read_csv(folder / f"statmatch-samples/samp.{name}.csv.gz", infer_schema_length=None) for name in "AB")
    return json.loads((folder / "statmatch.json").read_text()), a, b


@pytest.mark.parametrize(
    ("method", "key"), [("linear", "linear"), ("gamma", "gamma_log"), ("hotdeck", "hot_deck_tie_mean")]
)
def test_the_papers_methods_in_both_directions(paper, method, key):
    oracle, whole, seen = paper
    both = plait.fuse(seen["B"], seen["A"], on="BMXWAIST", take="BMXBMI", give="LBXTC", method=method)
    rel = 1e-7 if method == "gamma" else 1e-9
    for fused, case in zip((both, both.reverse), oracle["results"], strict=True):
        want, imputed = case[key], fused.table[case["imputed"]].to_numpy()
        true = whole[case["recipient"]][case["imputed"]].to_numpy().astype(float)
        assert imputed[:5] == approx(want["first5"], rel)
        assert asdict(errors(true, imputed)) == approx({m.lower(): want[m] for m in ("ARB", "ASRB", "AAB", "ASD")}, rel)
        assert imputed.std() / true.std() == approx(want["sd_imputed_over_sd_true"], rel)
        assert fused.bounds.correlations["fused"].item() == approx(want["cor_with_other"], rel)
        assert fused.bounds.correlations.select("low", "independent", "high").row(0) == approx(
            tuple(oracle["correlation_bounds_y_z"].values()), 1e-9
        )
        if method != "hotdeck":
            model = fused.coefficients
            assert model["estimate"].to_list() == approx(want["coef"], rel)
            assert model["se"].to_list() == approx(want["se"], rel)
            assert model["dispersion"][0] == approx(want.get("pearson_dispersion") or want["sigma"] ** 2, rel)
            assert method == "linear" or model["deviance"][0] == approx(want["deviance"], rel)


def test_the_papers_distances_and_ties(paper):
    oracle, _, seen = paper
    for case in oracle["results"]:
        a, b = (seen[case[role]].select("BMXWAIST").to_numpy() for role in ("recipient", "donor"))
        near, want = nearest(a, b, 1), case["hot_deck_tie_mean"]
        assert near.distances().sum() == approx(want["total_distance_cm"], 1e-9)
        assert (near.sums(np.ones(len(b))) > 1).sum() == want["recipients_with_ties"]
    fused = plait.fuse(seen["B"], seen["A"], on="BMXWAIST", take="BMXBMI", method="constrained", distance="manhattan")
    assert fused.summary.total_distance == approx(oracle["constrained_total_distance_cm_B_from_A"], 1e-9)


def test_bounds_hold_the_truth_where_conditional_independence_fails(paper, shared):
    want, x = paper[0]["conditional_independence_failure"], ["RIDAGEYR", "RIAGENDR"]
    table = pl.read_parquet(shared / "data/nhanes-ewas/table.parquet", columns=["SEQN", *x, "BMXBMI", "LBDHDD"])
    table, in_a = table.drop_nulls().sort("SEQN").drop("SEQN"), pl.int_range(pl.len()) % 5 < 3
    a, b = table.filter(in_a).drop("LBDHDD"), table.filter(~in_a).drop("BMXBMI")
    found = plait.fuse(a, b, on=x, take="LBDHDD", method="pmm", draws=1).bounds.correlations.row(0, named=True)
    assert [found[key] for key in ("low", "independent", "high")] == approx(list(want["bounds"].values()), 1e-9)
    assert found["low"] < want["true_correlation"] < found["fused"] - 0.2


@pytest.mark.parametrize("number", range(10))
def test_hot_deck_totals(statmatch, number):
    oracle, a, b = statmatch
    case = oracle["hot_deck"]["cases"][number]
    a, b = a.head(case["recipient_rows"]), b.head(case["donor_rows"]).with_columns(one=1.0)
    fused = plait.fuse(
        a,
        b,
        on=case["match"],
        take="labour5",
        classes=case["classes"],
        categorical=CATEGORIES,
        distance=case["distance"].lower(),
        method="constrained" if case["constrained"] else "nearest",
        max_uses=case.get("max_uses_per_donor", 1),
    )
    distance, donors = fused.matches["distance"], fused.matches["donor_row"]
    assert distance.sum() == approx(case["total_distance"], 1e-9)
    assert fused.table["labour5"].equals(b["labour5"].gather(donors))
    assert all(a[name].equals(b[name].gather(donors)) for name in case["classes"])
    if case["constrained"]:
        assert (donors.unique_counts().max(), fused.summary.gap) == (case["max_uses_per_donor"], 0)
    else:
        assert (distance.max(), (distance == 0).sum()) == approx((case["max_distance"], case["recipients_at_zero"]))
    if "total_tied_donors" in case:
        parts = [t.partition_by(case["classes"], as_dict=True) if case["classes"] else {(): t} for t in (a, b)]
        pairs = [[part[key][case["match"]].to_numpy() * 1.0 for part in parts] for key in parts[0]]
        assert sum(nearest(r, d, 1).sums(np.ones(len(d))).sum() for r, d in pairs) == case["total_tied_donors"]


def test_gower_distances(statmatch):
    want, a, b = statmatch[0]["gower"], statmatch[1].head(6), statmatch[2].head(8)
    on, row = want["variables"], pl.int_range(pl.len())

    def check(a, b, expected, **settings):
        assert gower(a, b, on, **{"categorical": CATEGORIES} | settings) == approx(np.array(expected), 1e-9)

    check(a, b, want["plain"])
    check(a, b, want["weighted"]["distances"], importance=want["weighted"]["weights"])
    gaps = a.with_columns(age=pl.when(row != 1).then("age")), b.with_columns(marital=pl.when(row != 2).then("marital"))
    check(*gaps, want["missing"]["distances"])
    # StatMatch ranks each file by itself, which puts equal answers apart. Plait ranks both together.
    ranked = (each.with_columns(pl.col("edu7").rank("dense")) for each in (a, b))
    check(*ranked, want["ordinal"]["distances"], categorical=CATEGORIES[:3], ordinal=["edu7"])
    assert (a["edu7"][0], gower(a, b, ["edu7"], ordinal=["edu7"])[0, 0]) == (b["edu7"][0], 0)


@pytest.mark.parametrize("number", range(2))
def test_frechet_bounds(statmatch, number):
    oracle, a, b = statmatch
    case = oracle["frechet"]["cases"][number]
    roles = {"on": case["x"], "versus": case["y"], "take": case["z"], "weight": case["weight"] or ""}
    found = plait.fuse(a, b, **roles, categorical=["sex", "labour5"], method="nearest").bounds.frechet
    cells = found.select("versus_level", "level", "low_without_x", "low", "independent", "high", "high_without_x")
    assert len(cells) == len(case["cells"])
    for cell in case["cells"]:
        y, z, *shares = cell.values()
        assert cells.filter(versus_level=y, level=z).row(0)[2:] == approx(tuple(shares), 1e-9)
    assert (found["high"] - found["low"]).mean() == approx(case["mean_width"]["av.cx"], 1e-9)


@pytest.mark.parametrize("number", range(4))
def test_comparison_of_proportions(statmatch, number):
    oracle, *files = statmatch
    case = oracle["compare_proportions"]["cases"][number]
    cells, _ = code([each.select(pl.concat_str(case["variables"])).to_series() for each in files], categorical=True)
    weights = [each["ww"].to_numpy() if case["weight"] else np.ones(len(each)) for each in files]
    found = compare(*(each.astype(int) for each in cells), weights, b_is_reference=case["b_is_reference"])
    want = [case[key] for key in ("tvd", "overlap", "Bhatt", "Hell", "Pearson", "df", "q0.05")]
    assert list(asdict(found).values())[:7] == approx(want, 1e-9)
