"""What each of Ray Train's workers does: it takes its share of every step, and resumes from the last checkpoint."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from ray import train
from ray.train.torch import get_device
from safetensors.torch import load_file, save_file
from torch import Tensor

from plait.domain.tuning import Lessons
from plait.matching.hgnn import Task, training
from plait.stages.artifacts import Artifacts, load, save_vectors
from plait_services.runtime import cluster

_FILE = "tensors.safetensors"


def work(settings: dict[str, Any]) -> None:
    team = _RayTeam(settings["checkpoint_steps"])
    with cluster.artifacts_at(settings["storage"]) as artifacts:
        team.report((_graph if settings["what"] == "graph" else _encoder)(settings["task"], artifacts, team))


def _graph(digest: str, artifacts: Artifacts, team: training.Team) -> str:
    task = Task.read(artifacts.path(digest))
    vectors = training.train(task.graph, task.settings, training.layer_for(task), team=team)[task.nodes]
    return "" if team.rank else save_vectors(artifacts, vectors)


def _encoder(digest: str, artifacts: Artifacts, team: training.Team) -> str:
    from plait.adapters.tuning import tune

    return tune(load(artifacts, digest, Lessons), artifacts, team=team)


class _RayTeam(training.Team):
    def __init__(self, checkpoint_steps: int) -> None:
        context = train.get_context()
        self.rank, self.size, self._every = context.get_world_rank(), context.get_world_size(), checkpoint_steps
        self._step = self._resumed_at = 0
        self._tensors: Sequence[Tensor] = ()

    def device(self) -> torch.device:
        return torch.device(get_device())

    def add_up(self, gradient: Tensor) -> None:
        if self.size > 1:
            torch.distributed.all_reduce(summed := gradient.contiguous())
            gradient.copy_(summed)

    def restore(self, tensors: Sequence[Tensor]) -> int:
        self._tensors = tensors
        if checkpoint := train.get_checkpoint():
            with checkpoint.as_directory() as folder:
                stored = load_file(Path(folder, _FILE))
                for place, tensor in enumerate(tensors):
                    tensor.copy_(stored[str(place)])
                self._step = self._resumed_at = int(stored["step"])
        return self._step

    def checkpoint(self, step: int, tensors: Sequence[Tensor]) -> None:
        self._step = step
        if step % self._every == 0:
            self.report()

    def report(self, result: str = "") -> None:
        """Every worker must call it. They hold the same tensors, so only the first stores them."""
        with tempfile.TemporaryDirectory() as folder:
            tensors = {str(place): tensor.contiguous() for place, tensor in enumerate(self._tensors)}
            save_file(tensors | {"step": torch.tensor(self._step)}, Path(folder, _FILE))
            checkpoint = train.Checkpoint.from_directory(folder) if self.rank == 0 else None
            train.report(
                {"step": self._step, "resumed_at": self._resumed_at, "workers": self.size, "result": result}, checkpoint
            )
