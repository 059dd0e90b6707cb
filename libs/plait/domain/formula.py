"""The small language of derived variables and inclusion criteria. It is parsed by `ast` and never run by Python."""

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import polars as pl

from plait.domain.errors import InputError

MAX_LENGTH = 4_000
MAX_DEPTH = 100
MAX_STEPS = 5_000  # a condition or a chained comparison uses its operand twice, so nesting them doubles the work

_QUOTED = re.compile(r"""("[^"]*"|'[^']*'|`[^`]*`)""")
_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*")
_KEYWORDS = {"and", "or", "not", "in", "if", "else", "True", "False", "None"}

_Operation = Callable[..., pl.Expr]
_ARITHMETIC: dict[type, _Operation] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow,
}  # fmt: skip
_COMPARISONS: dict[type, _Operation] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
_OF_ONE: dict[str, _Operation] = {
    "log": pl.Expr.log, "exp": pl.Expr.exp, "sqrt": pl.Expr.sqrt, "abs": pl.Expr.abs, "floor": pl.Expr.floor,
}  # fmt: skip
_OF_MANY: dict[str, _Operation] = {"min": pl.min_horizontal, "max": pl.max_horizontal, "mean": pl.mean_horizontal}
_FUNCTIONS = (*_OF_ONE, "round", *_OF_MANY, "coalesce", "missing")


@dataclass(frozen=True)
class Formula:
    text: str
    names: tuple[str, ...]  # the columns it uses, in order of first use
    _expression: pl.Expr = field(compare=False, repr=False)

    def expression(self) -> pl.Expr:
        """A missing operand gives a missing result, except that `min`, `max`, `mean` and `coalesce` skip it."""
        return self._expression

    def evaluate(self, table: pl.DataFrame) -> pl.Series:
        """One value a row, with an InputError for an absent column or one of the wrong kind."""
        if absent := [name for name in self.names if name not in table.columns]:
            raise _refusal(self.text, f"there is no column {absent[0]!r}")
        try:
            return table.with_columns(self._expression.alias(""))[""]
        except pl.exceptions.PolarsError:  # its message may quote a cell
            kinds = ", ".join(f"{name} is {table.schema[name]}" for name in self.names)
            raise _refusal(self.text, f"it mixes text, numbers and conditions ({kinds})") from None


