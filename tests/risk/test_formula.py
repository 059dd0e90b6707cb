import contextlib

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plait import InputError
from plait.domain.formula import parse

TABLE = pl.DataFrame(
    {
        "a": pl.Series([100, 0, None], dtype=pl.Int8),
        "b": [2.5, 0.0, 4.0],
        "sex": ["F", "M`#", None],
        "2017-2018": [1, 2, 3],
        "class": [1, 2, 2],
        "^.*$": [7, 8, 9],
        "\N{MICRO SIGN}g": [4, 9, 16],
    }
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a * a", [10_000, 0, None]),
        ("a / b", [40, None, None]),
        ("1 / (1 / b)", [2.5, None, 4]),
        ("log(b) > -1e3", [True, None, True]),
        ("sqrt(-b)", [None, 0, None]),
        ("2 ** -class", [0.5, 0.25, 0.25]),
        ("0 < b <= 2.5", [True, False, False]),
        ("a > 1 or b > 3", [True, False, True]),
        ("not class and b", [False, False, False]),
        ("a in (100, -1)", [True, False, None]),
        ("sex not in ('M`#')", [True, False, None]),
        ("'high' if a > 1 else 'low'", ["high", "low", None]),
        ("b if class == 2 else None", [None, 0, 4]),
        ("`2017-2018` +\n `^.*$`", [8, 10, 12]),
        ("sqrt(\N{MICRO SIGN}g)", [2, 3, 4]),
        ("round(b) + round(b / 3, 1)", [3.8, 0, 5.3]),
        ("mean(a, b) + min(a, b) + max(a, b)", [153.75, 0, 12]),
        ("coalesce(a, -1) + missing(sex)", [100, 0, 0]),
        ("floor(7 / 2)", [3, 3, 3]),
        ("+".join(["class"] * 90), [90, 180, 180]),
    ],
)
def test_values(text, expected):
    assert parse(text).evaluate(TABLE).to_list() == expected


def test_names_are_the_columns_used():
    assert parse("log(`t.x`) + y if y > 0 and s == 'z' else 0").names == ("t.x", "y", "s")


@pytest.mark.parametrize(
    "text",
    [
        *("", "a =1", "a.b", "a[0]", "open('x')", "lambda: 1", "[a for a in b]", "a ^ 2", "a # b", "a is None", "1j"),
        *("a == None", "log(a, b)", "round(a, b)", "a in b", "a in (1, 'x')", "f'{a}'", "1e999", "(a := 1)", "a\0"),
        pytest.param("-" * 3000 + "a", id="deep"),
        pytest.param("a+" * 3000 + "a", id="long"),
        pytest.param("(1 if " * 30 + "a" + " else 0)" * 30, id="doubling"),
    ],
)
def test_refusals(text):
    with pytest.raises(InputError, match="formula"):
        parse(text)


@pytest.mark.parametrize("text", ["sex + 1", "sex > 1", "sex in (1, 2)", "not sex", "absent"])
def test_wrong_columns_are_named_without_their_values(text):
    with pytest.raises(InputError, match=r"sex is String|no column 'absent'") as error:
        parse(text).evaluate(TABLE)
    assert "M`#" not in str(error.value)


@given(
    st.lists(st.sampled_from([*"ab1.()`'-*<,_é ", "sex", " in ", " if ", " else ", "min", "not ", "None"]), max_size=9)
)
def test_any_text_gives_a_column_or_an_input_error(pieces):
    with contextlib.suppress(InputError):
        assert len(parse("".join(pieces)).evaluate(TABLE)) == len(TABLE)
