"""Fine-tuning an encoder: what it is given, and what came of it."""

from dataclasses import dataclass

from plait.domain.errors import InputError
from plait.domain.summary import Summary

STEPS, LEARNING_RATE = 100, 1e-4
_MAX_STEPS = 10_000


@dataclass(frozen=True)
class Schedule:
    steps: int = STEPS
    learning_rate: float = LEARNING_RATE
    seed: int = 0

    def __post_init__(self) -> None:
        if not (1 <= self.steps <= _MAX_STEPS and 0 < self.learning_rate <= 1 and 0 <= self.seed < 2**63):
            raise InputError(
                f"Training takes 1 to {_MAX_STEPS:,} steps, a learning rate above 0 and up to 1, and a seed from 0."
            )


@dataclass(frozen=True)
class Lessons:
    """One training, whole, so that it can be stored and run in another process."""

    model: str | None  # None is the default
    concepts: list[list[str]]  # the wordings of each; no text is in two
    apart: list[tuple[str, str]]  # what people called different
    others: list[str]  # texts that should keep their meaning
    schedule: Schedule


@dataclass(frozen=True)
class Trained:
    kept: bool
    taught: int  # concepts trained on
    held_out: int  # concepts that judged the result
    before: float  # their mean reciprocal rank with the project's encoder
    after: float  # and with the new one
    standard_error: float  # of the difference
    summary: Summary
