"""Training samples: for each anchor, a random walk that avoids its banned variables, and as many random nodes."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from plait.domain.graph_settings import GraphSettings
from plait.matching.hgnn.banlist import Banlist
from plait.matching.hgnn.graph import Graph

# Rejection makes the host wait for the device, so the walks of many steps are drawn together.
_BLOCK_ANCHORS = 1 << 17
_TRIES = (1, 2, 4, 8, 16)


class Sampler:
    def __init__(self, graph: Graph, settings: GraphSettings, device: torch.device) -> None:
        def on_device(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array.astype(np.int64)).to(device)

        self._nodes, self._settings, self._device = graph.nodes, settings, device
        self._random = torch.Generator(device).manual_seed(settings.seed)
        adjacency = graph.adjacency.copy()
        adjacency.setdiag(np.diff(adjacency.indptr) == 0)  # a node without neighbours walks on the spot
        adjacency.eliminate_zeros()
        adjacency.sort_indices()
        self._neighbours = on_device(adjacency.indices)
        self._starts = on_device(adjacency.indptr[:-1])
        self._degrees = on_device(np.diff(adjacency.indptr))
        self._variable_degrees = on_device(np.diff(adjacency[:, : graph.variables].indptr))
        self._banlist = Banlist(on_device(graph.banlist.names), on_device(graph.banlist.sources))

    def __len__(self) -> int:
        return self._settings.epochs * -(-self._nodes // (self._settings.batch_size or self._nodes))

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Each step's anchors, and a row of partners for each: first the walk, then the negative samples."""
        size = self._settings.batch_size or self._nodes
        block = max(1, _BLOCK_ANCHORS // self._nodes)
        for first in range(0, self._settings.epochs, block):
            epochs = min(block, self._settings.epochs - first)
            anchors = torch.cat([self._order(size) for _ in range(epochs)])
            partners = torch.cat([self.walks(anchors), self.negatives(anchors)], dim=1)
            for epoch_anchors, epoch_partners in zip(anchors.chunk(epochs), partners.chunk(epochs), strict=True):
                yield from zip(torch.split(epoch_anchors, size), torch.split(epoch_partners, size), strict=True)

    def walks(self, anchors: Tensor) -> Tensor:
        path = [anchors, anchors]
        for _ in range(self._settings.walk_steps):
            path.append(self._step(anchors, path[-1], path[-2]))
        return torch.stack(path[2:], dim=1)

    def negatives(self, anchors: Tensor) -> Tensor:
        shape = (len(anchors), self._settings.walk_steps)
        shifts = torch.randint(1, max(2, self._nodes), shape, generator=self._random, device=self._device)
        return (anchors[:, None] + shifts) % self._nodes

    def _order(self, batch_size: int) -> Tensor:
        if batch_size >= self._nodes:
            return torch.arange(self._nodes, device=self._device)
        return torch.randperm(self._nodes, generator=self._random, device=self._device)

    def _step(self, anchors: Tensor, here: Tensor, previous: Tensor) -> Tensor:
        there = self._neighbour(here)
        if not self._settings.banlist:
            return there
        stuck = self._banlist.bans(anchors, there).nonzero()[:, 0]
        for tries in _TRIES:
            drawn = self._neighbour(here[stuck, None].expand(-1, tries))
            refused, first = self._banlist.bans(anchors[stuck, None], drawn).min(dim=1, keepdim=True)
            there[stuck] = drawn.gather(1, first)[:, 0]
            stuck = stuck[refused[:, 0]]
        there[stuck] = self._escape(here[stuck], previous[stuck])
        return there

    def _escape(self, here: Tensor, previous: Tensor) -> Tensor:
        """Where nearly every neighbour is banned, choose among those that never are: the way back and non-variables.

        Listing a hub's allowed neighbours for every anchor would be quadratic. At the anchor's own source, which is
        where most walks get stuck, these are all the allowed neighbours.
        """
        variables = self._variable_degrees[here]
        others = self._degrees[here] - variables
        choice = self._below(others + 1)
        place = self._starts[here] + variables + choice - 1  # a sorted row has its variables first
        return torch.where(choice == 0, previous, self._neighbours[place])

    def _neighbour(self, nodes: Tensor) -> Tensor:
        return self._neighbours.take(self._starts.take(nodes) + self._below(self._degrees.take(nodes)))

    def _below(self, limits: Tensor) -> Tensor:
        return torch.randint(1 << 31, limits.shape, generator=self._random, device=self._device) * limits >> 31
