"""The Data Processing Elements of Rmonize."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from plait.domain.rule import OTHER, Rule
from plait.domain.variable import as_number, code_text
from plait.formats.exchange.model import Input, Notes, Recode, Target, Untranslatable
from plait.formats.exchange.r_syntax import quoted, read_algorithm

_CATEGORY, _ALGORITHM = "mlstr_harmo::rule_category", "mlstr_harmo::algorithm"
REQUIRED = ("dataschema_variable", "input_dataset", "input_variables", _CATEGORY, _ALGORITHM)

_COLUMNS = (
    "index dataschema_variable label valueType unit input_dataset input_variables Mlstr_harmo::rule_category "
    "Mlstr_harmo::algorithm Mlstr_harmo::status Mlstr_harmo::comment"
)
_BLANK = "__BLANK__"
# Rmonize pastes names into R code and runs it.
_UNSAFE_NAME = re.compile(r"""[`'"\\;~${}\x00-\x1f]|ELSE|^[-=+@]""")


def write(targets: Sequence[Target], ids: Mapping[str, str], notes: Notes) -> pl.DataFrame:
    """A row for every target in every source. `ids` has each source's id variable, or nothing where none is known."""
    names, id_name = {target.name.casefold() for target in targets}, "id"
    while id_name in names:
        id_name = f"harmonized_{id_name}"
    inputs = {(target.name, each.variable.source): each for target in targets for each in target.inputs}
    for target in (target for target in targets if _UNSAFE_NAME.search(target.name)):
        notes.add(target.name, "every source", "left out, because its name is not safe in R code")
    rows = []
    for source, own_id in ids.items():
        if _UNSAFE_NAME.search(source):
            notes.add("every variable", source, "left out, because the source's name is not safe in R code")
            continue
        if not own_id or _UNSAFE_NAME.search(own_id):
            own_id = _BLANK
            notes.add(id_name, source, "Rmonize needs an id; name its column under input_variables")
        rows.append((id_name, "Identifier", "text", "", source, own_id, "id_creation", "id_creation", "complete", ""))
        for target in (target for target in targets if not _UNSAFE_NAME.search(target.name)):
            # That no variable is linked does not show that none could be, which is what `impossible` would say.
            cells = _BLANK, "undetermined", "undetermined", "undetermined", ""
            if (each := inputs.get((target.name, source))) and _UNSAFE_NAME.search(each.variable.name):
                notes.add(target.name, source, "left undetermined, because its variable's name is not safe in R code")
            elif each:
                who = each.linked_by and f"Linked by {each.linked_by}"
                cells = each.variable.name, *_algorithm(each, text=target.type == "text"), "complete", who
            rows.append((target.name, target.label, target.type, target.unit, source, *cells))
    numbered = [(str(index), *row) for index, row in enumerate(rows, 1)]
    return pl.DataFrame(numbered, dict.fromkeys(_COLUMNS.split(), pl.String), orient="row")


def _algorithm(each: Input, text: bool) -> tuple[str, str]:
    name, rules = f"`{each.variable.name}`", each.by_precedence()
    codes = [rule.code for rule in rules if rule.code != OTHER and not rule.range]
    words = any(as_number(code) is None for code in codes)
    number = f"as.numeric({name})" if words else name

    def outcome(rule: Rule) -> str:
        if rule.harmonized_code != OTHER:
            code = rule.harmonized_code
            return (quoted(code) if text else code) if code else "NA_character_" if text else "NA_real_"
        scaled = number + f" * {code_text(rule.factor)}" * (rule.factor != 1)
        scaled += f" + {code_text(rule.offset)}" * bool(rule.offset)
        return f"as.character({scaled if rule.converts else name})" if text else scaled

    def condition(rule: Rule) -> str:
        if not (stretch := rule.range):
            return "ELSE" if rule.code == OTHER else f"{name} == {quoted(rule.code) if words else rule.code}"
        ends = (">", stretch.with_low, stretch.low), ("<", stretch.with_high, stretch.high)
        tests = [f"{number} {sign}{'=' * closed} {end:.12g}" for sign, closed, end in ends if math.isfinite(end)]
        return " & ".join(tests) or f"!is.na({name})"

    other = rules[-1] if rules and rules[-1].code == OTHER else Rule(OTHER)
    if not rules or (other.harmonized_code == OTHER and all(rule.code == rule.harmonized_code for rule in rules)):
        if not other.converts:
            return "direct_mapping", "direct_mapping"
        if len(rules) == 1:
            return "operation", outcome(other)
    # `recode` compares codes as R spells them, and R spells 100000 as 1e+05.
    if len(codes) == len(rules) and not (words or text) and all(len(r.code) < 6 and not r.converts for r in rules):
        pairs = (f"{r.code} = {r.code if r.harmonized_code == OTHER else r.harmonized_code or 'NA'}" for r in rules)
        return "recode", f"recode({'; '.join(pairs)}; ELSE = NA)"
    cases = [f"{condition(rule)} ~ {outcome(rule)}" for rule in rules if rule is not other]
    if other.harmonized_code not in ("", OTHER):  # ELSE would fill empty cells too
        cases.append(f"is.na({name}) ~ {outcome(Rule(OTHER))}")
    return "case_when", f"case_when({'; '.join([*cases, f'ELSE ~ {outcome(other)}'])})"


def read(sheet: pl.DataFrame, notes: Notes) -> Iterator[Recode]:
    for row in sheet.iter_rows(named=True):
        target, source = (row[name].strip("`'\"") for name in REQUIRED[:2])
        if {row[_CATEGORY].lower(), row[_ALGORITHM].lower()} & {"id_creation", "impossible", "undetermined"}:
            continue
        try:
            yield _recode(Recode(row["line"], target, source, ""), row)
        except Untranslatable as cause:
            notes.add(f"line {row['line']}, {target}", source, f"not imported, because it {cause}")


def _recode(recode: Recode, row: dict[str, Any]) -> Recode:
    category = "_".join(row[_CATEGORY].lower().split())
    variables = {name.strip().strip("`'\"") for name in row["input_variables"].split(";")} - {"", _BLANK}
    if category not in ("direct_mapping", "recode", "case_when", "operation", "other"):
        raise Untranslatable(f"is of the category {category[:40] or 'that is blank'}")
    if len(variables) != 1:
        raise Untranslatable("does not have one input variable; write it under `derived` in plait.yaml")
    recode.variable = variables.pop()
    recode.quantity = row.get("valuetype", "").lower() == "decimal"
    recode.unit = "" if (unit := row.get("unit", "")) == "NA" else unit
    if category != "direct_mapping":
        read_algorithm(row[_ALGORITHM], recode)
    return recode
