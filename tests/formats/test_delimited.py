import csv
import gzip
import io
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plait.formats import files, layout, table_name

CLEAN = "id,bmi,seen,note\n1,22.5,2020-01-15,a b\n2,30,2020-02-03,\n3,27.25,2021-03-04,c\n"
ROWS = [(1, 22.5, date(2020, 1, 15), "a b"), (2, 30.0, date(2020, 2, 3), None), (3, 27.25, date(2021, 3, 4), "c")]
SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("22.5", '"22,5"').replace("27.25", '"27,25"'),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Wave 2\nExported,2024\n\n" + CLEAN,
    "padded title": "Wave 2,,,\n,,,\n" + CLEAN,
    "dbGaP comments": "# Study\n##,v1,v2,v3\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2", "\n\n,,,\n  \n2") + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "spaces": CLEAN.replace("a b", '"a b"').replace(",", ", "),
    "two files joined": CLEAN.replace("\n3", "\nid,bmi,seen,note\n3"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    frame, _ = read(text)
    assert frame.schema == {"id": pl.Int64, "bmi": pl.Float64, "seen": pl.Date, "note": pl.String}
    assert frame.rows() == ROWS


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("natl1970.csv.gz", "natl1970"),
        ("DEMO_J.XPT.GZ", "DEMO_J"),
        ("wave.2.dta", "wave.2"),
        ("README.md", None),
        ("all.tar.gz", None),
        ("._a.csv", None),
        ("~$a.xlsx", None),
    ],
)
def test_table_name(name, stem):
    assert table_name(Path("folder") / name) == stem


def test_gzip_and_a_name_like_a_pattern(read):
    assert read(gzip.compress(CLEAN.encode()), "a[1]*.CSV.GZ")[0].rows() == ROWS
    assert read(CLEAN, "a[1]*.csv")[0].rows() == ROWS


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("cc,CC,^c.*$,*\n1,2,3,4\n", ["cc", "CC", "^c.*$", "*"], [(1, 2, 3, 4)]),
        ('"",a\n"1",5\n"2",6\n', ["column_1", "a"], [(1, 5), (2, 6)]),
        ("id,2019,2020\nx,1,2\n", ["id", "2019", "2020"], [("x", 1, 2)]),
        ("id,3,7.1\n1,1,2\n", ["id", "3", "7.1"], [(1, 1, 2)]),
        ('id,"age\nnow"\n1,2\n', ["id", "age\nnow"], [(1, 2)]),
        ('a,b\n1,5" cut\n2,x\n3,5\'3"\n', ["a", "b"], [(1, '5" cut'), (2, "x"), (3, "5'3\"")]),
        ("id  age\n1   34\n2   5\n", ["id", "age"], [(1, 34), (2, 5)]),
        ("chief complaint\nchest pain\nsore throat\n", ["chief complaint"], [("chest pain",), ("sore throat",)]),
        ("a,b,c\nS1,Unknown,Unknown\nS2,1,2\nS3,1,2\n", ["a", "b", "c"], None),
        ("a,b\n", ["a", "b"], []),
    ],
)
def test_unusual_but_plain_tables(read, text, columns, rows):
    frame, _ = read(text)
    assert frame.columns == columns
    assert rows is None or frame.rows() == rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b,c\n1,2,3\n4,SECRET", "line 3: has 2 of the header's 3 cells"),
        ('a,b\n1,"x\ny"\n2,"SECRET', "line 4: a quoted cell does not end"),
        ("a,b\n1,2\n3,4\n5,6\n7,8\n3,4,SECRET\n", "line 6: has a value in column 3"),
        ("a,,c\n1,SECRET,3\n", "line 2: has a value in column 2"),
        ("a,b,a\n1,2,3\n", "columns 1 and 3 have the same name"),
        ("1,SECRET,34\n2,x,51\n", "line 1: holds values where column names"),
        ("SECRET,34,170\nS2,51,180\n", "line 1: holds values where column names"),
        ("id,h,w\n,cm,kg\n1,170,60\n2,180,70\n", "line 2: has words above columns of numbers"),
        ("id,h,w\n-,-,\n1,170,a\n2,180,b\n", "line 2: has words above columns of numbers"),
        ("id,h\n1,170\n2,180\nTotal,350\n", "line 4: is a total"),
        ("id,h,w\n1,170,2\n2,180,3\nSource: SECRET survey data,,\n", "line 4: is a total or a note"),
        ("a,b\n1,SECRET\xe9\n".encode("latin-1"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_bad_text_is_refused_with_its_place(refusal, content, cause):
    message = refusal(content)
    assert "data.csv" in message
    assert cause in message


def test_bad_files_are_refused(refusal, tmp_path):
    assert "cut short" in refusal(gzip.compress(CLEAN.encode())[:-9], "a.csv.gz")
    assert "cannot be opened" in refusal(tmp_path / "absent.csv")
    assert "not a format" in refusal(CLEAN, "a.rds")
    for suffix in ("parquet", "xlsx", "xls", "xpt", "sas7bdat", "dta", "sav"):
        assert "cut short" in refusal("SECRET," * 200, f"a.{suffix}")


def test_limits(refusal, monkeypatch):
    monkeypatch.setattr(files, "_EXPANSION_ALLOWED_ANYWAY", 1 << 20)
    assert "times its size" in refusal(gzip.compress(b"0" * (8 << 20)), "a.csv.gz")
    monkeypatch.setattr(layout, "MAX_COLUMNS", 3)
    assert "4 columns; the limit is 3" in refusal(CLEAN)


@pytest.mark.parametrize("ending", ["", "\n"])
def test_the_last_row_of_a_streamed_file_still_decides_types(read, small_batches, ending):
    frame, _ = read("a,b,c,d\n" + "1,1,1,1\n" * 999 + "1.5,007,NA,Unknown\n" + ending)
    assert frame.height == 1000
    assert frame.row(0) == (1.0, "1", 1, "1")
    assert frame.row(-1) == (1.5, "007", None, "Unknown")


@given(
    st.lists(st.text(' ,;"\n\tabé|', max_size=8), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(read, notes, separator, quoting):
    stream = io.StringIO()
    rows = [(number, note, number * 2) for number, note in enumerate(notes)]
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows([("id", "note", "x"), *rows])
    assert read(stream.getvalue())[0].rows() == [(a, note.strip() or None, b) for a, note, b in rows]


def test_real_births_equal_the_csv_module(read, shared):
    path = shared / "bench/natality/data/natl1970.csv.gz"
    with gzip.open(path, "rt") as stream:
        names, *rows = csv.reader(stream)
    frame, _ = read(path)
    assert frame.columns == names
    assert frame["stateres"][0] == "01"
    assert frame.cast(pl.String).fill_null("").rows() == [tuple(map(str.strip, row)) for row in rows]
