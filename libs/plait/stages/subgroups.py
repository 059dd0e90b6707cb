"""Every variable's quartiles within the subgroups of its source, from the stored rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from plait.domain.decision import Decision
from plait.domain.link_options import Subgroups
from plait.domain.progress import Progress, silent
from plait.domain.rule import OTHER, Rule
from plait.domain.variable import Variable
from plait.matching.sonar.quartiles import (
    EVERYONE,
    SMALLEST,
    Quartiles,
    Subgroup,
    published_quartiles,
    quartiles,
    subgroup_rows,
)
from plait.recode.expressions import harmonized
from plait.recode.member import SUSPECT, Member
from plait.stages.anchors import KINDS, Found, find_anchors
from plait.stages.artifacts import Artifacts
from plait.stages.verdicts import Verdicts

_MAX_ROWS = 100_000  # a sample of this many fixes a quartile better than two cohorts agree on it
_COLUMNS_AT_ONCE = 128


def members_of(variables: Sequence[Variable], decisions: Sequence[Decision]) -> list[Member]:
    """With the missing codes that people have corrected."""
    verdicts = Verdicts(variables, decisions, {variable.key: row for row, variable in enumerate(variables)})
    return [Member(variable, verdicts.rules_of(row)) for row, variable in enumerate(variables)]


def subgroup_quartiles(
    members: Sequence[Member], given: Subgroups, artifacts: Artifacts, progress: Progress = silent
) -> tuple[list[Subgroup], Quartiles]:
    """The subgroups that any source has, everyone first, and the quartiles. Categories and constants have none."""
    smallest, anchors = max(SMALLEST, given.small_count + 1), find_anchors(members, given.anchors)
    found: dict[Subgroup, Quartiles] = defaultdict(lambda: np.full((len(members), 3), np.nan, np.float32))
    overall, measured = found[EVERYONE], defaultdict(list)
    for row, member in enumerate(members):
        variable = member.variable
        if variable.profile and variable.profile.sd and member.scale == "number":
            measured[variable.source].append(row)
        elif variable.statistics and variable.statistics.sd and member.scale == "number":
            overall[row] = published_quartiles(variable.statistics)
    for done, (source, rows) in enumerate(measured.items(), 1):
        table = _sample(pl.scan_parquet(artifacts.path(given.tables[source]), glob=False))
        subgroups = subgroup_rows(_groups(table, anchors[source], given.anchors.age_bands), smallest)
        for start in range(0, len(rows), _COLUMNS_AT_ONCE):
            batch = rows[start : start + _COLUMNS_AT_ONCE]
            values = _numbers(table, [members[row] for row in batch])
            for subgroup, people in subgroups.items():
                found[subgroup][batch] = quartiles(values.take(people, axis=1), smallest)
        progress("Finding quartiles", done, len(measured))
    return list(found), np.stack(list(found.values()), axis=1)


def _sample(table: pl.LazyFrame) -> pl.LazyFrame:
    count = table.select(pl.len()).collect().item()
    if count <= _MAX_ROWS:
        return table
    # At random, since every tenth row of a long table could always be the same visit.
    chosen = pl.Series(np.random.default_rng(0).choice(count, _MAX_ROWS, replace=False), dtype=pl.get_index_type())
    return table.with_row_index("\0row").filter(pl.col("\0row").is_in(chosen.implode()))


def _numbers(table: pl.LazyFrame, members: Sequence[Member]) -> NDArray[np.float32]:
    """A row for each variable, with NaN for its missing codes and for what looks like one."""
    stored, columns = table.collect_schema(), list[pl.Expr]()
    for member in members:
        suspects = [Rule(code, missing_reason=SUSPECT) for code in member.suspects]
        rules, name = [*member.missing_rules(), *suspects, Rule(OTHER, harmonized_code=OTHER)], member.variable.name
        columns.append(harmonized(name, stored[name], rules, pl.Float64()).cast(pl.Float32).alias(str(len(columns))))
    values = table.select(columns).collect(engine="streaming").to_numpy().T
    return np.where(np.isfinite(values), values, np.float32(np.nan))


def _groups(table: pl.LazyFrame, anchors: Mapping[str, Found], bands: Sequence[float]) -> list[NDArray[np.str_]]:
    """For each kind of anchor, each row's group; "" where it is unknown."""
    groups = dict.fromkeys(KINDS, np.full(table.select(pl.len()).collect().item(), ""))
    for kind, anchor in anchors.items():
        if kind == "age":
            years, starts = _numbers(table, [anchor.member])[0], sorted({0, *bands})
            names = np.array(["", *(f"from {start:g}" for start in starts)])
            groups[kind] = names[np.digitize(np.nan_to_num(years, nan=-1), starts)]
        else:
            name, rules = anchor.member.variable.name, [Rule(c, harmonized_code=g) for c, g in anchor.groups.items()]
            group = harmonized(name, table.collect_schema()[name], [*rules, Rule(OTHER)], pl.String()).fill_null("")
            groups[kind] = table.select(group).collect(engine="streaming").to_series().to_numpy().astype(str)
    return list(groups.values())
