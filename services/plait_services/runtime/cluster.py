"""Work on Ray. Tasks get addresses and digests, and fetch their data from the artifact store."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from plait.adapters.shared_artifacts import SharedArtifacts
from plait.domain.errors import PlaitError
from plait_services.runtime.config import Config

_connecting = threading.Lock()


def connected(config: Config) -> Any:
    """The module `ray`, joined to the cluster."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    with _connecting:
        if ray.is_initialized():
            try:
                ray.cluster_resources()
            except Exception:  # the head was replaced; Ray, gRPC and the system each have their own class for that
                ray.shutdown()
        if not ray.is_initialized():
            # Workers' output may quote data, so it stays out of the service's log.
            join = partial(ray.init, config.ray_address, log_to_driver=False, configure_logging=False)
            try:
                join()
            except ConnectionError:  # the head starts a process for each client, and now and then that fails
                ray.shutdown()
                join()
    return ray


def results(tasks: Sequence[Any], tick: Callable[[int], None]) -> list[Any]:
    """The tasks' results in order. `tick` gets the number finished; if it raises, the rest are cancelled."""
    import ray

    waiting = list(tasks)
    try:
        while waiting:
            tick(len(tasks) - len(waiting))
            ended, waiting = ray.wait(waiting, num_returns=len(waiting), timeout=0.25)
            ray.get(ended)
        return list(ray.get(list(tasks)))
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, PlaitError):
            raise error.cause from None  # without Ray's traceback in its message
        raise
    finally:
        for task in waiting:
            with suppress(Exception):  # if the head is gone, so is the task
                ray.cancel(task)


@contextmanager
def artifacts_at(storage: str) -> Iterator[SharedArtifacts]:
    """For a task, which leaves no copy of the data on its worker."""
    with tempfile.TemporaryDirectory(prefix="plait-") as copies:
        yield SharedArtifacts(storage, Path(copies))
