"""A project at one revision, and what every screen says about a variable."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from plait.domain.decision import Key
from plait.domain.errors import NotFoundError
from plait.domain.rule import Rule
from plait.domain.settings import Settings
from plait.domain.source import Source
from plait.recode.checks import Distribution, distribution
from plait.stages import disclosed
from plait.stages.harmonize import Harmonization
from plait.stages.rows import Rows

View = dict[str, Any]  # goes to the page as JSON


@dataclass
class Review:
    state: Harmonization
    sources: Sequence[Source]
    settings: Settings
    rows: Rows

    @property
    def revision(self) -> int:
        return len(self.state.decisions)

    @cached_property
    def place_of(self) -> dict[str, int]:
        return {source.name: place for place, source in enumerate(self.sources)}

    @cached_property
    def identifiers(self) -> set[int]:
        """Variables of which no value is shown."""
        if not self.settings.identifiers and not any(variable.identifier for variable in self.state.variables):
            return set()  # without working out the columns
        return {row for column in self.state.identifying(self.settings.identifiers) for row in column.rows}

    def row(self, key: Key) -> int:
        if key not in self.state.row_of:
            raise NotFoundError(f"The project has no variable {key[1]} in {key[0]}.")
        return self.state.row_of[key]

    def places(self, rows: Sequence[int]) -> list[int]:
        return sorted({self.place_of[self.state.variables[row].source] for row in rows})

    def span(self, rows: Sequence[int]) -> str:
        """The variables' sources, with runs written as first to last."""
        runs = groupby(enumerate(self.places(rows)), lambda at: at[1] - at[0])
        names = [[self.sources[place].name for _, place in run] for _, run in runs]
        return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(run) for run in names)

    def distribution(self, row: int, rules: Sequence[Rule]) -> Distribution | None:
        member = self.state.members[row]
        return None if row in self.identifiers or member.is_numbering else distribution(member, rules)

    def plot(self, found: Distribution | None, codes: Sequence[str]) -> View | None:
        small = self.settings.small_count
        if not found:
            return None
        return {
            "valid": disclosed.valid_percent(found, small),
            "percents": disclosed.percents(found, codes, small),
            "percentiles": disclosed.percentiles(found, small),
        }
