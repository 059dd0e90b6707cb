"""Time Plait's graph training beside a plain GCNConv loop with the paper's schedule, on the natality codebook."""

import argparse
import os
from itertools import islice
from statistics import median
from time import perf_counter

import numpy as np
import torch
from torch.nn.functional import normalize

from graph_ablations import SEEDS, Natality, header
from plait.adapters.encoder import Encoder
from plait.domain.graph_settings import GraphSettings
from plait.matching.hgnn.candidates import name_pairs
from plait.matching.hgnn.geometric import GCNConv, GeometricConvolution
from plait.matching.hgnn.graph import Graph, build_graph
from plait.matching.hgnn.training import slack_loss, train
from plait.matching.hgnn.walks import Sampler

PAPER = GraphSettings(epochs=500, batch_size=256, learning_rate=0.0001)
WARM_UP = 5


def plain_seconds(graph: Graph, steps: int) -> tuple[float, int]:
    """The median time of a step, and the steps in the paper's schedule.

    The loop gets every benefit of the doubt: GCNConv caches its normalization and drawing samples is not timed.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    features = torch.from_numpy(graph.features[graph.feature_rows]).to(device)
    edges = torch.from_numpy(np.array(graph.adjacency.nonzero(), dtype=np.int64)).to(device)
    first = GCNConv(features.shape[1], PAPER.dimension, cached=True, bias=False).to(device)
    second = GCNConv(PAPER.dimension, PAPER.dimension, cached=True, bias=False).to(device)
    optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()], lr=PAPER.learning_rate)
    sampler = Sampler(graph, PAPER, device)
    times = []
    for anchors, partners in list(islice(sampler, WARM_UP + steps)):
        start = perf_counter()
        vectors = normalize(second(first(features, edges).relu(), edges))
        loss = slack_loss((vectors[anchors, None] * vectors[partners]).sum(dim=2), PAPER)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()  # waits for a GPU
        times.append(perf_counter() - start)
    return median(times[WARM_UP:]), len(sampler)


def report(name: str, natality: Natality, graph: Graph, runs: list[GraphSettings]) -> float:
    times, pairs = [], []
    for settings in runs:
        start = perf_counter()
        vectors = train(graph, settings, GeometricConvolution)
        times.append(perf_counter() - start)
        pairs.append(name_pairs(natality.variables, vectors[: graph.variables], settings))
    print(f"| {name} | {median(times):.2f} | {natality.cells(pairs)} |", flush=True)
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100, help="steps of the plain loop to time")
    parser.add_argument(
        "--paper-schedule",
        action="store_true",
        help="also run the paper's whole schedule on Plait's loop, for its recall (minutes)",
    )
    args = parser.parse_args()
    natality = Natality.read()
    graph = build_graph(natality.variables, Encoder())
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else f"{torch.get_num_threads()} CPU threads"
    print(f"{graph.nodes:,} nodes, {graph.adjacency.nnz // 2:,} edges; {device}; load {os.getloadavg()[0]:.1f}")

    header("training", "seconds", "candidates", "recall at top 20", "precision")
    step, steps = plain_seconds(graph, args.steps)
    print(f"| plain loop, paper's schedule | {step * steps:,.0f} ({steps:,} steps of {step * 1000:.1f} ms) | | | |")
    seconds = report("Plait, default schedule", natality, graph, [GraphSettings(seed=seed) for seed in SEEDS])
    if args.paper_schedule:
        report("Plait, paper's schedule", natality, graph, [PAPER])
    print(f"\nThe default is {step * steps / seconds:,.0f} times faster than the plain loop.")


if __name__ == "__main__":
    main()
