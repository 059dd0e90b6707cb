"""What a service is given to run one step of a job."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from plait.domain.errors import InputError
from plait.domain.progress import Progress
from plait.domain.state import LinkPlan
from plait.wire.messages import Output, Submission
from plait_services.runtime import uploads
from plait_services.runtime.backend import Backend
from plait_services.runtime.jobs import Done, Lease
from plait_services.runtime.project import ServerProject

_Project = TypeVar("_Project", bound=ServerProject)


@dataclass(frozen=True)
class Linking:
    """What a link carries from service to service. It names artifacts, and holds no data."""

    plan: LinkPlan
    before: str  # the version of the project that the plan rests on
    result: dict[str, Any] | None = None  # the job's, if it is more than the link's `summary`
    tasks: list[str] = field(default_factory=list)
    trained: list[str] = field(default_factory=list)


@dataclass
class Work:
    backend: Backend
    lease: Lease
    folder: Path  # a workspace
    progress: Progress  # it raises once the job is cancelled
    writes: list[Callable[[sa.Connection], object]] = field(default_factory=list)  # they commit with the outcome

    def __post_init__(self) -> None:
        self.artifacts = self.backend.projects.artifacts(self.lease.project)

    @property
    def submission(self) -> Submission:
        return self.lease.submission

    @property
    def linking(self) -> Linking:
        return msgspec.json.decode(self.lease.carry, type=Linking)

    @property
    def outputs(self) -> Path:
        return self.folder / "outputs"

    def files(self, role: str) -> list[Path]:
        """Fetches the job's inputs of that role."""
        inputs = enumerate(self.submission.inputs)
        return [uploads.place(each, self.artifacts, self.folder / str(n)) for n, each in inputs if each.role == role]

    def file(self, role: str) -> Path | None:
        if len(found := self.files(role)) > 1:
            raise InputError(f"The job takes one input with the role {role}, not {len(found)}.")
        return next(iter(found), None)

    def open(self, kind: type[_Project]) -> _Project:
        project = kind(self.backend, self.backend.projects.by_id(self.lease.project), self.progress)
        project.artifacts = self.artifacts  # whose scratch files go when the step ends
        for earlier in list(last := self.backend.last_opened(self.lease.project)):
            project.resume(earlier)
        last.append(project)
        project.read()
        self.writes.append(project.commit)
        return project

    def done(self, result: object) -> Done:
        """The job's outcome, with every file in `outputs`."""
        artifacts, outputs = self.artifacts, []
        for file in sorted(filter(Path.is_file, self.outputs.rglob("[!.]*"))):
            name, size = file.relative_to(self.outputs).as_posix(), file.stat().st_size
            outputs.append(Output(name, size, artifacts.put(Path(shutil.move(file, artifacts.scratch())))))
        return Done(as_result(result), outputs)


def as_result(value: object) -> dict[str, Any]:
    """As JSON would carry it. Of a path, only the file's name."""
    plain = msgspec.json.decode(msgspec.json.encode(value, enc_hook=lambda path: path.name))
    return plain if isinstance(plain, dict) else {"value": plain}
