"""Stata files are read back by pandas' own parser, which shares no code with the writer."""

from datetime import date

import pandas as pd
import polars as pl
import pytest

from plait.domain.errors import InputError
from plait.domain.variable import Variable
from plait.formats import labelled, table_writer

LONG = "a name that is far too long for Stata to take"
TABLE = pl.DataFrame(
    {
        "source": pl.Series(["a", "b", "b"], dtype=pl.Categorical),
        "sex": [1, 2, None],
        "icd": ["008.45", "Montr\N{LATIN SMALL LETTER E WITH ACUTE}al", None],
        "wt": [72.5, None, 0.0],
        "id": [2**60 + 1, 2, 3],
        "seen": [date(2020, 2, 3), None, date(1950, 1, 1)],
        "in": [1, 2, 3],
        f"{LONG} 1": [None, None, None],
        f"{LONG} 2": [3_000_000_000, None, 1],
    }
)
VARIABLES = [Variable("", "sex", "Sex", {"1": "Male", "2": "Female"}), Variable("", "wt", "Weight " * 20, unit="kg")]


def written(path):
    return table_writer(path)(TABLE.lazy(), path, VARIABLES)


@pytest.mark.parametrize(("name", "read"), [("a.dta", pd.read_stata), ("a.sav", pd.read_spss)])
def test_values_and_labels(tmp_path, name, read):
    renamed = written(tmp_path / name)
    back = read(tmp_path / name)
    assert list(back) == [renamed.get(column, column) for column in TABLE.columns]

    def cells(column):
        return [None if pd.isna(cell) or cell == "" else cell for cell in back[renamed.get(column, column)]]

    assert cells("sex") == ["Male", "Female", None]
    assert cells("id") == ["1152921504606846977", "2", "3"]
    assert [cell and pd.Timestamp(cell).date() for cell in cells("seen")] == TABLE["seen"].to_list()
    for column in ("source", "icd", "wt", "in", f"{LONG} 1", f"{LONG} 2"):
        assert cells(column) == TABLE[column].to_list()


@pytest.mark.parametrize(("name", "read"), [("a.dta", pd.read_stata), ("a.sav", pd.read_spss)])
def test_a_label_among_fractions(tmp_path, name, read):
    age = Variable("", "age", "Age", {"85": "85 or older", "0.5": "Infant"})
    table_writer(tmp_path / name)(pl.LazyFrame({"age": [85.0, 20.5]}), tmp_path / name, [age])
    assert read(tmp_path / name)["age"].to_list() == ["85 or older", 20.5]


def test_stata_names_and_long_labels(tmp_path):
    renamed = written(tmp_path / "a.dta")
    assert renamed["in"] == "v_in"
    assert max(map(len, renamed.values())) <= 32
    with pd.io.stata.StataReader(tmp_path / "a.dta") as reader:
        labels = reader.variable_labels()
    assert (labels["sex"], labels[renamed[f"{LONG} 1"]]) == ("Sex", f"{LONG} 1")
    assert (len(labels["wt"]), labels["wt"][-8:]) == (80, "... (kg)")


def test_a_table_too_large_to_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(labelled, "MAX_CELLS", 20)
    with pytest.raises(InputError, match=r"Write \.parquet"):
        written(tmp_path / "a.dta")
