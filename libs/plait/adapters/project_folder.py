"""A project on disk: `plait.sqlite`, `plait-artifacts/` and, if the user writes one, `plait.yaml`."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol

import msgspec
from filelock import FileLock, Timeout

from plait.adapters.folder import FolderArtifacts
from plait.adapters.record import Record, sqlite_engine
from plait.domain.errors import InputError, PlaitError
from plait.domain.progress import Progress
from plait.domain.settings import Settings
from plait.domain.state import State
from plait.stages.artifacts import Artifacts

SERVING_LOCK = ".serving"

_MAX_SETTINGS_BYTES = 1 << 20


class Store(Protocol):
    """Where a project lives: a folder, or a server's database and bucket."""

    @property
    def record(self) -> Record: ...

    @property
    def artifacts(self) -> Artifacts: ...

    def opened(self, *, create: bool = False) -> AbstractContextManager[State]: ...

    def settings(self) -> Settings: ...


class ProjectFolder:
    def __init__(self, path: Path, progress: Progress) -> None:
        self.path, self._progress = path, progress
        self._database = path / "plait.sqlite"
        self.record = Record(sqlite_engine(self._database), migrating=True)
        self.artifacts = FolderArtifacts(path / "plait-artifacts")

    @contextmanager
    def opened(self, *, create: bool = False) -> Iterator[State]:
        """The state, with the project held for the caller alone. Afterwards only what the record names is kept."""
        fresh = not self.path.exists()
        if not self._database.exists():
            if not create:
                raise InputError(f"{self.path} is not a Plait project. Start one with: plait link DATA -p {self.path}")
            if self.path.is_file():
                raise InputError(f"{self.path} is a file. A project is a folder; name one with -p.")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with self._lock():
                state = self._state()
                try:
                    yield state
                finally:
                    self._tidy()
        except OSError as error:
            raise PlaitError(f"{error.filename or self.path}: {error.strerror or error}.") from None
        finally:
            if fresh and not self._database.exists():
                shutil.rmtree(self.path, ignore_errors=True)

    def _tidy(self) -> None:
        # A server on this folder has uploads and unfinished jobs, which the record does not name yet.
        with suppress(Timeout), FileLock(self.path / SERVING_LOCK, timeout=0):
            self.artifacts.keep_only(set(self._state().artifacts()))

    def _state(self) -> State:
        return self.record.state() if self._database.exists() else State()

    @contextmanager
    def _lock(self) -> Iterator[None]:
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            self._progress("Waiting for another command on this project", 0, 1)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def settings(self) -> Settings:
        if not (file := self.path / "plait.yaml").exists():
            return Settings()
        with file.open("rb") as stream:
            return parse_settings(stream.read(_MAX_SETTINGS_BYTES + 1), str(file))


def parse_settings(text: bytes, where: str) -> Settings:
    from plait.domain.plain_yaml import read_yaml

    if len(text) > _MAX_SETTINGS_BYTES:
        raise InputError(f"{where}: larger than 1 MB.")
    try:
        return msgspec.convert(read_yaml(text, where) or {}, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{where}: {error}.") from None
