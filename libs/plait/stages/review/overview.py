"""What is settled and what is open."""

from collections import Counter

from plait.stages import listings
from plait.stages.checks import findings
from plait.stages.review.candidates import links_left
from plait.stages.review.snapshot import Review, View


def overview(review: Review) -> View:
    state = review.state
    counts = {source.name: Counter[str]() for source in review.sources}
    for rows in state.named(state.concepts).values():
        for row, status in statuses(review, rows).items():
            counts[state.variables[row].source][status] += 1
    return {
        "revision": review.revision,
        "summary": listings.summary(review.sources, state),
        "links_left": links_left(review),
        "small_count": review.settings.small_count,
        "sources": [{"name": s.name, "rows": s.rows, "statuses": counts[s.name]} for s in review.sources],
    }


def warnings(review: Review) -> list[View]:
    """The export's stacked columns that a check speaks of, those with the most breaks first."""
    state, found = review.state, list[View]()
    for column in state.columns:
        if len(column.rows) > 1 and review.identifiers.isdisjoint(column.rows):
            own = sorted(findings(state, column, review.settings.small_count), key=lambda f: f.check != "distribution")
            if own:
                key, checks = (own[0].source, own[0].variable), Counter(each.check for each in own)
                found.append({"name": column.name, "key": key, "checks": checks, "detail": own[0].detail})
    return sorted(found, key=lambda each: -each["checks"]["distribution"])


def statuses(review: Review, rows: list[int]) -> dict[int, str]:
    """As in `show concepts`, and `unruled` for a variable that is linked but waits for rules in its own column."""
    main = review.state.column_of[rows[0]]
    return {
        row: "unruled" if status in ("approved", "accepted") and review.state.column_of[row] is not main else status
        for row, status in listings.statuses(review.state, rows).items()
    }
