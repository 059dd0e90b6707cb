"""Fusion on simulated people: speed beside SciPy, time and memory at scale, and the coverage of pooled intervals."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl
from scipy.spatial import KDTree

import plait

STATMATCH_SECONDS = 30.7  # CPU time of StatMatch 1.4.3 for 20k x 20k on four variables, measured separately
MEASURED = ["age", "bmi", "waist", "income"]
MIXED = ["age", "bmi", "sex", "region"]


def people(rows: int, seed: int, older: float = 0) -> pl.DataFrame:
    """No two rows are alike, which is the hardest case for a search that takes equal rows once."""
    random = np.random.default_rng(seed)
    age, bmi, male = random.uniform(20, 80, rows) + older, random.normal(27, 5, rows), random.random(rows) < 0.5
    return pl.DataFrame(
        {
            "age": age,
            "bmi": bmi,
            "waist": 30 + 2.4 * bmi + random.normal(0, 6, rows),
            "income": random.lognormal(3, 0.6, rows),
            "sex": np.where(male, "male", "female"),
            "region": random.choice(list("ABCDE"), rows),
            "y": 100 + 0.4 * age + random.normal(0, 12, rows),
            "z": 120 + 0.5 * age + bmi - 8 * male + random.gamma(4, 15, rows),
        }
    )


def files(rows: int, older: float = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    return people(rows, 1, older).drop("z"), people(rows, 2).drop("y")


def hotdeck() -> None:
    """From frames in memory to imputed values. The two take turns, and each keeps its best of 15."""
    a, b = files(20_000)

    def bare() -> np.ndarray:
        rows = KDTree(b[MEASURED].to_numpy()).query(a[MEASURED].to_numpy(), p=1)[1]
        return b["z"].to_numpy()[rows]

    def ours() -> np.ndarray:
        return plait.fuse(a, b, on=MEASURED, take="z", method="hotdeck", distance="manhattan").table["z"].to_numpy()

    np.testing.assert_allclose(ours(), bare())
    theirs, own = np.min([(timed(bare), timed(ours)) for _ in range(15)], axis=0)
    print(f"Hot deck 20k x 20k: {own:.3f} s, {own / theirs:.2f} times a bare k-d tree ({theirs:.3f} s)")
    print(f"  {STATMATCH_SECONDS / own:.0f} times faster than StatMatch's recorded {STATMATCH_SECONDS} s")


def timed(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def command(title: str, tables: tuple[pl.DataFrame, pl.DataFrame], *runs: str) -> None:
    """`plait fuse` from its start until the table and the report are written."""
    print(title)
    with tempfile.TemporaryDirectory() as folder:
        for table, name in zip(tables, "ab", strict=True):
            table.write_parquet(Path(folder, f"{name}.parquet"))
        for options in runs:
            words = [sys.executable, "-m", "plait", "fuse", "a.parquet", "b.parquet", "--take", "z", *options.split()]
            start = perf_counter()
            with subprocess.Popen(
                words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            ) as child:
                said = child.stdout.read()
                _, status, usage = os.wait4(child.pid, 0)
            if status:
                raise SystemExit(f"plait fuse {options} failed: {said}")
            cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
            print(f"  {options}: {perf_counter() - start:.1f} s ({cpu:.1f} CPU s), {peak:.2f} GB")
            print(*(f"    {line}\n" for line in said.splitlines() if "optimum" in line), end="", flush=True)


def million() -> None:
    on = f"--on {','.join(MEASURED)}"
    command("1 million x 1 million", files(10**6), f"{on} --method hotdeck --distance manhattan", on)


def gower() -> None:
    command("Gower 100k x 100k", files(100_000), f"--on {','.join(MIXED)} --method nearest")


def constrained() -> None:
    options = f"--on {','.join(MEASURED)} --method constrained"
    command("Constrained 20k x 20k", files(20_000), options)
    command("  with recipients ten years older", files(20_000, older=10), options)


def analysis(table: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The mean of z and its slopes on x and on y, with their usual variances."""
    z, x = table["z"].to_numpy(), table["x", "y"].to_numpy()
    x, centred = x - x.mean(axis=0), z - z.mean()
    squares = (x**2).sum(axis=0)
    slopes = centred @ x / squares
    variances = (centred @ centred - slopes**2 * squares) / (len(z) - 2) / squares
    return np.append(z.mean(), slopes), np.append(z.var(ddof=1) / len(z), variances)


def coverage(replicates: int = 1000) -> None:
    """y and a skewed z are independent given x and sex. The files are split 400:600, as in the paper."""
    truth, covered = np.array([0.25, 0.6, 0.8 * 0.6 / 1.64]), defaultdict(list)
    for seed in range(replicates):
        random = np.random.default_rng([1, seed])
        x, male = random.normal(size=1000), random.random(1000) < 0.5
        y, z = 0.8 * x + random.normal(size=1000), 0.6 * x + 0.5 * male + random.gamma(4, 0.5, 1000) - 2
        table = pl.DataFrame({"x": x, "male": male * 1, "y": y, "z": z})
        fused = plait.fuse(table[:400].drop("z"), table[400:].drop("y"), on=["x", "male"], take="z", seed=seed)
        names = ["z", *(f"z_draw{number}" for number in range(2, 11))]
        draws = [fused.table.select("x", "male", "y", z=name) for name in names]
        stacked = [pl.concat([draw, table[400:]]) for draw in draws]
        for rule, found in {
            "Fused.pool": fused.pool(analysis),
            "plait.pool, recipients alone": plait.pool(*zip(*map(analysis, draws), strict=True)),
            "plait.pool, donors stacked on": plait.pool(*zip(*map(analysis, stacked), strict=True))[:2],  # they lack y
            "one draw, as if observed": plait.pool(*zip(*[analysis(draws[0])] * 2, strict=True)),
        }.items():
            low, high = found["low", "high"].to_numpy().T
            covered[rule].append((low < truth[: len(low)]) & (truth[: len(low)] < high))
    print(f"Coverage of 95% intervals in {replicates} replicates: mean of z, slope on x, slope on y")
    for rule, hits in covered.items():
        print(f"  {rule:<32}" + "  ".join(f"{share:.1%}" for share in np.mean(hits, axis=0)))


def main() -> None:
    parts = {part.__name__: part for part in (hotdeck, million, gower, constrained, coverage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        parts[name]()
        print(f"  [{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}]", flush=True)


if __name__ == "__main__":
    main()
