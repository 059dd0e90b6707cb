import csv
import json

import polars as pl
import pytest

from plait.domain.errors import InputError
from plait.domain.variable import Statistics, Variable
from plait.formats import read_codebook, write_sheet


@pytest.fixture
def codebook(tmp_path):
    def read(text):
        (tmp_path / "book.csv").write_text(text)
        return read_codebook(tmp_path / "book.csv")

    return read


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_every_format(tmp_path, suffix):
    frame = pl.DataFrame(
        {
            "Variable": ["cc", "CC"],
            "LABEL": ["Colds", None],
            "levels": ["1=Yes; 2=No", None],
            "time": [1970, None],
            "mean": [None, 1.125],
            "owner": "x",
        }
    )
    write_sheet(frame, tmp_path / f"a.{suffix}")
    expected = [
        Variable("", "cc", "Colds", {"1": "Yes", "2": "No"}, time="1970"),
        Variable("", "CC", statistics=Statistics(mean=1.125)),
    ]
    assert read_codebook(tmp_path / f"a.{suffix}") == read_codebook(frame) == expected


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ('{"1.0": "Yes", "02": "No", "1.10": 3}', {"1": "Yes", "02": "No", "1.10": "3"}),
        ('["a", "b"]', {"a": "a", "b": "b"}),
        ("1 = Yes; daily;-9=Refused;", {"1": "Yes; daily", "-9": "Refused"}),
        ("1=<=5; 2=6 or more; >=7 too", {"1": "<=5", "2": "6 or more; >=7 too"}),
        ("1=Yes, daily, 2=No", {"1": "Yes, daily", "2": "No"}),
        ("1=Yes 2=No", {"1": "Yes", "2": "No"}),
        ("M=Male\nF=Female", {"M": "Male", "F": "Female"}),
        ("1: Yes; 2: No", {"1": "Yes", "2": "No"}),
        ("1, Yes, daily | 2, No", {"1": "Yes, daily", "2": "No"}),
        ("1, None (score=0) | 2, Some", {"1": "None (score=0)", "2": "Some"}),
        ("NA", {}),
    ],
)
def test_levels(text, levels):
    assert read_codebook(pl.DataFrame({"variable": ["x"], "levels": [text]}))[0].levels == levels


def test_statistics_as_people_save_them(codebook):
    (age,) = codebook("Study A\nvariable;n;mean;sd;max\nage;1.200;44,5;NA;>89\n")
    assert age.statistics == Statistics(n=1200, mean=44.5)


def test_what_r_writes_for_empty_cells(codebook):
    assert codebook("variable,label,unit\nx,NA,NA\nna,NA,mmol/L\nx,NA,NA\n") == [
        Variable("", "x"),
        Variable("", "na", "NA", unit="mmol/L"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("age,label\na,b\n", "has no column 'variable'"),
        ("variable,label\na,b\n,c\n", "line 3: the cell under 'variable' is empty"),
        ("variable,label\na,b\na,c\n", "line 3: describes the same variable as line 2"),
        ("variable,label,unit\na,b,c\nd,e", "line 3: has 2 of"),
        ("variable,mean\na,high\n", "line 2: the cell under 'mean' is not a number"),
        ("variable,levels\na,{1: Yes}\n", "line 2: 'levels' is not valid JSON"),
        ("variable,levels\na,1=Yes; 1=No\n", "line 2: 'levels' gives one code two labels"),
        ("variable,levels\na,yes or no\n", "line 2: 'levels' is neither"),
        ("variable,levels\na," + "[" * 5000 + "\n", "line 2: 'levels' is not valid JSON"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_codebooks(codebook, text, cause):
    with pytest.raises(InputError, match=cause):
        codebook(text)


def test_a_real_codebook_equals_the_standard_library(shared):
    path = shared / "bench/cchs/variables.csv"
    with path.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    expected = [
        (row["source"], row["variable"], row["label"].strip(), json.loads(row["levels"] or "{}")) for row in rows
    ]
    assert [(each.source, each.name, each.label, each.levels) for each in read_codebook(path)] == expected


@pytest.mark.parametrize(
    "text",
    [
        "Variable Name,Description,Values,Units\nsex,Sex,1=Male; 2=Female,\nwt,Weight,30-200,kg\n",
        "Study codebook\n\nField;Label;Coding;Unit\nsex;Sex;1 - Male, 2 - Female;\nwt;Weight;;kg\n",
        "Name,Label,Code,Value label,Unit\nsex,Sex,1,Male,\n,,2,Female,\nwt,Weight,,,kg\n",
        "Variable,Description,Value,Label,Units\nsex,Sex,1,Male,\nsex,Sex,2,Female,\nwt,Weight,,,kg\n",
        "VARNAME,VARDESC,UNITS,VALUES\nsex,Sex,,1=Male\n,,,2=Female\nwt,Weight,kg,\n",
    ],
    ids=lambda text: text[:30],
)
def test_codebooks_with_their_own_headers(codebook, text):
    expected = [Variable("", "sex", "Sex", {"1": "Male", "2": "Female"}), Variable("", "wt", "Weight", unit="kg")]
    assert codebook(text) == expected
