"""Each variable's best partners in every other source."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from plait.domain.variable import Variable


def neighbours(
    variables: Sequence[Variable], a: NDArray[np.int32], b: NDArray[np.int32], score: NDArray[np.float32], top: int
) -> pl.DataFrame:
    sources = pl.Series([variable.source for variable in variables], dtype=pl.String)
    names = pl.Series([variable.name for variable in variables], dtype=pl.String)
    pairs = pl.DataFrame({"a": np.r_[a, b], "b": np.r_[b, a], "score": np.r_[score, score]})
    pairs = pairs.with_columns(slot=pl.col("a").cast(pl.Int64) * len(variables) + sources.rle_id().gather(pairs["b"]))
    pairs = pairs.sort("slot", "score", "b", descending=[False, True, False])
    row = pl.int_range(pl.len())
    pairs = pairs.filter(row - pl.when(pl.col("slot").diff().fill_null(1) > 0).then(row).forward_fill() < top)
    ends = {
        f"{what}_{end}": texts.gather(pairs[end])
        for end in "ab"
        for what, texts in (("source", sources), ("variable", names))
    }
    return pl.DataFrame({**ends, "score": pairs["score"]})
