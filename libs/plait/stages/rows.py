"""The stored rows of a project's sources."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import polars as pl

from plait.domain.rule import OTHER, Rule
from plait.domain.source import Source
from plait.domain.variable import Variable, as_number, code_text
from plait.recode.expressions import harmonized
from plait.stages.artifacts import Artifacts


class Rows:
    def __init__(self, sources: Sequence[Source], artifacts: Artifacts) -> None:
        self.counts = {source.name: source.rows for source in sources if source.table}
        self._paths = {source.name: artifacts.path(source.table) for source in sources if source.table}

    def scan(self, source: str) -> pl.LazyFrame:
        return pl.scan_parquet(self._paths[source], glob=False)

    @cached_property
    def types(self) -> Mapping[str, Mapping[str, pl.DataType]]:
        return {source: self.scan(source).collect_schema() for source in self._paths}

    def clash(self, a: Variable, rules_a: Sequence[Rule], b: Variable, rules_b: Sequence[Rule]) -> bool:
        if not a.profile or not b.profile:
            return False
        stacked = [(a, rules_a), (b, rules_b)]
        target = self.type_for(stacked)
        x, y = (harmonized(v.name, self.types[v.source][v.name], rules, target) for v, rules in stacked)
        return bool(self.scan(a.source).select((x != y).any()).collect(engine="streaming").item())

    def type_for(self, stacked: Sequence[tuple[Variable, Sequence[Rule]]]) -> pl.DataType:
        """The narrowest type that holds every harmonized value as it is spelled."""
        types: set[pl.DataType] = set()
        for variable, rules in stacked:
            if not (profile := variable.profile) or profile.kind == "empty":
                continue
            stored = self.types[variable.source][variable.name]
            for rule in rules:
                if rule.harmonized_code == OTHER and rule.converts:
                    types.add(pl.Float64())
                elif rule.harmonized_code == OTHER and stored == pl.String and profile.kind == "number":
                    types.add(pl.Int64() if profile.whole else pl.Float64())
                elif rule.harmonized_code == OTHER:
                    types.add(stored)
                elif rule.harmonized_code:
                    types.add(_type_of(rule.harmonized_code))
        for family in ((pl.Int64, pl.Float64), (pl.Date, pl.Datetime)):
            if types and all(kind in family for kind in types):
                return max(types, key=lambda kind: kind == family[1])
        return pl.String() if types else pl.Int64()


def _type_of(code: str) -> pl.DataType:
    number = as_number(code)
    if number is None or code_text(number) != code:
        return pl.String()
    return pl.Int64() if number.is_integer() else pl.Float64()
