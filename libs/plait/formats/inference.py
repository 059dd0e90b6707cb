"""From what a table's text columns look like to how each is read. One column can settle another's doubt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import or_

import polars as pl

from plait.domain.errors import InputError
from plait.formats import dates, numerals
from plait.formats.spelling import Seen

Convert = Callable[[pl.Expr], pl.Expr]

_TEXT = Seen.WORD | Seen.CODE | Seen.LIST | Seen.TRUTH


@dataclass(frozen=True, slots=True)
class Conventions:
    """What a table as a whole shows about its writer; None where it shows nothing, or both ways."""

    decimal_comma: bool | None
    day_first: bool | None
    separator: str


def conventions(columns: Mapping[str, Seen], separator: str) -> Conventions:
    # Decimal commas are expected where commas do not separate cells. Elsewhere they need stronger proof.
    expected = separator != ","
    unfit = Seen.CODE | Seen.LIST if expected else _TEXT
    numbers = reduce(or_, (seen for seen in columns.values() if not seen & unfit), Seen(0))
    everything = reduce(or_, columns.values(), Seen(0))
    return Conventions(
        decimal_comma=_which(numbers, Seen.COMMA if expected else Seen.COMMA_UNLIKE_LIST, Seen.POINT),
        day_first=_which(everything, Seen.DAY_FIRST, Seen.MONTH_FIRST),
        separator=separator,
    )


def _which(seen: Seen, yes: Seen, no: Seen) -> bool | None:
    return None if bool(seen & yes) == bool(seen & no) else bool(seen & yes)


def trim(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars().replace("", None)


def reading(seen: Seen, table: Conventions, declared: bool, where: str) -> Convert:
    """How to convert a column. Text that its file `declared` as text is converted only if no spelling is lost."""
    if seen == Seen.NUMBER:  # most columns of a survey
        return _integers
    convert: Convert | None = None
    if declared and seen & Seen.STYLED:
        pass
    elif seen & ~(Seen.PADDED | Seen.BLANK) == Seen.TRUTH:
        convert = _truth
    elif seen & Seen.NUMBER:
        convert = _numbers(seen, table, declared, where)
    elif seen & Seen.DATE and not seen & _TEXT:
        convert = _dates(seen, table, where)
    if seen & Seen.PADDED:
        return trim if convert is None else lambda text: convert(trim(text))
    return convert or (lambda text: text)


def _integers(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.Int64, strict=False)


def _truth(text: pl.Expr) -> pl.Expr:
    lower = text.str.to_lowercase()
    return pl.when(lower.is_in(["true", "false"])).then(lower).otherwise(text)


def _numbers(seen: Seen, table: Conventions, declared: bool, where: str) -> Convert | None:
    if seen & (_TEXT | Seen.DATE):
        commas = table.decimal_comma or (table.separator == ";" and seen & Seen.COMMA)
        if declared or not commas or seen & (Seen.CODE | Seen.LIST | Seen.POINT):
            return None
        number = numerals.pattern(comma=True)
        return lambda text: pl.when(text.str.contains(number)).then(numerals.plain(text, True)).otherwise(text)

    comma = False if declared else _decimal_comma(seen, table, where)
    if comma is None:
        return None
    fraction = seen & (Seen.FRACTION_BY_COMMA if comma else Seen.FRACTION_BY_POINT)
    if not fraction and not seen & Seen.STYLED and not comma:
        return _integers
    if fraction and not seen & (Seen.GROUPED | Seen.BLANK) and not comma:
        return lambda text: text.cast(pl.Float64)
    parse = numerals.to_float if fraction else numerals.to_integer
    return lambda text: parse(text, comma)


def _decimal_comma(seen: Seen, table: Conventions, where: str) -> bool | None:
    """Whether a column of numbers has decimal commas; None if its commas more likely list several answers."""
    if seen & Seen.COMMA:
        if seen & Seen.POINT:
            raise InputError(f"{where}: has both decimal points and decimal commas. Use one of them.")
        return True if table.decimal_comma or table.separator == ";" else None
    if seen & Seen.POINT or not seen & (Seen.POINT_OR_GROUP | Seen.COMMA_OR_GROUP):
        return False
    if table.decimal_comma is None:
        doubtful = bool(seen & Seen.COMMA_OR_GROUP) or table.separator == ";"
    else:
        doubtful = table.decimal_comma and table.separator == "," and bool(seen & Seen.POINT_OR_GROUP)
    if doubtful:
        raise InputError(
            f"{where}: nothing shows whether the mark before the last three digits is a decimal mark or groups "
            "thousands. Save the file with commas between cells, decimal points and no thousands separators."
        )
    return bool(table.decimal_comma)


def _dates(seen: Seen, table: Conventions, where: str) -> Convert:
    day_first = _which(seen, Seen.DAY_FIRST, Seen.MONTH_FIRST)
    if day_first is None and seen & Seen.DAY_FIRST:
        raise InputError(f"{where}: some dates put the day first and some the month. Write them as YYYY-MM-DD.")
    if day_first is None:
        day_first = table.day_first
    if day_first is None and seen & Seen.EITHER_FIRST:
        raise InputError(f"{where}: nothing shows whether the day or the month is first. Write dates as YYYY-MM-DD.")
    dtype = pl.Datetime("us") if seen & Seen.CLOCK else pl.Date()
    return lambda text: dates.to_datetime(text, bool(day_first)).cast(dtype)
