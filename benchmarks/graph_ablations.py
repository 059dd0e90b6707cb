"""The HGNN paper's ablations on the natality codebook, as Markdown tables. The gold is model-labelled."""

import csv
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import polars as pl

from plait.adapters.encoder import Encoder
from plait.domain.graph_settings import GraphSettings
from plait.domain.variable import Variable
from plait.formats import read_codebook
from plait.matching.hgnn import embed, propose
from plait.matching.hgnn.candidates import name_pairs
from plait.matching.hgnn.graph import description

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "bench" / "natality"
SEEDS = (0, 1, 2)
ABLATIONS = {
    "no banlist": {"banlist": False},
    "no margin (1, -1)": {"positive_margin": 1.0, "negative_margin": -1.0},
    "no positive margin (1, 0)": {"positive_margin": 1.0},
    "margins 0.5, 0": {"positive_margin": 0.5},
    "walks of 1 step": {"walk_steps": 1},
    "walks of 5 steps": {"walk_steps": 5},
}


@dataclass(frozen=True)
class Natality:
    variables: list[Variable]
    gold: dict[frozenset[str], str]  # rename, coexisting or ambiguous

    @classmethod
    def read(cls) -> "Natality":
        if not FOLDER.is_dir():
            print("Skipped: this needs ../shared/bench/natality, which is not distributed with Plait.")
            sys.exit(0)
        with (FOLDER / "gold_stem_pairs.csv").open(newline="") as file:
            gold = {frozenset((row["stem_a"], row["stem_b"])): row["kind"] for row in csv.DictReader(file)}
        return cls(sorted(read_codebook(FOLDER / "variables.csv"), key=lambda v: v.source), gold)

    @property
    def renames(self) -> int:
        return list(self.gold.values()).count("rename")

    def names(self, pairs: pl.DataFrame) -> list[frozenset[str]]:
        return [frozenset((self.variables[a].name, self.variables[b].name)) for a, b, _ in pairs.iter_rows()]

    def cells(self, runs: Sequence[pl.DataFrame]) -> str:
        """Candidates, recall and precision, as means over runs. Ambiguous and coexisting pairs count neither way."""
        kinds = [[self.gold.get(pair) for pair in self.names(pairs)] for pairs in runs]
        found = [each.count("rename") for each in kinds]
        judged = fmean(each.count(None) for each in kinds) + fmean(found)
        spread = f" ({min(found) / self.renames:.1%} to {max(found) / self.renames:.1%})" if len(runs) > 1 else ""
        return f"{judged:,.0f} | {fmean(found) / self.renames:.1%}{spread} | {fmean(found) / judged:.1%}"


def header(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")


def ablations(natality: Natality, encode: Encoder) -> None:
    variables, default = natality.variables, GraphSettings()
    trained = [embed(variables, encode, GraphSettings(seed=seed)) for seed in SEEDS]
    header("N", "candidates", "recall", "precision")
    for top in range(5, 31, 5):
        print(
            f"| {top} | {natality.cells([name_pairs(variables, each, GraphSettings(top=top)) for each in trained])} |"
        )

    header("method, N = 20", "candidates", "recall", "precision")
    print(f"| HGNN | {natality.cells([name_pairs(variables, each, default) for each in trained])} |")
    for name, changes in ABLATIONS.items():
        runs = [propose(variables, encode, replace(default, seed=seed, **changes), set(), set())[1] for seed in SEEDS]
        print(f"| {name} | {natality.cells(runs)} |", flush=True)
    texts = encode([description(v) for v in variables])
    for name, settings in (("text only", default), ("text only, no banlist", GraphSettings(banlist=False))):
        print(f"| {name} | {natality.cells([name_pairs(variables, texts, settings)])} |")


def rounds(natality: Natality, encode: Encoder) -> None:
    """The gold answers for the reviewer, until a round finds nothing."""
    confirmed: set[frozenset[str]] = set()
    checked: set[frozenset[str]] = set()
    header("round", "new candidates", "renames among them", "recall so far")
    for number in range(1, 11):
        pairs = natality.names(propose(natality.variables, encode, GraphSettings(), confirmed, checked)[1])
        renames = {pair for pair in pairs if natality.gold.get(pair) == "rename"}
        confirmed |= renames
        checked.update(pairs)
        print(f"| {number} | {len(pairs)} | {len(renames)} | {len(confirmed) / natality.renames:.1%} |", flush=True)
        if not renames:
            break


if __name__ == "__main__":
    natality, encode = Natality.read(), Encoder()
    ablations(natality, encode)
    rounds(natality, encode)
