"""What crosswalk formats have in common: targets going out, and recodes coming in."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from plait.domain.rule import OTHER, Rule
from plait.domain.variable import Variable, as_number
from plait.formats.codebooks.model import number_in

MAX_STEPS = 2_000

# Of a cell's text, or of None for an empty cell. As in R, the answer may be unknown.
Test = Callable[[str | None], bool | None]

COPY = Rule("", harmonized_code=OTHER)


class Untranslatable(Exception):
    """Its text says why, and follows the name of the recode in a message."""


class Notes:
    """What did not carry over. A cause is told once for all the sources that it concerns."""

    def __init__(self) -> None:
        self._sources: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)

    def add(self, subject: str, source: str, cause: str) -> None:
        self._sources[subject, cause][source] = None

    def __iter__(self) -> Iterator[str]:
        return (f"{subject} ({', '.join(own)}): {cause}." for (subject, cause), own in self._sources.items())


@dataclass(frozen=True)
class Input:
    variable: Variable
    rules: list[Rule]
    linked_by: str = ""

    def by_precedence(self) -> list[Rule]:
        """The first that fits a value applies: codes, ranges of missing values, other ranges, then any other."""
        return sorted(
            self.rules, key=lambda r: (r.code == OTHER, bool(r.range), bool(r.range and not r.missing_reason))
        )


@dataclass(frozen=True)
class Target:
    """A harmonized variable, with its one input in each source that has one."""

    name: str
    label: str
    unit: str
    type: Literal["integer", "decimal", "text", "date"]
    categorical: bool
    inputs: list[Input]


@dataclass
class Recode:
    """How a file says that one variable becomes a target. Outcomes are rules without a code."""

    line: int
    target: str
    source: str
    variable: str
    steps: list[tuple[Test, Rule]] = field(default_factory=list)  # the first that holds applies
    otherwise: Rule = COPY
    codes: set[str] = field(default_factory=set)  # that a step names one by one
    bounds: set[float] = field(default_factory=set)  # at which a step's answer may change
    quantity: bool = False  # its constants are amounts, such as midpoints, and not categories
    unit: str = ""

    def outcome(self, cell: str | None) -> Rule:
        return next((outcome for holds, outcome in self.steps if holds(cell)), self.otherwise)

    def add(self, test: Test, outcome: Rule) -> None:
        if len(self.steps) >= MAX_STEPS:
            raise Untranslatable(f"has over {MAX_STEPS:,} cases, which is the limit")
        self.steps.append((test, outcome))

    def among(self, codes: list[str]) -> Test:
        """The number 1 also finds the text 01, but the text 01 finds only itself."""
        texts, numbers = set(codes), {number for code in codes if (number := as_number(code)) is not None}
        self.codes |= texts
        self.bounds |= numbers
        return lambda cell: cell is not None and (cell in texts or cell_number(cell) in numbers)

    def where(self, holds: Callable[[float], bool], *bounds: float) -> Test:
        self.bounds.update(bounds)
        return lambda cell: None if cell is None or (number := cell_number(cell)) is None else holds(number)


def cell_number(cell: str) -> float | None:
    return number_in(cell) if (number := as_number(cell)) is None else number
