"""A form's branching logic, as a formula for who was asked."""

import re
from collections.abc import Mapping

import polars as pl

from plait.domain.errors import InputError
from plait.domain.formula import parse
from plait.domain.variable import as_number

_FIELD = r"\[(\w+)(?:\((-?\w+)\))?\]"
_TEST = re.compile(rf"""{_FIELD}\s*(<>|!=|<=|>=|=|<|>)\s*(?:'([^']*)'|"([^"]*)"|(-?[\d.]+))""")


def asked_if(logic: str, types: Mapping[str, pl.DataType]) -> str:
    """Translates REDCap's `[sex] = '1' and [drugs(2)] <> ''`. Empty for any other text, which then skips nothing."""

    def test(match: re.Match[str]) -> str:
        field, box, comparison = match.group(1, 2, 3)
        name, value = f"{field}___{box.replace('-', '_').lower()}" if box else field, "".join(match.groups("")[3:])
        comparison = {"=": "==", "<>": "!="}.get(comparison, comparison)
        if name not in types or (value and types[name].is_numeric() and as_number(value) is None):
            return "?"
        if not value:
            return {"==": f"missing(`{name}`)", "!=": f"(not missing(`{name}`))"}.get(comparison, "?")
        if not types[name].is_numeric() and (types[name] != pl.String or comparison not in ("==", "!=")):
            return "?"
        compared = f"`{name}` {comparison} {value if types[name].is_numeric() else repr(value)}"
        # To a form an empty field equals nothing, whereas to a formula it is unknown.
        return f"(missing(`{name}`) or {compared})" if comparison == "!=" else f"(not missing(`{name}`) and {compared})"

    if not _TEST.search(logic) or not re.fullmatch(r"([\s()]|and|or)*", _TEST.sub("", logic), re.I):
        return ""
    formula = _TEST.sub(test, re.sub(r"(?<=[\s)])(AND|OR|And|Or)(?=[\s(]+\[)", lambda word: word[0].lower(), logic))
    try:
        return parse(" ".join(formula.split())).text
    except InputError:
        return ""
