import json
import shutil

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import plait
from plait.domain.disclosure import is_small, suppress, suppress_flow

YES_NO = {1: "Yes", 2: "No"}


@pytest.fixture
def reviewed(project):
    concepts = project.concepts().filter(pl.col("concept").is_in(["SEX", "SBP", "DBP", "WT"]))
    project.decide(concepts.with_columns(verdict=pl.lit("same")), "first")
    (project.path / "plait.yaml").write_text("derived: {pulse_pressure: {formula: SBP - DBP, unit: mmHg}}")
    return project


def test_a_recipe_rebuilds_the_table_without_the_project(run, reviewed, studies, tmp_path):
    done = reviewed.export(tmp_path / "table.parquet", reasons=True)
    shutil.rmtree(reviewed.path)
    assert "1,500 rows" in run("rebuild", done.recipe, studies[0], "-o", "again.parquet")
    assert_frame_equal(pl.read_parquet("again.parquet"), pl.read_parquet(done.table))
    assert "00001" not in done.recipe.read_text()


def test_a_recipe_refuses_other_files(reviewed, studies, tmp_path):
    recipe = reviewed.export(tmp_path / "table.parquet").recipe
    changed = shutil.copytree(studies[0], tmp_path / "changed") / "synthetic_2005.csv"
    changed.write_text(changed.read_text().replace("00001", "00000"))
    with pytest.raises(plait.InputError, match=r"synthetic_2005\.csv is not the file"):
        plait.rebuild(recipe, changed.parent, tmp_path / "again.parquet")
    recipe.write_text(json.dumps(json.loads(recipe.read_text()) | {"format": 99}))
    with pytest.raises(plait.InputError, match="newer Plait"):
        plait.rebuild(recipe, studies[0], tmp_path / "again.parquet")
    assert not (tmp_path / "again.parquet").exists()


def test_trace_follows_a_cell_of_an_earlier_export(run, reviewed, studies, tmp_path):
    table = pl.read_parquet(reviewed.export(tmp_path / "table.parquet").table)
    held = pl.read_csv(studies[0] / "synthetic_2015.csv")["gender"][4]
    reviewed.decide(reviewed.decisions().with_columns(verdict=pl.lit("undo")))
    step = reviewed.trace("SEX", 905, tmp_path / "table.parquet").row(0, named=True)
    assert (step["source"], step["source_row"], step["variable"]) == ("synthetic_2015", "5", "gender")
    assert (step["value"], step["source_value"]) == (str(table["SEX"][904]), str(held))
    assert step["linked_by"].startswith("first at ") and "becomes" in step["rule"]
    printed = run("trace", "table.parquet", "--column", "pulse_pressure", "--row", 1, "-p", reviewed.path)
    assert "SBP - DBP" in printed and printed.count("source value") == 2


def test_stata_and_spss_files_carry_their_labels(reviewed, tmp_path):
    expected = reviewed.table()
    stata = pd.read_stata(reviewed.export(tmp_path / "table.dta").table)
    spss = pd.read_spss(reviewed.export(tmp_path / "table.sav").table)
    for read in (stata, spss):
        assert (read["SEX"] == "Female").sum() == (expected["SEX"] == 2).sum()
        assert read["WT"].mean() == pytest.approx(expected["WT"].mean())


def test_the_dictionary_reads_back_as_a_codebook(reviewed, tmp_path):
    done = reviewed.export(tmp_path / "pooled.parquet")
    (again := plait.Project(tmp_path / "again")).link(done.table, done.dictionary)
    assert again.rules().filter(variable="SEX")["label"].to_list() == ["Male", "Female"]


def test_a_failed_export_keeps_the_one_before(reviewed, tmp_path, monkeypatch):
    before = reviewed.export(tmp_path / "out" / "table.csv").table.read_bytes()

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("plait.stages.recipes.write_recipe", full)
    with pytest.raises(plait.PlaitError, match="No space left"):
        reviewed.export(tmp_path / "out" / "table.csv", sources=["synthetic_1995"])
    assert (tmp_path / "out" / "table.csv").read_bytes() == before and len(list((tmp_path / "out").iterdir())) == 4


