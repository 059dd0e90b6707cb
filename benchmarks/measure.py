"""Time and peak memory of a process, imports included."""

import os
import subprocess
import sys
import time
from pathlib import Path


def measured(folder: Path, *command: object) -> tuple[float, float]:
    """Seconds and peak GB. Plait keeps its embeddings in `folder`, so none come from an earlier run."""
    start = time.perf_counter()
    with (folder / "log").open("w") as log:
        environment = os.environ | {"PLAIT_CACHE": str(folder)}
        child = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit((folder / "log").read_text())
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def plait(folder: Path, *words: object) -> tuple[float, float]:
    """One command on the project in `folder`."""
    return measured(folder, sys.executable, "-m", "plait", *words, "-p", folder / "project")
