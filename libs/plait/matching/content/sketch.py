"""A field in brief: all that linking needs of its cells, made once when its source comes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from plait.domain.encoding import Encode
from plait.domain.variable import Form
from plait.matching.content.style import style_of
from plait.matching.views import unit

TEXT: tuple[Form, ...] = ("prose", "list")

_TERMS = 1000
_OPENING = 40  # words of a text that are encoded
_WORDS_PER_FIELD, _WORDS_PER_SOURCE = 1000, 40_000  # to encode, which is most of the time taken
_FEWEST_TEXTS, _MOST_TEXTS = 4, 64


@dataclass(frozen=True)
class Sketch:
    terms: dict[str, float]  # each one's mean share of a cell
    meaning: list[float] = field(default_factory=list)
    style: list[float] = field(default_factory=list)


def sketches(samples: Mapping[str, tuple[Form, pl.Series]], encode: Encode) -> dict[str, Sketch]:
    """`samples` has each field's cells in random order. `encode` gets their text, and must not keep it."""
    texts = {name: cells for name, (form, cells) in samples.items() if form in TEXT}
    budget = min(_WORDS_PER_FIELD, _WORDS_PER_SOURCE // max(len(texts), 1))
    openings = {name: _openings(cells, budget) for name, cells in texts.items()}
    vectors = encode([text for own in openings.values() for text in own]) if texts else np.empty((0, 0), np.float32)
    parts = np.split(vectors, np.cumsum([len(own) for own in openings.values()], dtype=int))
    found = {name: Sketch(_shares(cells, _TOKENS[form])) for name, (form, cells) in samples.items()}
    for (name, cells), part in zip(texts.items(), parts, strict=False):
        meaning = unit(part.mean(axis=0, keepdims=True))[0].astype(float).round(4)
        found[name] = Sketch(found[name].terms, meaning.tolist(), style_of(cells))
    return found


def _openings(cells: pl.Series, budget: int) -> list[str]:
    split = [text.split()[:_OPENING] for text in cells.head(_MOST_TEXTS)]
    fitting = int(np.searchsorted(np.cumsum([len(words) + 2 for words in split]), budget))
    return [" ".join(words) for words in split[: max(fitting, _FEWEST_TEXTS)]]


_CELL = pl.col("cell")
_WORDS = _CELL.str.slice(0, 600).str.to_lowercase().str.replace_all(r"\d+", "0").str.extract_all(r"\w+")
_SHAPE = _CELL.str.replace_all(r"\p{L}+", "a").str.replace_all(r"\d+", "0")
_YEAR = _CELL.str.extract(r"\b((?:18|19|20)\d\d)").fill_null(_CELL.str.extract(r"\D(\d\d)\b\D*$"))
_TOKENS: dict[Form, pl.Expr] = {
    "prose": _WORDS,
    "list": _WORDS,
    "url": _CELL.str.to_lowercase().str.replace(r"^\W*(\w+://)?(www\.)?", "").str.extract_all(r"[\p{L}.-]+"),
    # Sources number their cases apart, so ids are alike by their parts and their length, not by their values.
    "id": pl.concat_list(
        _SHAPE,
        _SHAPE.str.count_matches(r"[a0]").clip(2, 3).cast(pl.String) + " parts",
        (_CELL.str.len_chars() // 10).cast(pl.String) + " long",
        _CELL.str.to_lowercase().str.extract_all(r"^\p{L}{2,}|\.\p{L}+$"),
    ),
    "date": pl.concat_list(_YEAR.str.slice(-2), _YEAR.str.slice(-2, 1)),
}


def _shares(cells: pl.Series, tokens: pl.Expr) -> dict[str, float]:
    used = cells.to_frame("cell").select(term=tokens).with_columns(parts=pl.col("term").list.len())
    # Whole numbers add up alike in any order.
    total = (1_000_000 // pl.col("parts").cast(pl.Int64)).sum()
    used = used.explode("term").drop_nulls().group_by("term").agg(total=total)
    kept = used.sort("total", "term", descending=[True, False]).head(_TERMS)
    return {term: round(total / 1e6 / len(cells), 6) for term, total in kept.iter_rows()}
