"""The queue, what decisions teach, new waves, and work that starts from a list of wanted variables."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plait
from plait.matching.feedback import corrections
from plait.matching.grouping import Groups, join_likely

YES_NO = {1: "Yes", 2: "No"}
COIN = [1, 2] * 20


@pytest.fixture
def waves(bench):
    """Six waves whose smoking question is renamed and recoded halfway."""
    for year in range(2001, 2007):
        bench.add(str(year), "AGE", "Age in years", list(range(20, 60)))
        if year < 2004:
            bench.add(str(year), "SMK", "Smoking status", COIN, {1: "Never smoked", 2: "Current smoker"})
        else:
            bench.add(str(year), "TOB", "Cigarette smoking status", COIN, {1: "Current", 2: "Never"})
    bench.link()
    return bench


def test_the_queue_asks_once_per_chain_and_one_answer_settles_every_year(waves):
    queue = waves.project.queue()
    assert queue["chain_a", "chain_b"].rows() == [("2001..2003", "2004..2006")]
    assert waves.project.decide(queue.with_columns(verdict=pl.lit("same"))).queued == 0
    assert waves.project.table()["SMK"].to_list() == COIN * 3 + [2, 1] * 60


def test_a_different_is_not_asked_again_of_other_years(waves):
    waves.verdict("different", "2001:SMK", "2006:TOB")
    assert waves.project.queue().is_empty()
    assert waves.project.link().queued == 0 and waves.column("2003:SMK") != waves.column("2004:TOB")


def test_a_new_wave_keeps_decisions_and_names_and_asks_nothing_old(waves):
    waves.verdict("same", "2003:SMK", "2004:TOB")
    waves.add("2000", "YEARS", "Age in years", list(range(20, 60)))
    waves.add("2000", "TOB", "Cigarette smoking status", COIN, {1: "Current", 2: "Never"})
    waves.link()
    assert set(waves.project.queue()["source_a"]) <= {"2000"}
    waves.verdict("same", "2000:YEARS", "2001:AGE")
    assert waves.project.table().columns == ["source", "AGE", "SMK"]


def test_an_approval_reopens_when_its_definition_changes(waves):
    waves.verdict("same", "2003:SMK", "2004:TOB")
    levels = '{"1": "Current or former", "2": "Never"}'
    revised = pl.DataFrame({"source": "2004", "variable": "TOB", "label": "Ever smoked", "levels": levels})
    assert waves.project.link(codebooks={"revised": revised}).lapsed == 1
    assert waves.column("2003:SMK") != waves.column("2004:TOB")
    assert any("2004" in chains for chains in waves.project.queue()["chain_a", "chain_b"].rows())


def test_a_relink_learns_from_a_verdict_but_an_undo_leaves_nothing_stacked(bench):
    bench.add("a", "BP", "Blood pressure", COIN).add("b", "X1", "Blood pressure, first reading", COIN)
    bench.add("b", "X2", "Blood pressure, second reading", COIN)
    bench.link()

    def score_of_second():
        return bench.project.neighbours(2).filter(variable_a="BP", variable_b="X2")["score"].item()

    before = score_of_second()
    bench.verdict("same", "a:BP", "b:X1")
    bench.project.link()
    assert score_of_second() < before - 0.5
    bench.verdict("undo", "a:BP", "b:X1")
    assert bench.project.summary().stacked == 0


def test_verdicts_shift_trust_to_the_evidence_that_foretold_them():
    evidence = np.random.default_rng(0).normal(size=(400, 2))
    trusted, misleading, _ = corrections(evidence.sum(axis=1), evidence, evidence[:, 0] > 0)
    assert trusted > 0.2 and misleading < -0.2


def test_one_bad_link_does_not_weld_two_concepts():
    pairs = [(a, b, 0.99) for a in range(8) for b in range(a + 1, 8) if a // 4 == b // 4] + [(3, 4, 0.98)]
    a, b, chance = map(np.array, zip(*pairs, strict=True))
    join_likely(groups := Groups(range(8)), a, b, chance, hard_ban=False)
    assert groups.listed() == [[0, 1, 2, 3], [4, 5, 6, 7]]


PAIRS = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)).filter(lambda pair: pair[0] != pair[1]))


@given(PAIRS, PAIRS)
def test_grouping_obeys_every_different_and_a_hard_ban(links, apart):
    a, b = np.array(links, np.int32).reshape(-1, 2).T
    join_likely(groups := Groups([row // 3 for row in range(12)], apart), a, b, np.ones(len(a)), hard_ban=True)
    assert all(groups.of[x] != groups.of[y] for x, y in apart)
    assert all(len({row // 3 for row in rows}) == len(rows) for rows in groups.listed())


@pytest.fixture
def targeted(project):
    wanted = {
        "source": "wanted",
        "variable": ["body_mass_lb", "female", "hdl"],
        "label": ["Body weight", "Sex of respondent", "HDL cholesterol"],
        "levels": [None, "0=Male; 1=Female", None],
        "unit": ["lb", None, "mg/dL"],
    }
    (project.path / "plait.yaml").write_text("target: wanted")
    project.link(codebooks={"wanted": pl.DataFrame(wanted)})
    return project


def test_the_grid_has_a_cell_for_each_target_and_source(targeted):
    grid = targeted.grid()
    assert grid["variable_b"].to_list() == ["WT", "WEIGHT", "weight_kg", "SEX", "SEX", "gender", "", "", ""]
    assert set(grid.filter(variable_a="hdl")["status"]) == {"no match"}
    with pytest.raises(plait.InputError, match="no source GDC"):
        targeted.grid("GDC")


def test_a_target_lends_its_names_codes_and_units(targeted, studies):
    targeted.decide(targeted.grid().filter(pl.col("variable_b") != "").with_columns(verdict=pl.lit("same")))
    table, truth = targeted.table(), studies[1]
    assert table.columns[1:3] == ["body_mass_lb", "female"]
    assert table["female"].to_list() == truth["sex"].to_list()
    assert table["body_mass_lb"].mean() == pytest.approx(truth["weight"].mean() / 0.45359237, abs=0.01)


def test_no_match_is_recorded_with_its_reason(targeted):
    cells = targeted.grid().filter(pl.col("variable_a") != "body_mass_lb", source_b="synthetic_2015")
    targeted.decide(cells.with_columns(verdict=pl.lit("none"), comment=pl.lit("not collected")))
    after = targeted.grid().filter(pl.col("variable_a") != "body_mass_lb", source_b="synthetic_2015")
    assert after["status", "comment"].rows() == [("no match", "not collected")] * 2


def test_a_same_between_two_concepts_keeps_both_whole(project):
    before = project.concepts(accepted=True).filter(pl.col("concept").is_in(["AGE", "SBP"]))
    pair = {"source_a": "synthetic_2015", "variable_a": "age", "source_b": "synthetic_1995", "variable_b": "SBP"}
    project.decide(pl.DataFrame(pair | {"verdict": "same"}))
    after = project.concepts(accepted=True).join(before, on=["source", "variable"])
    assert len(after) == len(before) == 6 and after["concept"].n_unique() == 1
