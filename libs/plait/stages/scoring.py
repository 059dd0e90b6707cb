"""Candidates scored on all their evidence, given the variables' graph embeddings."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from plait.domain.decision import Decision
from plait.domain.encoding import Encode, Vectors
from plait.domain.link_options import LinkOptions
from plait.domain.progress import Progress
from plait.domain.variable import Variable
from plait.matching.combiner import shipped_passes
from plait.matching.content.evidence import ContentEvidence
from plait.matching.context import probability
from plait.matching.pairs import Pairs
from plait.matching.views import Rows, distinct
from plait.stages.candidates import PLAUSIBLE
from plait.stages.verdicts import Verdicts

_NEAR_CERTAIN = 0.94
_LIKELY = 0.6  # enough for a variable that repeats both name and label; its values are checked when rules are drafted


def scored_candidates(
    variables: Sequence[Variable],
    graph: Vectors,
    decisions: Sequence[Decision],
    options: LinkOptions,
    encode: Encode,
    depth: int,
    progress: Progress,
    also: Sequence[tuple[Rows, Rows]] = (),
    content: ContentEvidence | None = None,
) -> pl.DataFrame:
    also = [*also, *content.candidates(depth)] if content else also
    pairs, passes = Pairs(variables, graph, encode, depth, progress, also), shipped_passes()
    confirmed = _confirmed(variables, decisions, pairs)
    logit = without_content = pairs.score(passes, progress, confirmed)
    if content:
        logit = content.rescored(pairs.a, pairs.b, logit, pairs.features["contrast"] > 0)
        pairs.alone = np.where(logit == without_content, pairs.alone, logit)
    chance = probability(score := pairs.held_back(logit))
    # What a verdict lifted must not stay accepted if that verdict is undone.
    sure = (chance >= np.where(pairs.are_twins(), _LIKELY, _NEAR_CERTAIN)) & ~confirmed
    if content:  # it may confirm what names suggest, but is never enough by itself
        sure &= (logit == without_content) | content.confirms(pairs.a, pairs.b, without_content)
    sure &= pairs.is_unrivalled(logit) & ~pairs.words_object() & ~pairs.rests_on_half_a_label()
    alone = probability(pairs.alone) * ~pairs.forms_differ()
    links = pl.DataFrame(
        {"a": pairs.a, "b": pairs.b, "score": score, "probability": chance, "sure": sure, "alone": alone}
    )
    asked = links.select(PLAUSIBLE).to_series().arg_true().to_numpy()
    # The features are most of the memory, so each is let go as soon as it is cut down.
    weights = passes[-1].weights({name: pairs.features.pop(name)[asked] for name in list(pairs.features)})
    weights |= {"content": (logit - without_content)[asked]} if content else {}
    blank = pl.repeat(None, len(links), dtype=pl.Float16, eager=True)
    return links.with_columns(**{name: blank.clone().scatter(asked, found) for name, found in weights.items()})


def _confirmed(variables: Sequence[Variable], decisions: Sequence[Decision], pairs: Pairs) -> NDArray[np.bool_]:
    """A `same` speaks for every source that repeats the two names and labels.

    A `different` is left out: the rejected look-alike must stay a rival, or worse ones would take its place.
    """
    same = Verdicts(variables, decisions, {variable.key: row for row, variable in enumerate(variables)}).same
    kind = distinct((variable.name, variable.label) for variable in variables)[1].astype(np.int64)
    ends = [kind[x] << 32 | kind[y] for a, b in same for x, y in ((a, b), (b, a)) if kind[a] != kind[b]]
    return np.isin(kind[pairs.a] << 32 | kind[pairs.b], ends)
