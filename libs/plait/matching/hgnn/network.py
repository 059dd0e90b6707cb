"""The two-layer graph convolutional network."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from plait.domain.graph_settings import GraphSettings
from plait.matching.hgnn.graph import Graph
from plait.matching.hgnn.products import SparseMatrix

# Makes a layer from its input width, its output width and its normalized adjacency.
Layer = Callable[[int, int, SparseMatrix], nn.Module]


class Convolution(nn.Module):
    """What GCNConv computes, for callers that cannot afford to import torch-geometric."""

    def __init__(self, inputs: int, outputs: int, adjacency: SparseMatrix) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self._adjacency = adjacency

    def forward(self, features: Tensor) -> Tensor:
        return self._adjacency @ (features @ self.weight.T)


class Network(nn.Module):
    """Called without arguments, it gives a unit vector for every node of its graph."""

    def __init__(self, graph: Graph, settings: GraphSettings, layer: Layer, device: torch.device) -> None:
        super().__init__()
        adjacency = _normalized(graph.adjacency)
        # Most nodes share their text with others, so the first layer transforms each distinct feature only once.
        shape = (graph.nodes, len(graph.features))
        has_feature = sparse.csr_array((np.ones(graph.nodes), (np.arange(graph.nodes), graph.feature_rows)), shape)
        self._features = torch.from_numpy(graph.features).to(device)
        self.first = layer(graph.features.shape[1], settings.dimension, SparseMatrix(adjacency @ has_feature, device))
        self.second = layer(settings.dimension, settings.dimension, SparseMatrix(adjacency, device))
        random = torch.Generator().manual_seed(settings.seed)
        for weight in self.parameters():
            nn.init.xavier_uniform_(weight, generator=random)
        self.to(device)

    def forward(self) -> Tensor:
        vectors: Tensor = self.second(self.first(self._features).relu())
        return vectors * ((vectors * vectors).sum(dim=1, keepdim=True) + 1e-20).rsqrt()


def _normalized(adjacency: sparse.csr_array) -> sparse.csr_array:
    looped = adjacency + sparse.eye_array(adjacency.shape[0], format="csr")
    scale = sparse.diags_array(looped.sum(axis=1) ** -0.5)
    return (scale @ looped @ scale).tocsr()
