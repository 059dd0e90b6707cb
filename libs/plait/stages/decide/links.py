"""Verdicts on pairs, and on the members of concepts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from plait.domain.decision import APART, Decision, Verdict, basis_of
from plait.domain.errors import InputError
from plait.stages.decide.lines import Line, row_of, said_by
from plait.stages.harmonize import Harmonization

_ON_PAIRS: tuple[Verdict, ...] = ("same", *APART, "undo")
_ON_CONCEPTS: tuple[Verdict, ...] = ("same", "different", "undo")


def on_pairs(lines: list[Line], state: Harmonization, where: str) -> Iterator[tuple[int, Decision]]:
    for line in lines:
        if line["verdict"].casefold() in ("name", "undo") and not (line["source_b"] or line.get("code")):
            # A name's row in the listing of decisions.
            key, name = state.variables[row_of(state, line, "_a", where)].key, line.get("becomes", "")
            yield line["line"], Decision(_verdict(line, where, ("name", "undo")), key, name=name, **said_by(line))
        elif line["verdict"]:
            a, b = row_of(state, line, "_a", where), row_of(state, line, "_b", where)
            if a == b:
                raise InputError(f"{where}, line {line['line']}: both sides are one variable.")
            yield _on_pair(state, line, a, b, where)


def on_concepts(lines: list[Line], state: Harmonization, where: str) -> Iterator[tuple[int, Decision]]:
    """`same` ties a variable to the other rows of its concept so marked; `different` parts it from all the rest."""
    concepts = defaultdict(list)
    for line in lines:
        concepts[line["concept"]].append(line)
    for own in concepts.values():
        if not any(line["verdict"] for line in own):
            continue
        marked = [
            (line, row_of(state, line, "", where), line["verdict"] and _verdict(line, where, _ON_CONCEPTS))
            for line in own
        ]
        same = [row for _, row, verdict in marked if verdict == "same"]
        kept = [row for _, row, verdict in marked if verdict in ("same", "")]
        for line, row, verdict in marked:
            if verdict == "same":
                others = same[:1] if len(same) > 1 else [other for other in kept if other != row][:1]
            else:
                others = (kept or [other for _, other, _ in marked]) if verdict else []
            yield from (_on_pair(state, line, other, row, where) for other in others if other != row)


def _on_pair(state: Harmonization, line: Line, a: int, b: int, where: str) -> tuple[int, Decision]:
    x, y = state.variables[a], state.variables[b]
    return line["line"], Decision(_verdict(line, where), x.key, y.key, None, basis_of(x, y), **said_by(line))


def _verdict(line: Line, where: str, allowed: Sequence[Verdict] = _ON_PAIRS) -> Verdict:
    for verdict in allowed:
        if verdict == line["verdict"].casefold():
            return verdict
    raise InputError(f"{where}, line {line['line']}: the verdict must be {', '.join(allowed)} or empty.")
