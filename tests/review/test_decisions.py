"""Broader, narrower, names, and undo by number."""

import polars as pl
import pytest

from plait import InputError
from plait.domain.errors import ConflictError
from servers import verdict

SBP, BPSYS, LAST = "synthetic_1995:SBP", "synthetic_2005:BPSYS", "synthetic_2015:sbp"


def decide(project, *rows):
    return project.decide(pl.DataFrame(rows), "first").decided


def column(project, variable):
    source, name = variable.split(":")
    return project.concepts().filter(source=source, variable=name)["column"].item()


@pytest.mark.parametrize(("word", "predicate"), [("broader", "skos:narrowMatch"), ("Narrower", "skos:broadMatch")])
def test_related_variables_stay_apart_and_reach_the_crosswalk(unreviewed, tmp_path, word, predicate):
    assert column(unreviewed, SBP) == column(unreviewed, LAST)
    decide(unreviewed, verdict(SBP, LAST, word))
    assert column(unreviewed, SBP) != column(unreviewed, LAST)
    unreviewed.crosswalk(path := tmp_path / "links.tsv")
    row = pl.read_csv(path, separator="\t", comment_prefix="#").filter(author_label="first")
    assert row["subject_id", "predicate_id", "predicate_modifier", "object_id"].rows() == [
        ("variable:synthetic_1995/SBP", predicate, None, "variable:synthetic_2015/sbp")
    ]
    with pytest.raises(InputError, match="would join two variables"):
        decide(unreviewed, verdict(SBP, BPSYS, "same"), verdict(BPSYS, LAST, "same"))


def test_broader_has_a_direction(unreviewed):
    assert decide(unreviewed, verdict(SBP, LAST, "broader"), verdict(LAST, SBP, "narrower")) == 1
    assert decide(unreviewed, verdict(LAST, SBP, "narrower")) == 0
    assert decide(unreviewed, verdict(LAST, SBP, "broader")) == 1
    with pytest.raises(InputError, match="contradicts line"):
        decide(unreviewed, verdict(SBP, LAST, "broader"), verdict(LAST, SBP, "broader"))


def test_a_name_is_given_by_a_sheet_replaced_and_undone(unreviewed, tmp_path):
    (sheet := tmp_path / "names.csv").write_text("Concept;New_name\nsbp;systolic\n")
    assert [unreviewed.decide(sheet).decided for _ in range(2)] == [1, 0]
    assert (column(unreviewed, LAST), unreviewed.summary().lapsed) == ("systolic", 0)
    unreviewed.decide(unreviewed.concepts().with_columns(new_name=pl.col("concept").replace("systolic", "top")))
    assert "top" in unreviewed.table().columns
    assert unreviewed.decisions()["verdict", "becomes"].rows() == [("name", "systolic"), ("name", "top")]
    decide(unreviewed, {"undo": 2})
    assert column(unreviewed, SBP) == "systolic"
    unreviewed.decide(unreviewed.decisions().with_columns(verdict=pl.lit("undo")))
    assert column(unreviewed, SBP) == "SBP"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"concept": "SBP", "new_name": "dbp"}, "another column is named dbp"),
        ({"concept": "SBP", "new_name": "Source"}, "another column is named Source"),
        ({"concept": "SBP", "new_name": "=1+1"}, "a name is a letter"),
        ({"concept": "SPB", "new_name": "systolic"}, "no concept 'SPB'"),
        ({"concept": "SPB", "new_name": "DBP"}, "no concept 'SPB'"),
        ({"undo": "1"}, "give a number"),
    ],
)
def test_a_bad_row_is_refused(undisturbed, row, cause):
    with pytest.raises(InputError, match=cause):
        decide(undisturbed, row)


def test_undo_by_number_restores_what_held_before_unless_overtaken(unreviewed):
    for word in ("same", "different", "broader"):
        decide(unreviewed, verdict(SBP, LAST, word))
    with pytest.raises(ConflictError, match="has since decided `broader`"):
        decide(unreviewed, {"undo": 2})
    assert [decide(unreviewed, {"undo": number}) for number in (3, 3, 2, 1)] == [1, 0, 1, 1]
    assert unreviewed.decisions()["verdict"].to_list()[3:] == ["different", "same", "undo"]


def test_undo_does_not_bring_back_a_range_that_overlaps_a_newer_one(unreviewed):
    rule = {"source": "synthetic_1995", "variable": "SBP", "harmonized_code": "", "missing_reason": "implausible"}
    decide(unreviewed, rule | {"code": "[160,inf)"})
    decide(unreviewed, {"undo": 1})
    decide(unreviewed, rule | {"code": "[170,inf)"})
    with pytest.raises(InputError, match="overlap"):
        decide(unreviewed, {"undo": 2})
