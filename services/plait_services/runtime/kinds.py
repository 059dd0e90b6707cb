"""The kinds of job: who may submit each, what it takes, and which service starts it."""

from dataclasses import dataclass, replace
from typing import Any, get_type_hints

from plait.domain.errors import InputError, NotFoundError, TooLargeError
from plait.domain.fusion import FusionOptions
from plait.wire import operations
from plait.wire.messages import Job, Output, Submission
from plait.wire.names import check_file_name
from plait.wire.operations import Role
from plait_services.runtime import uploads
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.projects import Hosted

_MAX_INPUTS = 100_000
# One job must not be able to take a shared trainer's memory or its week.
_GRAPH_LIMITS = {"dimension": 1024, "walk_steps": 100, "epochs": 10_000, "top": 1000}


@dataclass(frozen=True)
class Kind:
    role: Role
    service: str = "ingestion"
    inputs: tuple[str, ...] = ()
    writes_file: bool = False
    options: dict[str, Any] | None = None  # their types, for a kind that is no method of `Project`


_FUSE_OPTIONS = get_type_hints(FusionOptions) | {"recipient": str, "donor": str, "report": bool}
_KINDS = {
    **{name: Kind(role) for name, role in operations.CHANGES.items()},
    **{name: Kind(role, writes_file=True) for name, role in operations.WRITERS.items()},
    "evaluate": Kind("review", "trainer", ("sheet",)),
    "fuse": Kind("export", "fusion", ("recipient", "donor"), writes_file=True, options=_FUSE_OPTIONS),
    "study": Kind("export", "fusion", ("plan", "data", "codebook"), options={}),
}
_KINDS["link"] = replace(_KINDS["link"], inputs=("data", "report", "codebook", "vocabulary"))
_KINDS["train"] = replace(_KINDS["train"], service="trainer")


def kind_of(name: str) -> Kind:
    if name not in _KINDS:
        raise InputError(f"There is no such kind of job. There are: {', '.join(_KINDS)}.")
    return _KINDS[name]


def options_of(submission: Submission) -> dict[str, Any]:
    """Checked, but for the encoder: that is a path to the library, so `submit` allows only the operator's."""
    options = dict(submission.options)
    if (types := kind_of(submission.kind).options) is not None:
        return operations.converted(submission.kind, options, types)
    encoder = {"encoder": options.pop("encoder", None)} if submission.kind == "link" else {}
    return operations.checked(submission.kind, options) | encoder


def submit(backend: Backend, caller: Caller, project: str, submission: Submission) -> Job:
    caller.require(project, "read")
    kind = kind_of(submission.kind)
    hosted, options = backend.projects.find(caller, project, kind.role), options_of(submission)
    backend.config.check_encoder(options.get("encoder"))
    for name, most in _GRAPH_LIMITS.items():
        if getattr(options.get("graph"), name, 0) > most:
            raise InputError(f"On a server, the graph setting {name} is at most {most:,}.")
    if kind.writes_file and check_file_name(submission.file).startswith("."):
        raise InputError(f"{submission.file}: on a server, an output's name cannot start with a dot.")
    if len(submission.inputs) > _MAX_INPUTS:
        raise TooLargeError(f"A job takes at most {_MAX_INPUTS:,} files.")
    artifacts = backend.projects.artifacts(hosted.id)
    for each in submission.inputs:
        uploads.check_input(each, kind.inputs, artifacts)
    return backend.jobs.submit(hosted.id, caller.name, submission, kind.service)


def output(backend: Backend, caller: Caller, project: str, job: str, name: str) -> tuple[Hosted, Output]:
    """It takes the same role to download a job's output as to submit the job."""
    hosted = backend.projects.find(caller, project, "read")
    found = backend.jobs.get(hosted.id, job)
    caller.require(project, kind_of(found.kind).role)
    if not (named := [each for each in found.outputs if each.name == name]):
        raise NotFoundError("The job has no such output.")
    return hosted, named[0]
