"""Export: the sources' rows under the rules, as one streaming query."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from plait.domain.errors import InputError
from plait.domain.missing import NOT_ASKED
from plait.domain.settings import Settings
from plait.recode.expressions import harmonized, reasons
from plait.stages.harmonize import Column, Harmonization
from plait.stages.rows import Rows


@dataclass(frozen=True)
class Plan:
    state: Harmonization
    sources: list[str]
    columns: list[Column]
    table: pl.LazyFrame


def plan(
    state: Harmonization,
    rows: Rows,
    settings: Settings,
    wanted: Sequence[str] | None,
    *,
    reasons: bool,
    identifiers: bool,
) -> Plan:
    sources = _chosen_sources(rows, wanted, settings)
    columns = _chosen_columns(state, sources, None if identifiers else settings.identifiers)
    return Plan(state, sources, columns, _table(state, rows, sources, columns, with_reasons=reasons))


def _chosen_sources(rows: Rows, wanted: Sequence[str] | None, settings: Settings) -> list[str]:
    if not rows.counts:
        raise InputError("The project has codebooks but no data, so there is nothing to export. Run: plait link DATA")
    for name in wanted or ():
        if name not in rows.counts:
            raise InputError(f"No source {name} has data. These do: {', '.join(rows.counts)}.")
    chosen = [name for name in rows.counts if not wanted or name in wanted]
    for group in settings.shared_people:
        if unknown := [name for name in group if name not in rows.counts]:  # a misspelling must not lift the guard
            raise InputError(f"plait.yaml, shared_people: the project has no source {unknown[0]}.")
        if len(both := [name for name in chosen if name in group]) > 1:
            raise InputError(
                f"plait.yaml says that {' and '.join(both)} share people, who would be counted twice. "
                "Choose among them with --sources."
            )
    return chosen


def _chosen_columns(state: Harmonization, sources: Sequence[str], hidden: Sequence[str] | None) -> list[Column]:
    """The columns that the sources fill. With `hidden`, those names and every marked identifier stay out."""
    names = {name.casefold() for name in hidden or ()}
    spelled = {text.casefold() for v in state.variables for text in (v.name, f"{v.source}:{v.name}")}
    if unknown := sorted(names - spelled - {column.name.casefold() for column in state.columns}):
        raise InputError(f"plait.yaml, identifiers: the project has no variable {unknown[0]}.")

    def is_hidden(column: Column) -> bool:
        members = [state.variables[row] for row in column.rows]
        spellings = {column.name, *(v.name for v in members), *(f"{v.source}:{v.name}" for v in members)}
        return any(v.identifier for v in members) or not names.isdisjoint(name.casefold() for name in spellings)

    def is_filled(column: Column) -> bool:
        return any(state.variables[row].profile and state.variables[row].source in sources for row in column.rows)

    return [column for column in state.columns if is_filled(column) and (hidden is None or not is_hidden(column))]


def _table(
    state: Harmonization, rows: Rows, sources: Sequence[str], columns: Sequence[Column], *, with_reasons: bool = False
) -> pl.LazyFrame:
    selected = {source: [pl.repeat(source, pl.len(), dtype=pl.String).alias("source")] for source in sources}
    names = {column.name for column in columns}
    for column in columns:
        stacked = [(state.variables[row], rules) for row, rules in zip(column.rows, column.draft.rules, strict=True)]
        target, by_source = rows.type_for(stacked), defaultdict(list)
        for variable, rules in stacked:
            if variable.profile:
                by_source[variable.source].append((variable.name, rows.types[variable.source][variable.name], rules))
        why = f"{column.name}_missing"
        while why in names:
            why += "_"
        for source, expressions in selected.items():
            inputs = by_source[source]
            values = [harmonized(*each, target) for each in inputs] or [pl.lit(None, target)]
            value = pl.coalesce(values) if len(values) > 1 else values[0]
            expressions.append(value.alias(column.name))
            if with_reasons:
                reason = reasons(*inputs[0]) if inputs else pl.lit(NOT_ASKED)
                expressions.append(pl.when(value.is_null()).then(reason).alias(why))
    return pl.concat(
        [rows.scan(source).select(expressions) for source, expressions in selected.items()], parallel=False
    )
