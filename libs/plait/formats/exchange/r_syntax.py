"""The part of R that recodes one variable: recode, case_when, and arithmetic that is a factor and an offset.

The text is parsed and never run.
"""

import math
import operator
import re
from dataclasses import dataclass, replace
from typing import NoReturn

from plait.domain.rule import OTHER, Rule
from plait.domain.variable import code_text
from plait.formats.exchange.model import COPY, MAX_STEPS, Recode, Test, Untranslatable

MISSING = Rule("", missing_reason="declared missing")

_MAX_LENGTH, _MAX_DEPTH = 100_000, 100
_TOKEN = re.compile(
    r"""(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*`"""
    r"|[\w.]+|%in%|[<>=!]=|&&|\|\||\S"
)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BINDING = {"|": 1, "||": 1, "&": 2, "&&": 2, "+": 5, "-": 5, "*": 6, "/": 6, "%in%": 7, ":": 8}
_BINDING |= dict.fromkeys([*_ORDERS, "==", "!="], 4)
_NOT, _MINUS = 3, 9
_INFINITE = {"lo": -math.inf, "hi": math.inf, "Inf": math.inf}


@dataclass(frozen=True)
class _Scaled:
    """The variable, times a factor, plus an offset."""

    factor: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class _Span:
    low: float
    high: float


_Value = float | str | None | _Scaled | _Span | list[str | None] | Test


def quoted(text: str) -> str:
    """As an R string. Rmonize edits a cell before it runs it, so whatever it would edit is written as an escape."""
    edited = r"""["'\\;`~$(){}]|E(?=LSE)|[^\S ]| (?= )|[\x00-\x1f]"""
    return '"' + re.sub(edited, lambda found: f"\\u{ord(found[0]):04x}", text) + '"'


def read_algorithm(text: str, recode: Recode) -> None:
    """Fill in the steps of `recode`."""
    if len(text) > _MAX_LENGTH:
        raise Untranslatable(f"is over {_MAX_LENGTH:,} characters long, which is the limit")
    _Parser(_TOKEN.findall(text), recode).algorithm()


def _refuse(token: str) -> NoReturn:
    raise Untranslatable(f"has {token[:40]} where Plait cannot read it" if token else "ends too soon")


