"""Link quality, time and memory on the benchmarks, through the command line, with no embedding cached."""

import sys
import tempfile
from pathlib import Path

from measure import plait
from plait.adapters.encoder import Encoder
from sets import SETS, inputs, require_data, score

SHOWN = {
    "ranked": ("reviews_for_paper_recall", "recall_at_305", "hard_top1", "hard_top5"),
    "concepts": ("all_precision", "all_recall", "hard_precision", "hard_recall"),
    "rules": ("missing_recall", "valid_kept", "code_precision", "code_recall", "changed_code_recall"),
}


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
