"""Trace: from one cell of an export back to its source value, its rule and the people behind them."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from plait.domain.decision import Key
from plait.domain.errors import InputError
from plait.domain.formula import parse
from plait.domain.recipe import Recipe
from plait.domain.rule import OTHER, Rule
from plait.recode.expressions import raw, which_rule
from plait.stages.rows import Rows
from plait.stages.stacking import blocks, reason_columns, with_formulas

_FIELDS = ("column", "value", "source", "source_row", "key", "variable", "source_value", "rule", "rule_by", "linked_by")


def trace(recipe: Recipe, rows: Rows, column: str, row: int, identifiers: Collection[Key]) -> pl.DataFrame:
    """A line for each input of the cell. `row` counts the table's data rows from 1."""
    column = {new: old for old, new in recipe.renamed.items()}.get(column, column)
    total = sum(source.exported_rows for source in recipe.sources)
    if not 1 <= row <= total:
        raise InputError(f"The table's rows are numbered 1 to {total:,}.")
    place = row - 1
    for source in recipe.sources:
        if place < source.exported_rows:
            break
        place -= source.exported_rows
    if source.name not in rows.sources or rows.sources[source.name].table != source.table:
        raise InputError(f"The data of {source.name} have changed since this table was exported. Export it again.")
    turn, place = divmod(place, source.rows)
    visit = source.visits[turn] if source.visits else ""
    narrowed = replace(recipe, sources=[source], reasons=True)
    record = rows.scan(source.name).slice(place, 1).collect()
    cells = with_formulas(narrowed, blocks(narrowed, rows)[turn].slice(place, 1)).collect().row(0, named=True)
    if column not in cells:
        raise InputError(f"The table has no column {column}.")
    key = ", ".join(f"{name} {record[name][0]}" for name in source.key if (source.name, name) not in identifiers)
    columns, reason_names = {each.name: each for each in recipe.columns}, reason_columns(narrowed)
    lines, wanted = [], [column]
    for name in wanted:  # grows with what each formula uses
        value = (
            cells[name] if cells[name] is not None else f"missing ({cells.get(reason_names.get(name, ''), 'derived')})"
        )
        start = name, str(value), source.name, str(place + 1), key
        formula = recipe.derived[name].formula if name in recipe.derived else ""
        if fill := recipe.fill.get(name):
            lines.append((*start, "", "", f"if missing and {fill.when}: {fill.value}", "plait.yaml", ""))
        if formula:
            lines.append((*start, "", "", formula, "plait.yaml", ""))
        used = parse(formula or fill.when).names if formula or fill else ()  # type: ignore[union-attr]
        wanted += [other for other in used if other not in wanted and other != "source"]
        inputs = (
            [i for i in columns[name].inputs if i.source == source.name and i.visit in ("", visit)]
            if name in columns
            else []
        )
        for each in inputs:
            found = which_rule(each.variable, record.schema[each.variable], each.rules)
            held, rule = record.select(held=raw(each.variable).cast(pl.String), rule=found).row(0)
            applied = None if held is None else each.rules[rule]
            by = each.reviewers.get(applied.code, f"Plait ({applied.status})") if applied else ""
            lines.append((*start, each.variable, held or "", _in_words(applied) if applied else "", by, each.linked_by))
        if name == "pooled_weight" and (pooling := source.pooling):
            held = str(record[pooling.weight][0])
            lines.append((*start, pooling.weight, held, f"times {pooling.factor:.10g}", "plait.yaml", ""))
        elif not inputs and not formula:
            lines.append((*start, "", "", "", "", ""))
    return pl.DataFrame(lines, dict.fromkeys(_FIELDS, pl.String), orient="row")


def _in_words(rule: Rule) -> str:
    before = (
        "any value" if rule.code == OTHER else f"{rule.code} {rule.label if rule.label != rule.code else ''}".strip()
    )
    if rule.missing_reason:
        return f"{before} is missing: {rule.missing_reason}"
    if rule.harmonized_code != OTHER:
        return f"{before} becomes {rule.harmonized_code} {rule.harmonized_label}".strip()
    return f"times {rule.factor:.10g}{f' plus {rule.offset:.10g}' * bool(rule.offset)}" if rule.converts else "as it is"
