"""Numbers as people spell them: with a decimal point or comma, grouped or not."""

import polars as pl

# What programs write for "no number". Division by zero gives no measurement either.
BLANKS = (
    *("na", "n/a", "<na>", ".", "nan", "nat", "null", r"\n", "inf", "-inf", "+inf", "infinity", "-infinity"),
    *("#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"),
)

# 12E3 is more often a code than a number, so a capital E needs a sign or a decimal mark.
_EXPONENT = r"(?:[eE][-+]?[0-9]{1,2}|[eE]-[0-9]{3}|[eE]\+?[012][0-9]{2})?"
CODE = r"^[-+]?0[0-9]|^[0-9]+E[0-9]+$"
_SPACES = "[ '\u2019\u00a0\u202f\u2009]"


def pattern(comma: bool) -> str:
    """Matches a number written with the given decimal mark."""
    mark, group = (",", r"\.") if comma else (r"\.", ",")
    grouped = "|".join(rf"[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}})+" for between in (group, _SPACES))
    return rf"^[-+\u2212]?(?:(?:[0-9]+|{grouped})(?:{mark}[0-9]+)?|{mark}[0-9]+){_EXPONENT}$"


def plain(text: pl.Expr, comma: bool) -> pl.Expr:
    """A number respelled with a decimal point and no grouping."""
    text = text.str.replace_all(_SPACES + (r"|\." if comma else "|,"), "").str.replace("\u2212", "-", literal=True)
    return text.str.replace(",", ".", literal=True) if comma else text


def to_float(text: pl.Expr, comma: bool) -> pl.Expr:
    return pl.when(text.str.contains(pattern(comma))).then(plain(text, comma).cast(pl.Float64, strict=False))


def to_integer(text: pl.Expr, comma: bool) -> pl.Expr:
    """Exact where the digits are written out, which a detour through Float64 is not."""
    digits = plain(text, comma).str.replace(r"\.0+$", "").cast(pl.Int64, strict=False)
    exact = pl.when(text.str.contains(pattern(comma))).then(digits)
    return exact.fill_null(to_float(text, comma).cast(pl.Int64, strict=False))
