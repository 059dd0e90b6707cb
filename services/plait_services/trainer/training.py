"""Starts a training on Ray Train. Torch is imported only there."""

from typing import Any, Literal

import fsspec

from plait.domain.progress import Progress
from plait_services.runtime import cluster
from plait_services.runtime.config import Config
from plait_services.runtime.telemetry import note


def train_on_ray(config: Config, storage: str, what: Literal["graph", "encoder"], task: str, progress: Progress) -> str:
    """From the digest of a graph's task to that of its vectors, or from an encoder's lessons to its weights."""
    settings = {"storage": storage, "what": what, "task": task, "checkpoint_steps": config.checkpoint_steps}
    # The driver runs in the cluster, since Ray Train cannot be driven through Ray's client.
    driver = cluster.connected(config).remote(num_cpus=0, max_retries=0, max_calls=1)(_fit)
    fitting = driver.remote(settings, config.train_workers, config.gpus_per_worker)
    (metrics,) = cluster.results([fitting], lambda done: progress("Training on Ray", done, 1))
    note("trained on Ray", workers=metrics["workers"], steps=metrics["step"], resumed_at=metrics["resumed_at"])
    return str(metrics["result"])


def _fit(settings: dict[str, Any], workers: int, gpus: float) -> Any:
    from pyarrow.fs import FSSpecHandler, PyFileSystem
    from ray import train
    from ray.train.torch import TorchTrainer

    from plait_services.trainer.team import work

    files, root = fsspec.url_to_fs(settings["storage"], use_listings_cache=False)
    name = f"training-{settings['task'][:16]}"  # the same for every attempt, so that one finds another's checkpoint
    result = TorchTrainer(
        work,
        train_loop_config=settings,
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
    return result.metrics
