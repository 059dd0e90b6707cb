"""Candidates by the Hausdorff method, which knows only text fields and ignores their names."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from plait.domain.errors import InputError
from plait.domain.link_options import LinkOptions
from plait.domain.progress import Progress
from plait.domain.variable import Variable
from plait.matching.content.hausdorff import CLOSE_SHARE, OVERLAP, compared
from plait.matching.content.sketch import TEXT
from plait.matching.retrieval import union
from plait.matching.views import Rows, distinct
from plait.stages.artifacts import Artifacts
from plait.stages.content import sample
from plait.stages.vocabularies import Vocabulary

_TEXTS = 500  # of a field: Ward's method and the distances both grow with the square
_MAX_FIELDS = 400


def hausdorff_candidates(
    variables: Sequence[Variable],
    options: LinkOptions,
    artifacts: Artifacts,
    progress: Progress,
    also: Sequence[tuple[Rows, Rows]] = (),
) -> pl.DataFrame:
    fields = {row: variable for row, variable in enumerate(variables) if variable.form in TEXT}
    if not 0 < len(fields) <= _MAX_FIELDS:
        raise InputError(
            f"The method hausdorff links from 1 to {_MAX_FIELDS} free-text fields, and these sources have "
            f"{len(fields):,}. Leave out --method."
        )
    tables = {source: pl.scan_parquet(artifacts.path(digest), glob=False) for source, digest in options.tables.items()}
    cells = [sample(tables[variable.source], variable, _TEXTS)["text"] for variable in fields.values()]
    cells = Vocabulary(options, artifacts).applied(list(fields.values()), cells)
    rows = np.array([row for row, own in zip(fields, cells, strict=True) if len(own)], np.int32)
    source = distinct(variable.source for variable in variables)[1]
    found = compared([own for own in cells if len(own)], source[rows].tolist(), progress)
    found = found.with_columns(a=rows[found["x"]], b=rows[found["y"]])
    a, b = union(len(variables), (found["a"].to_numpy(), found["b"].to_numpy()), *also)
    links = pl.DataFrame({"a": a, "b": b}).join(found, on=["a", "b"], how="left", maintain_order="left").fill_null(0)
    close, shared = pl.col("close") >= CLOSE_SHARE - 1e-6, pl.col("overlap") >= OVERLAP
    # The method has no probabilities. These join the fields that it merges, and put near misses to a person.
    chance = pl.when(close & shared).then(0.9).when(close | shared).then(pl.col("overlap") / 3).otherwise(0)
    return links.select("a", "b", score=pl.col("close") + pl.col("overlap"), probability=chance, sure=False)
