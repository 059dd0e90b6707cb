"""Finds a vocabulary's synonyms in text, in time that hardly depends on the vocabulary's size."""

import polars as pl

from plait.domain.lexicon import ROLES, SIDES, STOP_WORDS, WEAK_WORDS

_MAX_WORDS = 8
# Large vocabularies have an abbreviation for nearly every short word: AGE is acute gastroenteritis.
_EVERYDAY = sorted({*STOP_WORDS, *WEAK_WORDS, *SIDES, *ROLES, "no", "not", "yes", "all", "other", "none"})


def phrase(text: pl.Expr) -> pl.Expr:
    """Lower-case words with one space between them."""
    return text.str.normalize().str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}]+", " ").str.strip_chars()


def tidied(entries: pl.DataFrame) -> pl.DataFrame:
    """Distinct rows of `synonym` and `term` as phrases. Each term is also its own synonym."""
    entries = entries.select(phrase(pl.col("synonym", "term")))
    entries = pl.concat([entries, entries.select(synonym="term", term="term")]).drop_nulls().unique()
    synonym = pl.col("synonym")
    usable = synonym.str.contains(r"\p{L}.|.\p{L}") & ~synonym.is_in(_EVERYDAY) & (pl.col("term") != "")
    return entries.filter(usable, synonym.str.count_matches(" ") < _MAX_WORDS).sort("synonym", "term")


def unambiguous(entries: pl.DataFrame) -> pl.DataFrame:
    """A synonym of two terms stands for neither, and a term stands for itself."""
    own = pl.col("synonym") == pl.col("term")
    return entries.unique().filter(own | pl.col("synonym").is_unique())


class Finder:
    """The longest synonyms in some texts, from left to right."""

    def __init__(self, entries: pl.DataFrame, texts: pl.Series) -> None:
        self._texts = texts.to_frame("text").select(_spaced(phrase(pl.col("text"))))["text"]
        words = self._texts.str.extract_all(r"\S+").explode().unique().implode()
        first, last = (pl.col("synonym").str.extract(end).is_in(words) for end in (r"^(\S+)", r"(\S+)$"))
        kept = entries.filter(first).filter(last).sort(pl.col("synonym").str.len_bytes(), descending=True)
        self._terms = dict(kept.select("synonym", "term").iter_rows())
        self._patterns = kept.select(_spaced(pl.col("synonym")))["synonym"].to_list()

    def found(self) -> list[dict[str, str]]:
        """For each text, its synonyms with their terms."""
        if not self._terms:
            return [{} for _ in self._texts]
        matches = self._texts.str.extract_many(self._patterns, leftmost=True).to_list()
        return [{(key := " ".join(match.split())): self._terms[key] for match in own} for own in matches]


def _spaced(text: pl.Expr) -> pl.Expr:
    """Every word gets a space of its own on each side, so that only whole words match and neighbours both do."""
    return text.str.replace_all(r"(\S+) ?", " $1 ")
