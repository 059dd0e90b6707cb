"""The stored rows of a project's sources."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import polars as pl

from plait.domain.recipe import ColumnType
from plait.domain.rule import OTHER, Rule
from plait.domain.source import Source
from plait.domain.variable import Variable, as_number, code_text
from plait.recode.expressions import harmonized
from plait.stages.artifacts import Artifacts

TYPES: dict[ColumnType, pl.DataType] = {
    "Int64": pl.Int64(),
    "Float64": pl.Float64(),
    "String": pl.String(),
    "Date": pl.Date(),
    "Datetime": pl.Datetime("us"),
}


class Rows:
    def __init__(self, sources: Sequence[Source], artifacts: Artifacts) -> None:
        self.sources = {source.name: source for source in sources if source.table}
        self._artifacts = artifacts

    def scan(self, source: str) -> pl.LazyFrame:
        return pl.scan_parquet(self._artifacts.path(self.sources[source].table or ""), glob=False)

    @cached_property
    def types(self) -> Mapping[str, Mapping[str, pl.DataType]]:
        return {source: self.scan(source).collect_schema() for source in self.sources}

    def clash(self, a: Variable, rules_a: Sequence[Rule], b: Variable, rules_b: Sequence[Rule]) -> bool:
        if not a.profile or not b.profile or "prose" in (a.form, b.form):  # the export keeps both texts
            return False
        stacked = [(a, rules_a), (b, rules_b)]
        target = TYPES[self.type_for(stacked)]
        x, y = (harmonized(v.name, self.types[v.source][v.name], rules, target) for v, rules in stacked)
        return bool(self.scan(a.source).select((x != y).any()).collect(engine="streaming").item())

    def type_for(self, stacked: Sequence[tuple[Variable, Sequence[Rule]]]) -> ColumnType:
        """The narrowest type that holds every harmonized value as it is spelled."""
        types = set()
        for variable, rules in stacked:
            profile = variable.profile
            for rule in rules if profile else ():
                if rule.harmonized_code not in ("", OTHER):
                    types.add(_type_of(rule.harmonized_code))
                elif rule.harmonized_code and profile and profile.kind != "empty":
                    stored = self.types[variable.source][variable.name].base_type().__name__
                    if stored == "String" and profile.kind == "number":
                        stored = "Int64" if profile.whole else "Float64"
                    types.add("Float64" if rule.converts else stored)
        if types <= {"Int64", "Float64"}:
            return "Float64" if "Float64" in types else "Int64"
        if types <= {"Date", "Datetime"}:
            return "Datetime" if "Datetime" in types else "Date"
        return "String"


def _type_of(code: str) -> str:
    number = as_number(code)
    if number is None or code_text(number) != code:
        return "String"
    return "Int64" if number.is_integer() else "Float64"
