"""Fifteen ways in which pooled health data go silently wrong, each with the value that is right."""

import json

import pandas as pd
import polars as pl
import pyreadstat
import pytest

import plait

YES_NO = {1: "Yes", 2: "No"}
AGES = list(range(20, 80))


def test_1_a_declared_sentinel_enters_no_mean(bench):
    bench.add("a", "AGE", "Age in years", [*AGES, 999999], {999999: "Unknown"})
    bench.add("b", "AGE", "Age in years", [*AGES, -9], {-9: "Refused"})
    bench.link()
    assert bench.project.table()["AGE"].mean() == 49.5


def test_1_a_suspected_sentinel_is_not_stacked_until_a_person_rules_on_it(bench):
    bench.add("a", "AGE", "Age in years", [*AGES, 999], {999: "Unknown"})
    bench.add("b", "AGE", "Age in years", [*AGES, 999])
    bench.link()
    assert bench.column("a:AGE") != bench.column("b:AGE")
    assert bench.project.checks().filter(source="b")["detail"].str.contains("999").any()
    bench.rule("b:AGE", "999", missing_reason="unknown")
    assert bench.project.table()["AGE"].to_list() == [*AGES, None] * 2


def test_2_each_missing_cell_keeps_its_reason(bench):
    levels = YES_NO | {6: "Valid skip", 7: "Refused", 9: "Don't know"}
    bench.add("a", "SMK", "Smokes now", [1, 6, 7, 9, None], levels)
    bench.add("b", "HT", "Standing height", [170.5])
    bench.link()
    table = bench.project.table(reasons=True)
    assert table["SMK"].to_list() == [1, None, None, None, None, None]
    assert table["SMK_missing"].to_list() == [None, "not applicable", "refused", "unknown", "blank", "not asked"]


def test_2_tagged_missing_values_keep_their_reasons(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"income": [100, "a", "b", 300]}),
        tmp_path / "wave.dta",
        missing_user_values={"income": ["a", "b"]},
        variable_value_labels={"income": {"a": "Refused", "b": "Not applicable"}},
    )
    (project := plait.Project(tmp_path / "project")).link(tmp_path / "wave.dta")
    assert project.table(reasons=True).drop("source").rows() == [
        (100, None), (None, "refused"), (None, "not applicable"), (300, None),
    ]  # fmt: skip


def test_3_one_code_with_two_labels_is_mapped_by_meaning(bench):
    bench.add("a", "SEX", "Sex of respondent", [1, 1, 2], {1: "Male", 2: "Female"})
    bench.add("b", "SEX", "Sex of respondent", [1, 1, 2], {1: "Female", 2: "Male"})
    bench.link()
    assert bench.column("a:SEX") == bench.column("b:SEX")
    assert bench.answers("a:SEX") + bench.answers("b:SEX") == ["Male", "Male", "Female", "Female", "Female", "Male"]
    bench.rule("a:SEX", "1", harmonized_code="7", harmonized_label="Male")
    with pytest.raises(plait.InputError, match="already means"):
        bench.rule("a:SEX", "2", harmonized_code="7", harmonized_label="Woman")


def test_4_age_bands_merge_and_are_never_split(bench):
    fine = {1: "12 to 14 years", 2: "15 to 19 years", 3: "20 to 24 years", 4: "25 to 34 years", 5: "35 years or more"}
    coarse = {1: "12 to 17 years", 2: "18 to 24 years", 3: "25 to 34 years", 4: "35 years or more"}
    bench.add("a", "AGEG", "Age group", list(fine), fine).add("b", "AGEG", "Age group", list(coarse), coarse)
    bench.link()
    assert bench.column("a:AGEG") != bench.column("b:AGEG")
    bench.verdict("same", "a:AGEG", "b:AGEG")
    young = "12 to under 25 years"
    assert bench.answers("a:AGEG") == [young, young, young, "25 to 34 years", "35 years or more"]
    assert bench.answers("b:AGEG") == [young, young, "25 to 34 years", "35 years or more"]


def test_4_numbers_are_banded_to_meet_bands(bench):
    bands = {1: "Under 30 years", 2: "30 to 49 years", 3: "50 years or more"}
    bench.add("a", "AGE", "Age", list(bands), bands).add("b", "AGE", "Age in years", AGES)
    bench.link()
    bench.verdict("same", "a:AGE", "b:AGE")
    assert bench.values("b:AGE") == [1] * 10 + [2] * 20 + [3] * 30


def test_5_two_forms_of_an_item_feed_one_column(bench):
    bench.add("a", "COPD_OLD", "Has COPD, form A", [1, 2, None, None], YES_NO)
    bench.add("a", "COPD_NEW", "Has COPD, form B", [None, None, 2, 1], YES_NO)
    bench.add("b", "COPD", "Has COPD", [2, 1], YES_NO)
    bench.link()
    bench.verdict("same", "a:COPD_OLD", "b:COPD")
    bench.verdict("same", "a:COPD_NEW", "b:COPD")
    assert bench.project.table()[bench.column("b:COPD")].to_list() == [1, 2, 2, 1, 2, 1]


