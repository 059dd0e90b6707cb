"""A project's links and rules in another tool's format."""

from dataclasses import dataclass
from typing import Literal, get_args

CrosswalkFormat = Literal["sssom", "cchsflow", "rmonize"]
FORMATS: tuple[str, ...] = get_args(CrosswalkFormat)


@dataclass(frozen=True)
class Crosswalk:
    concepts: int
    rows: int
    notes: tuple[str, ...] = ()  # what the format could not hold
