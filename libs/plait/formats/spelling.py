"""What the values of a text column look like, gathered batch by batch as a set of flags."""

from collections.abc import Sequence
from enum import IntFlag, auto
from functools import cache

import polars as pl

from plait.formats import dates, numerals


class Seen(IntFlag):
    PADDED = auto()  # whitespace to trim, or an empty string
    BLANK = auto()
    WORD = auto()
    CODE = auto()  # digits that a number would not keep: leading zeros, or too many
    LIST = auto()  # 1,2,3
    TRUTH = auto()
    NUMBER = auto()
    STYLED = auto()  # a number that would be printed otherwise: 1.50, +1, 1e3
    GROUPED = auto()  # a number that a cast cannot read
    POINT = auto()  # a number only if the point is the decimal mark
    COMMA = auto()  # a number only if the comma is
    COMMA_UNLIKE_LIST = auto()  # 70,5 but not 1,2, which may be two ticked boxes
    POINT_OR_GROUP = auto()  # 1.234
    COMMA_OR_GROUP = auto()  # 1,234
    FRACTION_BY_POINT = auto()
    FRACTION_BY_COMMA = auto()
    DATE = auto()
    CLOCK = auto()
    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    EITHER_FIRST = auto()


_INTEGER = r"^(?:0|-?[1-9][0-9]{0,17})$"
_VALUE = pl.col("value")


def survey(columns: Sequence[pl.Series]) -> list[Seen]:
    """The flags of each text column.

    Surveys are wide and repeat few values, so the distinct values of all columns are judged together: the cost of
    a Polars expression is then paid once a batch, not once a column.
    """
    seen = [0] * len(columns)
    if not columns:
        return []
    distinct = pl.DataFrame(columns).select(pl.all().unique().implode())
    values = pl.concat(distinct.get_columns()).alias("value").to_frame().with_row_index("column")
    values = values.explode("value").drop_nulls()

    def gather(frame: pl.DataFrame, flags: pl.Expr) -> None:
        if frame.height:
            found = frame.lazy().select("column", flags.alias("flags")).unique().collect(engine="in-memory")
            for column, bits in found.iter_rows():
                seen[column] |= bits

    integer = values["value"].str.contains(_INTEGER)
    for column in values["column"].filter(integer).unique():
        seen[column] = Seen.NUMBER.value
    values = values.filter(~integer)
    text = values["value"].str.strip_chars()
    gather(values.filter((text != values["value"]) | (text == "")), _flag(Seen.PADDED))
    values = values.with_columns(text).filter(_VALUE != "")

    numeric = values["value"].str.contains(f"{numerals.pattern(False)}|{numerals.pattern(True)}")
    gather(values.filter(numeric), _number_flags())
    values = values.filter(~numeric)
    dated = values["value"].str.contains(dates.DATE_LIKE)
    gather(values.filter(dated), _date_flags())
    gather(values.filter(~dated), _word_flags())
    return [Seen(bits) for bits in seen]


def _flag(flag: Seen) -> pl.Expr:
    return pl.lit(flag.value, pl.Int64)


def _flags(conditions: dict[Seen, pl.Expr]) -> pl.Expr:
    return pl.sum_horizontal(condition.cast(pl.Int64) * flag.value for flag, condition in conditions.items())


@cache
def _number_flags() -> pl.Expr:
    point, comma = numerals.to_float(_VALUE, False), numerals.to_float(_VALUE, True)
    differ = point != comma
    has_comma = _VALUE.str.contains(",", literal=True)
    unfit = _VALUE.cast(pl.Int64, strict=False).is_null()
    too_long = _VALUE.str.contains(r"^[-+]?[0-9]{19,}(?:[.,]0+)?$") & unfit
    before, after = (_VALUE.str.extract(r"^([0-9]+),([1-9][0-9]?)$", part).cast(pl.Float64) for part in (1, 2))
    return _flag(Seen.NUMBER) + _flags(
        {
            Seen.CODE: _VALUE.str.contains(numerals.CODE) | too_long,
            Seen.STYLED: ~_VALUE.str.contains(r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?$"),
            Seen.GROUPED: _VALUE.cast(pl.Float64, strict=False).is_null(),
            Seen.POINT: comma.is_null(),
            Seen.COMMA: point.is_null(),
            Seen.COMMA_UNLIKE_LIST: point.is_null() & ~(before < after).fill_null(False),
            Seen.POINT_OR_GROUP: differ & ~has_comma,
            Seen.COMMA_OR_GROUP: differ & has_comma,
            Seen.FRACTION_BY_POINT: (point != point.floor()) | ((point.abs() >= 2.0**63) & unfit),
            Seen.FRACTION_BY_COMMA: (comma != comma.floor()) | ((comma.abs() >= 2.0**63) & unfit),
        }
    )


@cache
def _date_flags() -> pl.Expr:
    by_day, by_month = dates.to_datetime(_VALUE, True), dates.to_datetime(_VALUE, False)
    either = by_day.fill_null(by_month)
    return _flags(
        {
            Seen.WORD: either.is_null(),
            Seen.DATE: either.is_not_null(),
            Seen.CLOCK: either != either.dt.truncate("1d"),
            Seen.DAY_FIRST: by_day.is_not_null() & by_month.is_null(),
            Seen.MONTH_FIRST: by_day.is_null() & by_month.is_not_null(),
            Seen.EITHER_FIRST: by_day != by_month,
        }
    )


@cache
def _word_flags() -> pl.Expr:
    lower = _VALUE.str.to_lowercase()
    return (
        pl.when(lower.is_in(numerals.BLANKS))
        .then(_flag(Seen.BLANK))
        .when(lower.is_in(["true", "false"]))
        .then(_flag(Seen.TRUTH))
        .when(_VALUE.str.contains(r"^[0-9]+(?:, ?[0-9]+)+$"))
        .then(_flag(Seen.LIST))
        .otherwise(_flag(Seen.WORD))
    )
