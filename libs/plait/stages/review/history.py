"""Who decided what, newest first."""

from itertools import groupby, islice

from plait.stages import listings
from plait.stages.review.snapshot import Review, View

_BATCHES = 50
_SHOWN = 8


def history(review: Review, before: int | None = None) -> View:
    """Decisions numbered below `before`. What one person recorded at once is one batch."""
    log = review.state.decisions
    last = {decision.subject: number for number, decision in enumerate(log, 1)}
    newest = range(len(log) if before is None else min(before - 1, len(log)), 0, -1)
    batches: list[View] = []
    runs = groupby(newest, lambda number: (log[number - 1].made, log[number - 1].reviewer, log[number - 1].comment))
    for (made, reviewer, comment), run in islice(runs, _BATCHES):
        numbers = sorted(run)
        batches.append(
            {
                "first": numbers[0],
                "last": numbers[-1],
                "made": made,
                "reviewer": reviewer,
                "comment": comment,
                "stands": all(last[log[number - 1].subject] == number for number in numbers),
                "decisions": listings.decisions([log[n - 1] for n in numbers[:_SHOWN]]).drop("number").to_dicts(),
            }
        )
    return {"revision": len(log), "batches": batches, "more": bool(batches) and batches[-1]["first"] > 1}
