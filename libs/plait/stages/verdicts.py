"""The decisions that still hold, in terms of a project's present variables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from plait.domain.decision import APART, Decision, Key, basis_of, standing
from plait.domain.rule import Rule
from plait.domain.variable import Variable
from plait.matching.grouping import Groups, Pair


class Verdicts:
    def __init__(
        self,
        variables: Sequence[Variable],
        decisions: Sequence[Decision],
        row_of: Mapping[Key, int],
        bases: dict[Pair, str] | None = None,
    ) -> None:
        """`bases` keeps the fingerprints of pairs for the next call on the same variables."""
        bases = {} if bases is None else bases
        self.same: dict[Pair, Decision] = {}
        self.different: dict[Pair, Decision] = {}  # broader and narrower too
        self.reopened: list[Pair] = []  # approved once, but one of the two has been redefined
        self.rules: dict[int, dict[str, Decision]] = defaultdict(dict)
        self.names: dict[int, str] = {}  # oldest first
        self.imported: set[int] = set()
        self.lapsed = 0
        for decision in standing(decisions):
            a, b = row_of.get(decision.a), row_of.get(decision.b or decision.a)
            if a is None or b is None:
                continue
            if (a, b) not in bases:
                bases[a, b] = basis_of(variables[a], variables[b])
            if decision.name:
                self.names.pop(a, None)
                self.names[a] = decision.name
                if decision.verdict == "name":
                    continue
                self.imported.add(a)
            if decision.rule and decision.basis == basis_of(variables[a], code=decision.rule.code):
                self.rules[a][decision.rule.code] = decision
            elif decision.verdict in APART:  # keeping things apart is safe, so it never lapses
                self.different[a, b] = decision
            elif decision.verdict == "same" and decision.basis == bases[a, b]:
                self.same[a, b] = decision
            else:
                self.lapsed += 1
                self.reopened += [(a, b)] * (a != b)

    def rules_of(self, row: int) -> dict[str, Rule]:
        return {code: decision.rule for code, decision in self.rules.get(row, {}).items() if decision.rule}

    def groups(self, source: Sequence[int], also_apart: Sequence[Pair] = ()) -> Groups:
        """The variables grouped by `same` alone, and ready to refuse what is `different`."""
        groups = Groups(source, [*self.different, *also_apart])
        for a, b in self.same:
            if not groups.ruled_apart(a, b):
                groups.join(a, b)
        return groups
