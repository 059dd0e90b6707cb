"""`plait.Project` on a server's stores, so that every operation is the library's own."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa

from plait.adapters.record import Record
from plait.domain.decision import Decision
from plait.domain.encoding import Encode, Vectors
from plait.domain.progress import Progress, silent
from plait.domain.settings import Settings
from plait.domain.source import Source
from plait.domain.state import Result, State
from plait.project import Project
from plait.stages.artifacts import load_vectors
from plait.wire.v1.trainer_pb2 import EncodeRequest, TrainRequest
from plait_services.runtime.backend import Backend
from plait_services.runtime.projects import Hosted

if TYPE_CHECKING:
    from plait.matching.hgnn import Task

MAX_TEXTS = 8192
_TRAINING_SECONDS = 6 * 3600


class _Pending(Record):
    """Holds writes back, for a transaction that also records the job's outcome."""

    def __init__(self) -> None:
        self.writes: list[Callable[[Record], None]] = []

    def publish(self, sources: Sequence[Source], result: Result) -> None:
        self.writes.append(lambda record: record.publish(sources, result))

    def append(self, decisions: Sequence[Decision], after: int) -> None:
        self.writes.append(lambda record: record.append(decisions, after))


class ServerProject(Project):
    """It sees the state that was last `read`, and changes nothing until `commit`. It is its own `Store`."""

    def __init__(self, backend: Backend, hosted: Hosted, progress: Progress = silent) -> None:
        super().__init__(hosted.name, progress)
        self.backend, self.hosted, self.state = backend, hosted, State()
        self.record, self.artifacts = _Pending(), backend.projects.artifacts(hosted.id)
        self._store = self
        self._in_job = progress is not silent  # a job waits for a service that is away; a request does not

    def resume(self, earlier: "ServerProject") -> None:
        """Start from an earlier job's concepts and rules, which are worked out again only if the state has changed."""
        self._known = earlier._known

    def read(self, connection: sa.Connection | None = None) -> State:
        self.state = Record(connection or self.backend.engine, self.hosted.id).state(self.state.decisions)
        return self.state

    def commit(self, connection: sa.Connection) -> None:
        while self.record.writes:
            self.record.writes.pop(0)(Record(connection, self.hosted.id))

    def new_decisions(self, sheet: object, reviewer: str, notes: list[str]) -> list[Decision]:
        with self._opened() as (state, _):
            return self._new_decisions(state, sheet, reviewer, notes)

    def opened(self, *, create: bool = False) -> AbstractContextManager[State]:
        return nullcontext(self.state)

    def settings(self) -> Settings:
        return self.backend.projects.settings(self.hosted)

    def _encoder(self, model: str | None) -> Encode:
        return partial(self._encode, model)

    def _uncached_encoder(self, model: str | None) -> Encode:
        return partial(self._encode, model, uncached=True)

    def _encode(self, model: str | None, texts: Sequence[str], uncached: bool = False) -> Vectors:
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        distinct, parts = list(rows), []
        for start in range(0, len(rows) or 1, MAX_TEXTS):
            self._progress("Encoding text", start, len(rows))
            request = EncodeRequest(project=self.hosted.name, model=model, texts=distinct[start : start + MAX_TEXTS])
            request.uncached = uncached
            reply = self.backend.peers["trainer"].call("Encode", request, patient=self._in_job)
            parts.append(np.frombuffer(reply.vectors, "<f4").reshape(-1, reply.width))
        return np.concatenate(parts)[[rows[text] for text in texts]]

    def _train(self, task: "Task", progress: Progress) -> Vectors:
        task.write(scratch := self.artifacts.scratch())
        request = TrainRequest(project=self.hosted.name, task=self.artifacts.put(scratch))
        reply = self.backend.peers["trainer"].call("Train", request, _TRAINING_SECONDS, patient=self._in_job)
        return load_vectors(self.artifacts, reply.vectors)


class OpenProjects:
    """The projects in recent use, which keep their work from one request to the next."""

    def __init__(self, backend: Backend, most: int = 8) -> None:
        self._open = lru_cache(most)(lambda hosted: (threading.RLock(), ServerProject(backend, hosted)))

    @contextmanager
    def using(self, hosted: Hosted) -> Iterator[ServerProject]:
        """For this thread alone. Call `read` first."""
        lock, project = self._open(hosted)
        with lock:
            yield project