def test_5_a_split_question_is_merged_by_a_formula_and_never_by_dropping_one_answer(bench):
    bench.add("a", "EMPH", "Has emphysema", [1, 2, 2], YES_NO).add("a", "BRON", "Has bronchitis", [2, 1, 2], YES_NO)
    bench.add("b", "COPD", "Has COPD", [1, 2], YES_NO)
    bench.link()
    bench.verdict("same", "a:EMPH", "a:BRON")
    assert bench.values("a:EMPH") == [1, 2, 2] and bench.values("a:BRON") == [2, 1, 2]
    bench.settings("derived: {lung: 'coalesce(COPD == 1, EMPH == 1 or BRON == 1)'}")
    assert bench.project.table()["lung"].to_list() == [1, 1, 0, 1, 0]


def test_6_a_moved_top_code_is_pointed_out_and_can_be_capped(bench):
    bench.add("a", "AGE", "Age in years", [*range(20, 85), *[85] * 30])
    bench.add("b", "AGE", "Age in years", [*range(20, 80), *[80] * 35])
    bench.link()
    found = bench.project.checks().filter(check="top code")
    assert found["source"].to_list() == ["b"] and "[80,inf]" in found["detail"].item()
    bench.rule("a:AGE", "[80,inf]", harmonized_code="80")
    assert bench.values("a:AGE") == bench.values("b:AGE") == [*range(20, 80), *[80] * 35]


def test_7_a_skipped_checkbox_is_missing_and_filling_a_skip_is_a_stated_rule(tmp_path):
    (tmp_path / "trial.csv").write_text("id,smoke,kind___1,kind___2,cigs\n1,1,1,0,10\n2,0,0,0,\n3,1,0,0,\n")
    (tmp_path / "book.csv").write_text(
        "field_name,form_name,field_type,field_label,select_choices_or_calculations,branching_logic\n"
        "id,f,text,Record,,\nsmoke,f,yesno,Do you smoke?,,\n"
        "kind,f,checkbox,What do you smoke?,\"1, Pipe | 2, Cigar\",[smoke] = '1'\n"
        "cigs,f,text,Cigarettes a day,,[smoke] = '1'\n"
    )
    (project := plait.Project(tmp_path / "project")).link(tmp_path / "trial.csv", tmp_path / "book.csv")
    table = project.table(reasons=True)
    assert table["kind___1"].to_list() == [1, None, 0]
    assert table.select("cigs", "cigs_missing").rows() == [(10, None), (None, "not applicable"), (None, "blank")]
    (project.path / "plait.yaml").write_text("fill: {cigs: {when: smoke == 0, value: 0}}")
    assert project.table()["cigs"].to_list() == [10, 0, None]


