"""REDCap data dictionaries, as the site downloads them and as the API spells them."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from plait.domain.errors import InputError
from plait.domain.variable import Variable
from plait.formats.codebooks.model import Coding

_HEADERS = {
    "name": ("variablefieldname", "fieldname"),
    "type": ("fieldtype",),
    "label": ("fieldlabel",),
    "choices": ("choicescalculationsorsliderlabels", "selectchoicesorcalculations"),
    "note": ("fieldnote",),
    "identifier": ("identifier",),
    "logic": ("branchinglogicshowfieldonlyif", "branchinglogic"),
}
KNOWN = frozenset(spelling for spellings in _HEADERS.values() for spelling in spellings)
_FIXED_LEVELS = {"yesno": {"1": "Yes", "0": "No"}, "truefalse": {"1": "True", "0": "False"}}
_TICKED = {"0": "Unchecked", "1": "Checked"}


def is_redcap(columns: dict[str, str]) -> bool:
    return all(not columns.keys().isdisjoint(_HEADERS[role]) for role in ("name", "type", "choices"))


def read_redcap(sheet: pl.DataFrame, columns: dict[str, str], where: str) -> Iterator[tuple[int, Variable]]:
    """The columns that an export of the project has, each with its line."""
    cells = {
        role: next((pl.col(columns[each]) for each in spellings if each in columns), pl.lit(""))
        for role, spellings in _HEADERS.items()
    }
    for line, name, kind, label, choices, note, identifier, logic in sheet.select("line", **cells).iter_rows():
        kind, note, place = kind.lower(), _plain(note), f"{where}, line {line}"
        if kind == "descriptive":  # text on the form, with no column
            continue
        marked, logic = identifier.lower() in ("y", "yes", "1", "true"), "" if logic == "NA" else logic
        variable = Variable("", name, _plain(label), _FIXED_LEVELS.get(kind, {}), identifier=marked, universe=logic)
        if kind == "checkbox":
            for code, choice in _choices(choices, place).items():
                column = f"{name}___{re.sub(r'[^a-z0-9_]', '_', code.lower())}"
                yield line, replace(variable, name=column, label=f"{variable.label}: {choice}", levels=_TICKED)
        elif kind in ("radio", "dropdown", "select"):
            yield line, replace(variable, levels=_choices(choices, place))
        else:
            # The note is where REDCap's authors put a unit, among other remarks.
            question = f"{variable.label} ({note})" if note not in ("", "NA") else ""
            yield line, replace(variable, question=question)


def _choices(text: str, place: str) -> dict[str, str]:
    coding = Coding()
    for choice in re.split(r"(?:\||\\n|\n)(?=\s{0,200}+[-.\w]+\s*,)", text.strip("| \n")):
        code, comma, label = choice.partition(",")
        if not comma:
            raise InputError(f"{place}: the choices are not pairs like 1, Yes | 2, No.")
        coding.add(code.strip(), _plain(label.strip("| \n")), f"{place}: the list of choices")
    return coding.levels


def _plain(text: str) -> str:
    """Without the markup of the rich text editor."""
    return " ".join(html.unescape(re.sub(r"</?[a-zA-Z][a-zA-Z0-9]*(\s[^<>]*)?/?>", " ", text)).split())
