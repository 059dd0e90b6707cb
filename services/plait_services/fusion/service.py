"""The fusion service's calls and job step."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from plait import fusing, studying
from plait.domain.disclosure import SMALL_COUNT
from plait.domain.errors import InputError
from plait.risk import reading
from plait.wire.messages import Submission, from_proto, to_proto
from plait.wire.v1 import fusion_pb2 as api
from plait_services.runtime import cluster, kinds
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.jobs import Done
from plait_services.runtime.project import ServerProject
from plait_services.runtime.work import Work


class Service:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def Fuse(self, request: api.FuseRequest, caller: Caller) -> api.FuseResponse:
        return to_proto(self._submit("fuse", request, caller), api.FuseResponse)

    def Study(self, request: api.StudyRequest, caller: Caller) -> api.StudyResponse:
        return to_proto(self._submit("study", request, caller), api.StudyResponse)

    def _submit(self, kind: str, request: api.FuseRequest | api.StudyRequest, caller: Caller) -> dict[str, object]:
        submission = msgspec.convert(from_proto(request, dict) | {"kind": kind}, Submission)
        return {"job": kinds.submit(self._backend, caller, request.project, submission)}

    def step(self, work: Work) -> Done:
        return work.done((_fuse if work.submission.kind == "fuse" else _study)(work, work.open(ServerProject)))


def _fuse(work: Work, project: ServerProject) -> object:
    options = kinds.options_of(work.submission)
    sources = [options.pop(role, None) for role in ("recipient", "donor")]
    files = [work.file(role) for role in ("recipient", "donor")]
    if not ((all(sources) and not any(files)) or (all(files) and not any(sources))):
        raise InputError("Give the recipient and the donor either both as uploads, or both as names of sources.")
    options["small_count"] = max(options.get("small_count", SMALL_COUNT), project.settings().small_count)
    recipient, donor = files if all(files) else sources
    output, within = work.outputs / work.submission.file, None if all(files) else project
    return fusing.fuse(recipient, donor, project=within, output=output, progress=work.progress, **options).summary


def _study(work: Work, project: ServerProject) -> object:
    if not (plans := work.files("plan")):
        raise InputError("A study needs an input with the role plan.")
    # Given as settings and not as files, a plan's own `data` is never opened.
    study = reading.combine(map(_settings, plans), ", ".join(plan.name for plan in plans))
    if not (data := work.file("data")):
        project.export(data := work.folder / "export" / "table.parquet")
    config = work.backend.config

    def on_ray(function: Callable[[Any], Any], batches: Iterable[Any]) -> list[Any]:
        task = cluster.connected(config).remote(num_cpus=1, num_gpus=config.gpus_per_worker)(function)
        tasks = [task.remote(batch) for batch in batches]
        return cluster.results(tasks, lambda done: work.progress("Fitting models on Ray", done, len(tasks)))

    fits = sum(len(group.columns) for group in study.exposures) * sum(count > 1 for count in study.cadres)
    spread = on_ray if config.ray_address and fits >= config.ray_study_from else None
    codebook, least = work.file("codebook"), project.settings().small_count
    result = studying.study(
        study, work.outputs, data=data, codebook=codebook, map=spread, small_count=least, progress=work.progress
    )
    return {"tests": result.tests, "discoveries": len(result.discoveries)}


def _settings(plan: Path) -> tuple[dict[str, Any], list[str]]:
    with plan.open("rb") as file:
        return reading.read_settings(file.read(reading.MAX_BYTES + 1), plan.name)
