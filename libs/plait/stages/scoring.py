"""Candidates scored on all their evidence, given the variables' graph embeddings."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from plait.domain.decision import Decision
from plait.domain.encoding import Encode, Vectors
from plait.domain.link_options import LinkOptions
from plait.domain.progress import Progress
from plait.domain.variable import Variable
from plait.matching.combiner import shipped_passes
from plait.matching.context import probability
from plait.matching.pairs import Pairs
from plait.matching.views import Rows
from plait.stages.candidates import WORTH_ASKING

_NEAR_CERTAIN = 0.95


def scored_candidates(
    variables: Sequence[Variable],
    graph: Vectors,
    decisions: Sequence[Decision],
    options: LinkOptions,
    encode: Encode,
    depth: int,
    progress: Progress,
    also: Sequence[tuple[Rows, Rows]] = (),
) -> pl.DataFrame:
    pairs, passes = Pairs(variables, graph, encode, depth, progress, also), shipped_passes()
    logit = pairs.score(passes, progress)
    chance = probability(logit)
    sure = (chance >= _NEAR_CERTAIN) & pairs.is_unrivalled(logit) & ~pairs.words_object()
    asked = np.flatnonzero(chance >= WORTH_ASKING)
    weights = passes[-1].weights({name: values[asked] for name, values in pairs.features.items()})
    links = pl.DataFrame({"a": pairs.a, "b": pairs.b, "score": logit, "probability": chance, "sure": sure})
    blank = pl.repeat(None, len(links), dtype=pl.Float16, eager=True)
    return links.with_columns(**{name: blank.clone().scatter(asked, found) for name, found in weights.items()})
