"""The variable_details table of cchsflow and recodeflow."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from plait.domain.rule import OTHER, Rule
from plait.formats.codebooks.levels import plain_code
from plait.formats.exchange.model import COPY, Input, Notes, Recode, Target, Untranslatable

REQUIRED = ("variable", "databasestart", "variablestart", "recend", "recstart")

_COLUMNS = (
    "variable dummyVariable typeEnd databaseStart variableStart typeStart recEnd numValidCat catLabel catLabelLong "
    "units recStart catStartLabel variableStartShortLabel variableStartLabel notes"
)
_NONE = "N/A"
_REASONS = {"na::a": "not applicable", "na::b": "not stated", "na::c": "not asked", "na": "not stated"}
# Text that cchsflow would take for syntax, or that a sheet would have to guard with an apostrophe.
_RESERVED_CODE = re.compile(r"(else|copy|n/?a)$|.*:|[\[(=+@']|-(?![\d.]+$)", re.I | re.S)
_RESERVED_NAME = re.compile(r"[,\[\]]|::|^[-=+@']")

_Row = dict[str, Any]


def write(targets: Sequence[Target], notes: Notes) -> pl.DataFrame:
    """Sources with the same rules share their rows."""
    rows = []
    for target in targets:
        alike = defaultdict(list)
        for each in target.inputs:
            try:
                alike[tuple(_cases(each))].append(each)
            except Untranslatable as cause:
                notes.add(target.name, each.variable.source, f"left out, because it {cause}")
        for cases, inputs in alike.items():
            sources = ", ".join(each.variable.source for each in inputs)
            starts = ", ".join("::".join(each.variable.key) for each in inputs)
            who = "; ".join(dict.fromkeys(f"Linked by {each.linked_by}" for each in inputs if each.linked_by))
            coded = not any(start == "else" or start[0] in "[(" for start, end, *_ in cases if "::" not in end)
            count = len({end for _, end, *_ in cases if "::" not in end}) if target.categorical else _NONE
            for place, (start, end, start_label, label) in enumerate(cases):
                dummy = f"{target.name}_cat{count}_{end}" if target.categorical else _NONE
                kinds = ["cat" if kind else "cont" for kind in (target.categorical or target.type == "text", coded)]
                rows.append((
                    target.name, dummy, kinds[0], sources, starts, kinds[1], end, str(count), label, label,
                    target.unit or _NONE, start, start_label, target.label, inputs[-1].variable.label,
                    who * (not place),
                ))  # fmt: skip
    return pl.DataFrame(rows, dict.fromkeys(_COLUMNS.split(), pl.String), orient="row")


def _cases(each: Input) -> Iterator[tuple[str, str, str, str]]:
    if any(map(_RESERVED_NAME.search, each.variable.key)):
        raise Untranslatable("has a name that variable_details cannot spell")
    # In cchsflow a later row overwrites an earlier one.
    for rule in sorted(each.rules, key=lambda r: (r.code == OTHER, not r.range, bool(r.range and r.missing_reason))):
        if rule.converts:
            raise Untranslatable("converts units, which variable_details can do only through an R function")
        if _RESERVED_CODE.match(rule.harmonized_code) or (not rule.range and _RESERVED_CODE.match(rule.code)):
            raise Untranslatable("has a code that variable_details cannot spell")
        start = "else" if rule.code == OTHER else str(rule.range).replace("inf", "Inf") if rule.range else rule.code
        if rule.missing_reason:
            skipped = rule.missing_reason == "not applicable"
            end, label = ("NA::a", "not applicable") if skipped else ("NA::b", "missing")
        else:
            end, label = "copy" if rule.harmonized_code == OTHER else rule.harmonized_code, rule.harmonized_label
        yield start, end, rule.label or rule.missing_reason or _NONE, label or _NONE


def read(sheet: pl.DataFrame, notes: Notes) -> Iterator[Recode]:
    grouped, labels = defaultdict(list), dict[tuple[str, str], str]()
    for row in sheet.iter_rows(named=True):
        label = _stated(row.get("catlabellong", "")) or _stated(row.get("catlabel", ""))
        row["label"] = label and labels.setdefault((row["variable"], row["recend"]), label)
        for source in filter(None, re.split(r"\s*,\s*", row["databasestart"])):
            grouped[row["variable"], source].append(row)
    for (target, source), rows in grouped.items():
        recode = Recode(rows[0]["line"], target, source, "", otherwise=Rule("", missing_reason=_REASONS["na"]))
        row = rows[0]
        recode.quantity = row.get("typeend", "").lower() == "cont"
        recode.unit = _stated(row.get("units", ""))
        try:
            for row in reversed(rows):
                _add(recode, row)
        except Untranslatable as cause:
            notes.add(f"line {row['line']}, {target}", source, f"not imported, because it {cause}")
        else:
            yield recode


def _stated(cell: str) -> str:
    return "" if cell.upper() in (_NONE, "NA") else cell


def _add(recode: Recode, row: _Row) -> None:
    starts, start, end = row["variablestart"], row["recstart"], row["recend"]
    named = dict(re.findall(r"(?:^|,)\s*+([^,:\[]*[^,:\[\s])\s*::\s*([^,]*[^,\s])", starts))
    default = re.search(r"(?:^|,)\s*+\[([^\[\]]+)\]", starts)
    variable = named.get(recode.source) or (default[1].strip() if default else "")
    if "DerivedVar" in (variable or starts) or end.lower().startswith(("func::", "map::")):
        raise Untranslatable("is derived by R code; write it under `derived` in plait.yaml")
    if not variable or recode.variable not in ("", variable):
        raise Untranslatable("does not name one variable of this source under variableStart")
    recode.variable = variable
    if end.lower() in _REASONS:
        outcome = Rule("", missing_reason=_REASONS[end.lower()])
    elif end.lower() == "copy":
        outcome = COPY
    elif not _stated(end) or "::" in end or end == OTHER:
        raise Untranslatable("has a recEnd that is not a code, copy or NA::a to NA::c")
    else:
        outcome = Rule("", harmonized_code=plain_code(end), harmonized_label="" if recode.quantity else row["label"])
    if start.lower() == "else":
        recode.otherwise = outcome
    elif (stretch := Rule(start).range) and stretch.low <= stretch.high:
        recode.add(recode.where(stretch.__contains__, stretch.low, stretch.high), outcome)
    elif start.lower() in _REASONS:
        recode.add(lambda cell: cell is None, outcome)
    elif not _stated(start) or start[0] in "[(" or ":" in start or start == OTHER:
        raise Untranslatable("has a recStart that is not a code, an interval such as [7,9] or else")
    else:
        recode.add(recode.among([plain_code(start)]), outcome)