class _Parser:
    def __init__(self, tokens: list[str], recode: Recode) -> None:
        self._ahead, self._recode = ["", *reversed(tokens)], recode

    def _take(self, *tokens: str) -> str:
        return self._ahead.pop() if self._ahead[-1] in tokens else ""

    def _need(self, token: str) -> None:
        if not self._take(token):
            _refuse(self._ahead[-1])

    def algorithm(self) -> None:
        recode = self._recode
        if call := self._take("recode", "case_when"):
            self._need("(")
            recode.otherwise = COPY if call == "recode" else MISSING
            while not self._take(")"):
                last = self._take("ELSE", "else", "TRUE", ".default")
                test = None if last else self._listed(self._value(), spans=True) if call == "recode" else self._test()
                self._need("=" if call == "recode" or last == ".default" else "~")
                outcome = self._outcome(self._value())
                if test:
                    recode.add(test, outcome)
                else:
                    recode.otherwise = outcome
                if not self._take(";", ",") or last:
                    self._need(")")
                    break
        else:
            recode.otherwise = self._outcome(self._value())
            if recode.otherwise.harmonized_code != OTHER:
                raise Untranslatable("does not use its variable")
        if self._ahead[-1]:
            _refuse(self._ahead[-1])

    def _test(self) -> Test:
        return value if callable(value := self._value()) else _refuse("a value in place of a condition")

    def _outcome(self, value: _Value) -> Rule:
        if isinstance(value, _Scaled) and value.factor and math.isfinite(value.factor + value.offset):
            return replace(COPY, factor=value.factor, offset=value.offset)
        if value is None or value == "":
            return MISSING
        if (isinstance(value, str) and value != OTHER) or (isinstance(value, float) and math.isfinite(value)):
            return Rule("", harmonized_code=code_text(value))
        raise Untranslatable("gives something other than a code, NA, or the variable times a factor")

    def _value(self, binding: int = 0, depth: int = 0) -> _Value:
        left = self._operand(depth + 1)
        while _BINDING.get(self._ahead[-1], 0) > binding:
            sign, depth = self._ahead.pop(), depth + 1
            left = self._combined(left, sign, self._value(_BINDING[sign], depth))
        return left

    def _operand(self, depth: int) -> _Value:
        if depth > _MAX_DEPTH:
            raise Untranslatable(f"is nested over {_MAX_DEPTH} deep, which is the limit")
        token = self._ahead.pop() if self._ahead[-1] else _refuse("")
        if token == "(":
            inner = self._value(0, depth)
            self._need(")")
            return inner
        if token == "-":
            return self._combined(-1.0, "*", self._value(_MINUS, depth))
        if token == "!" and callable(test := self._value(_NOT, depth)):
            return _negated(test)
        if self._take("("):
            return self._call(token, depth)
        if re.fullmatch(r"\.?[0-9][0-9.eE+-]*L?", token):
            return float(token.removesuffix("L"))
        if len(token) > 1 and token[0] in "'\"":
            return re.sub(r"\\u((?![dD][89a-fA-F])[0-9a-fA-F]{4})|\\(.)", self._unescaped, token[1:-1])
        if token.strip("`") == self._recode.variable:
            return _Scaled()
        if re.fullmatch("NA(_(integer|real|character)_)?", token):
            return None
        return _INFINITE.get(token) or _refuse(token)

    def _unescaped(self, escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else escape[2] if escape[2] in "\\'\"" else _refuse(escape[0])

    def _call(self, name: str, depth: int) -> _Value:
        if name not in ("c", "is.na", "between", "as.numeric", "as.double", "as.character"):
            _refuse(f"{name}()")
        arguments = [self._value(0, depth)]
        while self._take(","):
            arguments.append(self._value(0, depth))
        self._need(")")
        match name, arguments:
            case "c", _:
                return list(dict.fromkeys(code for argument in arguments for code in self._codes(argument)))
            case "is.na", [_Scaled()]:
                return lambda cell: cell is None
            case "between", [_Scaled(1, 0), float(low), float(high)]:
                return self._listed(_Span(low, high), spans=True)
            case "as.numeric" | "as.double" | "as.character", [_Scaled() as same]:
                return same
        _refuse(f"{name}()")

    def _codes(self, value: _Value) -> list[str | None]:
        match value:
            case _Span(low, high) if low.is_integer() and 0 <= high - low <= MAX_STEPS:
                if len(self._recode.codes) <= MAX_STEPS:
                    spelled = [str(code) for code in range(int(low), math.floor(high) + 1)]
                    self._recode.codes.update(spelled)
                    return [*spelled]
            case list():
                return value
            case None:
                return [None]
            case float() | str() if value != OTHER and not Rule(code_text(value)).range:
                return [code_text(value)]
        raise Untranslatable(f"lists something other than up to {MAX_STEPS:,} codes")

    def _listed(self, value: _Value, *, spans: bool) -> Test:
        """To `recode`, 1:3 is every number between; to R itself it is three whole numbers."""
        if spans and isinstance(span := value, _Span):
            return self._recode.where(lambda number: span.low <= number <= span.high, span.low, span.high)
        codes = self._codes(value)
        among, empty = self._recode.among([code for code in codes if code]), None in codes
        return lambda cell: empty if cell is None else among(cell)

    def _combined(self, left: _Value, sign: str, right: _Value) -> _Value:
        match left, sign, right:
            case _, "&" | "&&", _ if callable(left) and callable(right):
                return _negated(_either(_negated(left), _negated(right)))
            case _, "|" | "||", _ if callable(left) and callable(right):
                return _either(left, right)
            case _Scaled(1, 0), "%in%", _:
                return self._listed(right, spans=False)
            case _Scaled(1, 0), "==" | "!=", float() | str():
                among = self._listed(right, spans=False)
                return lambda cell: None if cell is None else among(cell) == (sign == "==")
            case _Scaled(1, 0), _, float(bound) if sign in _ORDERS:
                return self._recode.where(lambda number: _ORDERS[sign](number, bound), bound)
            case float(bound), _, _Scaled(1, 0) if sign in _ORDERS:
                return self._recode.where(lambda number: _ORDERS[sign](bound, number), bound)
            case float(low), ":", float(high):
                return _Span(low, high)
            case _, "-", float() | _Scaled():
                return self._combined(left, "+", self._combined(right, "*", -1.0))
            case _, "/", float(by) if by:
                return left / by if isinstance(left, float) else self._combined(left, "*", 1 / by)
            case float(a), "+" | "*", float(b):
                return a + b if sign == "+" else a * b
            case float(), "+" | "*", _Scaled():
                return self._combined(right, sign, left)
            case _Scaled(factor, offset), "+" | "*", float(by):
                return _Scaled(factor, offset + by) if sign == "+" else _Scaled(factor * by, offset * by + 0.0)
        _refuse(sign)


def _negated(test: Test) -> Test:
    return lambda cell: None if (answer := test(cell)) is None else not answer


def _either(left: Test, right: Test) -> Test:
    def test(cell: str | None) -> bool | None:
        answers = left(cell), right(cell)
        return any(answers) or (None if None in answers else False)

    return test
