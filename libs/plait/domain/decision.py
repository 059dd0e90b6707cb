"""A person's verdict. Decisions are only ever appended; a later one on the same thing replaces the earlier."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from plait.domain.rule import Rule
from plait.domain.variable import Variable

Key = tuple[str, str]  # source, variable

Verdict = Literal["same", "different", "broader", "narrower", "rule", "name", "undo"]

# `broader` says that `a` covers more than `b`. Related things are still unlike things, so all three keep a pair apart.
APART: tuple[Verdict, ...] = ("different", "broader", "narrower")


@dataclass(frozen=True)
class Decision:
    """On a pair of variables (`a`, `b`), on the rule for one code of `a`, or on the name of its column."""

    verdict: Verdict
    a: Key
    b: Key | None = None
    rule: Rule | None = None
    basis: str = ""  # the definitions that the person saw; the decision lapses if they change
    reviewer: str = ""
    comment: str = ""
    made: str = ""
    name: str = ""  # for the column of `a`, as the verdict `name` or an imported crosswalk gives it

    @property
    def signature(self) -> str:
        return f"{self.reviewer or 'a reviewer'} at {self.made}"

    @cached_property
    def subject(self) -> tuple[object, ...]:
        return (self.a, self.rule.code) if self.rule else tuple(sorted((self.a, self.b or self.a)))

    @property
    def claim(self) -> tuple[object, ...]:
        """What it says about its subject, whichever way round a pair is written."""
        if self.verdict in ("broader", "narrower"):
            return "broader", self.a if self.verdict == "broader" else self.b
        return self.verdict, self.name if self.verdict == "name" else self.rule

    @property
    def about(self) -> str:
        return " and ".join(":".join(key) for key in (self.a, self.b) if key)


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
