"""Rules as Polars expressions. Every value in the column must have a rule, as it has in any settled draft."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from plait.domain.rule import OTHER, Rule
from plait.domain.variable import as_number

_CLOSED: tuple[Literal["none", "right", "left", "both"], ...] = ("none", "right", "left", "both")
_FEW = 8  # up to this many comparisons beat a hash look-up

_Outcome = pl.Expr | str | None


def raw(column: str) -> pl.Expr:
    """`pl.col`, which would read some names as patterns."""
    return pl.selectors.by_name(column).as_expr() if column == "*" or column.startswith("^") else pl.col(column)


def harmonized(column: str, stored: pl.DataType, rules: Sequence[Rule], target: pl.DataType) -> pl.Expr:
    """The column's values under the rules, as the target type."""

    def outcome(rule: Rule) -> _Outcome:
        if rule.harmonized_code != OTHER:
            return rule.harmonized_code or None
        if rule.converts:
            # Twelve digits, so that 150 lb reads 68.0388555 kg and not 68.03885550000001.
            number = raw(column).cast(pl.Float64, strict=False)
            return (number * rule.factor + rule.offset).round_sig_figs(12).cast(target)
        if stored == pl.String and target.is_numeric():
            return raw(column).cast(pl.Float64, strict=False).cast(target)  # its words have rules of their own
        return raw(column).cast(target, strict=False)

    other = next((rule for rule in rules if rule.code == OTHER), Rule(OTHER, harmonized_code=OTHER))
    if other.harmonized_code == OTHER and not other.converts and not any(rule.range for rule in rules):
        # Codes that map to themselves need no look-up.
        rules = [*(rule for rule in rules if rule.code != rule.harmonized_code), other]
    return _by_rule(column, stored, [(rule, outcome(rule)) for rule in rules], target)


def reasons(column: str, stored: pl.DataType, rules: Sequence[Rule]) -> pl.Expr:
    """The reason that each cell's code gives for being missing; null for an answer or an empty cell."""
    return _by_rule(column, stored, [(rule, rule.missing_reason or None) for rule in rules], pl.String())


def which_rule(column: str, stored: pl.DataType, rules: Sequence[Rule]) -> pl.Expr:
    """The place among `rules` of the one that applies to each cell."""
    return _by_rule(column, stored, [(rule, str(place)) for place, rule in enumerate(rules)], pl.Int64())


def _by_rule(
    column: str, stored: pl.DataType, outcomes: Sequence[tuple[Rule, _Outcome]], target: pl.DataType
) -> pl.Expr:
    """A code's own rule comes first, then ranges (those of missing values first), then the rule for any other."""

    def expression(outcome: _Outcome) -> pl.Expr:
        return (
            outcome
            if isinstance(outcome, pl.Expr)
            else pl.lit(pl.Series([outcome], dtype=pl.String).cast(target)[0], target)
        )

    cell = raw(column)
    fallback = next((outcome for rule, outcome in outcomes if rule.code == OTHER), None)
    result = (
        pl.when(cell.is_not_null()).then(expression(fallback)) if isinstance(fallback, str) else expression(fallback)
    )
    number = cell.cast(pl.Float64, strict=False) if stored == pl.String else cell
    exact: dict[object, _Outcome] = {}
    for rule, outcome in sorted(outcomes, key=lambda entry: bool(entry[0].missing_reason)):
        if stretch := rule.range:
            inside = number.is_between(stretch.low, stretch.high, _CLOSED[2 * stretch.with_low + stretch.with_high])
            result = pl.when(inside).then(expression(outcome)).otherwise(result)
        elif rule.code != OTHER and (key := _stored_value(rule.code, stored)) is not None:
            exact[key] = outcome
    listed = {key: outcome for key, outcome in exact.items() if not isinstance(outcome, pl.Expr)}
    if len(listed) > _FEW:
        targets = pl.Series(list(listed.values()), dtype=pl.String).cast(target)
        result = cell.replace_strict(pl.Series(list(listed), dtype=stored), targets, default=result)
        exact = {key: outcome for key, outcome in exact.items() if key not in listed}
    for key, outcome in exact.items():
        result = pl.when(cell == key).then(expression(outcome)).otherwise(result)
    return result


def _stored_value(code: str, stored: pl.DataType) -> object:
    """The code as the column would hold it; None if it cannot."""
    if stored == pl.String:
        return code
    if stored.is_integer():
        return int(code) if code.removeprefix("-").isdecimal() and len(code) < 19 else None
    return as_number(code) if stored.is_float() else None
