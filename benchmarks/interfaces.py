"""Every feature through the CLI, Python, REST and gRPC, at a usual size and ten times it. Linux only.

It prints seconds, and the peak GB of the process that does the work. Usage: interfaces.py [SCALE]... [INTERFACE]...
"""

import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import plait
from measure import plait as command
from plait.adapters.encoder import Encoder
from scale import drawn_codebook
from sets import require_data

SOURCES, VARIABLES, ROWS, CODED = 4, 2000, 40_000, 40  # at scale 1, over all sources
INTERFACES = ("CLI", "Python", "REST", "gRPC")
STUDY = """design: {strata: stratum, psu: psu, weight: weight}
response: cholesterol
controls: {numeric: [age, bmi], categorical: [sex]}
exposures: [{columns: [lead, cadmium], transform: log}]
cadres: [1, 2]
"""
FUSE = {"on": ["age", "sex", "bmi"], "take": ["cholesterol"]}


def is_remote(project: Any) -> bool:
    return isinstance(project, plait.RemoteProject)


# Each feature as a command and as a call, in the order in which they run.
FEATURES = {
    "link": ("link data --codebook book.csv", lambda p: p.link("data", "book.csv")),
    "show concepts": ("show concepts -o out.csv", lambda p: p.concepts()),
    "show queue": ("show queue -o out.csv", lambda p: p.queue()),
    "show rules": ("show rules -o out.csv", lambda p: p.rules()),
    "show neighbours": ("show neighbours -o out.csv", lambda p: p.neighbours()),
    "show checks": ("show checks -o out.csv", lambda p: p.checks()),
    "search": ("search smoking", lambda p: p.search("smoking")),
    "decide": ("decide verdicts.csv", lambda p: p.decide("verdicts.csv")),
    "export": ("export -o table.parquet", lambda p: p.export("table.parquet")),
    "trace": ("trace --column age --row 1000", lambda p: p.trace("age", 1000)),
    "report": ("report -o report.html", lambda p: p.report("report.html")),
    "crosswalk": ("crosswalk -o links.tsv", lambda p: p.crosswalk("links.tsv")),
    "fuse": (
        "fuse cohort0 cohort1 --on age,sex,bmi --take cholesterol -o fused.parquet",
        lambda p: (
            p.fuse("cohort0", "cohort1", "fused.parquet", **FUSE)
            if is_remote(p)
            else plait.fuse("cohort0", "cohort1", project=p, output="fused.parquet", **FUSE)
        ),
    ),
    "study": (
        "study study.yaml --data table.parquet -o study",
        lambda p: (p.study if is_remote(p) else plait.study)("study.yaml", "study", data="table.parquet"),
    ),
    "link again": ("link", lambda p: p.link()),
}


def write_inputs(folder: Path, scale: int) -> None:
    """Real labels drawn at random; made-up rows for nine measures and for some of each source's coded variables."""
    book, random, rows = (
        drawn_codebook(VARIABLES * scale, SOURCES),
        np.random.default_rng(scale),
        ROWS * scale // SOURCES,
    )
    (folder / "data").mkdir()
    for (source,), own in book.group_by("source", maintain_order=True):
        age, bmi, lead = random.integers(20, 80, rows), random.normal(27, 5, rows), random.lognormal(0, 0.7, rows)
        columns = {"age": age, "sex": random.choice(["female", "male"], rows), "bmi": bmi, "lead": lead}
        columns |= {"cadmium": random.lognormal(-1, 0.8, rows), "weight": random.lognormal(9, 0.5, rows)}
        columns |= {"stratum": random.integers(1, 30, rows), "psu": random.integers(1, 3, rows)}
        if source != "cohort0":
            columns["cholesterol"] = random.normal(150 + age / 2 + bmi + 4 * np.log(lead), 30)
        book = book.filter(~pl.col("variable").str.to_lowercase().is_in(list(columns)))
        for name, levels in (
            own.filter(pl.col("levels").str.starts_with('{"1"'))["variable", "levels"].head(CODED).rows()
        ):
            columns[name] = random.choice(re.findall(r'"(\d+)":', levels), rows)
        pl.DataFrame(columns).write_csv(folder / "data" / f"{source}.csv", float_precision=2)
    book.write_csv(folder / "book.csv")
    first, second = (book.filter(source=f"cohort{n}")["source", "variable"].head(100) for n in (0, 1))
    sides = first.select(pl.all().name.suffix("_a")), second.reverse().select(pl.all().name.suffix("_b"))
    pl.concat(sides, how="horizontal").with_columns(verdict=pl.lit("different")).write_csv(folder / "verdicts.csv")
    (folder / "study.yaml").write_text(STUDY)


def called(project: Any, process: int) -> Iterator[tuple[float, float]]:
    for _, call in FEATURES.values():
        Path(f"/proc/{process}/clear_refs").write_text("5")  # resets the peak
        start = time.perf_counter()
        call(project)
        seconds, status = time.perf_counter() - start, Path(f"/proc/{process}/status").read_text()
        yield seconds, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9


def timed(interface: str, folder: Path) -> list[tuple[float, float]]:
    """In a new process, with a new project and an empty cache of embeddings."""
    (own := folder / interface).mkdir()
    token = secrets.token_hex(32)
    os.environ.update(PLAIT_CACHE=str(own), PLAIT_ROOT_TOKEN=token)
    with chdir(folder):
        if interface == "CLI":
            return [command(own, *words.split()) for words, _ in FEATURES.values()]
        if interface == "Python":
            return list(called(plait.Project(own / "project"), os.getpid()))
        serve = sys.executable, "-m", "plait", "serve", "--folder", own / "server", "--port", "0", "--grpc-port", "0"
        with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                urls = re.findall(r"\w+://\S+", server.stdout.readline())
                return list(called(plait.RemoteProject(urls[interface == "gRPC"], "bench", token), server.pid))
            finally:
                server.terminate()


if __name__ == "__main__":
    require_data()
    Encoder()(["download the model before any clock starts"])
    table = {}
    for scale in [int(word) for word in sys.argv[1:] if word.isdecimal()] or (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            write_inputs(Path(scratch), scale)
            for interface in [word for word in sys.argv[1:] if word in INTERFACES] or INTERFACES:
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    table[f"{interface} x{scale}"] = pool.submit(timed, interface, Path(scratch)).result()
    print("| Feature |", " | ".join(table), "|\n|" + " --- |" * (len(table) + 1))
    for feature, *cells in zip(FEATURES, *table.values(), strict=True):
        print(f"| {feature} |", " | ".join("{:.2f} ({:.1f})".format(*cell) for cell in cells), "|")
