"""How a field is written, whatever it is about."""

import polars as pl


def style_of(texts: pl.Series) -> list[float]:
    """Measures on which a difference of 1 is a large one: length, then the rates of kinds of words and marks."""
    text = pl.col("text")
    words = text.str.count_matches(r"\w+").clip(1)
    kinds = (
        r"\d+",
        r"[.?!](\s|$)",
        r"[,;|/]",
        r":",
        r"\?",
        r"(?i)\b(the|a|an|of|and|to|in|for|with)\b",
        r"(?i)\b(is|are|was|were|has|have|had)\b",
        r"(?i)\b(no|not|none|nil|denie[sd]|without|negative)\b",
        r"(?i)\b(will|should|if|may)\b",
        r"(?i)\b(he|she|his|her|patient|i|you|your|my)\b",
    )
    # The root makes a rise from 0 to 5% of words count as much as one from 20% to 45%.
    rates = [(2 * (text.str.count_matches(kind) / words).mean().sqrt()).alias(kind) for kind in kinds]
    return list(texts.to_frame("text").select(words.log().mean() / 2, *rates).row(0))
