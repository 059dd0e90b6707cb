"""Dates as people spell them. Two-digit years are left as text, since their century is a guess."""

import polars as pl

_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?[- /]?[A-Za-z]{3,9}[-,. /]{0,2}\d{4}|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?"
_ZONE = r"Z|UTC|[-+]\d\d(?::?\d\d)?"
DATE_LIKE = rf"^({_DAY})(?:(?:[T :]|, )({_CLOCK}) ?({_ZONE})?)?$".replace(r"\d", "[0-9]")


def to_datetime(text: pl.Expr, day_first: bool) -> pl.Expr:
    """Null where the text is no real date. `day_first` settles 01/02/2024; an offset gives the time in UTC."""
    day = text.str.extract(DATE_LIKE, 1)
    day = day.str.replace(r"^(\d\d?)\.(\d\d?)\.(\d{4})$", "${3}-${2}-${1}")  # dots always put the day first
    day = day.str.replace(r"^(\d\d?)[-/](\d\d?)[-/](\d{4})$", "${3}-${2}-${1}" if day_first else "${3}-${1}-${2}")
    day = day.str.replace(r"^(\d\d?)\W*([A-Za-z]+)\W*(\d{4})$", "${3}-${2}-${1}")
    day = day.str.replace(r"^([A-Za-z]+)\W+(\d\d?)\W+(\d{4})$", "${3}-${1}-${2}").str.replace_all(r"[/.]", "-")
    date = pl.coalesce(day.str.to_date(form, strict=False) for form in ("%Y-%m-%d", "%Y-%B-%d"))

    clock = text.str.extract(DATE_LIKE, 2).fill_null("00:00").str.replace(" ", "")
    time = pl.coalesce(
        clock.str.to_time(form, strict=False) for form in ("%H:%M", "%H:%M:%S%.f", "%I:%M%p", "%I:%M:%S%p")
    )

    zone = text.str.extract(DATE_LIKE, 3).str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False)
    minutes = (zone.sign() * (zone.abs() // 100 * 60 + zone.abs() % 100)).fill_null(0)
    return date.dt.combine(time, "us") - pl.duration(minutes=minutes, time_unit="us")
