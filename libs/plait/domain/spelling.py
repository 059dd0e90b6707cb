"""Names and categories as people type them, for analyses of a table that no project has harmonized."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence

import polars as pl

from plait.domain.variable import NUMBER

_MOST_CATEGORIES = 1000  # more are identifiers or free text
_FEW_NUMBERS = 20  # so few distinct ones, with words among them, are a scale such as 1, 2, 3+


def aliases(names: Collection[str], wanted: Iterable[str]) -> dict[str, str]:
    """For each wanted name that is absent, the one name that differs from it only in letter case, mapped to it."""
    wanted, spare = set(wanted), dict[str, list[str]]()
    for name in set(names) - wanted:
        spare.setdefault(name.casefold(), []).append(name)
    found = ((spare.get(name.casefold(), []), name) for name in sorted(wanted.difference(names)))
    return {alike[0]: name for alike, name in found if len(alike) == 1}


def one_spelling(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """Text columns in which Male, male and "MALE." all have the commonest of those spellings."""
    counts = pl.concat([column.alias("text") for column in columns]).drop_nulls().value_counts()
    if len(counts) > _MOST_CATEGORIES:
        return list(columns)
    first: dict[str, str] = {}
    texts = counts.sort("count", "text", descending=True)["text"]
    changes = {text: usual for text in texts if (usual := first.setdefault(_plain(text), text)) != text}
    return [column.replace(changes) if changes else column for column in columns]


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip()
    word = text.removesuffix(".")
    # In short or oddly cased codes, such as the genotypes AA and Aa, case is meaning.
    is_word = sum(map(str.isalpha, word)) > 2 or word.casefold() == "no"
    usual = word in (word.lower(), word.upper(), word.title(), word.capitalize())
    return word.casefold() if is_word and usual else text


def stray_text(column: pl.Series) -> int | None:
    """The first row, from 1, that is text in a column of otherwise many numbers."""
    if column.dtype != pl.String:
        return None
    is_number = column.str.contains(NUMBER)
    mostly = is_number.sum() >= 0.9 * is_number.count() and column.filter(is_number).n_unique() > _FEW_NUMBERS
    return int(rows[0]) + 1 if mostly and len(rows := (~is_number).arg_true()) else None
