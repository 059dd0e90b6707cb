"""Report: the concepts, their history and their checks on one page, with a methods section."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby

from plait.domain.link_options import LinkOptions
from plait.domain.settings import Settings
from plait.domain.source import Source
from plait.recode.checks import Distribution, distribution
from plait.reporting import render
from plait.stages import disclosed, listings
from plait.stages.checks import Finding, findings
from plait.stages.columns import Column
from plait.stages.harmonize import Harmonization

_SHOWN_LEVELS = 9
_GRID_CONCEPTS = 3000
_DETAILED_VARIABLES = 12_000  # a browser slows down past this many rows of bars


@dataclass(frozen=True)
class _Concept:
    column: Column
    label: str
    cells: list[tuple[str, str]]  # per source: its state, and the variable
    timeline: list[tuple[str, str, str, str]]  # sources, name, label, coding
    findings: list[Finding]
    legend: list[str]
    bars: list[
        tuple[str, str, list[tuple[str, float, float, str]]]
    ]  # source, valid share, then style, start, width, tip


def report(state: Harmonization, sources: Sequence[Source], options: LinkOptions, settings: Settings) -> str:
    """The page shows no row and no extreme value, and hides small counts."""
    hidden = state.identifying(settings.identifiers)
    drafts = [each for each in state.drafts if not any(state.column_of[row] in hidden for row in each.rows)]
    linked = sorted((each for each in drafts if len(each.rows) > 1), key=lambda each: -len(each.rows))
    names, concepts, detailed = [source.name for source in sources], [], 0
    for column in linked[:_GRID_CONCEPTS]:
        detailed += len(column.rows)
        concepts.append(_concept(state, column, names, settings.small_count, detailed <= _DETAILED_VARIABLES))
    rules = Counter(rule.status for column in state.columns for own in column.draft.rules for rule in own)
    return render(
        "stages/report.html",
        summary=listings.summary(sources, state),
        sources=sources,
        variables=Counter(variable.source for variable in state.variables),
        concepts=concepts,
        unlisted=len(linked) - len(concepts),
        options=options,
        settings=settings,
        rules=rules,
        same=len(state.same),
        different=len(state.different),
        reviewers=sorted({decision.reviewer for decision in state.decisions} - {""}),
        version=version("plait"),
    )


def _concept(state: Harmonization, column: Column, sources: list[str], small_count: int, detailed: bool) -> _Concept:
    rules = dict(zip(column.rows, column.draft.rules, strict=True))
    rows, statuses = sorted(rules), listings.statuses(state, column.rows)
    by_source = {state.variables[row].source: row for row in reversed(column.rows)}
    cells = [
        (statuses[r], state.variables[r].name) if (r := by_source.get(s)) is not None else ("", "") for s in sources
    ]

    def definition(row: int) -> tuple[str, str, str]:
        member = state.members[row]
        coding = "; ".join(f"{code} {label}" for code, label in list(member.labelled.items())[:_SHOWN_LEVELS])
        return (
            member.variable.name,
            member.variable.label,
            coding + "; ..." * (len(member.labelled) > _SHOWN_LEVELS) or member.unit,
        )

    timeline = []
    for own, run in groupby(rows if detailed else (), definition):
        names = [state.variables[row].source for row in run]
        timeline.append((names[0] + f" to {names[-1]}" * (len(names) > 1), *own))
    series = [
        (state.variables[row].source, found)
        for row in (rows if detailed else ())
        if not state.members[row].is_numbering and (found := distribution(state.members[row], rules[row]))
    ]
    codes = disclosed.common_codes([found for _, found in series], _SHOWN_LEVELS, small_count)
    ends = [value for _, found in series for value in disclosed.percentiles(found, small_count)]
    bars = [
        (source, _valid(found, small_count), _box(found, ends, small_count) or _stacked(found, codes, small_count))
        for source, found in series
    ]
    label = next((state.variables[row].label for row in reversed(rows) if state.variables[row].label), "")
    legend = [column.draft.levels.get(code, code) for code in codes]
    return _Concept(column, label, cells, timeline, list(findings(state, column, small_count)), legend, bars)


def _valid(found: Distribution, small_count: int) -> str:
    return "hidden" if (share := disclosed.valid_percent(found, small_count)) is None else f"{share}%"


def _stacked(found: Distribution, codes: list[str], small_count: int) -> list[tuple[str, float, float, str]]:
    parts, start = [], 0.0
    for place, width in enumerate(disclosed.percents(found, codes, small_count)):
        if width:
            parts.append((f"c{place}", start, min(width, 100 - start), f"{width}%"))
            start += width
    return parts


def _box(found: Distribution, ends: list[float], small_count: int) -> list[tuple[str, float, float, str]]:
    """The 5th to 95th percentile, the quartiles and the median, on an axis that all sources share."""
    if not (shown := disclosed.percentiles(found, small_count)):
        return []
    low, span = min(ends), max(ends) - min(ends) or 1
    p5, q1, middle, q3, p95 = (round(100 * (value - low) / span, 1) for value in shown)
    tip = "median {1:.4g} ({0:.4g} to {2:.4g})".format(*found.quantiles[3:8:2])
    return [("whisker", p5, p95 - p5, tip), ("box", q1, q3 - q1, tip), ("median", middle, 0, tip)]
