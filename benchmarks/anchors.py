"""What age, sex and race subgroups are worth: NHANES releases linked by their values alone.

Names and labels are hidden and columns shuffled. The gold is NHANES's own names, which the linker never sees.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import yaml

import plait
from plait.stages.tables import load_table
from sets import BENCH, require_data

CYCLES = BENCH.parent / "data" / "nhanes" / "cycles"
RELEASES = ("1999-2000", "2001-2002", "2003-2004", "2005-2006", "2017-2018")  # 2017-2020 repeats the last one's people
RENAMED = {"LBDHDL": "LBDHDD", "LBXHDD": "LBDHDD", "LBDHDLSI": "LBDHDDSI"}
ANCHORS = {"age": "RIDAGEYR", "sex": "RIAGENDR", "race": "RIDRETH1"}
CODES = {"sex": {"1": "male", "2": "female"}, "race": {"3": "white", "4": "black"}}
TRIED = ((), ("age",), ("sex",), ("race",), ("age", "sex"), ("age", "sex", "race"))
FEWEST_VALUES = 13


def release(name: str) -> pl.DataFrame:
    """Its measurements and anchors, without survey weights, whose replicates nothing could tell apart."""
    joined = pl.DataFrame(schema={"SEQN": pl.Int64})
    for table in map(load_table, sorted((CYCLES / name).iterdir())):
        new = table.select(pl.exclude(joined.columns[1:])).cast({"SEQN": pl.Int64})
        joined = joined.join(new, on="SEQN", how="full", coalesce=True, maintain_order="left_right")
    measured = (
        each
        for each in joined.select(pl.selectors.numeric() - pl.selectors.matches("^(SEQN|WT|SDM|SDJ)"))
        if each.drop_nulls().n_unique() >= FEWEST_VALUES or each.name in ANCHORS.values()
    )
    return pl.DataFrame(list(measured)).rename(RENAMED, strict=False)


def hidden(tables: dict[str, pl.DataFrame], *, rescaled: bool) -> tuple[dict[str, pl.DataFrame], pl.DataFrame]:
    """The tables under meaningless names, and the gold. `rescaled` gives each measurement a unit of its own."""
    random, data, gold = np.random.default_rng(0), {}, []
    for source, table in tables.items():
        columns = []
        for name in random.permutation(table.columns).tolist():
            factor = np.exp(random.uniform(-3, 3))
            column = table[name] * factor if rescaled and name not in ANCHORS.values() else table[name]
            columns.append(column.alias(f"v{random.integers(10**8)}"))
            gold.append((name, source, columns[-1].name))
        data[source] = pl.DataFrame(columns)
    return data, pl.DataFrame(gold, ["concept", "source", "variable"], orient="row")


def anchors_yaml(kinds: tuple[str, ...], gold: pl.DataFrame) -> str:
    anchors = {
        kind: {
            source: {"variable": variable, "codes": dict(CODES[kind])} if kind in CODES else variable
            for _, source, variable in gold.filter(concept=ANCHORS[kind]).iter_rows()
        }
        for kind in kinds
    }
    return yaml.safe_dump({"anchors": anchors})


def report(tables: dict[str, pl.DataFrame], *, rescaled: bool) -> None:
    data, gold = hidden(tables, rescaled=rescaled)
    tested = gold.filter(~pl.col("concept").is_in(list(ANCHORS.values())))
    print(f"{len(gold)} variables, {'each in a unit of its own' if rescaled else 'in their own units'}")
    with tempfile.TemporaryDirectory() as scratch:
        project = plait.Project(Path(scratch))
        project.link(data)
        for kinds in (None, *TRIED):
            if kinds is not None:
                (project.path / "plait.yaml").write_text(anchors_yaml(kinds, gold))
                project.link(method="sonar")
            found = project.evaluate(tested, top=5).row(0, named=True)
            name = "default method" if kinds is None else f"sonar, {' x '.join(kinds) or 'no anchors'}"
            figures = ", ".join(f"{figure} {found[figure]:.3f}" for figure in ("auc", "acc@1", "acc@5"))
            print(f"  {name:<26}{found['concepts']} concepts, {figures}", flush=True)


if __name__ == "__main__":
    require_data()
    releases = {name: release(name) for name in RELEASES}
    report(releases, rescaled=False)
    report(releases, rescaled=True)
