"""Verdicts that cannot stand beside earlier ones."""

from collections import defaultdict
from collections.abc import Sequence

from plait.domain.decision import APART, Decision, standing
from plait.domain.errors import ConflictError, InputError
from plait.matching.grouping import Groups, Pair
from plait.stages.harmonize import Harmonization


def refuse_contradictions(new: list[tuple[int, Decision]], state: Harmonization, where: str) -> None:
    pairs = [
        (line, "different" if d.verdict in APART else d.verdict, (state.row_of[d.a], state.row_of[d.b]))
        for line, d in new
        if d.a in state.row_of and d.b in state.row_of
    ]
    replaced = {each for _, _, pair in pairs for each in (pair, pair[::-1])}
    same, different = ([pair for pair in own if pair not in replaced] for own in (state.same, state.different))
    # Only what `same` verdicts tie to the new pairs can be at odds with them, and a long log is mostly other things.
    near = _reached([row for pair in replaced for row in pair], same)
    different += [pair for _, verdict, pair in pairs if verdict == "different"]
    groups = Groups([0] * len(near), [(near[a], near[b]) for a, b in different if a in near and b in near])
    pairs = [(line, verdict, (near[a], near[b])) for line, verdict, (a, b) in pairs]
    for a, b in same:
        if a in near:
            groups.join(near[a], near[b])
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


def _reached(rows: list[int], links: Sequence[Pair]) -> dict[int, int]:
    """A number for each variable that the links lead to from these."""
    partners, numbers = defaultdict(list), dict[int, int]()
    for a, b in links:
        partners[a].append(b)
        partners[b].append(a)
    for row in rows:  # grows as it goes
        if row not in numbers:
            numbers[row] = len(numbers)
            rows += partners[row]
    return numbers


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
