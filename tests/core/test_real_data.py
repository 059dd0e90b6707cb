import json
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

import plait


@pytest.fixture(scope="module")
def nhanes(shared, tmp_path_factory):
    project = plait.Project(tmp_path_factory.mktemp("nhanes") / "project")
    project.link(shared / "data" / "nhanes" / "cycles")
    return project


def test_nhanes_keeps_every_count_and_mean_of_its_raw_files(nhanes, shared, tmp_path):
    """A test of reading: the last two releases share people, and must not be analysed together."""
    table = pl.read_parquet(nhanes.export(tmp_path / "table.parquet").table)
    assert len(table) == 66_288
    column_of = {
        (source, name): column for source, name, column in nhanes.concepts()["source", "variable", "column"].rows()
    }
    converted = set(nhanes.rules(accepted=True).filter(~pl.col("factor").is_in(["", "1"]))["source", "variable"].rows())
    compared = 0
    for file in (shared / "data" / "nhanes" / "cycles").glob("*/*.gz"):
        raw = pd.read_csv(file) if ".csv" in file.name else pd.read_sas(file, format="xport", encoding="latin-1")
        own = table.filter(source=file.parent.name)
        for name, values in raw.select_dtypes("number").drop(columns="SEQN").items():
            key = next(
                k for n in (f"{file.name.split('.')[0]}.{name}", name) if (k := (file.parent.name, n)) in column_of
            )
            assert own[column_of[key]].count() == values.count(), key
            if values.count() and key not in converted:
                assert own[column_of[key]].mean() == pytest.approx(values.mean(), abs=1e-9), key
                compared += 1
    assert compared > 800


def test_nhanes_hdl_is_one_column_under_three_names(nhanes):
    hdl = nhanes.concepts(accepted=True).filter(pl.col("variable").is_in(["LBDHDL", "LBXHDD", "LBDHDD"]))
    assert len(hdl) == 6 and hdl["concept"].n_unique() == hdl["column"].n_unique() == 1


def test_natality_needs_fewer_reviews_than_the_paper_and_accepts_little_that_is_wrong(shared, tmp_path):
    bench, project = shared / "bench" / "natality", plait.Project(tmp_path / "project")
    project.link(bench / "data", bench / "variables.csv")

    def score(kind, table):
        table.write_csv(tmp_path / "out.csv")
        command = [sys.executable, bench.parent / "score.py", bench, f"--{kind}", tmp_path / "out.csv"]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    best = project.neighbours(5).sort("score").unique(["variable_a", "variable_b"], keep="last")
    assert score("ranked", best)["reviews_for_paper_recall"] <= 305
    accepted = score("concepts", project.concepts(accepted=True))
    assert accepted["all_precision"] >= 0.99 and accepted["all_recall"] >= 0.55
