"""Against the answers of R's survey package."""

import json

import numpy as np
import polars as pl
import pytest

import plait
from plait.domain.formula import parse
from plait.risk.survey import Sample, fit_glm

DESIGN = {"strata": "SDMVSTRA", "psu": "SDMVPSU"}
FAMILIES = {"gaussian": "gaussian", "quasibinomial": "binomial", "Gamma": "gamma"}


@pytest.fixture(scope="module")
def nhanes(shared):
    return pl.read_parquet(shared / "data/nhanes-ewas/table.parquet")


def oracle(shared, name):
    return json.loads((shared / f"data/oracles/{name}.json").read_text())


def formula(term):
    name = term["column"]
    if "op" in term:
        return f"{name} {term['op']} {term['value']}"
    return {"numeric": name, "log": f"log({name})", "factor": f"{name} if {name} in {term.get('levels')} else None"}[
        term["as"]
    ]


def whole_design(table, lonely="adjust"):
    units, psu = np.unique(table["SDMVSTRA"].to_numpy() * 10 + table["SDMVPSU"].to_numpy(), return_inverse=True)
    return Sample(psu, np.unique(units // 10, return_inverse=True)[1], lonely)


def declared(table, case):
    unit = pl.col("SDMVSTRA") * 10 + pl.col("SDMVPSU")
    deleted, zeroed = ([10 * s + p for s, p in case.get(key, [])] for key in ("delete_psus", "zero_weight_psus"))
    weight = pl.when(unit.is_in(zeroed)).then(0).otherwise(case["weight"])
    return table.filter(~unit.is_in(deleted)).with_columns(w=weight)


def numbers(table, text):
    return parse(text).evaluate(table).cast(pl.Float64).to_numpy()


@pytest.mark.parametrize("number", range(17))
def test_a_study_of_the_first_term(shared, nhanes, number):
    case = oracle(shared, "svyglm")["cases"][number]
    terms, expected = {f"t{place}": term for place, term in enumerate(case["terms"])}, case["expected"]
    plan = {
        "design": DESIGN | {"weight": "w", "lonely_psu": case.get("lonely_psu", "fail")},
        "derive": {"y": formula(case["response"])} | {name: formula(term) for name, term in terms.items()},
        "include": [formula(condition) for condition in case.get("domain", [])],
        "response": "y",
        "family": FAMILIES[case["family"]],
        "controls": {
            "numeric": [name for name, term in terms.items() if term["as"] != "factor"][1:],
            "categorical": [name for name, term in terms.items() if term["as"] == "factor"],
        },
        "exposures": [{"columns": ["t0"], "standardize": False}],
        "cadres": [1],
    }
    if "error" in expected:
        with pytest.raises(plait.InputError, match="only one PSU"):
            plait.study(plan, data=declared(nhanes, case))
        return
    row, wanted = plait.study(plan, data=declared(nhanes, case)).results.row(0, named=True), expected["coefficients"][1]
    assert (row["n"], row["df"]) == (expected["n_used"], expected["df_residual"])
    for key in ("estimate", "se", "p"):
        assert row[key] == (wanted[key] and pytest.approx(wanted[key], rel=1e-6, abs=0))
    assert (row["note"] == "no residual degrees of freedom") == (wanted["p"] is None)


def test_every_coefficient(shared, nhanes):
    for case in oracle(shared, "svyglm")["cases"]:
        if "error" in (expected := case["expected"]):
            continue
        table, columns = declared(nhanes, case), []
        for term in case["terms"]:
            values = numbers(table, formula(term))
            indicators = [np.where(np.isnan(values), np.nan, values == level) for level in term.get("levels", [])[1:]]
            columns += indicators or [values]
        x, y, weights = np.column_stack(columns), numbers(table, formula(case["response"])), numbers(table, "w")
        inside = [numbers(table, formula(condition)) == 1 for condition in case.get("domain", [])]
        rows = np.flatnonzero(np.all([weights > 0, ~np.isnan(x.sum(axis=1) + y), *inside], axis=0))
        sample = whole_design(table, case.get("lonely_psu", "fail"))
        fit = fit_glm(x[rows], y[rows], weights[rows], FAMILIES[case["family"]])
        errors = np.sqrt(sample.covariance(sample.totals(rows, fit.influence)).diagonal())
        for key, found in (("estimate", fit.coefficients), ("se", errors)):
            np.testing.assert_allclose(
                found, [term[key] for term in expected["coefficients"]], 1e-6, err_msg=case["id"]
            )


def test_means(shared, nhanes):
    sample, weights = whole_design(nhanes), numbers(nhanes, "WTMEC2YR")
    for case in oracle(shared, "svymean")["cases"]:
        values = numbers(nhanes, formula(case["variable"]))
        for expected in case["expected"]:
            inside = [nhanes[name].to_numpy() == expected[name] for name in case["by"]]
            rows = np.flatnonzero(np.all([weights > 0, ~np.isnan(values), *inside], axis=0))
            (mean,), (se,) = sample.means(rows, values[rows, None], weights[rows])
            found = {"n": len(rows), "mean": mean, "se": se, "df": sample.degrees_of_freedom(rows)}
            assert found == pytest.approx({key: expected[key] for key in found}, rel=1e-9)


@pytest.mark.parametrize("fdr", ["bh", "by"])
def test_all_exposures(shared, nhanes, fdr):
    expected = pl.DataFrame(oracle(shared, "ewas")["results"])
    plan = {
        "design": DESIGN,
        "response": "LBXTC",
        "controls": {"numeric": ["RIDAGEYR", "BMXBMI", "INDFMPIR"], "categorical": ["RIAGENDR", "RIDRETH1"]},
        "exposures": [
            {"columns": [name], "weight": weight, "transform": "log", "standardize": False}
            for name, weight in expected["exposure", "weight"].rows()
        ],
        "cadres": [1],
        "fdr": fdr,
    }
    found = plait.study(plan, data=nhanes).results
    assert found["exposure", "n", "df"].rows() == expected["exposure", "n_used", "df_residual"].rows()
    np.testing.assert_allclose(found["estimate", "se", "p", "q"], expected["estimate", "se", "p", f"q_{fdr}"], 1e-6)
