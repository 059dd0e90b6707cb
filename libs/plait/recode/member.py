"""A variable as rules see it: its scale, its real answers and its missing codes."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from plait.domain.missing import looks_like_sentinel, missing_codes
from plait.domain.rule import OTHER, Range, Rule
from plait.domain.units import unit_of
from plait.domain.variable import Variable, as_number
from plait.recode.bands import open_ended

Scale = Literal["levels", "number", "text", "date", "empty"]

FEW_CODES = 12
_LETTERS = ({"m": "male", "f": "female"}, {"y": "yes", "n": "no"}, {"t": "true", "f": "false"})
_NUMBERING = re.compile(
    r"(^|[^a-z])(id|psu|seqn|cycle|wave|release)([^a-z]|$)|identif|strat(um|a)|(sequence|record|serial) n"
    r"|(?-i:[a-z]ID$)|^(data|survey|interview|calendar)? ?year$|^(p|sub?j|pat|case|hh)id$|stra$|psu$",
    re.I,
)

SUSPECT = "looks like a code for a missing value"


@dataclass(frozen=True, eq=False)
class Member:
    variable: Variable
    reviewed: Mapping[str, Rule] = field(default_factory=dict)  # a person's rules, by code
    leads: bool = False  # a target, whose codes and unit the others take

    @cached_property
    def missing(self) -> dict[str, str]:
        """Code to reason, as a person has corrected it."""
        found = missing_codes(self.variable) | {code: rule.missing_reason for code, rule in self.reviewed.items()}
        return {code: reason for code, reason in found.items() if reason}

    @cached_property
    def held(self) -> dict[str, int]:
        """Rows per valid code, as far as the profile lists them."""
        counts = self.variable.profile.counts if self.variable.profile else {}
        return {code: rows for code, rows in counts.items() if code not in self.missing}

    @cached_property
    def labelled(self) -> dict[str, str]:
        """The real answers that the codebook names."""
        named = {code: label for code, label in self.variable.levels.items() if label and code not in self.missing}
        worded = {code: label for code, label in named.items() if label != code or as_number(code) is None}
        # 1 "1", 2 "2", 3 "3 or more" is a count with a top code.
        is_count = self.held and len(worded) < len(named) and all(map(open_ended, worded.values()))
        return worded if is_count else named

    @cached_property
    def answers(self) -> dict[str, str]:
        """Code to label for every real answer that has one. A word in the data is its own label."""
        if self.labelled or not self.is_listed:
            return self.labelled
        codes = {code.casefold() for code in self.held}
        for letters in _LETTERS if len(codes) <= 4 else ():
            if len(codes & letters.keys()) == 2 or codes & letters.keys() & {"y", "n"} == codes - {"u", "x"} != set():
                return {code: letters[code.casefold()] for code in self.held if code.casefold() in letters}
        words = [code for code in self.held if re.search(r"[^\W\d_]{2}|\d ?[-+]|^[<>]|^[TNMGR][0-4X][a-d]?$", code)]
        ids = all(rows == 1 for rows in self.held.values()) and any(re.search(r"\d\d", code) for code in words)
        repeats = len(self.held) <= max(FEW_CODES, sum(self.held.values()) / 2)
        return {code: code for code in self.held} if repeats and not ids and len(words) > len(self.held) / 2 else {}

    @property
    def is_listed(self) -> bool:
        """Whether `held` has every valid value."""
        return bool(self.variable.profile and self.variable.profile.complete)

    @cached_property
    def has_unlisted(self) -> bool:
        profile = self.variable.profile
        return bool(profile and not profile.complete and profile.valid > sum(self.held.values()))

    @cached_property
    def has_few_codes(self) -> bool:
        """Whether the values could be codes, whose meaning only a codebook can give."""
        small = all(
            (n := as_number(code)) is None or (n.is_integer() and abs(n) < 100) or looks_like_sentinel(code)
            for code in self.held
        )
        return self.is_listed and small and 0 < len(self.held) <= FEW_CODES and not self.unit

    @cached_property
    def scale(self) -> Scale:
        profile, answers = self.variable.profile, self.answers
        kind: Scale = profile.kind if profile else "empty"
        if kind == "text" and self.is_listed and self.held and all(as_number(code) is not None for code in self.held):
            kind = "number"  # a person has declared its words missing
        rules = self.reviewed.values()
        categorized = any(rule.harmonized_label and (rule.range or not answers) for rule in rules)
        if categorized and all(rule.harmonized_code != OTHER for rule in rules):
            return "levels"
        if not answers:
            return "number" if kind == "empty" and (self.variable.unit or self.variable.statistics) else kind
        unlabelled = len(self.held.keys() - answers.keys())
        # Labels for the ends alone, as in 0 "None" and 85 "85 or older", leave a number a number.
        ends_only = len(answers) <= 2 and all(
            (code in re.findall(r"[\d.]+", label) and open_ended(label)) or (code == "0" and unlabelled > 1)
            for code, label in answers.items()
        )
        mostly_unlabelled = unlabelled > len(answers) or (self.has_unlisted and len(answers) <= FEW_CODES)
        if kind in ("number", "empty") and (ends_only or mostly_unlabelled):
            return "number"
        return "levels"

    @cached_property
    def unit(self) -> str:
        return unit_of(self.variable)

    @cached_property
    def is_numbering(self) -> bool:
        """Ids, strata and survey years run on from source to source, so their values should differ."""
        return not self.unit and bool(_NUMBERING.search(self.variable.label or self.variable.name))

    @cached_property
    def suspects(self) -> list[str]:
        """Undeclared values that look like sentinels and lie far from the rest."""
        profile = self.variable.profile
        if not profile or not profile.quantiles or self.is_numbering:
            return []
        values = sorted(float(code) for code in self.held if code not in self.labelled) if profile.complete else []
        ends = {*values[:3], *values[-3:]} or {profile.quantiles[0], profile.quantiles[-1]}
        odd = {value for value in ends if looks_like_sentinel(f"{value:.12g}") or value in (7, 8, 9)}
        rest = [value for value in values or profile.quantiles[1:-1] if value not in odd]
        if not odd or not rest:
            return []
        low, high = rest[0], rest[-1]
        reach = high + max(high - low, 1) * (0.5 if values else 2) + 2
        far = [value for value in sorted(odd) if value > reach or (value < 0 <= low and value.is_integer())]
        return [
            code for value in far if (code := f"{value:.12g}") not in self.reviewed and code not in self.variable.levels
        ]

    @cached_property
    def signature(self) -> tuple[object, ...]:
        """Members with one signature take the same rules, their values aside."""
        return self.scale, self.unit, tuple(self.answers.items()), tuple(self.missing), bool(self.labelled), self.leads

    @cached_property
    def is_described(self) -> bool:
        """Whether the signature says all that rules need to know: every value is a level of the codebook."""
        return self.scale == "levels" and self.held.keys() <= self.labelled.keys() and not self.has_unlisted

    def is_covered_by(self, ranges: Sequence[Range]) -> bool:
        """Whether every valid value lies in one of the ranges."""
        profile = self.variable.profile
        if not profile or not profile.quantiles:
            return False
        if profile.complete:
            return all(any(float(code) in stretch for stretch in ranges) for code in self.held)
        edge, top = profile.quantiles[0], profile.quantiles[-1]
        for stretch in sorted(ranges, key=lambda stretch: stretch.low):
            if edge in stretch:
                edge = math.nextafter(stretch.high, math.inf) if stretch.with_high else stretch.high
        return edge > top

    def missing_rules(self) -> list[Rule]:
        levels = self.variable.levels
        rules = [Rule(code, levels.get(code, ""), missing_reason=reason) for code, reason in self.missing.items()]
        ranges = self.variable.missing_ranges
        return rules + [Rule(f"[{low:.12g},{high:.12g}]", missing_reason="declared missing") for low, high in ranges]
