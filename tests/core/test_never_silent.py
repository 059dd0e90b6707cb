"""Look-alikes whose stacking would be wrong."""

import polars as pl
import pytest

YES_NO, COIN = {1: "Yes", 2: "No"}, [1, 2] * 20
KILOGRAMS = [float(n) for n in range(55, 95)]


def test_hba1c_follows_its_own_equation(bench):
    bench.add("a", "A1C", "HbA1c", [5.0, 6.0, 6.5, 7.0] * 10, unit="%")
    bench.add("b", "A1C", "HbA1c", [31, 42, 48, 53] * 10, unit="mmol/mol").link()
    bench.verdict("same", "a:A1C", "b:A1C")
    assert bench.column("a:A1C") == bench.column("b:A1C")
    assert bench.values("b:A1C") == pytest.approx(bench.values("a:A1C"), abs=0.05)


@pytest.mark.parametrize("other", ["Mother ever had a heart attack", "Any sister ever had a heart attack"])
def test_a_relative_s_answer_is_not_the_respondent_s(bench, other):
    bench.add("a", "MI", "Ever had a heart attack", COIN, YES_NO).add("b", "MI", other, COIN, YES_NO)
    assert bench.link().stacked == 0


def test_levels_stated_in_a_label_count(bench):
    bench.add("a", "SEX", "Sex (1=male, 2=female)", COIN).add("b", "SEX", "Sex (1=female, 2=male)", COIN).link()
    bench.verdict("same", "a:SEX", "b:SEX")
    assert bench.values("b:SEX") == [2, 1] * 20


def test_a_suspected_sentinel_is_neither_converted_nor_stacked(bench):
    bench.add("a", "LDL", "LDL cholesterol", [n / 25 for n in KILOGRAMS], unit="mmol/L")
    bench.add("b", "LDL", "LDL cholesterol", [n * 1.5 for n in KILOGRAMS] + [999], unit="mg/dL").link()
    bench.verdict("same", "a:LDL", "b:LDL")
    assert bench.column("a:LDL") != bench.column("b:LDL") and bench.values("b:LDL")[-1] == 999


def test_a_zero_that_means_not_yet_is_no_age(bench):
    bench.add("a", "MENO", "Age at menopause", [0, *range(40, 60)], {0: "Not yet menopausal"}).link()
    assert bench.values("a:MENO")[0] is None


def with_target(bench, label, **described):
    bench.settings("target: wanted")
    bench.link()
    bench.project.link(
        codebooks={"wanted": pl.DataFrame({"source": "wanted", "variable": "x", "label": label} | described)}
    )


def test_a_target_does_not_vouch_for_pounds_as_kilograms(bench):
    bench.add("a", "x", "Body weight", KILOGRAMS, unit="kg").add("b", "x", "Body weight", [n * 2.2 for n in KILOGRAMS])
    with_target(bench, "Body weight", unit="kg")
    assert bench.project.grid().filter(source_b="b")["status"].item() != "accepted"
    for source in "ab":
        bench.verdict("same", "wanted:x", f"{source}:x")
    assert bench.project.table()["x"].drop_nulls().to_list() == KILOGRAMS


def test_a_target_s_levels_are_neither_merged_nor_added_to(bench):
    bench.add("a", "x", "Age group", [1, 2, 3], {1: "Under 50", 2: "50 to 64", 3: "65 or more"})
    bench.add("b", "x", "Age group", [1, 2], {1: "Under 50", 2: "50 or more"})
    bench.add("c", "x", "Age group", [1, 2], {1: "Young", 2: "Old"})
    with_target(bench, "Age group", levels="0=Under 50; 1=50 to 64; 2=65 or more")
    for source in "abc":
        bench.verdict("same", "wanted:x", f"{source}:x")
    assert bench.project.table()["x"].to_list() == [0, 1, 2, None, None, None, None]


def test_a_lead_is_no_visit(bench):
    bench.add("a", "ecg_v1", "ECG lead V1", [0.1]).add("a", "ecg_v5", "ECG lead V5", [0.5]).link()
    assert bench.project.table(long=True).rows() == [("a", None, 0.1, 0.5)]


def test_columns_keep_their_names_when_their_first_source_goes(project):
    project.remove("synthetic_1995")
    assert project.concepts().filter(variable="AGEYRS")["column"].item() == "AGE"


def test_another_span_of_time_is_another_concept(bench):
    for source, minutes in (("a", "One"), ("b", "Five")):
        bench.add(source, "APGAR", f"{minutes} minute Apgar score of the newborn", [7, 8, 9, 10] * 10)
    found = bench.link()
    assert (found.concepts, found.queued) == (0, 1)
