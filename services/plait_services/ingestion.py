"""Ingestion: takes files in, reads and profiles them, and writes exports."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from plait import formats
from plait.domain.errors import InputError, NotFoundError, TooLargeError
from plait.domain.recipe import Recipe
from plait.domain.source import Source
from plait.domain.state import LinkPlan
from plait.stages.export import Plan
from plait.stages.rows import Rows
from plait.stages.stacking import blocks, with_formulas
from plait.wire import operations
from plait.wire.messages import CHUNK_BYTES
from plait.wire.v1 import ingestion_pb2 as api
from plait.wire.v1.common_pb2 import Upload
from plait_services.runtime import cluster, kinds, uploads
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.jobs import Done, Next
from plait_services.runtime.project import ServerProject
from plait_services.runtime.projects import version_of
from plait_services.runtime.work import Linking, Work


class Service:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def PutFile(self, requests: Iterator[api.PutFileRequest], caller: Caller) -> api.PutFileResponse:
        first, most = next(requests, api.PutFileRequest()), self._backend.config.max_upload_bytes
        project = self._backend.projects.find(caller, first.chunk.project, "review")
        artifacts, whole = self._backend.projects.artifacts(project.id), False
        try:
            with (scratch := artifacts.scratch()).open("wb") as file:
                for request in chain([first], requests):
                    file.write(request.chunk.content)
                    if (size := file.tell()) > most:
                        raise TooLargeError(f"The file is over this server's limit of {most:,} bytes.")
                    whole = request.chunk.last
            if not whole:
                raise InputError("The upload ended before its last chunk.")
            return api.PutFileResponse(upload=Upload(id=artifacts.put(scratch), size=size))
        finally:
            artifacts.discard_scratch()

    def GetFile(self, request: api.GetFileRequest, caller: Caller) -> Iterator[api.GetFileResponse]:
        project, output = kinds.output(self._backend, caller, request.project, request.job, request.name)
        artifacts = self._backend.projects.artifacts(project.id)
        if not artifacts.has(output.sha256):
            raise NotFoundError(f"{output.name} has expired. Run the job again.")
        with artifacts.path(output.sha256).open("rb") as file:
            yield from (api.GetFileResponse(content=chunk) for chunk in iter(partial(file.read, CHUNK_BYTES), b""))

    def step(self, work: Work) -> Next | Done:
        project, kind = work.open(_Project), work.submission.kind
        options = kinds.options_of(work.submission)
        if kind in operations.WRITERS:
            return work.done(getattr(project, kind)(work.outputs / work.submission.file, **options))
        try:
            if kind == "link":
                return work.done(project.link(*_inputs(work, project), **options))
            return work.done(operations.call(project, kind, options))
        except _LinkNeeded as needed:
            return Next("graph", Linking(needed.args[0], version_of(project.state)))


def _inputs(work: Work, project: ServerProject) -> tuple[dict[str, dict[str, Path]], dict[str, Path]]:
    data: dict[str, dict[str, Path]] = defaultdict(dict)
    books: dict[str, Path] = {}
    reports: dict[tuple[str, str], Path] = {}
    for number, each in enumerate(work.submission.inputs):
        work.progress("Fetching files", number, len(work.submission.inputs))
        folder = work.folder / str(number)
        if each.role == "codebook":
            among, name, path = books, each.name or each.file, uploads.place(each, project.artifacts, folder)
        else:
            source = each.name or formats.table_name(Path(each.file)) or each.file
            among, name = data[source], each.table or source
            if each.role == "report":  # all of a table's reports lie in one folder, which is the table
                folder = reports.setdefault((source, name), folder)
                path = uploads.place(each, project.artifacts, folder).parent
            else:
                path = uploads.place(each, project.artifacts, folder)
        if among.setdefault(name, path) != path:
            raise InputError(f"{among[name].name} and {each.file} would both be {name}. Give each its own name.")
    return data, books


class _LinkNeeded(Exception):
    """Stops a method of the project at the point where the other services take over. It carries the plan."""


class _Project(ServerProject):
    def _candidates(self, planned: LinkPlan) -> str:
        raise _LinkNeeded(planned)

    def _plan(self, *arguments: Any, **keywords: Any) -> Plan:
        planned, config = super()._plan(*arguments, **keywords), self.backend.config
        recipe = planned.recipe
        cells = len(recipe.columns) * sum(source.exported_rows for source in recipe.sources)
        if not config.ray_address or cells < config.ray_export_from:
            return planned
        ray = cluster.connected(config)
        stored = ray.put(msgspec.json.encode([recipe, self.state.sources]))
        storage, write = self.backend.projects.storage(self.hosted.id), ray.remote(_write_shard)
        tasks = [write.remote(storage, stored, source.name) for source in recipe.sources]
        shards = cluster.results(tasks, lambda done: self._progress("Recoding sources", done, len(tasks)))
        table = pl.concat([pl.scan_parquet(self.artifacts.path(each), glob=False) for each in shards], parallel=False)
        return replace(planned, table=with_formulas(recipe, table))


def _write_shard(storage: str, stored: bytes, source: str) -> str:
    """One source's part of an export."""
    recipe, sources = msgspec.json.decode(stored, type=tuple[Recipe, list[Source]])
    recipe = replace(recipe, sources=[each for each in recipe.sources if each.name == source])
    with cluster.artifacts_at(storage) as artifacts:
        rows = Rows([each for each in sources if each.name == source], artifacts)
        shard = artifacts.scratch(".parquet")
        formats.table_writer(shard)(pl.concat(blocks(recipe, rows), parallel=False), shard)
        return artifacts.put(shard)
