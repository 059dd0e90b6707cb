import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from plait.domain.errors import InputError
from plait.formats import store_frame

CASES = {
    "small": (pl.Series([1, None], dtype=pl.UInt8), [1, None]),
    "huge": (pl.Series([2**64 - 1, 1], dtype=pl.UInt64), ["18446744073709551615", "1"]),
    "unsigned": (pl.Series([2, 1], dtype=pl.UInt64), [2, 1]),
    "single": (pl.Series([0.1, float("nan")], dtype=pl.Float32), [0.1, None]),
    "whole": (pl.Series([3.0, float("inf")]), [3, None]),
    "money": (pl.Series([Decimal("1.50"), Decimal("100.00")]), [1.5, 100.0]),
    "flag": (pl.Series([True, None]), ["true", None]),
    "group": (pl.Series([" a ", ""], dtype=pl.Categorical), ["a", None]),
    "digits": (pl.Series(["1", "NA"]), [1, None]),
    "icd": (pl.Series(["250.00", "250.0"]), ["250.00", "250.0"]),
    "zoned": (
        pl.Series([datetime(2020, 1, 1, 12, tzinfo=UTC), None]).dt.convert_time_zone("Asia/Tokyo"),
        [datetime(2020, 1, 1, 12), None],
    ),
    "midnight": (pl.Series([datetime(2020, 1, 1), None]), [date(2020, 1, 1), None]),
    "^nothing$": (pl.Series([None, None]), [None, None]),
}
FRAME = pl.DataFrame({name: series for name, (series, _) in CASES.items()})
EXPECTED = {name: values for name, (_, values) in CASES.items()}


def stored(frame, tmp_path):
    store_frame(frame, tmp_path / "out.parquet")
    return pl.read_parquet(tmp_path / "out.parquet").to_dict(as_series=False)


def test_frames_and_parquet_get_the_five_types(read, tmp_path):
    FRAME.write_parquet(tmp_path / "a.parquet")
    assert repr(read(tmp_path / "a.parquet")[0].to_dict(as_series=False)) == repr(EXPECTED)
    assert repr(stored(FRAME, tmp_path)) == repr(EXPECTED)
    assert repr(stored(FRAME.lazy(), tmp_path)) == repr(EXPECTED)


def test_pandas(tmp_path):
    frame = pd.DataFrame(
        {
            "id": ["01", "02"],
            "n": pd.array([2**60 + 1, None], dtype="Int64"),
            "x": np.array([0.1, np.nan], np.float32),
            "mixed": [1.0, "Refused"],
            "group": pd.Categorical(["a", None]),
            "day": pd.to_datetime(["2020-01-02", None]),
            "zoned": pd.to_datetime(["2020-01-02 12:00+01:00", None]),
            "flag": [True, None],
            "wait": pd.to_timedelta(["90s", None]),
            7: [1, 2],
        }
    ).set_index("id")
    assert stored(frame, tmp_path) == {
        "id": ["01", "02"],
        "n": [2**60 + 1, None],
        "x": [0.1, None],
        "mixed": ["1", "Refused"],
        "group": ["a", None],
        "day": [date(2020, 1, 2), None],
        "zoned": [datetime(2020, 1, 2, 11), None],
        "flag": ["true", None],
        "wait": [90, None],
        "7": [1, 2],
    }


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (pl.DataFrame({"a": [["SECRET"]]}), "column 'a': holds List"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "same name"),
        (pl.LazyFrame({"a": ["SECRET"]}).cast(pl.Int64), "query fails"),
        (pl.DataFrame(), "no columns"),
        ({"a": [1]}, "not dict"),
    ],
)
def test_bad_frames(tmp_path, frame, cause):
    with pytest.raises(InputError, match=cause) as caught:
        stored(frame, tmp_path)
    assert "SECRET" not in str(caught.value)


def test_reading_does_not_load_pandas(tmp_path):
    pd.DataFrame({"a": [1.5]}).to_stata(tmp_path / "a.dta")
    FRAME.select("small").write_excel(tmp_path / "a.xlsx")
    script = (
        "import sys, pathlib, plait.formats as f\n"
        "for name in ('a.dta', 'a.xlsx'): f.read_table(pathlib.Path(name), pathlib.Path('o.parquet'))\n"
        "assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
