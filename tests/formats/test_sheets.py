import csv

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plait.domain.errors import InputError
from plait.formats import read_sheet, write_sheet

TRICKY = ["=1+1", "-9", "+1.5", "-9 or less", "@x", "'=x", "'-9", "'tis", "007", "{=A1}", "http://a.invalid", "NA", ""]


def test_an_edited_sheet_keeps_its_text_and_lines(tmp_path):
    path = tmp_path / "queue.csv"
    path.write_text('My review\n\nVariable A;Verdict;Note\n007; same ;"two\nlines"\n;;\n\'=x\n')
    assert read_sheet(path, ["variable_a", "verdict"]).to_dicts() == [
        {"variable_a": "007", "verdict": "same", "note": "two\nlines", "line": 4},
        {"variable_a": "=x", "verdict": "", "note": "", "line": 7},
    ]
    with pytest.raises(InputError, match=r"queue\.csv: has no column 'code'"):
        read_sheet(path, ["verdict", "code"])


def test_frames():
    frame = pd.DataFrame({"Code": [1.0, None, 2.5], "verdict": ["same", "different", None]})
    assert read_sheet(frame, ["code"]).rows() == [("1", "same", 2), ("", "different", 3), ("2.5", "", 4)]


@pytest.mark.parametrize("suffix", ["csv", "TSV", "csv.gz", "parquet", "xlsx"])
def test_reading_undoes_writing(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    frame = pl.DataFrame({"code": TRICKY, "score": 0.25})
    write_sheet(frame, path)
    assert read_sheet(path, ["code"]).rows() == [(code, "0.25", line) for line, code in enumerate(TRICKY, start=2)]
    write_sheet(frame.clear(), path)
    assert read_sheet(path, ["code"]).shape == (0, 3)


def test_csv_holds_no_formula(tmp_path):
    write_sheet(pl.DataFrame({"=name": TRICKY[:5], "n": -1}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open() as stream:
        assert [row[0] for row in csv.reader(stream)] == ["'=name", "'=1+1", "-9", "+1.5", "'-9 or less", "'@x"]


@settings(max_examples=40)
@given(st.lists(st.text("'=-+@1a,;\"\n ", max_size=5).map(str.strip), min_size=1, max_size=6))
def test_any_text_survives_csv(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write_sheet(pl.DataFrame({"id": "x", "text": texts}), path)
    assert read_sheet(path, ["id", "text"])["text"].to_list() == texts


def test_what_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot write this format"):
        write_sheet(pl.DataFrame({"a": [1]}), tmp_path / "a.pdf")
    with pytest.raises(InputError, match="Excel holds"):
        write_sheet(pl.DataFrame({"a": ["x" * 40_000]}), tmp_path / "a.xlsx")