def parse(text: str) -> Formula:
    """Backticks quote a column whose name is not one word."""
    if len(text) > MAX_LENGTH:
        raise _refusal(text, f"it is longer than {MAX_LENGTH:,} characters")
    builder = _Builder(text)
    try:
        tree = ast.parse(builder.masked(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise _refusal(text, "it is not a complete expression (equality is `==`; close quotes and brackets)") from None
    expression = builder.build(tree.body, 0)
    return Formula(text, tuple(dict.fromkeys(name for name in builder.words if name in builder.columns)), expression)


def _refusal(text: str, cause: str) -> InputError:
    return InputError(f"Cannot use the formula {text[:80] + '...' * (len(text) > 80)!r}: {cause}.")


def _number(value: pl.Expr) -> pl.Expr:
    """Widens integers, which would overflow unseen. Unlike a cast, it refuses text."""
    return value * pl.lit(1.0, pl.Float64)


def _condition(value: pl.Expr) -> pl.Expr:
    """`&` and `~` would work on the bits of an integer."""
    return value.cast(pl.Boolean)


def _finite(value: pl.Expr) -> pl.Expr:
    return value.replace([math.inf, -math.inf, math.nan], None)


class _Builder:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words: list[str] = []
        self.columns: set[str] = set()
        self._steps = 0

    def masked(self) -> str:
        """Python sees names as `w0` and texts as `t1`, so its keywords, escapes and Unicode folding touch neither."""

        def mask(kind: str, word: str) -> str:
            self.words.append(word)
            return f" {kind}{len(self.words) - 1} "

        parts = _QUOTED.split(self.text)
        for place, part in enumerate(parts):
            if place % 2:
                parts[place] = mask("w" if part[0] == "`" else "t", part[1:-1])
            elif "#" in part:
                raise _refusal(self.text, "a name with # needs backticks")
            else:
                parts[place] = _WORD.sub(lambda word: word[0] if word[0] in _KEYWORDS else mask("w", word[0]), part)
        return " ".join("".join(parts).split())

    def build(self, node: ast.expr, depth: int) -> pl.Expr:
        self._steps += 1
        if depth > MAX_DEPTH or self._steps > MAX_STEPS:
            raise _refusal(self.text, "it is nested too deeply; split it into several")
        depth += 1
        match node:
            case ast.Name(id=mask) if mask[0] == "w":
                return self._column(self.words[int(mask[1:])])
            case ast.Name() | ast.Constant():
                return pl.lit(self._literal(node))
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                operands = (_number(self.build(side, depth)) for side in (left, right))
                return _finite(_ARITHMETIC[type(op)](*operands))
            case ast.UnaryOp(ast.USub(), operand):
                return -_number(self.build(operand, depth))
            case ast.UnaryOp(ast.UAdd(), operand):
                return _number(self.build(operand, depth))
            case ast.UnaryOp(ast.Not(), operand):
                return ~_condition(self.build(operand, depth))
            case ast.BoolOp(op, values):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(join, (_condition(self.build(value, depth)) for value in values))
            case ast.Compare(left, ops, rights):
                links = zip([left, *rights], ops, rights, strict=False)
                return reduce(operator.and_, (self._compare(*link, depth) for link in links))
            case ast.IfExp(test, yes, no):
                # An unknown condition gives an unknown result, not the `else` value.
                unknown, holds = self.build(test, depth).is_null(), _condition(self.build(test, depth))
                return (
                    pl.when(unknown)
                    .then(None)
                    .when(holds)
                    .then(self.build(yes, depth))
                    .otherwise(self.build(no, depth))
                )
            case ast.Call(ast.Name(id=mask), arguments, []):
                return self._call(self.words[int(mask[1:])], arguments, depth)
        raise _refusal(self.text, "it uses something outside the language (a power is `**`; odd names need backticks)")

    def _column(self, name: str) -> pl.Expr:
        self.columns.add(name)
        is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
        return pl.col(f"^{pl.escape_regex(name)}$" if is_pattern else name)

    def _literal(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=mask) if mask[0] == "t":
                return self.words[int(mask[1:])]
            case ast.Constant(None | bool() as value):
                return value
            case ast.Constant(int() | float() as number) if abs(number) < 1e300:
                return number if abs(number) < 2**63 else float(number)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float()) as operand):
                return -self._literal(operand)
        raise _refusal(self.text, "a plain number or quoted text is expected")

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr, depth: int) -> pl.Expr:
        value = self.build(left, depth)
        if type(op) in _COMPARISONS:
            if any(isinstance(side, ast.Constant) and side.value is None for side in (left, right)):
                raise _refusal(self.text, "test for a missing value with `missing(x)`")
            return _COMPARISONS[type(op)](value, self.build(right, depth))
        choices = [
            self._literal(choice) for choice in (right.elts if isinstance(right, ast.Tuple | ast.List) else [right])
        ]
        if all(isinstance(choice, str) for choice in choices):
            among = value.is_in(choices)
        elif all(isinstance(choice, int | float) for choice in choices):
            among = _number(value).is_in([float(choice) for choice in choices])
        else:
            raise _refusal(self.text, "`in` takes a list of numbers or a list of texts")
        return among if isinstance(op, ast.In) else ~among

    def _call(self, name: str, arguments: list[ast.expr], depth: int) -> pl.Expr:
        values = [self.build(argument, depth) for argument in arguments]
        if name in _OF_ONE and len(values) == 1:
            return _finite(_OF_ONE[name](_number(values[0])))
        if name in _OF_MANY and values:
            return _OF_MANY[name](*map(_number, values))
        if name == "coalesce" and values:
            return pl.coalesce(values)
        if name == "missing" and len(values) == 1:
            return values[0].is_null()
        if name == "round" and len(values) in (1, 2):
            digits = self._literal(arguments[1]) if len(values) == 2 else 0
            if isinstance(digits, int) and 0 <= digits <= 15:
                return _number(values[0]).round(digits, "half_away_from_zero")
        if name in _FUNCTIONS:
            raise _refusal(self.text, f"{name} has the wrong arguments")
        raise _refusal(self.text, f"{name!r} is not one of the functions {', '.join(_FUNCTIONS)}")
