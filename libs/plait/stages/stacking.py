"""A recipe and its sources' rows as one lazy table."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from plait.domain.errors import InputError
from plait.domain.formula import parse
from plait.domain.missing import BLANK, NOT_ASKED
from plait.domain.recipe import Input, Recipe, RecipeColumn, RecipeSource
from plait.recode.expressions import harmonized, raw, reasons
from plait.stages.rows import TYPES, Rows

_SKIPPED = "not applicable"


def stack(recipe: Recipe, rows: Rows) -> pl.LazyFrame:
    return with_formulas(recipe, pl.concat(blocks(recipe, rows), parallel=False))


def blocks(recipe: Recipe, rows: Rows) -> list[pl.LazyFrame]:
    """The table's rows source by source, and within a source visit by visit."""
    inputs: dict[str, dict[str, list[Input]]] = defaultdict(lambda: defaultdict(list))
    for column in recipe.columns:
        for each in column.inputs:
            inputs[each.source][column.name].append(each)
    reason_names = reason_columns(recipe)
    found = []
    for source in recipe.sources:
        for visit in source.visits or [""]:
            selected = _leading(recipe, source, visit, rows.types[source.name])
            for column in recipe.columns:
                own = [each for each in inputs[source.name][column.name] if each.visit in ("", visit)]
                selected += _cells(column, own, rows.types[source.name], reason_names.get(column.name))
            # Added and then picked out, so that constants fill every row; counting the rows would stop the streaming.
            names = [each.meta.output_name() for each in selected]
            found.append(rows.scan(source.name).with_columns(selected).select(pl.selectors.by_name(names)))
    return found


def reason_columns(recipe: Recipe) -> dict[str, str]:
    """For each column, the name of the one that says why its cells are missing."""
    taken, names = {column.name for column in recipe.columns}, dict[str, str]()
    for column in recipe.columns if recipe.reasons else ():
        name = f"{column.name}_missing"
        while name in taken:
            name += "_"
        taken.add(names.setdefault(column.name, name))
    return names


def _leading(recipe: Recipe, source: RecipeSource, visit: str, names: Iterable[str]) -> list[pl.Expr]:
    nothing = pl.lit(None, pl.String)
    leading = [pl.lit(source.name).alias("source")]
    if recipe.long:
        column = source.key[-1] if len(source.key) > 1 else next((n for n in names if n.casefold() == "visit"), "")
        stated = raw(column).cast(pl.String) if column else nothing
        leading.append((pl.lit(visit) if visit else stated).alias("visit"))
    if pooling := source.pooling:
        # Stratum 1 of one survey is not stratum 1 of another, and sampling units are numbered within strata.
        stratum = pl.lit(pooling.block) + (":" + raw(pooling.strata).cast(pl.String) if pooling.strata else "")
        unit = raw(pooling.psu) if pooling.psu else source.name + ":" + (pl.row_index() + 1).cast(pl.String)
        leading += [
            (raw(pooling.weight).cast(pl.Float64) * pooling.factor).alias("pooled_weight"),
            stratum.alias("pooled_stratum"),
            (stratum + ":" + unit.cast(pl.String)).alias("pooled_psu"),
        ]
    return leading


def _cells(
    column: RecipeColumn, inputs: Sequence[Input], types: Mapping[str, pl.DataType], reason_name: str | None
) -> list[pl.Expr]:
    values, whys = [], []
    for each in inputs:
        value = harmonized(each.variable, types[each.variable], each.rules, TYPES[column.type])
        why = reasons(each.variable, types[each.variable], each.rules) if reason_name else pl.lit(None)
        if each.asked_if:  # an answer given despite the skip is kept
            unanswered = raw(each.variable).cast(pl.String).fill_null(each.unticked) == each.unticked
            skipped = unanswered & ~parse(each.asked_if).expression()
            value, why = pl.when(~skipped).then(value), pl.when(skipped).then(pl.lit(_SKIPPED)).otherwise(why)
        values.append(value)
        whys.append(why)
    value = pl.coalesce(values) if len(values) > 1 else values[0] if values else pl.lit(None, TYPES[column.type])
    if column.prose and len(values) > 1:
        texts = pl.concat_list(values).list.drop_nulls().list.unique(maintain_order=True)
        value = pl.when(value.is_not_null()).then(texts.list.join("\n\n"))
    if not reason_name:
        return [value.alias(column.name)]
    why = pl.coalesce(*whys, pl.lit(BLANK)) if inputs else pl.lit(NOT_ASKED)
    return [value.alias(column.name), pl.when(value.is_null()).then(why).alias(reason_name)]


def with_formulas(recipe: Recipe, table: pl.LazyFrame) -> pl.LazyFrame:
    """Fills, then derived variables, each of which may use those before it."""
    columns, reason_names = {column.name: column for column in recipe.columns}, reason_columns(recipe)
    for name, fill in recipe.fill.items():
        if name not in columns:
            raise InputError(f"plait.yaml, fill: the export has no column {name}.")
        if (value := pl.Series([fill.value]).cast(TYPES[columns[name].type], strict=False)).has_nulls():
            raise InputError(f"plait.yaml, fill: the value for {name} must be of its type, {columns[name].type}.")
        # Where a source lacks the question there is no skip to fill: all its answers would be the filled ones.
        asked = pl.col("source").is_in([each.source for each in columns[name].inputs])
        filled = (
            asked & raw(name).is_null() & _checked(table, "fill", name, fill.when).cast(pl.Boolean).fill_null(False)
        )
        changes = [pl.when(filled).then(pl.lit(value[0], value.dtype)).otherwise(raw(name)).alias(name)]
        table = table.with_columns(
            changes + [pl.when(~filled).then(raw(why)) for why in filter(None, [reason_names.get(name)])]
        )
    for name, derived in recipe.derived.items():
        if name in table.collect_schema():
            raise InputError(f"plait.yaml, derived: the export already has a column {name}.")
        found = _checked(table, "derived", name, derived.formula)
        is_condition = table.select(found).collect_schema().dtypes() == [pl.Boolean]
        table = table.with_columns((found.cast(pl.Int64) if is_condition else found).alias(name))
    return table


def _checked(table: pl.LazyFrame, section: str, name: str, text: str) -> pl.Expr:
    try:
        formula = parse(text)
        formula.evaluate(table.collect_schema().to_frame().clear(1))
    except InputError as error:
        raise InputError(f"plait.yaml, {section}, {name}: {error}") from None
    return formula.expression()
