"""Named sets of vectors. Each version is a pair of artifacts, so replacing one is a single write to the record."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from plait.domain.encoding import Vectors
from plait.domain.errors import InputError, NotFoundError
from plait.matching.vector_index import SearchIndex
from plait.stages.artifacts import Artifacts, load, save
from plait_services.runtime.backend import Backend
from plait_services.runtime.database import COLLECTION, lookup

VARIABLES = "variables"

_LOADED = 16


class Collection:
    def __init__(self, index: SearchIndex, keys: list[str]) -> None:
        self.index, self.keys = index, keys

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}

    def vector(self, key: str) -> Vectors:
        if key not in self._rows:
            raise NotFoundError("The collection has no such key.")
        return self.index.vector(self._rows[key])


def unit(vectors: Vectors) -> Vectors:
    if not np.isfinite(lengths := np.linalg.norm(vectors, axis=-1, keepdims=True)).all():
        raise InputError("A vector holds something that is not a finite number.")
    return np.asarray(vectors / lengths.clip(min=1e-30), np.float32)


class Collections:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._loading = backend, threading.Lock()
        self._loaded: OrderedDict[tuple[str, str], tuple[int, Collection]] = OrderedDict()
        self._find = lookup(backend.engine, COLLECTION, "project", "name")

    def prepare(
        self, project: str, artifacts: Artifacts, name: str, keys: Sequence[str], vectors: Vectors
    ) -> Callable[[sa.Connection], int]:
        """Stores a new version. What it returns makes that the current one, for a caller who holds the project."""
        SearchIndex.of(unit(vectors)).write(scratch := artifacts.scratch())
        stored = {"vectors": artifacts.put(scratch), "keys": save(artifacts, keys)}

        def swap(connection: sa.Connection) -> int:
            named = COLLECTION.c.project == project, COLLECTION.c.name == name
            replaced = COLLECTION.delete().where(*named).returning(COLLECTION.c.version)
            version: int = (connection.scalar(replaced) or 0) + 1
            connection.execute(COLLECTION.insert().values(project=project, name=name, version=version, **stored))
            return version

        return swap

    def current(self, project: str, name: str) -> tuple[int, Collection]:
        if not (row := self._find(project, name)):
            raise NotFoundError(f"The project has no collection {name}.")
        if (found := self._loaded.get((project, name))) and found[0] >= row.version:
            return found
        with self._loading:
            if not (found := self._loaded.get((project, name))) or found[0] < row.version:
                artifacts = self._backend.projects.artifacts(project)
                index = SearchIndex.read(artifacts.path(row.vectors))
                found = row.version, Collection(index, load(artifacts, row.keys, list[str]))
                self._loaded[project, name] = found
                if len(self._loaded) > _LOADED:
                    self._loaded.popitem(last=False)
            return found
