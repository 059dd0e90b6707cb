"""Search: concepts by the meaning of a few words."""

import numpy as np
import polars as pl

from plait.domain.encoding import Encode
from plait.matching.views import distinct
from plait.matching.wording import expand, wordings, words
from plait.stages.harmonize import Harmonization


def search(state: Harmonization, query: str, encode: Encode, top: int) -> pl.DataFrame:
    """A row per concept, for its variable that fits best."""
    said = wordings(state.variables)
    labels, row = distinct(each.label for each in said)
    vectors = encode([expand(query), *labels])
    wanted = set(words(expand(query)))
    spelled = np.array([len(wanted.intersection(words(label))) / max(len(wanted), 1) for label in labels])
    score = (0.8 * (vectors[1:] @ vectors[0]) + 0.2 * spelled)[row]
    score[
        [
            query.strip().casefold() in (each.name, v.name.casefold())
            for each, v in zip(said, state.variables, strict=True)
        ]
    ] = 1
    found = []
    for name, rows in state.named(state.concepts).items():
        best = max(rows, key=score.__getitem__)
        variable, sources = state.variables[best], len({state.variables[r].source for r in rows})
        found.append((name, *variable.key, variable.label, sources, round(float(score[best]), 3)))
    columns = ["concept", "source", "variable", "label", "sources", "score"]
    return (
        pl.DataFrame(found, columns, orient="row")
        .sort("score", "sources", descending=True, maintain_order=True)
        .head(top)
    )
