"""The graph network on Ray Train: workers share each step's anchors, and a training resumes from its checkpoint."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import fsspec
import torch
from ray import train
from ray.train.torch import TorchTrainer, get_device
from safetensors.torch import load_file, save_file
from torch import Tensor

from plait.domain.progress import Progress
from plait.matching.hgnn import Task, training
from plait.stages.artifacts import save_vectors
from plait_services.runtime import cluster
from plait_services.runtime.config import Config

_FILE = "tensors.safetensors"


def train_on_ray(config: Config, storage: str, task: str, progress: Progress) -> str:
    """From a task's digest to that of its vectors."""
    ray = cluster.connected(config)
    # The driver runs in the cluster, since Ray Train cannot be driven through Ray's client.
    driver = ray.remote(num_cpus=0, max_retries=0, max_calls=1)(_fit)
    fitting = driver.remote(storage, task, config.train_workers, config.gpus_per_worker, config.checkpoint_steps)
    return str(cluster.results([fitting], lambda done: progress("Training on Ray", done, 1))[0])


def _fit(storage: str, task: str, workers: int, gpus: float, checkpoint_steps: int) -> str:
    from pyarrow.fs import FSSpecHandler, PyFileSystem

    files, root = fsspec.url_to_fs(storage, use_listings_cache=False)
    name = f"training-{task[:16]}"  # the same for every attempt, which is how one finds the checkpoint of another
    result = TorchTrainer(
        _work,
        train_loop_config={"storage": storage, "task": task, "checkpoint_steps": checkpoint_steps},
        scaling_config=train.ScalingConfig(
            num_workers=workers, use_gpu=bool(gpus), resources_per_worker={"CPU": 1, "GPU": gpus}
        ),
        run_config=train.RunConfig(
            name=name,
            storage_path=root,
            storage_filesystem=PyFileSystem(FSSpecHandler(files)),
            checkpoint_config=train.CheckpointConfig(num_to_keep=1),
            failure_config=train.FailureConfig(max_failures=2),
        ),
    ).fit()
    files.rm(f"{root}/{name}", recursive=True)
    return str(result.metrics["vectors"])


def _work(settings: dict[str, Any]) -> None:
    with cluster.artifacts_at(settings["storage"]) as artifacts:
        task, team = Task.read(artifacts.path(settings["task"])), _RayTeam(settings["checkpoint_steps"])
        vectors = training.train(task.graph, task.settings, training.layer_for(task), team=team)[task.nodes]
        team.report(vectors=save_vectors(artifacts, vectors) if team.rank == 0 else "")


class _RayTeam(training.Team):
    def __init__(self, checkpoint_steps: int) -> None:
        context = train.get_context()
        self.rank, self.size, self._every = context.get_world_rank(), context.get_world_size(), checkpoint_steps
        self._step = 0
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
                self._step = int(stored["step"])
        return self._step

    def checkpoint(self, step: int, tensors: Sequence[Tensor]) -> None:
        self._step = step
        if step % self._every == 0:
            self.report()

    def report(self, **metrics: str) -> None:
        """Every worker must call it. They hold the same tensors, so only the first stores them."""
        with tempfile.TemporaryDirectory() as folder:
            tensors = {str(place): tensor.contiguous() for place, tensor in enumerate(self._tensors)}
            save_file(tensors | {"step": torch.tensor(self._step)}, Path(folder, _FILE))
            checkpoint = train.Checkpoint.from_directory(folder) if self.rank == 0 else None
            train.report({"step": self._step, **metrics}, checkpoint)
