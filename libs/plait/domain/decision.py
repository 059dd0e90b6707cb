"""A person's verdict. Decisions are only ever appended; a later one on the same thing replaces the earlier."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from plait.domain.rule import Rule
from plait.domain.variable import Variable

Key = tuple[str, str]  # source, variable

Verdict = Literal["same", "different", "rule", "undo"]


@dataclass(frozen=True)
class Decision:
    """On a pair of variables (`a`, `b`), or on the rule for one code of `a`."""

    verdict: Verdict
    a: Key
    b: Key | None = None
    rule: Rule | None = None
    basis: str = ""  # the definitions that the person saw; the decision lapses if they change
    reviewer: str = ""
    comment: str = ""
    made: str = ""
    name: str = ""  # for the column of `a`, where an imported crosswalk gives one

    @property
    def signature(self) -> str:
        return f"{self.reviewer or 'a reviewer'} at {self.made}"

    @property
    def subject(self) -> tuple[object, ...]:
        return (self.a, self.rule.code) if self.rule else tuple(sorted((self.a, self.b or self.a)))


def standing(decisions: Iterable[Decision]) -> list[Decision]:
    """The last word on each subject, oldest first."""
    last: dict[tuple[object, ...], Decision] = {}
    for decision in decisions:
        last.pop(decision.subject, None)
        last[decision.subject] = decision
    return [decision for decision in last.values() if decision.verdict != "undo"]


def basis_of(*variables: Variable, code: str | None = None) -> str:
    """A fingerprint of what a decision rests on. New rows leave it alone; a new label, unit or coding does not."""
    seen = sorted(
        (v.key, v.label, v.unit, sorted(v.levels.items()) if code is None else [(code, v.levels.get(code, ""))])
        for v in variables
    )
    return hashlib.sha256(repr(seen).encode()).hexdigest()[:16]
