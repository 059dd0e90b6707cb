"""A column of a source: what its codebook says and what its values look like."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

Kind = Literal["number", "text", "date", "empty"]
# What a column holds if not codes or amounts. A list has several codes in a cell.
Form = Literal["", "prose", "list", "id", "date", "url"]

# A leading zero or more digits than a float can hold marks a code, not a quantity.
NUMBER = r"^[+-]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?$"
_NUMBER = re.compile(NUMBER)
_STATED_LEVEL = re.compile(
    r"(?<![\w.-])(-?\d{1,6}) ?= ?([^\W\d][^=,;()\[\]]{0,80}?)(?= *(?:[,;)\]]|$)| (?:to |/ )?-?\d+ ?=)"
)

QUANTILES = (0.0, 0.05, 0.15, 0.25, 0.375, 0.5, 0.625, 0.75, 0.85, 0.95, 1.0)


@dataclass(frozen=True, slots=True)
class Statistics:
    """Summary statistics as a codebook publishes them."""

    n: float | None = None
    mean: float | None = None
    sd: float | None = None
    median: float | None = None
    min: float | None = None
    max: float | None = None


@dataclass(frozen=True, slots=True)
class Profile:
    """The values of a variable in brief. Kind, mean, sd and quantiles leave out missing codes."""

    kind: Kind
    rows: int
    valid: int
    # Rows per code, missing codes included. Unless `complete`, the missing codes and the commonest others.
    counts: Mapping[str, int] = field(default_factory=dict)
    complete: bool = True
    whole: bool = False  # every valid value is an integer
    mean: float | None = None
    sd: float | None = None
    quantiles: tuple[float, ...] = ()  # at QUANTILES
    form: Form = ""


@dataclass(frozen=True, slots=True)
class Variable:
    """A column of a source. A reader leaves `source` empty when its file does not name one."""

    source: str
    name: str
    label: str = ""
    levels: Mapping[str, str] = field(default_factory=dict)  # code to label
    # What the file itself declares missing, whatever the label says: SPSS user-missing values, SAS and Stata tags.
    missing: tuple[str, ...] = ()
    missing_ranges: tuple[tuple[float, float], ...] = ()
    unit: str = ""
    question: str = ""
    time: str = ""
    identifier: bool = False
    statistics: Statistics | None = None
    profile: Profile | None = None  # absent when the source has no rows for it
    universe: str = ""  # who was asked, in the codebook's own words or skip logic
    # Phrases of the name and label that a vocabulary of the project knows, each with its preferred term.
    synonyms: Mapping[str, str] = field(default_factory=dict)

    @property
    def key(self) -> tuple[str, str]:
        return self.source, self.name

    @property
    def form(self) -> Form:
        return self.profile.form if self.profile else ""


def code_text(value: object) -> str:
    """The one spelling of a code: text as it is, and whole numbers without a decimal point."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return str(int(value))
    return str(value)


def as_number(code: str) -> float | None:
    return float(code) if _NUMBER.match(code) else None


def with_levels_from_label(variable: Variable) -> Variable:
    """A label such as "Sex (1=male, 2=female)" is all the codebook that some variables get."""
    stated = _STATED_LEVEL.findall(variable.label[:1000]) if "=" in variable.label and not variable.levels else []
    return replace(variable, levels=dict(stated)) if len(dict(stated)) == len(stated) > 1 else variable
