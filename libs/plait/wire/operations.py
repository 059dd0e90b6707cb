"""The methods of `Project` that a server offers by name. A line here gives one to REST, gRPC and `--server`.

Options are read off the method's signature. Only plainly typed ones are taken, so a client can never pass a path.
"""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec

from plait.domain.errors import InputError
from plait.project import Project

# Every role may also read. `export` is for anything that shows rows of data; `admin` holds all the others.
Role = Literal["read", "review", "export", "admin"]

# Methods that return a frame, and the role that each needs.
LISTINGS: dict[str, Role] = {
    "sources": "read",
    "neighbours": "read",
    "concepts": "read",
    "schema": "read",
    "queue": "read",
    "rules": "read",
    "decisions": "read",
    "search": "read",
    "checks": "read",
    "grid": "read",
    "anchors": "read",
    "trace": "export",
}

# Methods that take the path of a file first. They run as jobs, whose outputs are all the files written beside it.
WRITERS: dict[str, Role] = {
    "export": "export",
    "report": "read",
    "ddl": "read",
    "crosswalk": "read",
}

# Methods that change the project, as jobs. One that relinks returns the summary, or a record with it as `summary`.
CHANGES: dict[str, Role] = {
    "link": "admin",
    "remove": "admin",
    "train": "admin",
    "forget_training": "admin",
}


def checked(method: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as the method's own types. They may come as JSON values or as text."""
    known = _options(method)
    found = converted(method, options, known)
    for name, parameter in _signature(method).parameters.items():
        if name in known.keys() - options.keys() and parameter.default is parameter.empty:
            raise InputError(f"{method} needs the option {name}.")
    return found


def converted(operation: str, options: Mapping[str, Any], types: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := sorted(options.keys() - types.keys()):
        raise InputError(f"{operation} has no option {unknown[0]!r}. It has: {', '.join(types) or 'none'}.")
    return {name: _converted(f"{operation}, option {name}", value, types[name]) for name, value in options.items()}


def call(project: Project, method: str, options: Mapping[str, Any]) -> Any:
    """The opposite of `named`."""
    bound = _signature(method).bind_partial(project)
    bound.arguments.update(options)
    return getattr(project, method)(*bound.args[1:], **bound.kwargs)


def named(method: str, /, *arguments: Any, **keywords: Any) -> dict[str, Any]:
    """The arguments of a call, all by name."""
    _, *given = _signature(method).bind(None, *arguments, **keywords).arguments.items()
    return dict(given)


def result_type(method: str) -> Any:
    return get_type_hints(getattr(Project, method))["return"]


def _converted(place: str, value: Any, hint: Any) -> Any:
    for kind in (hint, *get_args(hint)):
        if isinstance(value, str) and get_origin(kind) in (Sequence, list, tuple):
            value = [value]
        if isinstance(value, dict) and is_dataclass(kind) and (unknown := value.keys() - get_type_hints(kind).keys()):
            raise InputError(f"{place}: has no field {min(unknown)!r}.")
    try:
        return msgspec.convert(value, hint, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {error}.") from None


@cache
def _signature(method: str) -> inspect.Signature:
    return inspect.signature(getattr(Project, method))


@cache
def _options(method: str) -> dict[str, Any]:
    hints = get_type_hints(getattr(Project, method))
    return {
        name: list[hints[name]] if parameter.kind is parameter.VAR_POSITIONAL else hints[name]  # type: ignore[valid-type]
        for name, parameter in _signature(method).parameters.items()
        if name in hints and _is_plain(hints[name])
    }


def _is_plain(hint: Any) -> bool:
    if get_origin(hint) in (Union, UnionType, Sequence, list, tuple):
        return all(map(_is_plain, get_args(hint)))
    if is_dataclass(hint):
        return all(map(_is_plain, get_type_hints(hint).values()))
    return hint in (bool, int, float, str, NoneType, ...) or get_origin(hint) is Literal
