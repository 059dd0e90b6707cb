"""All that an export depends on except the rows themselves. With the same files it gives the same table."""

from dataclasses import dataclass, field
from typing import Literal

from plait.domain.rule import Rule
from plait.domain.settings import Derived, Fill

RECIPE_FORMAT = 1

ColumnType = Literal["Int64", "Float64", "String", "Date", "Datetime"]


@dataclass(frozen=True)
class Input:
    source: str
    variable: str
    rules: list[Rule]
    linked_by: str = ""  # who put the variable in its column
    reviewers: dict[str, str] = field(default_factory=dict)  # code to who wrote its rule
    visit: str = ""  # in a long table, the only visit whose rows it fills
    asked_if: str = ""  # a formula over the source's variables; where it is false, the question was skipped
    unticked: str = ""  # the code that a form writes for a skipped checkbox


@dataclass(frozen=True)
class RecipeColumn:
    name: str
    type: ColumnType
    inputs: list[Input]
    label: str = ""
    levels: dict[str, str] = field(default_factory=dict)
    unit: str = ""
    prose: bool = False  # a row's several texts are all kept, one after another


@dataclass(frozen=True)
class Pooling:
    """A source's place in the pooled design. Sources that share a `block` share their strata."""

    block: str
    weight: str
    factor: float
    strata: str = ""
    psu: str = ""


@dataclass(frozen=True)
class RecipeSource:
    name: str
    files: dict[str, str]  # name to SHA-256
    table: str  # the digest of its rows as Plait stored them
    rows: int
    key: list[str]
    visits: list[str] = field(default_factory=list)  # in a long table, its rows come once for each
    pooling: Pooling | None = None

    @property
    def exported_rows(self) -> int:
        return self.rows * max(len(self.visits), 1)


@dataclass(frozen=True)
class Recipe:
    format: int
    plait: str  # the version that wrote it
    sources: list[RecipeSource]
    columns: list[RecipeColumn]
    derived: dict[str, Derived] = field(default_factory=dict)
    fill: dict[str, Fill] = field(default_factory=dict)
    reasons: bool = False
    long: bool = False
    renamed: dict[str, str] = field(default_factory=dict)  # column to its name in a Stata or SPSS file
