"""A study from the text of YAML files or cartridges."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from plait.domain.errors import InputError
from plait.domain.plain_yaml import read_yaml
from plait.domain.study import Study
from plait.domain.variable import code_text
from plait.risk.vocabulary import DEFINITIONS

MAX_BYTES = 2_000_000
_YAML_TERMS = {"object": "a mapping {key: value}", "array": "a list [a, b]", "str": "one value"}


def read_settings(text: str | bytes, name: str) -> tuple[dict[str, Any], list[str]]:
    """What one file sets, and the keys that it resets. The text is TriG if `name` ends in .trig, and otherwise YAML."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{name}: larger than {MAX_BYTES // 10**6} MB, so it is not a study.")
    if not name.lower().endswith(".trig"):
        if not isinstance(settings := read_yaml(text, name), dict):
            raise InputError(f"{name}: a study is a YAML mapping with `response` and `exposures`.")
        return settings, []
    from plait.risk.graph import read_cartridges

    try:
        return read_cartridges(text if isinstance(text, str) else text.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{name}: this is not UTF-8 text.") from None
    except RecursionError:
        raise InputError(f"{name}: nested too deeply.") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def combine(layers: Iterable[tuple[Mapping[str, Any], list[str]]], name: str) -> Study:
    """A later cartridge replaces the earlier one of its kind; a later YAML file replaces the keys that it has."""
    merged: dict[str, Any] = {}
    for settings, resets in layers:
        merged = {key: value for key, value in merged.items() if key not in resets}
        for key, value in settings.items():
            adds = key in DEFINITIONS and isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if adds else value
    try:
        return msgspec.convert(merged, Study, strict=False)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$.", "`")
        for term, plain in _YAML_TERMS.items():
            cause = cause.replace(f"`{term}`", plain)
        raise InputError(f"{name}: {cause}.") from None


def as_text(settings: Any) -> Any:
    """Settings from Python as YAML would give them, so that a code may be written as a number."""
    if isinstance(settings, dict):
        return {key: as_text(value) for key, value in settings.items()}
    if isinstance(settings, list | tuple):
        return [as_text(value) for value in settings]
    return code_text(settings) if isinstance(settings, int | float) else settings


def parse_study(text: str | bytes, name: str = "study.yaml") -> Study:
    return combine([read_settings(text, name)], name)
