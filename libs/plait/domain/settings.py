"""What `plait.yaml` states because the data files cannot."""

from typing import Annotated

import msgspec

from plait.domain.disclosure import SMALL_COUNT


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelled setting is an error, not a default."""


class Derived(_Section, frozen=True):
    formula: str  # over the export's columns
    label: str = ""
    unit: str = ""


class Fill(_Section, frozen=True):
    """A skip that implies an answer: non-smokers smoke 0 cigarettes."""

    when: str
    value: str


class Weight(_Section, frozen=True):
    """A weight that makes its sources, together, stand for the population during `years`."""

    variable: str
    sources: Annotated[list[str], msgspec.Meta(min_length=1)]
    years: Annotated[float, msgspec.Meta(gt=0)] = 1


class Design(_Section, frozen=True):
    """Variables by their names in the sources: one for all, or one per source."""

    weights: Annotated[list[Weight], msgspec.Meta(min_length=1)]
    strata: str | dict[str, str] = ""
    psu: str | dict[str, str] = ""


class Anchor(_Section, frozen=True):
    variable: str
    codes: dict[str, str] = msgspec.field(default_factory=dict)  # code to group, where no codebook labels it


class Anchors(_Section, frozen=True):
    """The variables that cut SONAR's subgroups, by source or `*` for all. Plait looks for those not named."""

    age: str | dict[str, str] = ""
    sex: str | dict[str, str | Anchor] = ""
    race: str | dict[str, str | Anchor] = ""
    age_bands: Annotated[tuple[float, ...], msgspec.Meta(max_length=12)] = (18, 40, 60, 70, 80)  # where each begins


class Settings(_Section, frozen=True):
    # The column or columns that identify a row: one answer for all sources, or one per source.
    keys: str | list[str] | dict[str, str | list[str]] = ""
    identifiers: list[str] = msgspec.field(default_factory=list)  # `name` or `source:name`; exports leave them out
    shared_people: list[list[str]] = msgspec.field(default_factory=list)  # sources that must not be stacked together
    derived: dict[str, str | Derived] = msgspec.field(default_factory=dict)
    fill: dict[str, Fill] = msgspec.field(default_factory=dict)
    design: Design | None = None
    target: str = ""  # the source that lists the wanted variables; it lends the columns their names, codes and units
    anchors: Anchors = Anchors()
    small_count: Annotated[int, msgspec.Meta(ge=0, le=10**6)] = SMALL_COUNT

    def key_of(self, source: str) -> list[str]:
        key = self.keys.get(source, []) if isinstance(self.keys, dict) else self.keys
        return list(filter(None, [key])) if isinstance(key, str) else key
