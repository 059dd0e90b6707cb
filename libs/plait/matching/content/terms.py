"""Clinical text as terms. Stop words go, except those that change a finding: no, with, below."""

import polars as pl

from plait.domain.lexicon import STOP_WORDS

CLINICAL_STOP_WORDS = frozenset(
    """no not nor with without below above between under over most few both after before during against through
    into off up down only again""".split()  # noqa: SIM905
)
FUNCTION_WORDS = (
    STOP_WORDS
    | frozenset(
        """about all also am because being but can could each he her here him his i if its just me more my other our
        she should so some such than them then there these they those very we where while who why will would
        """.split()  # noqa: SIM905
    )
) - CLINICAL_STOP_WORDS

TOP_TERMS = 25
_MAX_CHARACTERS = 2000  # of a text; a section shows its kind well before that

_DEBRIS = r"(?i)<[/a-z][^>]{0,80}>|&#?\w{2,6};|\bx{3,}\b|\[\*\*.{0,60}?\*\*\]|_{3,}"  # markup, and redaction marks


def cleaned(text: pl.Expr) -> pl.Expr:
    return text.str.slice(0, _MAX_CHARACTERS).str.normalize().str.replace_all(_DEBRIS, " ").str.strip_chars()


def terms(texts: pl.Series) -> pl.DataFrame:
    """A row for each use of a `term`, with the place of its `text`. Numbers are no terms."""
    found = pl.DataFrame({"term": texts.str.to_lowercase().str.extract_all(r"\p{L}{2,30}")}).with_row_index("text")
    found = found.explode("term").filter(~pl.col("term").is_in(sorted(FUNCTION_WORDS)))
    spellings = found["term"].unique()
    singular = _singular(spellings.to_frame())
    # A plural counts as its singular only if that is in use too: diabetes has none.
    known = singular.is_in(spellings.implode())
    return found.with_columns(pl.col("term").replace(spellings.filter(known), singular.filter(known)))


def _singular(used: pl.DataFrame) -> pl.Series:
    return used["term"].str.replace(r"(\w\w)ie[sd]$", "${1}y").str.replace(r"(\w\w[^sui])s$", "$1")


def stemmed(used: pl.DataFrame) -> pl.DataFrame:
    """Studying and studied become study. Stems are no words, so they are not for showing."""
    return used.with_columns(_singular(used).str.replace(r"(\w{3})(ing|ed|e)$", "$1"))


def commonest(used: pl.DataFrame, most: int, by: str = "text") -> pl.DataFrame:
    """Each `term` with the number of `cases` that use it, commonest first."""
    counted = used.group_by("term").agg(cases=pl.col(by).n_unique())
    return counted.sort("cases", "term", descending=[True, False]).head(most)
