"""The linking benchmarks: real codebooks with gold links, kept in ../shared beside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parents[2] / "shared" / "bench"
SETS = ("natality", "cchs", "gdc_cptac", "bdc_dbgap_stats", "topmed_tags")


def require_data() -> None:
    if not BENCH.is_dir():
        print("Skipped: the benchmark data in ../shared/bench is not distributed with Plait.")
        sys.exit(0)


def inputs(name: str) -> tuple[list[Path], list[Path]]:
    """The data folder and the codebooks of a set. Never its gold."""
    data, *codebooks = (BENCH / name / file for file in ("data", "variables.csv", "questions.csv", "stats.csv"))
    return [data] * data.exists(), [path for path in codebooks if path.exists()]


def score(name: str, kind: str, file: Path) -> dict[str, float | None]:
    """The figures of the benchmarks' own scorer; `kind` is ranked, concepts or rules."""
    command = [sys.executable, str(BENCH / "score.py"), str(BENCH / name), f"--{kind}", str(file)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
