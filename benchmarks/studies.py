"""Studies on NHANES: speed beside svy and beside fitting models one by one, recovery of subgroups, and test size."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import msgspec
import numpy as np
import polars as pl
import torch
from scipy.special import comb

import plait
from plait.domain.study import Study
from plait.risk import analysis, cadres, cohort

DATA = Path(__file__).resolve().parents[2] / "shared/data/nhanes-ewas"
PEER = "svy==0.35.0"
BASE = {
    "design": {"strata": "SDMVSTRA", "psu": "SDMVPSU", "weight": "WTMEC2YR"},
    "response": "LBXTC",
    "controls": {"numeric": ["RIDAGEYR", "BMXBMI", "INDFMPIR"], "categorical": ["RIAGENDR", "RIDRETH1"]},
}
SUBGROUPS = {
    "age": pl.col("RIDAGEYR") > 46,
    "sex": pl.col("RIAGENDR") == 1,
    "one race of five": pl.col("RIDRETH1") == 4,
    "age plus BMI": (pl.col("RIDAGEYR") - 47) / 17 + (pl.col("BMXBMI") - 28) / 6 > 0,
    "three age bands": (pl.col("RIDAGEYR") > 38).cast(pl.Int8) + (pl.col("RIDAGEYR") > 56),
}


def ewas() -> dict[str, Any]:
    listed = pl.read_csv(DATA / "dictionary.csv").filter(role="exposure")
    groups = [
        {"columns": columns, "weight": weight, "transform": "log", "standardize": False}
        for weight, columns in listed.group_by("weight", maintain_order=True).agg("variable").rows()
    ]
    return BASE | {"data": str(DATA / "table.parquet"), "exposures": groups}


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Wall and CPU seconds, child processes included."""
    wall, cpu = perf_counter(), sum(os.times()[:4])
    work()
    return perf_counter() - wall, sum(os.times()[:4]) - cpu


def seconds(times: tuple[float, float]) -> str:
    return f"{times[0]:.2f} s ({times[1]:.2f} CPU s)"


def regressions(table: pl.DataFrame) -> None:
    """Both sides start from the table in memory, and keep their best of three."""
    plan = ewas() | {"cadres": [1]}
    uv, script = Path(sys.executable).with_name("uv"), Path(__file__).with_name("studies_svy.py")
    command = [uv, "run", "--quiet", "--isolated", "--no-project", "--python", sys.executable, "--with", PEER, script]
    peer = json.loads(subprocess.check_output(command, input=json.dumps(plan), text=True))
    ours = min(timed(lambda: plait.study(plan, data=table)) for _ in range(3))
    results = plait.study(plan, data=table).results
    theirs = np.array([peer["answers"][name] for name in results["exposure"]])
    gap = np.abs(theirs / results["estimate", "se"].to_numpy() - 1).max(axis=0)
    print(f"{len(results)} regressions: Plait {seconds(ours)}, {PEER} {seconds(peer['times'])}")
    print(f"  {peer['times'][0] / ours[0]:.1f} times faster; estimates differ by {gap[0]:.0e}, errors by {gap[1]:.0e}")


def whole(table: pl.DataFrame) -> None:
    """The command from start to report, beside only the cadre fits, by the same code with one model to a call."""
    plan = ewas()
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "study.yaml")).write_text(json.dumps(plan))
        command = [sys.executable, "-m", "plait", "study", file, "-o", folder]
        ours = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    study = msgspec.convert(plan, Study)
    prepared = cohort.prepare(table, study)
    batch = next(analysis.batches(prepared, study, len(prepared.exposures)))
    sampled = batch.exposures[::45]  # every model takes as many steps of as many rows
    problems = [analysis.problem(batch, exposure)[0] for exposure in sampled]
    settings = [setting for alike in cadres.grid(study) for setting in alike]
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the faster choice for tensors this small
    cadres.fit(problems[:1], settings[:1], study, binary=False)
    sample = timed(lambda: [cadres.fit([own], [one], study, binary=False) for own in problems for one in settings])
    torch.set_num_threads(threads)
    singly = tuple(time * len(batch.exposures) / len(sampled) for time in sample)
    print(f"Whole study, {len(batch.exposures) * len(settings):,} cadre models: {seconds(ours)}")
    print(f"  one by one, scaled up from {len(sampled) * len(settings)} models: {seconds(singly)}")
    print(f"  {singly[0] / ours[0]:.1f} times faster ({singly[1] / ours[1]:.1f} in CPU time)")


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    together, left, right = (
        comb(np.unique(labels, return_counts=True)[1], 2).sum() for labels in (first * 100 + second, first, second)
    )
    chance = left * right / comb(len(first), 2)
    return (together - chance) / ((left + right) / 2 - chance)


