"""A study as its YAML or its cartridges state it."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from plait.domain.disclosure import SMALL_COUNT

WHOLE_COHORT = "all"

Family = Literal["gaussian", "binomial", "gamma"]
LonelyPsu = Literal["adjust", "average", "remove", "certainty", "fail"]
Transform = Literal["none", "log", "log2", "log10", "log1p", "sqrt"]

_Names = Annotated[list[str], Meta(max_length=200)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Penalties = Annotated[list[Annotated[float, Meta(ge=0, le=100)]], Meta(min_length=1, max_length=8)]


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Design(_Section, frozen=True):
    strata: str | _Names = []  # several columns when stacked sources reuse stratum numbers
    psu: str = ""  # without it, each row is a PSU
    weight: str = ""
    lonely_psu: LonelyPsu = "adjust"

    @property
    def strata_columns(self) -> list[str]:
        return [self.strata] if isinstance(self.strata, str) else self.strata


class Controls(_Section, frozen=True):
    numeric: _Names = []
    categorical: _Names = []

    @property
    def columns(self) -> list[str]:
        return [*self.numeric, *self.categorical]


class Exposures(_Section, frozen=True):
    """Risk factors that are modelled alike, one at a time."""

    columns: Annotated[list[str], Meta(min_length=1, max_length=20_000)]
    name: str = ""
    transform: Transform = "none"
    standardize: bool = True
    weight: str = ""  # in place of the design's, for a subsample
    controls: Controls = Controls()  # besides the study's


class Column(_Section, frozen=True):
    label: str = ""
    levels: dict[str, str] = {}  # code to label
    missing: _Names = []  # codes such as "refused"


class Study(_Section, frozen=True):
    response: str
    exposures: Annotated[list[Exposures], Meta(min_length=1, max_length=1_000)]
    data: str = ""
    design: Design = Design()
    include: _Names = []
    derive: Annotated[dict[str, str], Meta(max_length=200)] = {}
    variables: dict[str, Column] = {}
    family: Literal["auto"] | Family = "auto"
    controls: Controls = Controls()
    cadres: Annotated[list[Annotated[int, Meta(ge=1, le=8)]], Meta(min_length=1, max_length=8)] = msgspec.field(
        default_factory=lambda: [1, 2, 3]
    )
    lambda_d: _Penalties = msgspec.field(default_factory=lambda: [0.1, 0.01, 0.001])
    lambda_w: _Penalties = msgspec.field(default_factory=lambda: [0.1, 0.01, 0.001])
    alpha_d: _Share = 0.9
    alpha_w: _Share = 0.9
    gamma: Annotated[float, Meta(gt=0, le=100)] = 5.0
    steps: Annotated[int, Meta(ge=10, le=20_000)] = 500
    starts: Annotated[int, Meta(ge=1, le=10)] = 2
    inference: Literal["held-out", "same-rows"] = "held-out"
    fdr: Literal["bh", "by"] = "bh"
    threshold: _Share = 0.05
    seed: Annotated[int, Meta(ge=0, le=2**32)] = 0
    small_count: Annotated[int, Meta(ge=0, le=10**6)] = SMALL_COUNT

    def controls_of(self, group: Exposures) -> Controls:
        return Controls(
            list(dict.fromkeys(self.controls.numeric + group.controls.numeric)),
            list(dict.fromkeys(self.controls.categorical + group.controls.categorical)),
        )

    def label(self, column: str) -> str:
        return self.variables.get(column, Column()).label or column

    def level(self, column: str, code: str) -> str:
        return self.variables.get(column, Column()).levels.get(code, code)
