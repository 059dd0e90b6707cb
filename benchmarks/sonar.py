"""The method sonar and `plait train` on the linking benchmarks.

    python benchmarks/sonar.py method [SET...]
    python benchmarks/sonar.py encoders [SET...]
    python benchmarks/sonar.py train [SET...]

Gold reaches the product only as the decisions of a simulated reviewer, on concepts that are then not scored.
"""

import os
import sys
import tempfile
import time
import zlib
from pathlib import Path

import polars as pl

import plait
from plait.adapters.encoder import Encoder
from sets import BENCH, SETS, inputs, require_data, score

SECOND_ENCODER = "intfloat/e5-small-v2"
FIGURES = ("concepts", "auc", "hard_concepts", "hard_auc", "acc@1", "acc@5")


def show(title: str, evaluated: pl.DataFrame) -> None:
    for row in evaluated.filter(pl.col("concept").is_null(), pl.col("scope") != "taught").iter_rows(named=True):
        figures = ", ".join(f"{name} {round(row[name], 3)}" for name in FIGURES if row[name] is not None)
        print(f"  {title}, {row['scope']}: {figures}", flush=True)


def method(name: str, folder: Path) -> None:
    os.environ["PLAIT_CACHE"] = str(folder)  # so that the link finds no embedding cached
    project, gold, start = plait.Project(folder / "project"), BENCH / name / "gold.csv", time.process_time()
    project.link(*inputs(name), method="sonar")
    print(f"{name}: link {time.process_time() - start:.1f} CPU s")
    project.neighbours().write_csv(folder / "ranked.csv")
    print(f"  hard_top1 {score(name, 'ranked', folder / 'ranked.csv').get('hard_top1')}")
    show("unsupervised", project.evaluate(gold, top=5))
    show("supervised", project.evaluate(gold, top=5, supervised=True))


def encoders(name: str, folder: Path) -> None:
    project = plait.Project(folder / "project")
    for models in (["default"], [SECOND_ENCODER], ["default", SECOND_ENCODER]):
        project.link(*inputs(name), method="sonar", encoder=models)
        show(f"{name}, {' + '.join(models)}", project.evaluate(BENCH / name / "gold.csv", top=5))


def as_verdicts(gold: pl.DataFrame) -> pl.DataFrame:
    """Each variable with the next of its concept. One that is in two concepts is left out."""
    pairs = gold.filter(pl.len().over("source", "variable") == 1).select(
        pl.col("source", "variable").name.suffix("_a"),
        pl.col("source", "variable").shift(-1).over("concept").name.suffix("_b"),
        verdict=pl.lit("same"),
    )
    return pairs.drop_nulls()


def train(name: str, folder: Path) -> None:
    """Half of the gold concepts are decided. The other half are scored, less any that sure links taught."""
    project, gold = plait.Project(folder / "project"), pl.read_csv(BENCH / name / "gold.csv", infer_schema=False)
    decided = pl.Series([zlib.crc32(concept.encode()) % 2 == 0 for concept in gold["concept"]])
    project.link(*inputs(name))
    project.decide(as_verdicts(gold.filter(decided)))
    before = project.evaluate(gold.filter(~decided), top=5)
    start = time.process_time()
    found = project.train()
    print(
        f"{name}: {time.process_time() - start:.0f} CPU s; taught {found.taught}, held out {found.held_out}: "
        f"{found.before:.3f} to {found.after:.3f} (se {found.standard_error:.3f}), kept: {found.kept}"
    )
    if found.kept:
        both = before.join(project.evaluate(gold.filter(~decided), top=5), on=["scope", "concept"], suffix=" after")
        for figure in ("auc", "acc@1", "acc@5"):
            old, new = both[figure], both[f"{figure} after"]
            error = (new - old).std() / len(both) ** 0.5
            print(f"  {figure} of {len(both)} untaught concepts: {old.mean():.3f} to {new.mean():.3f} (se {error:.3f})")


if __name__ == "__main__":
    require_data()
    Encoder()(["download the model before any clock starts"])
    part, *names = sys.argv[1:] or ["method"]
    for each in names or SETS:
        with tempfile.TemporaryDirectory() as scratch:
            {"method": method, "encoders": encoders, "train": train}[part](each, Path(scratch))