def test_8_a_change_in_who_was_asked_is_pointed_at(bench):
    levels = YES_NO | {6: "Valid skip"}
    for year, skipped in (("2001", 0), ("2003", 0), ("2005", 140)):
        bench.add(year, "PAP", "Ever had a flu shot", [6] * skipped + [1, 2] * (100 - skipped // 2), levels)
    bench.link()
    assert bench.project.checks().select("source", "check", "detail").rows() == [
        ("2005", "valid share", "after 2003, goes from 100% to 30%; was it asked of other people?")
    ]


def test_9_stated_units_are_converted(bench):
    bench.add("a", "HT", "Standing height", [1.5, 1.6, 1.8], unit="m")
    bench.add("a", "GLU", "Fasting glucose", [5.0, 5.5, 7.0], unit="mmol/L")
    bench.add("b", "HT", "Standing height", [155.0, 170.0, 175.0], unit="cm")
    bench.add("b", "GLU", "Fasting glucose", [90.08, 99.0, 126.0], unit="mg/dL")
    bench.link()
    table = bench.project.table()
    assert table["HT"].to_list() == [1.5, 1.6, 1.8, 1.55, 1.7, 1.75]
    assert table["GLU"][3] == pytest.approx(5, abs=0.002)


def test_9_a_suspected_scale_difference_waits_for_a_rule(bench):
    bench.add("a", "HT", "Standing height", [n / 100 for n in range(150, 190)])
    bench.add("b", "HT", "Standing height", list(range(150, 190)))
    bench.link()
    assert "times those of" in bench.project.queue()["caution"].item()
    assert bench.verdict("same", "a:HT", "b:HT").needing_rules == 1
    assert bench.column("a:HT") != bench.column("b:HT")
    bench.rule("b:HT", "*", harmonized_code="*", factor="0.01", unit="m")
    assert bench.column("a:HT") == bench.column("b:HT") and bench.values("a:HT") == bench.values("b:HT")


def test_10_codes_keep_their_zeros(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("zip,icd\n02134,008.45\n10001,250.00\n")
    (project := plait.Project(tmp_path / "project")).link([tmp_path / "a.csv", tmp_path / "b.csv"])
    written = project.export(tmp_path / "out" / "table.csv").table.read_text()
    assert written.splitlines()[1:3] == ["a,02134,008.45", "a,10001,250.00"]


def test_11_mixed_encodings_are_never_read_as_other_letters(tmp_path):
    (tmp_path / "a.csv").write_bytes("town,n\nMontréal,1\n".encode() + "Québec,2\n".encode("latin-1"))
    with pytest.raises(plait.InputError, match=r"a\.csv.*UTF-8"):
        plait.Project(tmp_path / "project").link(tmp_path / "a.csv")


def test_12_a_zero_in_a_transport_file_is_zero(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"WT": [0.0, 1.5]}), tmp_path / "a.xpt")
    (project := plait.Project(tmp_path / "project")).link(tmp_path / "a.xpt")
    assert project.table()["WT"].to_list() == [0, 1.5]


def test_13_pooled_weights_follow_the_stated_design(bench):
    for source, four in (("w1", 30.0), ("w2", 60.0), ("w3", None)):
        bench.add(source, "WT2", "2 year exam weight", [90.0]).add(source, "STRATUM", "Stratum", [1])
        bench.add(source, "PSU", "Sampling unit", [1])
        if four:
            bench.add(source, "WT4", "4 year exam weight", [four])
    bench.link()
    assert "weight" in bench.project.checks()["check"]
    bench.settings(
        "design: {strata: STRATUM, psu: PSU, weights: "
        "[{variable: WT4, sources: [w1, w2], years: 4}, {variable: WT2, sources: [w3], years: 2}]}"
    )
    table = bench.project.table()
    assert table["pooled_weight"].to_list() == pytest.approx([20, 40, 30])
    assert table["pooled_stratum"].to_list() == ["w1:1", "w1:1", "w3:1"]
    with pytest.raises(plait.InputError, match="w2 is not in this export"):
        bench.project.table(sources=["w1", "w3"])


def test_14_ids_that_restart_stay_apart_and_repeated_keys_multiply_no_rows(tmp_path):
    people, labs = pl.DataFrame({"id": [1, 2], "age": [30, 40]}), pl.DataFrame({"id": [2, 1], "hdl": [50, 60]})
    project = plait.Project(tmp_path / "project")
    project.link({"w1": {"people": people, "labs": labs}, "w2": {"people": people, "labs": labs}})
    assert project.table().select("source", "id", "age", "hdl").rows() == [
        ("w1", 1, 30, 60), ("w1", 2, 40, 50), ("w2", 1, 30, 60), ("w2", 2, 40, 50),
    ]  # fmt: skip
    with pytest.raises(plait.InputError, match="labs"):
        project.link({"w3": {"people": people, "labs": pl.concat([labs, labs])}})
    (project.path / "plait.yaml").write_text("shared_people: [[w1, w2]]")
    with pytest.raises(plait.InputError, match="counted twice"):
        project.table()
    assert len(project.table(sources=["w2"])) == 2


def test_15_plausible_matches_that_are_wrong_are_not_stacked(bench):
    scale = ["Poor", "Fair", "Good", "Excellent"]
    bench.add("a", "Q7", "Ever told you have asthma", [1, 2] * 30, YES_NO)
    bench.add("b", "Q7", "Has sleep apnea", [1, 2] * 30, YES_NO)
    bench.add("a", "PAGE", "Age of mother", AGES).add("b", "PAGE", "Age of father", AGES)
    bench.add("a", "GH", "General health", [1] * 60, dict(enumerate(scale, 1)))
    bench.add("b", "GH", "General health", [1] * 60, dict(enumerate(reversed(scale), 1)))
    bench.link()
    assert bench.column("a:Q7") != bench.column("b:Q7") and bench.column("a:PAGE") != bench.column("b:PAGE")
    assert (bench.answers("a:GH")[0], bench.answers("b:GH")[0]) == ("Poor", "Excellent")


def test_a_code_that_the_codebook_lacks_is_neither_stacked_nor_lost(bench):
    bench.add("a", "DM", "Has diabetes", [1, 2, 2], YES_NO).add("b", "DM", "Has diabetes", [1, 2, 3], YES_NO)
    bench.link()
    bench.verdict("same", "a:DM", "b:DM")
    assert bench.column("a:DM") != bench.column("b:DM") and bench.values("b:DM") == [1, 2, 3]
    bench.rule("b:DM", "3", harmonized_code="3", harmonized_label="Borderline")
    done = bench.project.export(bench.folder / "table.parquet")
    assert pl.read_parquet(done.table)["DM"].to_list() == [1, 2, 2, 1, 2, 3]
    assert json.loads(pl.read_csv(done.dictionary)["levels"][1]) == {"1": "Yes", "2": "No", "3": "Borderline"}
