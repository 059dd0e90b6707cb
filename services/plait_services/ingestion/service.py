"""The ingestion service's calls and job step."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from plait import formats
from plait.domain.errors import InputError, NotFoundError, TooLargeError
from plait.wire.messages import CHUNK_BYTES
from plait.wire.v1 import ingestion_pb2 as api
from plait.wire.v1.common_pb2 import Upload
from plait_services.ingestion.shards import Sharding
from plait_services.runtime import kinds, methods, uploads
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.jobs import Done, Next
from plait_services.runtime.project import ServerProject
from plait_services.runtime.work import Work


class Service:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def PutFile(self, requests: Iterator[api.PutFileRequest], caller: Caller) -> api.PutFileResponse:
        first, most = next(requests, api.PutFileRequest()), self._backend.config.max_upload_bytes
        project = self._backend.projects.find(caller, first.chunk.project, caller.role_to_upload())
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
        project = work.open(Sharding)
        if work.submission.kind != "link":
            return methods.run(work, project)
        data, books = _inputs(work, project)
        return methods.run(work, project, data=data, codebooks=books["codebook"], vocabularies=books["vocabulary"])


def _inputs(work: Work, project: ServerProject) -> tuple[dict[str, dict[str, Path]], dict[str, dict[str, Path]]]:
    data: dict[str, dict[str, Path]] = defaultdict(dict)
    books: dict[str, dict[str, Path]] = {"codebook": {}, "vocabulary": {}}
    reports: dict[tuple[str, str], Path] = {}
    for number, each in enumerate(work.submission.inputs):
        work.progress("Fetching files", number, len(work.submission.inputs))
        folder = work.folder / str(number)
        if each.role in books:
            among, name, path = books[each.role], each.name or each.file, uploads.place(each, project.artifacts, folder)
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
