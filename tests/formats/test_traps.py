"""What has silently spoiled other people's pooled data."""

import pandas as pd
import pyreadstat
import pytest

from plait.domain.errors import InputError


def test_codes_keep_their_leading_zeros(ingested):
    data = ("a.csv", "id,icd,sex\n007,008.45,01\n010,250.00,02\n")
    rows, variables = ingested([data], [("book.csv", "variable,levels\nsex,01=Male; 02=Female\nicd,008.45=Gut")])["a"]
    assert rows.rows() == [("007", "008.45", "01"), ("010", "250.00", "02")]
    assert variables["sex"].levels == {"01": "Male", "02": "Female"}
    assert variables["icd"].levels == {"008.45": "Gut"}


def test_mixed_encodings_are_reported_with_their_line(refusal):
    town = "Montr\N{LATIN SMALL LETTER E WITH ACUTE}al"
    text = f"id,town\n1,{town}\n".encode() + b"2,Laval\n" * 5000 + f"3,SECRET {town}\n".encode("latin-1")
    assert "line 5003: is not UTF-8" in refusal(text)


def test_a_zero_in_a_transport_file_is_zero(read, tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"WT": [0.0, 1.5, None]}), tmp_path / "a.xpt", file_format_version=5)
    assert read(tmp_path / "a.xpt")[0]["WT"].to_list() == [0, 1.5, None]


def test_ids_that_restart_in_each_wave_stay_apart(ingested):
    sources = ingested(
        [
            ("data/w1/demo.csv", "id,age\n1,30\n2,40\n"),
            ("data/w1/lab.csv", "ID,hdl\n2,1.5\n3,1.1\n"),
            ("data/w2/demo.csv", "id,age\n1,70\n"),
            ("data/w2/lab.csv", "id,hdl\n1,0.9\n"),
        ]
    )
    assert sources["w1"][0].rows() == [(1, 30, None), (2, 40, 1.5), (3, None, 1.1)]
    assert sources["w2"][0].rows() == [(1, 70, 0.9)]


@pytest.mark.parametrize(
    ("lab", "cause"),
    [("id,hdl\n1,1.5\n1,1.1\n", "data row 2: the key id repeats"), ("id,hdl\n8,1.5\n9,1.1\n", "none of its id values")],
)
def test_a_join_never_multiplies_rows_or_pairs_strangers(ingested, lab, cause):
    with pytest.raises(InputError, match=cause):
        ingested([("data/w1/demo.csv", "id,age\n1,30\n2,40\n"), ("data/w1/lab.csv", lab)])
