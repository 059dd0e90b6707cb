"""Checks: what a person should look at before trusting a concept."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from plait.domain.disclosure import SMALL_COUNT
from plait.domain.rule import OTHER, Rule
from plait.recode.categories import UNSEEN
from plait.recode.checks import Distribution, breaks, distribution, top_code
from plait.recode.member import SUSPECT, Member
from plait.stages.columns import Column
from plait.stages.harmonize import Harmonization

_WEIGHT = re.compile(
    r"\b(sampl\w+|survey|interview|exam|master|person|design) weights?\b|\bweights?, (sampl|master)", re.I
)


class Finding(NamedTuple):
    concept: str
    source: str
    variable: str
    check: str
    detail: str


def checks(state: Harmonization, small_count: int = SMALL_COUNT) -> pl.DataFrame:
    """For every concept of the best grouping."""
    found = [each for concept in state.drafts for each in findings(state, concept, small_count)]
    return pl.DataFrame(found, dict.fromkeys(Finding._fields, pl.String), orient="row")


def findings(
    state: Harmonization,
    column: Column,
    small_count: int,
    sources: Sequence[str] = (),
    measure: Callable[[Member, Sequence[Rule]], Distribution | None] = distribution,
) -> Iterator[Finding]:
    drafted = sorted(zip(column.rows, column.draft.rules, strict=True), key=lambda entry: entry[0])
    members = [(state.members[row], rules) for row, rules in drafted]
    members = [(member, rules) for member, rules in members if not sources or member.variable.source in sources]
    for member, rules in members:
        notes: dict[tuple[str, str], list[str]] = {}
        for rule in rules:
            if rule.status == "open" or rule.note in (SUSPECT, UNSEEN):
                check = {SUSPECT: "sentinel", UNSEEN: "unseen code"}.get(rule.note, "open rule")
                notes.setdefault((check, rule.note), []).extend([rule.code] * (rule.code != OTHER))
        for (check, note), codes in notes.items():
            yield Finding(
                column.name, *member.variable.key, check, f"{', '.join(codes[:8])}: {note}".removeprefix(": ")
            )
    if len(members) < 2:
        return
    if bare := [m for m, _ in members if m.has_few_codes and not (m.answers or m.is_numbering or m.variable.label)]:
        detail = "its codes have no labels, so they are taken to mean what they do elsewhere; give a codebook"
        yield Finding(column.name, *bare[0].variable.key, "no labels", detail)
    series = [(m, found) for m, rules in members if not m.is_numbering and (found := measure(m, rules))]
    for place, check, detail in breaks([found for _, found in series], small_count):
        after = series[place - 1][0].variable.source
        yield Finding(column.name, *series[place][0].variable.key, check, f"after {after}, {detail}")
    tops = [(member, found.quantiles[-1], top_code(member)) for member, found in series if found.quantiles]
    highest = max((top for _, top, _ in tops), default=0)
    for member, top, code in tops:
        if code and top < highest and not any(rule.range for _, rules in members for rule in rules):
            detail = (
                f"values pile up at {code}, but go higher elsewhere; a common cap is the rule [{code},inf] to {code}"
            )
            yield Finding(column.name, *member.variable.key, "top code", detail)
    if weight := next((member.variable for member, _ in members if _WEIGHT.search(member.variable.label)), None):
        detail = "each source's weight stands for the whole population; pool them with `design` in plait.yaml"
        yield Finding(column.name, *weight.key, "weight", detail)
