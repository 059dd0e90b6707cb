"""Real codebooks, against what their own files state and what other people read from them."""

import csv
import re
from xml.etree import ElementTree

import polars as pl
import pytest

from plait.domain.missing import missing_codes
from plait.formats import open_codebook


@pytest.fixture
def sample(shared, ingested):
    def read(pattern):
        (path,) = (shared / "samples").rglob(pattern)
        ((_, variables),) = ingested([], [path]).values()
        return path, variables

    return read


@pytest.mark.parametrize("pattern", ["*ardpheno*", "*CAMP*", "phs001985*data_dict.xml"])
def test_dbgap_dictionaries(sample, pattern):
    path, variables = sample(pattern)
    stated = ElementTree.parse(path).findall("variable")
    assert list(variables) == [each.findtext("name") for each in stated]
    for variable, each in zip(variables.values(), stated, strict=True):
        assert variable.label.split() == each.findtext("description").split()
        assert variable.unit == each.findtext("unit", "").strip()
        coded = {value.get("code") for value in each.iter("value") if "No Research Use" not in value.text}
        assert coded - {None} <= variable.levels.keys()


def test_a_consent_label_does_not_leak_onto_other_variables(sample):
    assert sample("*ardpheno*")[1]["asp00"].levels["0"] == "Never"


def test_dbgap_reports(sample):
    assert list(sample("JHS*")[1]) == ["SUBJECT_ID", "CONSENT", "SOURCE_SUBJECT_ID", "SEX"]
    height = sample("phs001985*var_report.xml")[1]["HGTV1"]
    assert (height.unit, height.statistics.mean, height.statistics.n) == ("cm", 164.5, 20)


def test_redcap(sample):
    path, variables = sample("bridge2ai*")
    with path.open(encoding="utf-8-sig", newline="") as stream:
        fields = [row for row in csv.DictReader(stream) if row["Field Type"] != "descriptive"]
    columns = {name: name.partition("___")[0] for name in variables}
    assert set(columns.values()) == {row["Variable / Field Name"] for row in fields}
    stated = {row["Variable / Field Name"]: row for row in fields}
    for name, variable in variables.items():
        row = stated[columns[name]]
        assert variable.identifier == (row["Identifier?"] == "y")
        assert variable.universe == row["Branching Logic (Show field only if...)"].strip()
        if row["Field Type"] in ("radio", "dropdown"):
            choices = row["Choices, Calculations, OR Slider Labels"].split("|")
            assert list(variable.levels) == [choice.split(",")[0].strip() for choice in choices]


def test_opal(sample):
    _, variables = sample("lifecycle*")
    assert len(variables) == 328
    assert (variables["height_f1"].unit, variables["prepreg_psych"].levels) == ("cm", {"0": "no", "1": "yes"})


def test_ddi_equals_the_benchmark_made_from_it(shared, sample):
    _, variables = sample("cchs2001.xml")
    expected = [v for v in open_codebook(shared / "bench/cchs/variables.csv").variables if v.source == "cchs2001"]
    assert [(v.name, v.label.split(), v.levels) for v in variables.values()] == [
        (v.name, v.label.split(), v.levels) for v in expected
    ]
    assert variables["CCCA_12K"].missing == ("6", "7", "8", "9")
    assert variables["SDCAGRAC"].universe == "All respondents"


@pytest.mark.parametrize("year", [1988, 2002, 2003, 2013])
def test_stata_dictionaries(sample, year):
    path, variables = sample(f"fetl{year}.dct")
    stated = re.findall(r'_column\((\d+) *\) +\w+ +(\w+) +%(\d+)\S+ +"(.*)"', path.read_text())
    layout = [(f.start, f.name, f.end - f.start + 1, variables[f.name].label) for f in open_codebook(path).layout]
    assert layout == [(int(start), name, int(width), " ".join(label.split())) for start, name, width, label in stated]


@pytest.mark.parametrize("year", [1984, 2004, 2014])
def test_stata_listings(sample, year):
    path, variables = sample(f"natl{year}_desc.txt")
    assert len(variables) == int(re.search(r"vars: +(\d+)", path.read_text())[1])
    assert all(variable.label for variable in variables.values())
    if year == 2014:
        assert variables["fhisp_r"].label == "Father's Hispanic Origin Recode 0 Non-Hispanic"


def test_fixed_width_births(shared, ingested):
    folder = shared / "samples/longitudinal/fixed_width"
    ((rows, _),) = ingested([folder / "natl2018_head.txt"], [folder / "natl2018_layout.csv"]).values()
    expected = pl.read_csv(folder / "natl2018_expected.csv", infer_schema=False)
    plain = pl.all().cast(pl.String).str.replace(r"^0+(\d)", "${1}").str.strip_suffix(".0").fill_null("")
    assert expected.shape == (10, 218)
    assert rows.select(expected.columns).select(plain).equals(expected.select(plain))


def test_nhanes_equals_its_published_counts(shared, ingested):
    """Also a trap: some readers take a zero in a transport file for 5.4e-79."""
    folder = shared / "data/nhanes"
    tables = [(f"data/2005-2006/{path.name}", path.read_bytes()) for path in (folder / "cycles/2005-2006").iterdir()]
    books = [folder / "codebook.csv.gz", folder / "variables.csv.gz"]
    rows, variables = ingested(tables, books)["2005-2006"]
    assert (rows["WTMEC2YR"] == 0).sum() == 398
    assert missing_codes(variables["SMQ020"]) == {"7": "refused", "9": "unknown"}
    assert variables["SMQ020"].universe == "Both males and females 20 YEARS - 150 YEARS"
    published = pl.read_csv(books[0], infer_schema=False).filter(
        pl.col("TableName").str.ends_with("_D"), pl.col("CodeOrValue").str.contains(r"^\d+$")
    )
    assert published.height > 300
    for name, code, label, count in published.select("Variable", "CodeOrValue", "ValueDescription", "Count").rows():
        assert (variables[name].levels[code], (rows[name] == int(code)).sum()) == (label, int(count))


def test_a_folder_of_reports(shared, ingested):
    rows, _ = ingested([shared / "samples/text"])["text"]
    by_file = rows.rows_by_key("file", named=True, unique=True)
    assert len(by_file) == 5
    assert by_file["openi_1.xml"]["INDICATION"] == "Positive TB test"
    assert by_file["openi_3.xml"]["FINDINGS"] is None
    assert by_file["openi_2.xml"]["major"] == "Cardiomegaly/borderline; Pulmonary Artery/enlarged"
