"""How one source's values become a concept's values. A rule is data, never code."""

import math
import re
from dataclasses import dataclass
from typing import Literal

OTHER = "*"  # as a code, every value that has no rule of its own; as a harmonized code, the value itself

# sure: Plait may apply it unasked. proposed: applied once a person approves the link.
# open: a person must write it. reviewed: a person wrote it.
RuleStatus = Literal["sure", "proposed", "open", "reviewed"]

_BOUND = r"\s*([+-]?(?:inf|\d+\.?\d*(?:e[+-]?\d+)?|\.\d+))\s*"
_RANGE = re.compile(rf"([\[(]){_BOUND},{_BOUND}([\])])", re.I)


@dataclass(frozen=True, slots=True)
class Range:
    low: float
    high: float
    with_low: bool = True
    with_high: bool = False

    def __str__(self) -> str:
        return f"{'[' if self.with_low else '('}{self.low:.12g},{self.high:.12g}{']' if self.with_high else ')'}"

    def __contains__(self, value: float) -> bool:
        edge = (self.with_low and value == self.low) or (self.with_high and value == self.high)
        return edge or self.low < value < self.high

    def overlaps(self, other: "Range") -> bool:
        low, high = max(self.low, other.low), min(self.high, other.high)
        return low < high or (low == high and math.isfinite(low) and low in self and low in other)


@dataclass(frozen=True, slots=True)
class Rule:
    code: str  # a code, a range such as [30,40), or OTHER
    label: str = ""
    harmonized_code: str = ""
    harmonized_label: str = ""
    missing_reason: str = ""
    # With OTHER as the harmonized code, the result is value * factor + offset, in `unit`.
    factor: float = 1.0
    offset: float = 0.0
    unit: str = ""
    status: RuleStatus = "sure"
    note: str = ""

    @property
    def range(self) -> Range | None:
        if not (match := _RANGE.fullmatch(self.code)):
            return None
        return Range(float(match[2]), float(match[3]), match[1] == "[", match[4] == "]")

    @property
    def converts(self) -> bool:
        return (self.factor, self.offset) != (1, 0)
