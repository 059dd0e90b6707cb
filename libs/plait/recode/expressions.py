"""Rules as Polars expressions."""

from collections.abc import Callable, Sequence
from typing import Literal

import polars as pl

from plait.domain.missing import BLANK
from plait.domain.rule import OTHER, Rule
from plait.domain.variable import as_number

_CLOSED: tuple[Literal["none", "right", "left", "both"], ...] = ("none", "right", "left", "both")


def harmonized(column: str, stored: pl.DataType, rules: Sequence[Rule], target: pl.DataType) -> pl.Expr:
    """The column's values under the rules, as the target type."""
    raw = _raw(column)

    def value(rule: Rule) -> pl.Expr | str | None:
        if rule.missing_reason:
            return None
        if rule.harmonized_code != OTHER:
            return rule.harmonized_code
        if rule.converts:
            # Twelve digits, so that 150 lb reads 68.0388555 kg and not 68.03885550000001.
            return (raw.cast(pl.Float64, strict=False) * rule.factor + rule.offset).round_sig_figs(12).cast(target)
        if stored == pl.String and target.is_numeric():
            return raw.cast(pl.Float64, strict=False).cast(target)  # the words in it all have rules of their own
        return raw.cast(target)

    return _by_rule(raw, stored, rules, value, target)


def reasons(column: str, stored: pl.DataType, rules: Sequence[Rule]) -> pl.Expr:
    """Why each cell of the column is missing; null where it is not."""
    raw = _raw(column)
    found = _by_rule(raw, stored, rules, lambda rule: rule.missing_reason or None, pl.String())
    return pl.when(raw.is_null()).then(pl.lit(BLANK)).otherwise(found)


def _raw(column: str) -> pl.Expr:
    # pl.col would read these names as patterns.
    return pl.selectors.by_name(column).as_expr() if column == "*" or column.startswith("^") else pl.col(column)


def _by_rule(
    raw: pl.Expr,
    stored: pl.DataType,
    rules: Sequence[Rule],
    value: Callable[[Rule], pl.Expr | str | None],
    target: pl.DataType,
) -> pl.Expr:
    """A code's own rule comes first, then ranges (those of missing values first), then the rule for any other."""

    def expression(found: pl.Expr | str | None) -> pl.Expr:
        return found if isinstance(found, pl.Expr) else pl.lit(found, pl.String).cast(target)

    other = next((rule for rule in rules if rule.code == OTHER), None)
    result = expression(value(other) if other else None)
    if other and other.harmonized_code not in ("", OTHER):
        result = pl.when(raw.is_not_null()).then(result)
    number = raw.cast(pl.Float64, strict=False) if stored == pl.String else raw
    exact: dict[object, str | None] = {}
    ranged = False
    for rule in sorted(rules, key=lambda rule: bool(rule.missing_reason)):
        found = value(rule)
        if (stretch := rule.range) and not rule.label:
            closed = _CLOSED[2 * stretch.with_low + stretch.with_high]
            result = (
                pl.when(number.is_between(stretch.low, stretch.high, closed)).then(expression(found)).otherwise(result)
            )
            ranged = True
        elif rule.code != OTHER and (key := _stored_value(rule.code, stored)) is not None:
            if isinstance(found, pl.Expr):
                result = pl.when(raw == key).then(found).otherwise(result)
            else:
                exact[key] = found
    if other and other.harmonized_code == OTHER and not other.converts and not ranged:
        # Codes that map to themselves need no look-up.
        exact = {key: found for key, found in exact.items() if found is None or _stored_value(found, stored) != key}
    if not exact:
        return result
    keys = pl.Series(list(exact), dtype=stored)
    if not any(exact.values()):
        return pl.when(raw.is_in(keys.implode()).not_()).then(result)
    return raw.replace_strict(keys, pl.Series(list(exact.values()), dtype=pl.String).cast(target), default=result)


def _stored_value(code: str, stored: pl.DataType) -> object:
    """The code as the column would hold it; None if it cannot."""
    if stored == pl.String:
        return code
    if stored.is_integer():
        return int(code) if code.lstrip("-").isdecimal() and abs(int(code)) < 2**63 else None
    return as_number(code) if stored.is_float() else None
