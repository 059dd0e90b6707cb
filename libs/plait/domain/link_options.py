"""The choices that a link run depends on, beside its sources."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from plait.domain.errors import InputError
from plait.domain.graph_settings import GraphSettings

Method = Literal["default", "hgnn"]
METHODS: tuple[str, ...] = get_args(Method)


@dataclass(frozen=True)
class LinkOptions:
    method: Method = "default"
    encoder: str | None = None  # a Hugging Face model's name or folder
    graph: GraphSettings = field(default_factory=GraphSettings)  # the default method takes only its seed

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method {self.method}; choose from {', '.join(METHODS)}.")
