"""The kinds of job: who may submit each, what it takes, and which service starts it."""

from dataclasses import dataclass
from typing import Any

from plait.domain.errors import InputError, NotFoundError
from plait.wire import operations
from plait.wire.messages import Output, Submission
from plait.wire.operations import Role
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.projects import Hosted


@dataclass(frozen=True)
class Kind:
    role: Role
    service: str = "ingestion"
    inputs: tuple[str, ...] = ()
    writes_file: bool = False


_KINDS = {
    **{name: Kind(role) for name, role in operations.CHANGES.items()},
    **{name: Kind(role, writes_file=True) for name, role in operations.WRITERS.items()},
    "link": Kind(operations.CHANGES["link"], inputs=("data", "report", "codebook")),
}


def kind_of(name: str) -> Kind:
    if name not in _KINDS:
        raise InputError(f"There is no such kind of job. There are: {', '.join(_KINDS)}.")
    return _KINDS[name]


def options_of(submission: Submission) -> dict[str, Any]:
    """Checked, but for the encoder: that is a path to the library, so the gateway allows only the operator's."""
    options = dict(submission.options)
    encoder = {"encoder": options.pop("encoder", None)} if submission.kind == "link" else {}
    return operations.checked(submission.kind, options) | encoder


def output(backend: Backend, caller: Caller, project: str, job: str, name: str) -> tuple[Hosted, Output]:
    """It takes the same role to download a job's output as to submit the job."""
    hosted = backend.projects.find(caller, project, "read")
    found = backend.jobs.get(hosted.id, job)
    caller.require(project, kind_of(found.kind).role)
    if not (named := [each for each in found.outputs if each.name == name]):
        raise NotFoundError("The job has no such output.")
    return hosted, named[0]
