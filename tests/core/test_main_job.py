import hashlib
import json
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import plait
from plait.synthetic import ITEMS, STUDIES


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def test_the_demo_recovers_every_planted_value(run, studies, tmp_path):
    assert "1,500 rows and 10 columns" in run("demo", "-p", "demo")
    table = pl.read_csv("demo/synthetic-table.csv", schema_overrides={"ID": pl.String}, infer_schema_length=None)
    dictionary = pl.read_csv("demo/synthetic-table.dictionary.csv")
    concepts, truth = plait.Project("demo").concepts(), studies[1]
    for fact, items in ITEMS.items():
        study, item = next((study, item) for study, item in zip(STUDIES, items, strict=True) if item)
        column = table[concepts.filter(source=study, variable=item.name)["column"].item()]
        if item.codes:
            levels = json.loads(dictionary.filter(variable=column.name)["levels"].item())
            column = column.replace_strict({int(code): list(item.codes).index(text) for code, text in levels.items()})
        expected = truth[fact].to_list()
        assert column.to_list() == (pytest.approx(expected, abs=0.03) if fact == "weight" else expected), fact


def test_before_any_review_no_column_mixes_two_facts(project):
    fact = {(s, i.name): fact for fact, items in ITEMS.items() for s, i in zip(STUDIES, items, strict=True) if i}
    columns = project.concepts().group_by("column").agg("source", "variable")
    assert all(len({fact[key] for key in zip(*own, strict=True)}) == 1 for _, *own in columns.rows())
    assert len(columns) < 20


def test_reviewed_only_stacks_nothing_that_no_one_approved(project):
    assert project.table(reviewed_only=True).width == 1 + project.summary().variables
    project.decide(project.queue().head(1).with_columns(verdict=pl.lit("same")))
    assert project.table(reviewed_only=True).width == project.summary().variables


def test_the_commands_write_the_contract_s_columns(run, project):
    for listing, columns in {
        "neighbours": "source_a variable_a source_b variable_b score",
        "concepts": "concept source variable status column",
        "queue": "source_a variable_a source_b variable_b probability verdict",
        "rules": "concept source variable code",
    }.items():
        run("show", listing, "-p", project.path, "-o", "out.csv")
        assert pl.read_csv("out.csv", infer_schema=False).columns[: len(columns.split())] == columns.split()
        assert "synthetic_2005" in run("show", listing, "-p", project.path)
    assert "1,500" not in run("show", "sources", "-p", project.path) and run("show", "checks", "-p", project.path)


def test_neighbours_lists_the_best_in_every_other_source(project):
    found = project.neighbours(2)
    assert set(found.group_by("source_a", "variable_a", "source_b").len()["len"]) == {2}
    assert found.filter(source_a="synthetic_1995", variable_a="Q7", source_b="synthetic_2005")["variable_b"][0] == "Q9"


def test_search_goes_by_meaning(project):
    assert project.search("tobacco use", 1)["concept"].item() == "SMOKE"


def test_a_filled_queue_is_recorded_once_and_survives_a_relink(run, project, studies):
    run("show", "queue", "-p", project.path, "-o", "queue.xlsx")
    sheet = pl.read_excel("queue.xlsx").head(2).with_columns(verdict=pl.Series(["Same", " different"]))
    sheet.write_csv("queue.csv", separator=";")
    assert "Recorded 2 new decisions" in run("decide", "queue.csv", "-p", project.path, "--reviewer", "first")
    assert "Recorded 0 new decisions" in run("decide", "queue.csv", "-p", project.path)
    run("link", studies[0], "--codebook", studies[0] / "codebook.csv", "-p", project.path, "--seed", 1)
    assert project.decisions().select("reviewer", "verdict").rows() == [("first", "same"), ("first", "different")]
    assert project.queue().join(sheet, on=sheet.columns[:4]).is_empty()


def test_undo_is_another_decision(project):
    before, pair = project.concepts(), project.queue().head(1)
    project.decide(pair.with_columns(verdict=pl.lit("same")))
    assert not project.concepts().equals(before)
    project.decide(pair.with_columns(verdict=pl.lit("undo")))
    assert_frame_equal(project.concepts(), before)
    assert project.decisions()["verdict"].to_list() == ["same", "undo"]