def recovery(table: pl.DataFrame) -> None:
    """Real controls and design. Slopes are opposite in two subgroups (zero in a third) and sum to zero overall."""
    people, random = (
        table.drop_nulls(BASE["controls"]["numeric"]).filter(pl.col("WTMEC2YR") > 0),
        np.random.default_rng(0),
    )
    print("Planted subgroups in 5,000 people, 4 draws each: adjusted Rand (least, median), differences found")
    for name, rule in SUBGROUPS.items():
        cells = []
        for binary, gap in ((False, 0.5), (False, 1.0), (True, 2.0)):
            scores, found = [], 0
            for seed in range(4):
                own = people.sample(5000, seed=seed)
                group, x = own.select(rule).to_series().cast(pl.Int64).to_numpy(), random.normal(size=len(own))
                slopes = np.array([-0.5, 0.5, 0])[group] * gap
                signal = (slopes - np.average(slopes, weights=own["WTMEC2YR"])) * x + (own["RIDAGEYR"] - 47) / 60
                y = signal > random.logistic(size=len(own)) if binary else signal + random.normal(size=len(own))
                plan = BASE | {"response": "y", "exposures": [{"columns": ["x"]}]}
                result = plait.study(plan, data=own.with_columns(x=x, y=y))
                split = len(result.results) > 1
                scores.append(adjusted_rand(group, plait.assign(result, own)["x_cadre"].to_numpy()) if split else 0)
                found += (result.results["q_difference"] < 0.05).any()
            cells.append(
                f"{'logit' if binary else 'SD'} gap {gap}: {min(scores):.2f} {np.median(scores):.2f} {found}/4"
            )
        print(f"  {name:<18}" + " | ".join(cells))


def size(table: pl.DataFrame) -> None:
    """Real responses and exposures, each exposure shuffled among its people. Cadres are forced, to give many tests."""
    random, listed = np.random.default_rng(0), ewas()["exposures"]
    columns, groups = [], []
    for copy in range(3):
        for group in listed:
            groups.append(group | {"columns": [f"{name}_{copy}" for name in group["columns"]]})
            for name in group["columns"]:
                values = table[name].to_numpy().copy()
                values[~np.isnan(values)] = random.permutation(values[~np.isnan(values)])
                columns.append(pl.Series(f"{name}_{copy}", values, nan_to_null=True))
    null = BASE | {"exposures": groups, "cadres": [2, 3], "derive": {"prediabetes": "LBXGH >= 5.7"}}
    print("No true effect: share of tests with p < 0.05")
    for response, inference in (("LBXTC", "held-out"), ("prediabetes", "held-out"), ("LBXTC", "same-rows")):
        results = plait.study(null | {"response": response, "inference": inference}, data=table.hstack(columns)).results
        within = results.filter(pl.col("subpopulation") != "all")["p"].drop_nulls()
        between = results.drop_nulls("p_difference").unique("exposure")["p_difference"]
        shares = (f"{(p < 0.05).mean():.1%} of {len(p)}" for p in (within, between))
        print(f"  {response}, {inference}: " + "cadres {}, differences {}".format(*shares), flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (regressions, whole, recovery, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    chosen = parser.parse_args().only
    if not DATA.is_dir():
        print("Skipped: this needs NHANES in ../shared/data/nhanes-ewas, which is not distributed with Plait.")
        return
    for name in chosen:
        parts[name](pl.read_parquet(DATA / "table.parquet"))
        print(f"  [{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}]", flush=True)


if __name__ == "__main__":
    main()
