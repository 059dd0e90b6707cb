"""Train: what a project knows, as lessons for its encoder, and the test that the result must pass."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from plait.domain.encoding import Encode
from plait.domain.errors import InputError
from plait.domain.link_options import LinkOptions, Tuned
from plait.domain.summary import Summary
from plait.domain.tuning import Lessons, Schedule, Trained
from plait.matching.grouping import chain
from plait.matching.sonar.vectors import descriptions
from plait.stages.artifacts import Artifacts, save
from plait.stages.harmonize import Harmonization

_FEWEST = 20  # concepts worded in more than one way
_HELD_OUT = 4  # one concept in this many
_MAX_OTHERS, _MAX_DISTRACTORS, _MAX_QUERIES = 800, 10_000, 20


@dataclass(frozen=True)
class Trial:
    """A trained encoder, and each held-out concept's mean reciprocal rank without and with it."""

    options: LinkOptions
    taught: int
    before: NDArray[np.float64]
    after: NDArray[np.float64]

    @property
    def standard_error(self) -> float:
        return float(np.std(self.after - self.before, ddof=1) / len(self.after) ** 0.5)

    @property
    def is_better(self) -> bool:
        """By more than its standard error, or a useless training would be kept every other time."""
        return bool(np.mean(self.after - self.before) > self.standard_error)

    def outcome(self, summary: Summary) -> Trained:
        means = float(self.before.mean()), float(self.after.mean())
        return Trained(self.is_better, self.taught, len(self.after), *means, self.standard_error, summary)


def try_tuning(
    state: Harmonization,
    options: LinkOptions,
    schedule: Schedule,
    tune: Callable[[Lessons], str],
    load: Callable[[str | None], Encode],
    artifacts: Artifacts,
) -> Trial:
    """Always from the published weights, so that no held-out concept was ever taught."""
    texts, random = descriptions(state.variables), np.random.default_rng(schedule.seed)
    concepts = _known_concepts(state, texts)
    if len(concepts) < _FEWEST:
        raise InputError(
            f"Training needs {_FEWEST} concepts whose variables are worded differently, from decisions or sure links; "
            f"the project has {len(concepts)}. Review more of the queue first."
        )
    # In an order that new decisions hardly change, so that later trainings hold out nearly the same concepts.
    concepts.sort(key=lambda own: hashlib.sha256(f"{schedule.seed} {own[0]}".encode()).digest())
    held_out, taught = concepts[: len(concepts) // _HELD_OUT], concepts[len(concepts) // _HELD_OUT :]
    hidden, seen = ({text for own in part for text in own} for part in (held_out, taught))
    apart = [pair for a, b in state.different if all(pair := (texts[a], texts[b])) and hidden.isdisjoint(pair)]
    rest = sorted(set(texts) - hidden - {""})
    rest = [rest[place] for place in random.permutation(len(rest))]
    others = [text for text in rest if text not in seen][:_MAX_OTHERS]
    weights = tuple(tune(Lessons(model, taught, apart, others, schedule)) for model in options.base_models)
    keys = [variable.key for variable, text in zip(state.variables, texts, strict=True) if text in seen]
    tuned = replace(options, tuned=Tuned(weights, save(artifacts, keys)))
    before, after = (reciprocal_ranks(held_out, rest[:_MAX_DISTRACTORS], o.encode(load)) for o in (options, tuned))
    return Trial(tuned, len(taught), before, after)


def _known_concepts(state: Harmonization, texts: Sequence[str]) -> list[list[str]]:
    """The wordings that decisions and sure links tie together. One that two concepts use teaches nothing."""
    source, (a, b, _) = state.linked.source.tolist(), state.linked.sure
    groups = state.verdicts.groups(source)
    chain(a, b, source, groups)
    worded = {own for rows in groups.listed() if len(own := frozenset(texts[row] for row in rows) - {""}) > 1}
    uses = Counter(text for own in worded for text in own)
    return [kept for own in worded if len(kept := sorted(text for text in own if uses[text] == 1)) > 1]


def reciprocal_ranks(
    concepts: Sequence[Sequence[str]], distractors: Sequence[str], encode: Encode
) -> NDArray[np.float64]:
    """For each concept, the mean of 1 / the rank at which one wording finds another, among the texts outside it."""
    vectors, found, start = encode([*(text for own in concepts for text in own), *distractors]), [], 0
    for own in concepts:
        cosine = np.nan_to_num(vectors[start : start + min(len(own), _MAX_QUERIES)] @ vectors.T)
        inside = cosine[:, start : start + len(own)]
        outside = np.sort(np.delete(cosine, np.s_[start : start + len(own)], axis=1))
        # Ties count against it, so that a model that has collapsed cannot pass.
        beaten = np.array([np.searchsorted(row, ours - 1e-6) for row, ours in zip(outside, inside, strict=True)])
        found.append(np.mean(1 / (1 + outside.shape[1] - beaten), where=np.eye(len(inside), len(own)) == 0))
        start += len(own)
    return np.array(found)
