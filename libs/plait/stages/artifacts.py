"""What stages need of storage: immutable files, named by the digest of their content."""

from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec
import numpy as np

from plait.domain.encoding import Vectors

_Value = TypeVar("_Value")


class Artifacts(Protocol):
    def scratch(self, suffix: str = "") -> Path:
        """A fresh path to write to. Whatever is not `put` is thrown away."""

    def put(self, scratch: Path) -> str:
        """Keep a finished scratch file and return its digest."""

    def path(self, digest: str) -> Path:
        """A local file with the artifact's content."""


def save(artifacts: Artifacts, value: Any) -> str:
    scratch = artifacts.scratch()
    scratch.write_bytes(msgspec.json.encode(value))
    return artifacts.put(scratch)


def load(artifacts: Artifacts, digest: str, kind: type[_Value]) -> _Value:
    return msgspec.json.decode(artifacts.path(digest).read_bytes(), type=kind)


def save_vectors(artifacts: Artifacts, vectors: Vectors) -> str:
    np.save(scratch := artifacts.scratch(".npy"), vectors, allow_pickle=False)
    return artifacts.put(scratch)


def load_vectors(artifacts: Artifacts, digest: str) -> Vectors:
    vectors: Vectors = np.load(artifacts.path(digest), allow_pickle=False)
    return vectors
