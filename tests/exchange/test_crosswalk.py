import csv

import polars as pl
import pytest
import yaml
from click.testing import CliRunner

from plait.cli import main
from plait.domain.errors import InputError


def test_sssom(reviewed, tmp_path):
    reviewed.crosswalk(path := tmp_path / "links.sssom.tsv")
    lines = path.read_text("utf-8").splitlines()
    header = yaml.safe_load("\n".join(line[1:] for line in lines if line.startswith("#")))
    rows = list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"))
    assert {"mapping_set_id", "license"} < header.keys()
    assert {row[end].split(":")[0] for row in rows for end in ("subject_id", "object_id")} == set(header["curie_map"])
    said = {(row["subject_id"], row["predicate_modifier"], row["predicate_id"], row["object_id"]) for row in rows}
    assert said >= {
        ("variable:south/gender", "", "skos:exactMatch", "concept:sex"),
        ("variable:north/age", "", "skos:broadMatch", "concept:age"),
        ("variable:south/pounds", "", "skos:closeMatch", "concept:wt"),
        ("variable:north/smk", "Not", "skos:exactMatch", "variable:south/tobacco"),
    }
    gender = next(row for row in rows if row["subject_id"] == "variable:south/gender")
    assert (gender["author_label"], gender["mapping_justification"]) == ("tester", "semapv:ManualMappingCuration")


def test_variable_details(reviewed, tmp_path):
    done = reviewed.crosswalk(path := tmp_path / "variable_details.csv", format="cchsflow")
    rows = pl.read_csv(path, infer_schema=False).select("variable", "variableStart", "recStart", "recEnd").rows()
    assert set(rows) >= {
        ("sex", "south::gender", "0", "2"),
        ("sex", "north::sex", "9", "NA::b"),
        ("age", "north::age", "[30,65)", "2"),
        ("wt", "north::wt", "else", "copy"),
    }
    assert not any("pounds" in row[1] for row in rows)
    assert done.notes == (
        "wt (south): left out, because it converts units, which variable_details can do only through an R function.",
    )


def test_processing_elements(reviewed, tmp_path):
    reviewed.crosswalk(path := tmp_path / "elements.csv", format="rmonize")
    table = pl.read_csv(path)
    assert table.group_by("input_dataset").first()["Mlstr_harmo::rule_category"].to_list() == ["id_creation"] * 2
    algorithms = dict(table.select("input_variables", "Mlstr_harmo::algorithm").rows())
    assert algorithms["gender"] == "recode(0 = 2; 1 = 1; ELSE = NA)"
    assert algorithms["pounds"] == "`pounds` * 0.45359237"
    assert algorithms["wt"] == "direct_mapping"
    assert algorithms["age"].startswith("case_when(`age` == 999 ~ NA_real_; `age` >= 18 & `age` < 30 ~ 1;")
    assert 'a"b' not in algorithms["icd"]


@pytest.mark.parametrize(
    ("format", "file", "columns"),
    [("cchsflow", "a.csv", ["sex", "age", "icd"]), ("rmonize", "a.xlsx", ["sex", "age", "icd", "wt"])],
)
def test_another_project_gets_the_same_table(reviewed, project, tmp_path, format, file, columns):
    reviewed.crosswalk(tmp_path / file, format=format)
    assert project.decide(tmp_path / file).decided
    assert project.table().select(columns).equals(reviewed.table().select(columns))
    assert project.decide(tmp_path / file).decided == 0


def test_identifiers_and_names_that_would_run_as_code_stay_out(link, tmp_path):
    own = {"town": ["Aston", "Byfleet"] * 6, "x`);stop(`": [1, 2] * 6}
    book = [(source, "x`);stop(`", "Sex", "1=Male; 2=Female", "") for source in "ab"]
    project = link(tmp_path / "project", {"a": own, "b": own}, book)
    (project.path / "plait.yaml").write_text("identifiers: [town]")
    done = project.crosswalk(path := tmp_path / "elements.csv", format="rmonize")
    assert "Aston" not in path.read_text()
    assert "stop(" not in path.read_text()
    assert any("not safe in R code" in note for note in done.notes)


def test_a_wrong_format_writes_nothing(reviewed, tmp_path):
    with pytest.raises(InputError, match="one of sssom, cchsflow, rmonize"):
        reviewed.crosswalk(tmp_path / "a.tsv", format="omop")
    with pytest.raises(InputError, match=r"written as \.tsv"):
        reviewed.crosswalk(tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


def test_commands(reviewed, project, tmp_path):
    file = str(tmp_path / "details.csv")
    wrote = CliRunner().invoke(main, ["crosswalk", "--format", "cchsflow", "-o", file, "-p", str(reviewed.path)])
    assert "wt (south): left out" in wrote.output
    (tmp_path / "details.csv").write_text((tmp_path / "details.csv").read_text().replace("south::band", "south::gone"))
    read = CliRunner().invoke(main, ["decide", file, "-p", str(project.path)])
    assert read.exit_code == 0
    assert "the source has no variable gone" in read.output
