"""Verdicts that cannot stand beside earlier ones."""

from collections.abc import Sequence

from plait.domain.decision import APART, Decision, standing
from plait.domain.errors import ConflictError, InputError
from plait.matching.grouping import Groups
from plait.stages.harmonize import Harmonization


def refuse_contradictions(new: list[tuple[int, Decision]], state: Harmonization, where: str) -> None:
    pairs = [
        (line, "different" if d.verdict in APART else d.verdict, (state.row_of[d.a], state.row_of[d.b]))
        for line, d in new
        if d.a in state.row_of and d.b in state.row_of
    ]
    replaced = {frozenset(pair) for _, _, pair in pairs}
    same, different = (
        [pair for pair in own if frozenset(pair) not in replaced] for own in (state.same, state.different)
    )
    groups = Groups(
        [0] * len(state.variables), different + [pair for _, verdict, pair in pairs if verdict == "different"]
    )
    for a, b in same:
        groups.join(a, b)
    for line, verdict, (a, b) in pairs:
        if verdict == "different" and groups.of[a] == groups.of[b]:
            raise InputError(f"{where}, line {line}: earlier `same` verdicts join these two. Undo one of those too.")
    for line, verdict, (a, b) in pairs:
        if verdict == "same":
            if groups.ruled_apart(a, b):
                raise InputError(
                    f"{where}, line {line}: with the other `same` verdicts, this would join two variables "
                    "that are marked `different`. `plait show decisions` lists the earlier ones."
                )
            groups.join(a, b)


def refuse_overtaken(new: Sequence[Decision], unseen: Sequence[Decision], state: Harmonization) -> None:
    """Refuse a verdict on two chains if another has said the opposite meanwhile, through other variables."""

    def chains(decision: Decision) -> set[int]:
        return {state.accepted.of[state.row_of[key]] for key in (decision.a, decision.b) if key in state.row_of}

    unseen = [each for each in standing(unseen) if each.b]
    joins, parts = ([each for each in unseen if (each.verdict == "same") == side] for side in (True, False))
    for decision in new:
        for other in parts if decision.verdict == "same" else joins if decision.verdict in APART else ():
            if other.reviewer != decision.reviewer and chains(other) == chains(decision):
                raise ConflictError(
                    f"{other.signature} decided `{other.verdict}` on {other.about}, which are in the same chains. "
                    "Nothing was recorded."
                )
