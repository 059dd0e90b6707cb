"""The API's messages. REST carries them as JSON, and gRPC as their twins in proto/, which has the comments."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import msgspec
from google.protobuf import json_format
from google.protobuf.message import Message

from plait.domain.errors import InputError

ARROW = "application/vnd.apache.arrow.stream"
CHUNK_BYTES = 1 << 20
MAX_REQUEST_BYTES = 16 << 20  # of anything but an upload
MAX_PAGE = 100_000

JobState = Literal["waiting", "queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("waiting", "queued", "running")  # waiting: behind an earlier job of its project

_Value = TypeVar("_Value")
_Proto = TypeVar("_Proto", bound=Message)


class Strict:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012  # a misspelled field must not pass unnoticed


@dataclass(frozen=True)
class Upload:
    id: str
    size: int


@dataclass(frozen=True)
class Input(Strict):
    role: str
    file: str
    upload: str
    name: str = ""
    table: str = ""
    folder: str = ""


@dataclass(frozen=True)
class Submission(Strict):
    kind: str
    options: dict[str, Any] = field(default_factory=dict)
    inputs: list[Input] = field(default_factory=list)
    file: str = ""
    request_id: str = ""


@dataclass(frozen=True)
class Output:
    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Job:
    id: str
    kind: str
    state: JobState
    service: str
    attempt: int
    created: float
    caller: str
    activity: str = ""
    done: int = 0
    total: int = 0
    result: dict[str, Any] = field(default_factory=dict)
    outputs: list[Output] = field(default_factory=list)
    error: str = ""
    error_code: str = ""


@dataclass(frozen=True)
class JobPage:
    jobs: list[Job]
    next_page_token: str


@dataclass(frozen=True)
class ProjectPage:
    projects: list[str]
    next_page_token: str


@dataclass(frozen=True)
class Verdicts(Strict):
    rows: list[dict[str, str | int | float | None]] = field(default_factory=list)
    sheet: Input | None = None
    reviewer: str = ""
    revision: int | None = None
    request_id: str = ""


@dataclass(frozen=True)
class Decided:
    decided: int
    revision: int
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Listing:
    project: str
    name: str
    options: dict[str, Any] = field(default_factory=dict)
    page_size: int = 0
    page_token: str = ""


@dataclass(frozen=True)
class Page:
    arrow: bytes
    total: int
    revision: int
    next_page_token: str


def to_proto(value: object, kind: type[_Proto]) -> _Proto:
    try:
        return json_format.ParseDict(_exact(msgspec.json.decode(msgspec.json.encode(value))), kind())
    except json_format.ParseError as error:
        raise InputError(f"{kind.DESCRIPTOR.name}: {error}") from None


def from_proto(message: Message, kind: type[_Value]) -> _Value:
    try:
        fields = json_format.MessageToDict(
            message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
        )
        return msgspec.convert(fields, kind, strict=False)
    except (ValueError, json_format.Error) as error:
        raise InputError(f"{message.DESCRIPTOR.name}: {error}.") from None


def _exact(value: Any) -> Any:
    """A Struct holds numbers as doubles, so an integer that a double would round goes as text."""
    if isinstance(value, dict):
        return {name: _exact(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_exact(each) for each in value]
    return str(value) if isinstance(value, int) and abs(value) >= 2**53 else value
