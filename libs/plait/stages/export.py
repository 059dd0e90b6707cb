"""Export: what is settled in a project becomes a recipe, and the recipe a streaming query."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import polars as pl

from plait.domain.errors import InputError
from plait.domain.recipe import RECIPE_FORMAT, Input, Pooling, Recipe, RecipeColumn, RecipeSource
from plait.domain.settings import Derived, Design, Settings
from plait.domain.visits import VISIT_PHRASE
from plait.recode.skips import asked_if
from plait.stages.columns import Column
from plait.stages.harmonize import Harmonization
from plait.stages.rows import Rows
from plait.stages.stacking import stack


@dataclass(frozen=True)
class Plan:
    state: Harmonization
    sources: list[str]
    columns: list[Column]
    recipe: Recipe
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
    if settings.target:
        if not any(member.leads for member in state.members):
            raise InputError(f"plait.yaml, target: the project has no source {settings.target}.")
        # The wanted columns come first, in the order in which they were listed.
        place = {state.column_of[row]: row for row, member in enumerate(state.members) if member.leads}
        columns.sort(key=lambda column: place.get(column, len(state.members)))
    written = [_column(state, rows, column, sources) for column in columns]
    pooling = _pooling(settings.design, sources, rows) if settings.design else {}
    visits: dict[str, set[str]] = {name: set() for name in sources}
    for each in (each for column in written for each in column.inputs if each.visit):
        visits[each.source].add(each.visit)
    listed = [
        RecipeSource(
            s.name, s.files, s.table or "", s.rows, list(s.key), _in_order(visits[s.name]), pooling.get(s.name)
        )
        for s in map(rows.sources.__getitem__, sources)
    ]
    derived = {name: Derived(each) if isinstance(each, str) else each for name, each in settings.derived.items()}
    recipe = Recipe(RECIPE_FORMAT, version("plait"), listed, written, derived, settings.fill, reasons, state.long)
    return Plan(state, sources, columns, recipe, stack(recipe, rows))


def _in_order(visits: set[str]) -> list[str]:
    return sorted(visits, key=lambda visit: (visit != "baseline", re.sub(r"\d+", lambda n: n[0].zfill(9), visit)))


def _chosen_sources(rows: Rows, wanted: Sequence[str] | None, settings: Settings) -> list[str]:
    if not rows.sources:
        raise InputError("The project has codebooks but no data, so there is nothing to export. Run: plait link DATA")
    for name in wanted or ():
        if name not in rows.sources:
            raise InputError(f"No source {name} has data. These do: {', '.join(rows.sources)}.")
    chosen = [name for name in rows.sources if not wanted or name in wanted]
    for group in settings.shared_people:
        if unknown := [name for name in group if name not in rows.sources]:  # a misspelling must not lift the guard
            raise InputError(f"plait.yaml, shared_people: the project has no source {unknown[0]}.")
        if len(both := [name for name in chosen if name in group]) > 1:
            raise InputError(
                f"plait.yaml says that {' and '.join(both)} share people, who would be counted twice. "
                "Choose among them with --sources."
            )
    return chosen


def _chosen_columns(state: Harmonization, sources: Sequence[str], hidden: Sequence[str] | None) -> list[Column]:
    """The columns that the sources fill. With `hidden`, those names and every marked identifier stay out."""
    kept = set(state.columns_with_data(sources))
    if hidden is not None:
        kept -= state.identifying(hidden)
    return [column for column in state.columns if column in kept]


def _column(state: Harmonization, rows: Rows, column: Column, sources: Sequence[str]) -> RecipeColumn:
    inputs, stacked = [], []
    for row, rules in zip(column.rows, column.draft.rules, strict=True):
        variable = state.variables[row]
        stacked.append((variable, rules))
        if variable.profile and variable.source in sources:
            asked = asked_if(variable.universe, rows.types[variable.source]) if variable.universe else ""
            unticked = "0" * bool(asked and "___" in variable.name)
            who = state.linked_by(row), {code: d.signature for code, d in state.verdicts.rules.get(row, {}).items()}
            inputs.append(Input(*variable.key, rules, *who, state.visit_of.get(row, ""), asked, unticked))
    label = next(
        (
            variable.label
            for variable, rules in reversed(stacked)
            if variable.label and not any(rule.converts for rule in rules)
        ),
        "",
    )
    kind = rows.type_for(stacked)
    prose = kind == "String" and any(variable.form == "prose" for variable, _ in stacked)
    if len({each.visit for each in inputs}) > 1:
        label = VISIT_PHRASE.sub("", label).strip(" ,-:")
    return RecipeColumn(column.name, kind, inputs, label, column.draft.levels, column.draft.unit, prose)


def _pooling(design: Design, sources: Sequence[str], rows: Rows) -> dict[str, Pooling]:
    """Each weight is scaled by its share of the years exported."""
    blocks = [weight for weight in design.weights if set(weight.sources) & set(sources)]
    found: dict[str, Pooling] = {}
    for block in blocks:
        for source in block.sources:
            if source not in sources or source in found:
                raise InputError(
                    f"plait.yaml, design: {block.variable} weighs {' and '.join(block.sources)} together, "
                    f"but {source} {'has a weight already' if source in found else 'is not in this export'}."
                )
            strata, psu = (own if isinstance(own, str) else own.get(source, "") for own in (design.strata, design.psu))
            if absent := [name for name in (block.variable, strata, psu) if name and name not in rows.types[source]]:
                raise InputError(f"plait.yaml, design: {source} has no variable {absent[0]}.")
            if not rows.types[source][block.variable].is_numeric():
                raise InputError(f"plait.yaml, design: the weight {block.variable} of {source} is not all numbers.")
            share = block.years / sum(each.years for each in blocks)
            found[source] = Pooling(block.sources[0], block.variable, share, strata, psu)
    if unweighted := [source for source in sources if source not in found]:
        raise InputError(f"plait.yaml, design: no weight is given for {unweighted[0]}. Add one, or use --sources.")
    return found
