"""Who decided what, newest first."""

from itertools import groupby, islice

from plait.stages import listings
from plait.stages.review.snapshot import Review, View

_BATCHES = 50
_SHOWN = 8


def history(review: Review, before: int | None = None) -> View:
    """Decisions numbered below `before`. What one person recorded at once, for one reason, is one batch."""
    log = review.state.decisions
    last = {decision.subject: number for number, decision in enumerate(log, 1)}
    newest = range(len(log) if before is None else min(before - 1, len(log)), 0, -1)
    batches: list[View] = []

    def batch(number: int) -> tuple[str, str, str, int]:
        each = log[number - 1]
        return each.made, each.reviewer, each.comment, 0 if each.comment or each.rule else number

    for (made, reviewer, comment, _), run in islice(groupby(newest, batch), _BATCHES):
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
