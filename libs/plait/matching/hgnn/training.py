"""The slack-margin loss and the loop that minimizes it."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from plait.domain.encoding import Vectors
from plait.domain.graph_settings import GraphSettings
from plait.domain.progress import Progress, silent
from plait.matching.hgnn.graph import Graph
from plait.matching.hgnn.network import Layer, Network
from plait.matching.hgnn.products import pair_products
from plait.matching.hgnn.walks import Sampler


@torch.enable_grad()
def train(graph: Graph, settings: GraphSettings, layer: Layer, progress: Progress = silent) -> Vectors:
    """A unit vector for every node."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = Network(graph, settings, layer, device)
    sampler = Sampler(graph, settings, device)
    optimizer = Adam(network.parameters(), settings.learning_rate)
    for step, (anchors, partners) in enumerate(sampler, 1):
        optimizer.step(slack_loss(pair_products(network(), anchors, partners), settings))
        progress("Training the graph", step, len(sampler))
    vectors: Vectors = network().detach().cpu().numpy()
    return vectors


def slack_loss(similarities: Tensor, settings: GraphSettings) -> Tensor:
    """The paper's loss, from a row per anchor: its similarities to its walk and then to its negative samples."""
    walk, negatives = similarities.chunk(2, dim=1)
    near = logsigmoid(walk.clamp(max=settings.positive_margin))
    far = logsigmoid(-negatives.clamp(min=settings.negative_margin))
    return -(near + far).mean()


class Adam:
    """Adam with its usual constants. Making a torch.optim.Adam imports torch's compiler, which outlasts training."""

    def __init__(self, weights: Iterable[Tensor], learning_rate: float) -> None:
        self._weights, self._learning_rate, self._steps = list(weights), learning_rate, 0
        self._moments = [(torch.zeros_like(weight), torch.zeros_like(weight)) for weight in self._weights]

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._weights)
        self._steps += 1
        for weight, gradient, (mean, square) in zip(self._weights, gradients, self._moments, strict=True):
            mean.lerp_(gradient, 0.1)
            square.lerp_(gradient.square(), 0.001)
            spread = (square / (1 - 0.999**self._steps)).sqrt_().add_(1e-8)
            weight.detach().addcdiv_(mean, spread, value=-self._learning_rate / (1 - 0.9**self._steps))
