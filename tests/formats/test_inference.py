from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st


def table(cells, separator=",", other="1"):
    return f"id{separator}x{separator}other\n" + "".join(
        f'{row}{separator}"{cell}"{separator}"{other}"\n' for row, cell in enumerate(cells)
    )


def typed(values):
    return [(type(value), value) for value in values]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2 ", "", "  ", "-3"], [1, 2, None, None, -3]),
        (["1.0", "2.00", "1e+05", "+4", "\u22125"], [1, 2, 100000, 4, -5]),
        (["9007199254740993.0", "9223372036854775807"], [9007199254740993, 9223372036854775807]),
        (["1.5", "NA", ".", "NaN", "#N/A", "NULL", "Inf", ".5"], [1.5, *[None] * 6, 0.5]),
        (["1", "NA", "Inf"], [1, None, None]),
        (["1.234", "2"], [1.234, 2.0]),
        (["1e30", "2"], [1e30, 2.0]),
        (["1,234.5", "2,000", "1 250 000"], [1234.5, 2000.0, 1250000.0]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["TRUE", "False", ""], ["true", "false", None]),
        (["2020-01-15", "NA", "2020/2/3"], [date(2020, 1, 15), None, date(2020, 2, 3)]),
        (["15/01/2020", "03/02/2020"], [date(2020, 1, 15), date(2020, 2, 3)]),
        (["1/15/2020", "2/3/2020"], [date(2020, 1, 15), date(2020, 2, 3)]),
        (["03.02.2020", "03FEB2020", "3-Feb-2020", "February 3, 2020", "2020-02-03 00:00"], [date(2020, 2, 3)] * 5),
        (
            ["2020-02-03T20:00:00+05:30", "2020-02-03 2:30 PM", "03FEB2020:14:30:00", "2020-02-03T14:30:00.000Z"],
            [datetime(2020, 2, 3, 14, 30)] * 4,
        ),
    ],
)
def test_values(read, cells, values):
    assert typed(read(table(cells))[0]["x"]) == typed(values)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12", "NA"],
        ["008.45", "250.00"],
        ["9223372036854775808", "1"],
        ["12E3", "4E1"],
        ["1.50", "<5", "Unknown", "NA"],
        ["NA", "EU"],
        ["1,2", "1", "2,3"],
        ["3,1", "1,2,3"],
        ["2020-02-30", "2020-02-03"],
        ["2020-02-03", "9999"],
        ["01/02/20", "13/02/20"],
        [",486", "cough"],
    ],
)
def test_text_stays_as_written(read, cells):
    assert read(table(cells))[0]["x"].to_list() == cells


@pytest.mark.parametrize(
    ("cells", "separator", "other", "values"),
    [
        (["1.234", "2"], ";", "0,5", [1234, 2]),
        (["1,234", "2"], ";", "0,5", [1.234, 2.0]),
        (["1,234", "2"], ",", "0.5", [1234, 2]),
        (["1.234,5", "2"], ";", "1", [1234.5, 2.0]),
        (["1,5", "2"], ";", "250.1", [1.5, 2.0]),
        (["1,5", "<5", "NA"], ";", "1", ["1.5", "<5", "NA"]),
        (["3,1", "2"], ",", "0.5", ["3,1", "2"]),
        (["01/02/2020"], ",", "25/12/2020", [date(2020, 2, 1)]),
    ],
)
def test_other_columns_settle_a_doubt(read, cells, separator, other, values):
    assert typed(read(table(cells, separator, other))[0]["x"]) == typed(values)


@pytest.mark.parametrize(
    ("cells", "separator", "cause"),
    [
        (["1,234", "2"], ",", "groups thousands"),
        (["1.234", "2"], ";", "groups thousands"),
        (["1,5", "2.5"], ";", "both decimal points and decimal commas"),
        (["01/02/2020", "03/04/2020"], ",", "whether the day or the month"),
        (["13/02/2020", "02/13/2020"], ",", "some dates put the day first"),
    ],
)
def test_a_doubt_that_nothing_settles_is_refused(refusal, cells, separator, cause):
    message = refusal(table(cells, separator))
    assert "column 'x'" in message
    assert cause in message
    assert cells[0] not in message


@given(st.lists(st.floats(-1e200, 1e200), min_size=1, max_size=8), st.booleans())
def test_every_float_is_read_back_exactly(read, numbers, comma):
    numbers = [0.5, *numbers]
    cells = [repr(number).replace(".", "," if comma else ".") for number in numbers]
    assert read(table(cells, ";"))[0]["x"].to_list() == numbers
