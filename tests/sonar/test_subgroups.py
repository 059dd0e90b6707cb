import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plait import InputError
from plait.matching.sonar.quartiles import EVERYONE, quartiles
from plait.stages import subgroups
from plait.stages.ingest import variables_of


def quartiles_of(project, name):
    with project._opened() as (state, result):
        variables = variables_of(state.sources, project._store.artifacts)
        members = subgroups.members_of(variables, state.decisions)
        groups, found = subgroups.subgroup_quartiles(members, result.options.subgroups, project._store.artifacts)
    own = found[[variable.name for variable in variables].index(name)]
    return {group: three for group, three in zip(groups, own, strict=True) if not np.isnan(three).any()}


def state(project, text):
    project.path.mkdir(exist_ok=True)
    (project.path / "plait.yaml").write_text(text)


def best(project, names):
    found = project.neighbours(1).filter(pl.col("variable_a").is_in(names), source_a="a")
    return dict(found.select("variable_a", "variable_b").iter_rows())


@given(st.lists(st.floats(-1e6, 1e6, width=32) | st.just(np.nan), min_size=1, max_size=30))
def test_quartiles_are_numpys(values):
    valid = [value for value in values if not np.isnan(value)]
    expected = np.quantile(valid, [0.25, 0.5, 0.75]) if len(valid) >= 3 else [np.nan] * 3
    assert quartiles(np.array([values], np.float32), 3)[0] == pytest.approx(expected, rel=1e-5, abs=0.2, nan_ok=True)


def test_subgroups_tell_apart_what_has_one_distribution_in_any_unit(project, people, tiny):
    other = people(2).select("age", "sex", "race", y1=pl.col("x3") * 2.2, y2=pl.col("x1") * 2.2, y3=pl.col("x2") * 2.2)
    project.link({"a": people(1), "b": other}, method="sonar", encoder=tiny)
    assert best(project, ["x1", "x2", "x3"]) == {"x1": "y2", "x2": "y3", "x3": "y1"}

    state(project, "anchors: {age: {'*': ''}, sex: {'*': ''}, race: {'*': ''}}")
    project.link(method="sonar")
    assert set(quartiles_of(project, "x1")) == {EVERYONE}
    assert best(project, ["x1", "x2", "x3"]) != {"x1": "y2", "x2": "y3", "x3": "y1"}


def test_a_source_without_race_shares_the_other_subgroups(project, people, tiny):
    other = people(2).select("age", "sex", y2="x1", y1="x2")
    project.link({"a": people(1), "b": other}, method="sonar", encoder=tiny)
    assert best(project, ["x1", "x2"]) == {"x1": "y2", "x2": "y1"}


def test_missing_codes_and_small_subgroups_are_left_out(project, people, tiny):
    table = people(1).with_row_index("row")
    refused, unknown_age = pl.col("row") % 3 == 0, pl.col("row") % 7 == 0
    few = (pl.col("race") == "Black") & (pl.col("row") > 40)
    table = table.with_columns(
        x1=pl.when(refused).then(7777).when(~few).then("x1"), age=pl.when(unknown_age).then(99).otherwise("age")
    )
    levels = {"x1": {"7777": "Refused"}, "age": {"99": "Unknown"}}
    codebook = pl.DataFrame({"variable": name, "levels": json.dumps(own)} for name, own in levels.items())
    project.link({"a": table}, codebook, method="sonar", encoder=tiny)

    found = quartiles_of(project, "x1")
    oldest = table.filter(~refused, ~unknown_age, pl.col("age") >= 80, sex="Male", race="White")["x1"]
    assert found["from 80", "male", "white"] == pytest.approx(np.quantile(oldest, [0.25, 0.5, 0.75]))
    assert {race for _, _, race in found} == {"", "white"}
    assert "black" in {race for _, _, race in quartiles_of(project, "x2")}

    state(project, "small_count: 200")
    project.link(method="sonar")
    assert ("from 80", "male", "white") not in quartiles_of(project, "x1")


def test_a_code_that_a_reviewer_calls_missing_is_left_out(project, people, tiny):
    table = people(1).with_columns(x1=pl.when(pl.col("sex") == "Male").then(0).otherwise(pl.col("x1").round()))
    project.link({"a": table, "b": people(2).select(y=pl.col("x1").round())}, method="sonar", encoder=tiny)

    def score():
        return project.neighbours().filter(variable_a="x1")["score"].item()

    before = score()
    rule = {"source": "a", "variable": "x1", "code": "0", "harmonized_code": "", "missing_reason": "not asked"}
    project.decide(pl.DataFrame([rule]))
    project.link(method="sonar")
    assert score() > before + 0.2


def test_a_large_source_is_sampled(project, people, tiny, monkeypatch):
    project.link({"a": people(1, rows=4000)}, method="sonar", encoder=tiny)
    whole = quartiles_of(project, "x2")["", "male", ""]
    monkeypatch.setattr(subgroups, "_MAX_ROWS", 1000)
    sampled = quartiles_of(project, "x2")["", "male", ""]
    assert sampled == pytest.approx(whole, abs=0.5)
    assert (sampled != whole).any()


def test_anchors_are_the_participants_own(project, people, tiny, run):
    table = people(1).select(
        *(pl.col("age").alias(name) for name in ("q1", "q2", "q3")),
        q4=pl.col("age") * 12,
        q5=pl.col("sex").reverse(),
        q6=pl.col("sex").replace({"Male": "2", "Female": "1"}),
        q7="race",
        q8=pl.col("race").replace({"White": "Non-Hispanic White", "Black": "Black or African American"}),
    )
    labels = ["Age at menopause", "Spouse age", "Age in years at screening", "Age", "Sex of partner"]
    labels += ["Gender of the participant", "Bread", "Race/ethnicity"]
    levels = [None] * 5 + ['{"1": "Female", "2": "Male"}', None, None]
    project.link(
        {"a": table}, pl.DataFrame({"variable": table.columns, "label": labels, "levels": levels}), encoder=tiny
    )
    assert project.anchors()["variable"].to_list() == ["q3", "q6", "q8"]
    assert "1=female; 2=male" in run("show", "anchors")


def test_unlabelled_codes_count_only_once_they_are_stated(project, people, tiny):
    table = people(1).with_columns(sex=1 + (pl.col("sex") == "Female"))
    project.link({"a": table}, method="sonar", encoder=tiny)
    assert project.anchors()["status"].to_list() == ["found", "absent", "found"]

    state(project, "anchors:\n  sex: {a: {variable: SEX, codes: {1: Men, 2: Women}}}\n  age_bands: [55]")
    project.link(method="sonar")
    found = quartiles_of(project, "x2")
    assert found["from 55", "male", ""][1] - found["from 0", "female", ""][1] == pytest.approx(10, abs=1)


@pytest.mark.parametrize(
    ("anchors", "message"),
    [
        ("{age: years}", "no source has such a variable"),
        ("{age: {a: years}}", "a has no such variable"),
        ("{age: sex}", "must be a number of years"),
        ("{sex: x1}", "needs 1 to 8 groups"),
        ("{height: x1}", "unknown field `height`"),
    ],
)
def test_wrong_anchors_are_refused(project, people, tiny, anchors, message):
    state(project, f"anchors: {anchors}")
    with pytest.raises(InputError, match=message):
        project.link({"a": people(1, rows=100)}, method="sonar", encoder=tiny)
