"""The candidate pairs of a set of variables, with all the evidence on each."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from plait.domain.encoding import Encode, Vectors
from plait.domain.lexicon import ROLES
from plait.domain.progress import Progress, silent
from plait.domain.variable import Variable
from plait.matching.combiner import Pass
from plait.matching.context import Context
from plait.matching.retrieval import nearest_pairs, same_name_pairs, union
from plait.matching.text_evidence import TextEvidence
from plait.matching.value_evidence import ValueEvidence
from plait.matching.views import Feature, Rows, Scores, View, distinct, unit
from plait.matching.wording import wordings

MARKS_IN_WAVES = ("contrast", "numbers_differ", "one_is_grouped", "one_negated")

_BLEND_WIDTH = 64
_CLEAR_LEAD = 1.5  # in log-odds
_CERTAIN = 8
_OPPOSED = -0.9


class Pairs:
    def __init__(
        self,
        variables: Sequence[Variable],
        graph: Vectors,
        encode: Encode,
        depth: int,
        progress: Progress = silent,
        also: Sequence[tuple[Rows, Rows]] = (),
    ) -> None:
        source = distinct(variable.source for variable in variables)[1]
        values = ValueEvidence(variables)
        text = TextEvidence(variables, wordings(variables), values.answers, encode)
        search = unit(np.hstack([*text.search_vectors(), *values.search_vectors()]))
        nearest = nearest_pairs(search, source, depth, progress)
        self.a, self.b = a, b = union(len(variables), nearest, same_name_pairs(text.name_row, source), *also)
        del search, nearest
        self.features: dict[str, NDArray[np.float16]] = {}
        progress("Weighing evidence", 0, 2)
        self._keep(text.features(a, b))
        progress("Weighing evidence", 1, 2)
        self._keep(values.features(a, b))
        answered = text.answers.present
        self._keep([("level_meaning", (answered[a] & answered[b]) * (text.answers.dot(a, b) - np.float32(0.5)))])
        self._keep([("graph", View(np.arange(len(graph), dtype=np.int32), graph).dot(a, b))])
        axes = np.linalg.eigh(text.label.matrix.T @ text.label.matrix)[1][:, -_BLEND_WIDTH:]
        self._context = Context(self.a, self.b, source, text.name_row, unit(text.label.matrix @ axes)[text.label.row])

    def _keep(self, features: Iterable[Feature]) -> None:
        # Half precision: there are millions of pairs, and no feature is known to three digits.
        self.features.update((name, found.astype(np.float16)) for name, found in features)

    def look_around(self, logit: Scores) -> None:
        """Add, or renew, the features that depend on the scores of other pairs."""
        self._keep(self._context.features(logit))
        # Between cohorts a first reading stands in for a second. Between waves, which repeat both, it does not.
        waves = self.features["one_to_one"].astype(np.float32)
        self._keep((f"{mark}_in_waves", self.features[mark] * waves) for mark in MARKS_IN_WAVES)

    @threadpool_limits.wrap(1, "blas")  # type: ignore[untyped-decorator]  # the products are too small to share out
    def score(self, passes: Sequence[Pass], progress: Progress = silent, confirmed: Any = False) -> Scores:
        """A `confirmed` pair counts as certain in the eyes of the pairs around it."""
        self.alone = logit = passes[0](self.features)
        for done, later in enumerate(passes[1:], 1):
            self.look_around(np.where(confirmed, np.float32(_CERTAIN), logit))
            logit = later(self.features)
            progress("Scoring candidates", done, len(passes) - 1)
        return logit

    def held_back(self, logit: Scores) -> Scores:
        """However well all else agrees, the mother's is not the father's until a person says so."""
        ceiling = np.where(self.features["contrast"] > 0, np.float32(_OPPOSED), np.float32(np.inf))
        excess = np.maximum(logit - ceiling, 0)
        return np.asarray(logit - 0.99 * excess, np.float32)  # what is left of it keeps them in order

    def are_twins(self) -> NDArray[np.bool_]:
        """Whether the two have one name, and one label or none."""
        found = self.features
        return np.asarray((found["same_name"] > 0) & ((found["same_full_label"] > 0) | (found["labelled"] == 0)))

    def is_unrivalled(self, logit: Scores) -> NDArray[np.bool_]:
        """Whether each end is clearly the other's best in its source, unlike one of several visits."""
        return np.asarray(logit > np.maximum(*self._context.rivals(logit)[2]) + _CLEAR_LEAD)

    def rests_on_half_a_label(self) -> NDArray[np.bool_]:
        """Whether one label says much that the other lacks, as "birth weight" does, and no value or wave can tell."""
        found = self.features
        told = sum(found[name] for name in ("have_levels", "have_codes", "have_moments", "same_name", "same_label"))
        return np.asarray((told == 0) & (found["one_to_one"] < 0.4) & (found["words_covered_least"] < 0.7))

    def forms_differ(self) -> NDArray[np.bool_]:
        """Whether the labels tell two variables of one source apart: an amount, its recode, its flag, its twin."""
        marks = ("contrast", "numbers_differ", *(f"one_is_{role}" for role in ROLES))
        return np.asarray(sum(self.features[mark] for mark in marks) > 0.5)

    def words_object(self) -> NDArray[np.bool_]:
        """Whether the labels differ in a way that no score may overrule: mother and father, or one name reused."""
        found = self.features
        unrelated = (found["labelled"] == 1) & (found["words_covered_most"] < 0.6) & (found["label_meaning"] < 0.8)
        unrelated |= (found["subject_covered_most"] < 0.5) & (
            found["same_label"] == 0
        )  # each has a rare word of its own
        narrowed = (found["tense_differs"] > 0) & (found["same_name"] == 0)  # smokers, and former smokers
        narrowed |= (found["person_differs"] + found["one_is_kin"] > 0) & (found["labelled"] == 1)
        return np.asarray((found["contrast"] > 0) | (found["numbers_differ"] > 0.5) | unrelated | narrowed)


def search_depth(variables: Sequence[Variable]) -> int:
    """Partners sought per variable in each other source: deeper where sources are few, so that work stays level."""
    slots = len(variables) * (len({variable.source for variable in variables}) - 1)
    return int(np.clip(2_000_000 // max(slots, 1), 5, 20))
