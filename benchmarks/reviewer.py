"""A simulated reviewer answers the head of natality's queue from the gold, one question at a time.

It passes over the reporting flags that the gold leaves out.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

import polars as pl

import plait
from sets import BENCH, inputs, require_data, score

DECISIONS = 180


def review(folder: Path) -> None:
    gold = {
        (s, v): c for c, s, v in pl.read_csv(BENCH / "natality" / "gold.csv")["concept", "source", "variable"].rows()
    }
    (project := plait.Project(folder / "project")).link(*inputs("natality"))
    queue, seconds = project.queue(), []
    for decided in range(DECISIONS + 1):
        if decided % 60 == 0:
            project.concepts().write_csv(file := folder / "concepts.csv")
            found = score("natality", "concepts", file)
            figures = ", ".join(f"{name} {found[name]}" for name in ("hard_precision", "hard_recall", "hard_f1"))
            print(f"natality after {decided} decisions: {figures}", flush=True)
        pairs = enumerate(queue["source_a", "variable_a", "source_b", "variable_b"].iter_rows())
        place, pair = next((place, pair) for place, pair in pairs if pair[:2] in gold and pair[2:] in gold)
        verdict = "same" if gold[pair[:2]] == gold[pair[2:]] else "different"
        start = time.perf_counter()
        project.decide(queue[place].with_columns(verdict=pl.lit(verdict)))
        queue = project.queue()
        seconds.append(time.perf_counter() - start)
    print(f"  a decision and the new queue: median {median(seconds):.2f} s, longest {max(seconds):.2f} s")


if __name__ == "__main__":
    require_data()
    with tempfile.TemporaryDirectory() as scratch:
        review(Path(scratch))
