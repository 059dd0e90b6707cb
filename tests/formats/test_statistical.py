import gzip
import math
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st


def write_sas7bdat(frame, path, **options):
    """pyreadstat can write this format but does not advertise it, because SAS refuses the result."""
    from pyreadstat._readstat_writer import writer_entry_point

    writer_entry_point(frame, str(path), writer_format="sas7bdat", **options)


WRITERS = {
    "xpt": pyreadstat.write_xport,
    "dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "zsav": lambda *args, **options: pyreadstat.write_sav(*args, compress=True, **options),
    "sas7bdat": write_sas7bdat,
}
PEOPLE = {
    "id": ["007", " 12", ""],
    "age": [0.0, 51.0, None],
    "bmi": [22.1, -0.001, 1e10],
    "born": [date(1950, 3, 4), None, date(2001, 1, 1)],
    "seen": [datetime(2020, 1, 2, 3, 4, 5), None, datetime(1959, 1, 1)],
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_values_and_labels(read, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    WRITERS[suffix](pd.DataFrame(PEOPLE), path, column_labels={"age": "Age in years"})
    frame, variables = read(gzip.compress(path.read_bytes()), f"a.{suffix}.gz")
    assert frame.dtypes == [pl.String, pl.Int64, pl.Float64, pl.Date, pl.Datetime("us")]
    assert frame.to_dict(as_series=False) == PEOPLE | {"id": ["007", "12", None]}
    assert (variables["age"].label, variables["bmi"].label) == ("Age in years", "")


@pytest.mark.parametrize("suffix", WRITERS)
def test_chunks_join_up_and_a_cut_file_is_refused(read, refusal, tmp_path, small_batches, suffix):
    path = tmp_path / f"a.{suffix}"
    rows = {"a": [float(row) for row in range(900)], "b": [1.0] * 899 + [1.5], "c": ["SECRET"] * 900}
    WRITERS[suffix](pd.DataFrame(rows), path)
    frame, _ = read(path)
    assert frame.dtypes == [pl.Int64, pl.Float64, pl.String]
    assert frame.to_dict(as_series=False) == rows
    content = path.read_bytes()
    for size in (len(content) * 3 // 4, len(content) // 160 * 80, 100):
        assert "cut short" in refusal(content[:size], path.name)


@pytest.mark.parametrize("suffix", ["xpt", "dta", "sav"])
def test_no_rows(read, tmp_path, suffix):
    WRITERS[suffix](pd.DataFrame({"a": np.array([], float)}), tmp_path / f"a.{suffix}")
    assert read(tmp_path / f"a.{suffix}")[0].shape == (0, 1)


def test_spss_keeps_user_missing_values(read, tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"smoke": [1.0, 9.0, 97.0], "site": ["1", "2", "NA"], "pay": [-8.0, 1.5, 2.0]}),
        tmp_path / "a.sav",
        variable_value_labels={"smoke": {1.0: "Yes", 9.0: "Refused"}, "site": {"1": "Oslo"}},
        missing_ranges={"smoke": [9.0, {"lo": 96.0, "hi": 99.0}], "site": ["NA"], "pay": [{"lo": -math.inf, "hi": -1}]},
    )
    frame, variables = read(tmp_path / "a.sav")
    assert frame.rows() == [(1, "1", -8.0), (9, "2", 1.5), (97, "NA", 2.0)]
    smoke = variables["smoke"]
    assert (smoke.levels, smoke.missing, smoke.missing_ranges) == ({"1": "Yes", "9": "Refused"}, ("9",), ((96, 99),))
    assert (variables["site"].levels, variables["site"].missing) == ({"1": "Oslo"}, ("NA",))
    ((low, high),) = variables["pay"].missing_ranges
    assert -math.inf < low < -1e300
    assert high == -1


def test_a_number_declared_missing_is_no_date(read, tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"day": [86400.0 * 160000, 99.0]}),
        tmp_path / "a.sav",
        variable_format={"day": "DATE11"},
        missing_ranges={"day": [99.0]},
    )
    assert read(tmp_path / "a.sav")[0]["day"].to_list() == [
        date.fromordinal(date(1582, 10, 14).toordinal() + 160000),
        None,
    ]


def test_a_stata_tag_in_the_last_chunk_makes_the_column_text(read, tmp_path, small_batches):
    pyreadstat.write_dta(
        pd.DataFrame({"x": [1.0, 2.5] * 200 + [None, "a", "b"]}),
        tmp_path / "a.dta",
        missing_user_values={"x": ["a", "b"]},
        variable_value_labels={"x": {1: "One", "a": "Refused"}},
    )
    frame, variables = read(tmp_path / "a.dta")
    assert frame["x"].to_list() == ["1", "2.5"] * 200 + [None, ".a", ".b"]
    assert (variables["x"].levels, variables["x"].missing) == ({"1": "One", ".a": "Refused"}, (".a", ".b"))


def test_stata_floats_written_by_pandas_gain_no_digits(read, tmp_path):
    pd.DataFrame({"x": np.array([0.1, 22.3], np.float32), "n": np.array([1, 2], np.int8)}).to_stata(
        tmp_path / "a.dta", write_index=False, value_labels={"n": {1: "Yes"}}
    )
    frame, variables = read(tmp_path / "a.dta")
    assert frame.rows() == [(0.1, 1), (22.3, 2)]
    assert variables["n"].levels == {"1": "Yes"}


def test_xport_tags_and_several_tables(read, refusal, tmp_path):
    path = tmp_path / "a.xpt"
    pyreadstat.write_xport(pd.DataFrame({"x": [1.0, None, None, None]}), path, file_format_version=5)
    missing = b"." + bytes(7)
    content = path.read_bytes().replace(missing * 2, b"R" + bytes(7) + b"_" + bytes(7), 1)
    frame, variables = read(content, "a.xpt")
    assert frame["x"].to_list() == ["1", ".r", "._", None]
    assert variables["x"].missing == ("._", ".r")
    assert "several tables" in refusal(content + content[240:], "a.xpt")


@given(st.lists(st.floats(-1e70, 1e70).filter(lambda x: x == 0 or abs(x) > 1e-70), min_size=1, max_size=25))
def test_xport_numbers_are_exact(read, tmp_path_factory, numbers):
    path = tmp_path_factory.getbasetemp() / "numbers.xpt"
    pyreadstat.write_xport(pl.DataFrame({"x": numbers}), path)
    assert read(path)[0]["x"].to_list() == numbers


@pytest.mark.parametrize("name", ["2017-2018/DEMO_J", "2017-2018/SMQ_J", "1999-2000/LAB13"])
def test_nhanes_equals_readstat(read, shared, name):
    path = shared / f"data/nhanes/cycles/{name}.xpt.gz"
    frame, variables = read(path)
    with gzip.open(path) as stream:
        expected, meta = pyreadstat.read_xport(stream, output_format="dict")
    assert variables["SEQN"].label == meta.column_names_to_labels["SEQN"]
    for column, values in expected.items():
        assert frame[column].to_list() == [None if value == "" else value for value in values]
    if "DEMO" in name:
        assert (frame.height, frame["RIDAGEYR"].min()) == (9254, 0)
