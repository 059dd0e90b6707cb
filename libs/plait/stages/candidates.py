"""The shape of the link stage's artifact, for the stages that read it."""

import polars as pl

SCHEMA = {"a": pl.Int32(), "b": pl.Int32(), "score": pl.Float32(), "probability": pl.Float32(), "sure": pl.Boolean()}

WORTH_ASKING = 0.05  # a less likely candidate is not put to a person