def test_a_concepts_sheet_parts_a_variable_from_its_concept(project):
    sheet = project.concepts().filter(concept="AGE")
    project.decide(sheet.with_columns(verdict=pl.when(source="synthetic_2005").then(pl.lit("different"))))
    assert project.concepts().filter(variable="AGEYRS").select("status", "column").row(0) == ("single", "AGEYRS")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_unedited_rules_sheet_changes_nothing_and_an_edit_changes_one_rule(run, project, suffix):
    run("show", "rules", "-p", project.path, "-o", f"rules.{suffix}")
    assert project.decide(f"rules.{suffix}").decided == 0
    edited = (pl.col("variable") == "HEALTH") & (pl.col("label") == "Poor") & (pl.col("source") == "synthetic_1995")
    sheet = project.rules().with_columns(
        missing_reason=pl.when(edited).then(pl.lit("withheld")).otherwise("missing_reason")
    )
    assert project.decide(sheet).decided == 1
    project.decide(project.concepts().filter(concept="HEALTH").with_columns(verdict=pl.lit("same")))
    assert set(project.table().filter(source="synthetic_1995")["HEALTH"]) == {1, 2, 3, 4, None}


def test_contradicting_verdicts_are_refused_together(project):
    keys = [("synthetic_1995", "SBP"), ("synthetic_2005", "BPDIA"), ("synthetic_2015", "age")]
    rows = [(*keys[0], *keys[1], "same"), (*keys[1], *keys[2], "same"), (*keys[0], *keys[2], "different")]
    with pytest.raises(plait.InputError, match=r"line 3.*marked `different`"):
        project.decide(pl.DataFrame(rows, project.queue().drop("probability").columns[:5], orient="row"))
    assert project.decisions().is_empty()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["link", "absent.csv"], "absent.csv: no such file"),
        (["link", "ragged.csv"], "ragged.csv"),
        (["decide", "verdicts.csv"], "line 2: the verdict must be"),
        (["decide", "ragged.csv"], "ragged.csv"),
        (["export", "-o", "table.docx"], "cannot write this format"),
        (["export", "--sources", "synthetic_1900"], "No source synthetic_1900"),
        (["remove", "synthetic_1900"], "no source synthetic_1900"),
        (["link", "--encoder", "."], "a model folder needs"),
        (["trace", "--column", "AGE", "--row", "0"], "numbered 1 to 1,500"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(run, project, tmp_path, words, cause):
    (tmp_path / "ragged.csv").write_text("a,b\n1,2\n3,4,5,6\n7,8\n")
    project.queue().head(1).with_columns(verdict=pl.lit("perhaps")).write_csv("verdicts.csv")
    before = contents(tmp_path)
    assert cause in run(*words, "-p", project.path, status=2).splitlines()[-1]
    assert contents(tmp_path) == before


def test_a_failed_first_link_leaves_no_folder(run, tmp_path):
    (tmp_path / "empty.csv").write_text("")
    run("link", "empty.csv", "-p", "new", status=2)
    assert not (tmp_path / "new").exists()
    assert "not a Plait project" in run("export", "-p", "new", status=2)


def test_the_same_files_give_the_same_project_from_frames_and_in_any_order(project, studies, tmp_path):
    frames = {
        name: pd.read_csv(studies[0] / f"{name}.csv", dtype={"ID": str, "pid": str}) for name in reversed(STUDIES)
    }
    (again := plait.Project(tmp_path / "again")).link(frames, pd.read_csv(studies[0] / "codebook.csv"))
    assert_frame_equal(again.queue(), project.queue())
    assert_frame_equal(again.table(), project.table())


def test_codebooks_alone_link_but_do_not_export(studies, tmp_path):
    (project := plait.Project(tmp_path / "books")).link(codebooks=studies[0] / "codebook.csv")
    assert project.concepts().filter(concept="HEALTH")["variable"].to_list() == ["HEALTH", "HEALTH", "genhlth"]
    with pytest.raises(plait.InputError, match="no data"):
        project.table()


def test_removing_a_source_deletes_its_rows(project):
    before = len(contents(project.path))
    assert project.remove("synthetic_2015").rows == 900
    assert len(contents(project.path)) < before
    assert set(project.table()["source"]) == {"synthetic_1995", "synthetic_2005"}


def test_the_graph_method_runs_a_round_and_asks_no_answered_question_again(run, studies):
    link = "link", studies[0], "--codebook", studies[0] / "codebook.csv", "--method", "hgnn"
    run(*link)
    asked = (project := plait.Project()).queue().head(3)
    project.decide(asked.with_columns(verdict=pl.lit("different")))
    run(*link)
    assert len(project.queue()) and project.queue().join(asked, on=asked.columns[:4]).is_empty()
    assert project.concepts().group_by("concept", "source").len()["len"].max() == 1
    assert "belong to the method hgnn" in run("link", "--no-banlist", status=2)


def test_help_loads_no_heavy_library():
    probe = "import sys, plait.cli; print(*{'polars', 'numpy', 'torch', 'sqlalchemy', 'grpc'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, check=True).stdout.strip() == b""
