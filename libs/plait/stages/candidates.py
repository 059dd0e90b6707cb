"""The shape of the link stage's artifact, for the stages that read it."""

from pathlib import Path

import polars as pl

SCHEMA = {
    "a": pl.Int32(),
    "b": pl.Int32(),
    "score": pl.Float32(),
    "probability": pl.Float32(),
    "sure": pl.Boolean(),
    "alone": pl.Float32(),  # the probability if neither had a rival: two forms of an item are each other's rivals
}

WORTH_ASKING = 0.05  # a less likely candidate is put to a person only if much hangs on it
PLAUSIBLE = pl.max_horizontal("probability", pl.col("alone") / 10) >= 0.01


def plausible_links(artifact: Path) -> pl.DataFrame:
    return pl.scan_parquet(artifact, glob=False).filter(PLAUSIBLE).collect()


def evidence_of(links: pl.DataFrame) -> list[str]:
    """The columns that say what each evidence adds to the log-odds."""
    return [name for name in links.columns if name not in SCHEMA]