def test_identifiers_stay_out_unless_asked_for(project):
    (project.path / "plait.yaml").write_text("identifiers: [id]")
    assert "ID" not in project.table().columns and "ID" in project.table(identifiers=True).columns
    (project.path / "plait.yaml").write_text("identifiers: [idd]")
    with pytest.raises(plait.InputError, match="no variable idd"):
        project.table()


def test_visits_are_exported_long(bench):
    bench.add("a", "sbp1", "Systolic blood pressure, visit 1", [120, 130]).add("a", "sex", "Sex", ["F", "M"])
    bench.add("a", "sbp2", "Systolic blood pressure, visit 2", [125, None])
    bench.link()
    assert bench.project.table(long=True).rows() == [
        ("a", "1", 120, "F"), ("a", "1", 130, "M"), ("a", "2", 125, "F"), ("a", "2", None, "M"),
    ]  # fmt: skip
    assert bench.project.trace("sbp1", 3, long=True)["variable"].item() == "sbp2"
    assert bench.project.table().shape == (2, 4)


def test_a_formula_is_never_code(project):
    (project.path / "plait.yaml").write_text("derived: {x: \"__import__('os').getcwd()\"}")
    with pytest.raises(plait.InputError, match=r"plait\.yaml, derived, x"):
        project.table()


def test_checks_point_at_the_year_of_a_break(bench):
    for year, yes in enumerate((40, 44, 42, 160, 158), 2001):
        bench.add(str(year), "SMK", "Smokes daily", [1] * yes + [2] * (200 - yes), YES_NO)
    bench.link()
    assert bench.project.checks().select("source", "detail").rows() == [
        ("2004", "after 2003, code 1 goes from 21% to 80% of the answers")
    ]
    assert "2004" in pl.read_csv(bench.project.export(bench.folder / "t.csv").dictionary)["notes"][1]


def test_the_report_shows_markup_as_text_and_hides_small_counts(bench):
    levels = {1: "Common", 2: "Usual", 3: "Rare"}
    for source in "ab":
        bench.add(source, "X", "<script>alert(1)</script> Blood group", [1] * 60 + [2] * 37 + [3] * 3, levels)
        bench.add(source, "TOWN", "Home town", ["Paris"] * 99 + ["Lonelyville"])
    bench.link()
    bench.project.report(bench.folder / "report.html")
    page = (bench.folder / "report.html").read_text()
    assert "<script>alert" not in page and "&lt;script&gt;alert" in page and "Methods" in page
    assert "60%" in page and "37%" not in page and "Lonelyville" not in page


@given(st.lists(st.integers(0, 30), min_size=2, max_size=6))
def test_no_hidden_count_follows_from_the_total(counts):
    shown = suppress(counts)
    hidden = [count for count, seen in zip(counts, shown, strict=True) if seen is None]
    assert not any(seen is not None and is_small(seen) for seen in shown)
    if hidden and max(counts) > 10:  # otherwise the total is hidden instead
        assert len(hidden) > 1 and sum(hidden) > len(hidden)
        assert max(hidden) > 10 or sum(hidden) < 10 * len(hidden)


def test_a_flow_of_counts_reveals_no_small_exclusion():
    assert suppress_flow([1000, 803, 800, 800, 500, 4]) == [1000, None, 800, 800, 500, None]


def test_the_export_streams(project):
    """One step that needs a whole source at once would make memory grow with rows."""
    (project.path / "plait.yaml").write_text("derived: {double: AGE * 2}")
    with project._opened() as (state, _):
        query = project._plan(state, False, None, True, False, True).table
        steps = query.show_graph(engine="streaming", plan_stage="physical", raw_output=True)
    assert steps.count("in-memory") == 1 and "multiplexer" not in steps and "zip" not in steps  # the one is the sink
