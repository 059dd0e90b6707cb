"""Draws docs/calibration.svg: how often candidates are right, by their stated probability."""

from pathlib import Path

import numpy as np
from matplotlib import rcParams
from matplotlib.figure import Figure

from fit_combiner import judged, read
from plait.adapters.encoder import Encoder
from plait.matching.combiner import shipped_passes
from plait.matching.context import probability
from plait.matching.hgnn import graph_evidence
from plait.matching.pairs import Pairs, search_depth
from sets import SETS, require_data

EDGES = np.array([0.05, 0.2, 0.4, 0.6, 0.8, 0.9, 0.97, 1.001])


def curve(name: str, encode: Encoder) -> tuple[np.ndarray, np.ndarray]:
    """Over the pairs that the gold can judge, with each pair of names counted once."""
    variables, gold = read(name)
    pairs = Pairs(variables, graph_evidence(variables, encode, 0), encode, search_depth(variables))
    listed = {(concept, v.source) for v, concepts in zip(variables, gold, strict=True) for concept in concepts}
    rows, truth = judged(pairs, variables, gold, name, listed)
    chance = probability(pairs.held_back(pairs.score(shipped_passes())))[rows]
    names = np.unique([variable.name for variable in variables], return_inverse=True)[1]
    _, place, times = np.unique(
        names[pairs.a[rows]] << 32 | names[pairs.b[rows]], return_inverse=True, return_counts=True
    )
    band, weight = np.digitize(chance, EDGES), 1 / times[place]
    total, stated, right = (np.bincount(band, weight * each, len(EDGES))[1:] for each in (1, chance, truth))
    return (stated / total.clip(1e-9))[total >= 5], (right / total.clip(1e-9))[total >= 5]


if __name__ == "__main__":
    require_data()
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "plait"})
    axes = (figure := Figure((5, 4.6), layout="constrained")).subplots()
    axes.plot((0, 1), (0, 1), color="0.7", linestyle=":")
    for each in SETS:
        stated, right = curve(each, Encoder())
        axes.plot(stated, right, marker="o", markersize=4, label=each)
        print(
            f"{each}, stated and observed:", ", ".join(f"{x:.2f} {y:.2f}" for x, y in zip(stated, right, strict=True))
        )
    axes.set(xlabel="Stated probability", ylabel="Share that the gold calls the same")
    axes.legend(frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "calibration.svg", metadata={"Date": None, "Creator": None})
