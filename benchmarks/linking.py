"""Link quality, time and memory on the benchmarks, through the command line, with no embedding cached."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from plait.adapters.encoder import Encoder
from sets import SETS, inputs, require_data, score

SHOWN = {
    "ranked": ("reviews_for_paper_recall", "recall_at_305", "hard_top1", "hard_top5"),
    "concepts": ("all_precision", "all_recall", "hard_precision", "hard_recall"),
    "rules": ("missing_recall", "valid_kept", "code_precision", "code_recall", "changed_code_recall"),
}


def plait(folder: Path, *words: object) -> tuple[float, float]:
    """Seconds and peak GB of one command."""
    command = [sys.executable, "-m", "plait", *map(str, words), "-p", str(folder / "project")]
    start = time.perf_counter()
    with (folder / "log").open("w") as log:
        child = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"PLAIT_CACHE": str(folder)})
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit((folder / "log").read_text())
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def link(folder: Path, name: str, *options: str) -> tuple[float, float]:
    data, codebooks = inputs(name)
    return plait(folder, "link", *data, *(word for path in codebooks for word in ("--codebook", path)), *options)


def report(name: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print("{}: link {:.1f} s, {:.2f} GB".format(name, *link(folder, name)), flush=True)
        listings = [("ranked", "neighbours"), ("concepts", "concepts"), ("concepts", "concepts --accepted")]
        for kind, words in listings + [("rules", "rules")] * (name == "cchs"):
            seconds, _ = plait(folder, "show", *words.split(), "-o", folder / "out.csv")
            found = score(name, kind, folder / "out.csv")
            figures = ", ".join(f"{figure} {found[figure]}" for figure in SHOWN[kind] if figure in found)
            print(f"  show {words} ({seconds:.1f} s): {figures}", flush=True)


if __name__ == "__main__":
    require_data()
    Encoder()(["download the model before any clock starts"])
    for each in sys.argv[1:] or SETS:
        report(each)
