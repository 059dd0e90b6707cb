"""The slack-margin loss and the loop that minimizes it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from plait.domain.encoding import Vectors
from plait.domain.graph_settings import GraphSettings
from plait.domain.progress import Progress, silent
from plait.matching.hgnn.graph import Graph
from plait.matching.hgnn.network import Convolution, Layer, Network
from plait.matching.hgnn.products import pair_products
from plait.matching.hgnn.task import Task
from plait.matching.hgnn.walks import Sampler


class Team:
    """The workers that share a training. This one is a single worker that keeps no checkpoint.

    Every worker draws the same samples and takes its share of each step's anchors, so the summed gradients are those
    of a single worker.
    """

    rank, size = 0, 1

    def device(self) -> torch.device:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")

    def add_up(self, gradient: Tensor) -> None:
        """Replace a gradient by its sum over the workers."""

    def restore(self, tensors: Sequence[Tensor]) -> int:
        """Fill the tensors from the last checkpoint, and return the steps that it had done."""
        return 0

    def checkpoint(self, step: int, tensors: Sequence[Tensor]) -> None:
        """Called after every step."""


def layer_for(task: Task) -> Layer:
    if not task.geometric:
        return Convolution
    from plait.matching.hgnn.geometric import GeometricConvolution

    return GeometricConvolution


@torch.enable_grad()
def train(
    graph: Graph, settings: GraphSettings, layer: Layer, progress: Progress = silent, team: Team | None = None
) -> Vectors:
    """A unit vector for every node."""
    team = team or Team()
    network = Network(graph, settings, layer, team.device())
    sampler = Sampler(graph, settings, team.device())
    optimizer = Adam(network.parameters(), settings.learning_rate)
    optimizer.steps = team.restore(optimizer.tensors)
    for anchors, partners in islice(sampler, optimizer.steps, None):
        share = slice(team.rank, None, team.size)
        similarities = pair_products(network(), anchors[share], partners[share])
        optimizer.step(slack_loss(similarities, settings) * (len(similarities) / len(anchors)), team.add_up)
        team.checkpoint(optimizer.steps, optimizer.tensors)
        progress("Training the graph", optimizer.steps, len(sampler))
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
        self._weights, self._learning_rate, self.steps = list(weights), learning_rate, 0
        self._moments = [(torch.zeros_like(weight), torch.zeros_like(weight)) for weight in self._weights]
        # All that a checkpoint must hold, beside the count of steps.
        self.tensors = [weight.detach() for weight in self._weights] + [m for pair in self._moments for m in pair]

    def step(self, loss: Tensor, add_up: Callable[[Tensor], None] = lambda _: None) -> None:
        gradients = torch.autograd.grad(loss, self._weights)
        self.steps += 1
        for weight, gradient, (mean, square) in zip(self._weights, gradients, self._moments, strict=True):
            add_up(gradient)
            mean.lerp_(gradient, 0.1)
            square.lerp_(gradient.square(), 0.001)
            spread = (square / (1 - 0.999**self.steps)).sqrt_().add_(1e-8)
            weight.detach().addcdiv_(mean, spread, value=-self._learning_rate / (1 - 0.9**self.steps))
