"""The demo: three made-up studies with the usual traps, and the whole job run on them."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from plait.domain.errors import InputError
from plait.domain.progress import Progress, silent
from plait.domain.summary import Exported, Summary
from plait.project import Project

STUDIES = {"synthetic_1995": 400, "synthetic_2005": 500, "synthetic_2015": 600}


@dataclass(frozen=True)
class Item:
    """How one study records one fact."""

    name: str
    label: str
    codes: dict[str, int] = field(default_factory=dict)  # level label to code, in the order of the true categories
    missing: dict[str, int] = field(default_factory=dict)
    unit: str = ""
    factor: float = 1


_YES_NO = {"Yes": 1, "No": 2}
_HEALTH = ("Excellent", "Very good", "Good", "Fair", "Poor")
# Each fact as the three studies record it. Q7 is reused, sex and health swap codes, and weight changes unit.
ITEMS: dict[str, tuple[Item | None, ...]] = {
    "id": (Item("ID", "Participant ID"), Item("ID", "Participant ID"), Item("pid", "Participant identifier")),
    "sex": (
        Item("SEX", "Sex of respondent", {"Male": 1, "Female": 2}),
        Item("SEX", "Sex of respondent", {"Male": 2, "Female": 1}),
        Item("gender", "Respondent's gender", {"Man": 0, "Woman": 1}, {"Prefer not to say": 9}),
    ),
    "age": (
        Item("AGE", "Age in years", missing={"Refused": 999}),
        Item("AGEYRS", "Age in years", missing={"Refused": -7, "Don't know": -8}),
        Item("age", "Age at interview (years)"),
    ),
    "weight": (
        Item("WT", "Body weight", missing={"Not stated": 999}, unit="lb", factor=1 / 0.45359237),
        Item("WEIGHT", "Body weight", unit="kg"),
        Item("weight_kg", "Body weight", missing={"Unknown": -9}, unit="kg"),
    ),
    "systolic": (
        Item("SBP", "Systolic blood pressure", unit="mmHg"),
        Item("BPSYS", "Systolic BP", missing={"Could not obtain": 888}, unit="mmHg"),
        Item("sbp", "Blood pressure, systolic", unit="mmHg"),
    ),
    "diastolic": (
        Item("DBP", "Diastolic blood pressure", unit="mmHg"),
        Item("BPDIA", "Diastolic BP", missing={"Could not obtain": 888}, unit="mmHg"),
        None,
    ),
    "asthma": (
        Item("Q7", "Ever told by a doctor you have asthma", _YES_NO, {"Don't know": 9}),
        Item("Q9", "Ever told by a doctor you have asthma", _YES_NO, {"Don't know": 9}),
        Item("asthma", "Doctor ever diagnosed asthma", {"Yes": 1, "No": 0}),
    ),
    "diabetes": (
        None,
        Item("Q7", "Ever told by a doctor you have diabetes", _YES_NO, {"Don't know": 9}),
        Item("diabetes", "Doctor ever diagnosed diabetes", {"Yes": 1, "No": 0}),
    ),
    "health": (
        Item("HEALTH", "Self-rated general health", dict(zip(_HEALTH, (1, 2, 3, 4, 5), strict=True))),
        Item("HEALTH", "Self-rated general health", dict(zip(_HEALTH, (5, 4, 3, 2, 1), strict=True))),
        Item("genhlth", "General health, self-rated", dict(zip(_HEALTH, (1, 2, 3, 4, 5), strict=True)), {"Refused": 9}),
    ),
    "smoking": (
        Item("SMOKE", "Smoking status", {"Never smoked": 1, "Former smoker": 2, "Current smoker": 3}),
        Item("SMOKE", "Smoking status", {"Never smoked": 1, "Former smoker": 2, "Current smoker": 3}),
        Item("smoking", "Cigarette smoking status", {"Never": 3, "Ex-smoker": 2, "Current": 1}),
    ),
}


@dataclass(frozen=True)
class Demo:
    project: Project
    studies: Path
    linked: Summary
    answers: pl.DataFrame
    grid: pl.DataFrame
    exported: Exported


def demo(path: str | os.PathLike[str] = "plait-demo", progress: Progress = silent) -> Demo:
    """Write the studies into the folder, link them, answer the queue from what was planted, and export."""
    project, studies = Project(path, progress), Path(path) / "synthetic-studies"
    if (project.path / "plait.sqlite").exists():
        if not set(project.sources()["source"]) <= STUDIES.keys():
            raise InputError(f"{project.path} holds your own sources. Give the demo another folder with -p.")
        project.decide(project.decisions().filter(pl.col("code") == "").with_columns(verdict=pl.lit("undo")))
    write_studies(studies)
    linked = project.link(studies, studies / "codebook.csv")
    fact_of = {
        (study, item.name): fact
        for fact, items in ITEMS.items()
        for study, item in zip(STUDIES, items, strict=True)
        if item
    }
    answers = [project.queue().clear()]
    while len(queue := project.queue()):
        pairs = queue.select("source_a", "variable_a", "source_b", "variable_b").rows()
        verdicts = ["same" if fact_of[pair[:2]] == fact_of[pair[2:]] else "different" for pair in pairs]
        answers.append(queue.with_columns(verdict=pl.Series(verdicts)))
        project.decide(answers[-1], reviewer="demo")
    grid = project.concepts().pivot("source", index="column", values="variable", aggregate_function="first")
    return Demo(
        project, studies, linked, pl.concat(answers), grid, project.export(project.path / "synthetic-table.csv")
    )


def write_studies(folder: Path) -> pl.DataFrame:
    """Write each study and their codebook. Returns the facts behind all rows, null where a study lacks one."""
    folder.mkdir(parents=True, exist_ok=True)
    random, codebook, truths = np.random.default_rng(1), [], []
    for place, (study, size) in enumerate(STUDIES.items()):
        columns, truth = {}, {}
        for fact, values in _facts(random, size).items():
            if item := ITEMS[fact][place]:
                columns[item.name], truth[fact] = _recorded(item, pl.Series(values), random)
                levels = {str(code): label for label, code in (item.codes | item.missing).items()}
                codebook.append(
                    (study, item.name, item.label, json.dumps(levels) if levels else None, item.unit or None)
                )
        pl.DataFrame(columns).write_csv(folder / f"{study}.csv")
        truths.append(pl.DataFrame(truth))
    pl.DataFrame(codebook, ["source", "variable", "label", "levels", "unit"], orient="row").write_csv(
        folder / "codebook.csv"
    )
    return pl.concat(truths, how="diagonal")


def _facts(random: np.random.Generator, size: int) -> dict[str, Any]:
    age, sex = random.integers(18, 90, size), random.integers(0, 2, size)
    return {
        "id": [f"{number:05d}" for number in range(1, size + 1)],
        "sex": sex,
        "age": age,
        "weight": random.normal(84 - 13 * sex, 12).round(1),
        "systolic": random.normal(102 + age / 2, 14).astype(int),
        "diastolic": random.normal(76, 10, size).astype(int),
        "asthma": (random.random(size) > 0.1).astype(int),
        "diabetes": (random.random(size) > age / 400).astype(int),
        "health": random.choice(5, size, p=(0.17, 0.33, 0.3, 0.14, 0.06)),
        "smoking": random.choice(3, size, p=(0.52, 0.27, 0.21)),
    }


def _recorded(item: Item, values: pl.Series, random: np.random.Generator) -> tuple[pl.Series, pl.Series]:
    """The column as the study holds it, and the true values that survive in it."""
    column = pl.Series(item.codes.values()).gather(values) if item.codes else values
    column = (column * item.factor).round(1) if item.factor != 1 else column
    lost = np.flatnonzero(random.random(len(values)) < 0.04 * bool(item.missing))
    if not len(lost):
        return column, values
    sentinels = random.choice(list(item.missing.values()), len(lost))
    return column.clone().scatter(lost, sentinels), values.clone().scatter(lost, None)
