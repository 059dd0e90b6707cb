"""The gateway's REST routes. Further routes get the gateway and the caller by the annotations `Api` and `Who`."""

import asyncio
import io
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Any
from urllib.parse import quote

import msgspec
import polars as pl
from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import iterate_in_threadpool, run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect

from plait.domain.errors import TooLargeError
from plait.domain.summary import Summary
from plait.wire import operations
from plait.wire.messages import ARROW, Decided, Job, JobPage, Listing, ProjectPage, Strict, Submission, Upload, Verdicts
from plait.wire.v1.common_pb2 import Chunk
from plait_services.gateway.operations import WATCH_PAUSE, Gateway
from plait_services.runtime.access import Caller

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_STALL_SECONDS = 120


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


Api = Annotated[Gateway, Depends(_gateway)]


def authenticated(request: Request, api: Api, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> Caller:
    return api.backend.tokens.authenticate(request.headers.get("authorization", ""))


Who = Annotated[Caller, Depends(authenticated)]


@dataclass(frozen=True)
class Problem:
    code: str
    message: str


@dataclass(frozen=True)
class ProjectSettings(Strict):
    settings: str | None = None


@dataclass(frozen=True)
class Roles(Strict):
    roles: list[operations.Role]


@dataclass(frozen=True)
class Token:
    token: str


@dataclass(frozen=True)
class Rows:
    rows: list[dict[str, Any]]
    total: int
    revision: int
    next_page_token: str


router = APIRouter(prefix="/v1/projects", responses={"default": {"model": Problem}})


@router.get("")
def list_projects(api: Api, caller: Who, page_size: int = 0, page_token: str = "") -> ProjectPage:
    return api.projects(caller, page_size, page_token)


@router.put("/{project}")
def put_project(api: Api, caller: Who, project: str, body: ProjectSettings | None = None) -> dict[str, str]:
    """Creates the project if need be, which takes the root token. `settings` is the text of plait.yaml."""
    api.put_project(caller, project, body.settings if body else None)
    return {}


@router.delete("/{project}")
def delete_project(api: Api, caller: Who, project: str) -> dict[str, str]:
    """Deletes its data, decisions, jobs and tokens."""
    api.delete_project(caller, project)
    return {}


@router.get("/{project}/summary")
def get_summary(api: Api, caller: Who, project: str) -> Summary:
    return api.summary(caller, project)


@router.get(
    "/{project}/listings/{name}",
    response_model=Rows,
    description=f"One of {', '.join(operations.LISTINGS)}. Its options are further query parameters. "
    f"With `accept: {ARROW}` the rows come as Arrow, and the other fields as headers.",
)
def list_rows(
    api: Api, caller: Who, request: Request, project: str, name: str, page_size: int = 0, page_token: str = ""
) -> Response:
    given = {key: request.query_params.getlist(key) for key in request.query_params if not key.startswith("page_")}
    options = {key: values if len(values) > 1 else values[0] for key, values in given.items()}
    page = api.page(caller, Listing(project, name, options, page_size, page_token))
    if ARROW in request.headers.get("accept", ""):
        facts = {"total": page.total, "revision": page.revision, "next-page": page.next_page_token}
        return Response(page.arrow, media_type=ARROW, headers={f"plait-{key}": str(v) for key, v in facts.items()})
    rows = Rows(pl.read_ipc_stream(io.BytesIO(page.arrow)).to_dicts(), page.total, page.revision, page.next_page_token)
    return Response(msgspec.json.encode(rows), media_type="application/json")


@router.post("/{project}/decisions")
def decide(api: Api, caller: Who, project: str, verdicts: Verdicts) -> Decided:
    """Records all of the decisions, or none. With `revision`, it refuses to overwrite what was decided since."""
    return api.decide(caller, project, verdicts)


@router.post("/{project}/uploads", max_body_size=2**63, openapi_extra={"requestBody": {"content": _BYTES}})
async def upload_file(api: Api, caller: Who, request: Request, project: str) -> Upload:
    """The body is the file. A job or a decision then names it by the id."""
    loop, body, most = asyncio.get_running_loop(), request.stream(), api.backend.config.max_upload_bytes
    caller.require(project, caller.role_to_upload())
    if int(request.headers.get("content-length", 0)) > most:
        raise TooLargeError(f"The file is over this server's limit of {most:,} bytes.")

    async def read() -> bytes:
        return await asyncio.wait_for(anext(body, b""), _STALL_SECONDS)

    def chunks() -> Iterator[Chunk]:
        try:
            while content := asyncio.run_coroutine_threadsafe(read(), loop).result():
                yield Chunk(content=content)
        except (ClientDisconnect, TimeoutError):
            return  # without a last chunk, the file is thrown away
        yield Chunk(last=True)

    return await run_in_threadpool(api.upload, caller, project, chunks())


@router.post("/{project}/jobs", status_code=202)
def submit_job(api: Api, caller: Who, project: str, submission: Submission) -> Job:
    """`options` are the keywords of the method of `plait.Project` that `kind` names."""
    return api.submit(caller, project, submission)


@router.get("/{project}/jobs")
def list_jobs(api: Api, caller: Who, project: str, page_size: int = 0, page_token: str = "") -> JobPage:
    """Newest first."""
    return api.jobs(caller, project, page_size, page_token)


@router.get("/{project}/jobs/{job}")
def get_job(api: Api, caller: Who, project: str, job: str) -> Job:
    return api.job(caller, project, job)


@router.get("/{project}/jobs/{job}/events", responses={200: {"content": {"text/event-stream": {}}}})
def watch_job(api: Api, caller: Who, project: str, job: str) -> StreamingResponse:
    """Server-sent events: the job whenever it changes, until it ends or for a minute."""
    changes = api.watch(caller, project, job)
    first = next(changes)  # so that an error gets its own status

    async def events() -> AsyncIterator[bytes]:
        async for seen in iterate_in_threadpool(chain([first], changes)):
            if seen:
                yield b"data: %b\n\n" % msgspec.json.encode(seen)
            else:
                await asyncio.sleep(WATCH_PAUSE)

    return StreamingResponse(events(), media_type="text/event-stream", headers={"x-accel-buffering": "no"})


@router.post("/{project}/jobs/{job}/cancel")
def cancel_job(api: Api, caller: Who, project: str, job: str) -> Job:
    """A job that has ended stays as it is."""
    return api.cancel(caller, project, job)


@router.get("/{project}/jobs/{job}/outputs/{name:path}", responses={200: {"content": _BYTES}})
def download_file(api: Api, caller: Who, project: str, job: str, name: str) -> StreamingResponse:
    output, chunks = api.download(caller, project, job, name)
    first = next(chunks, b"")  # so that an error gets its own status
    headers = {"content-length": str(output.size), "content-disposition": f"attachment; filename*=utf-8''{quote(name)}"}
    return StreamingResponse(chain([first], chunks), media_type="application/octet-stream", headers=headers)


@router.put("/{project}/tokens/{name}")
def issue_token(api: Api, caller: Who, project: str, name: str, body: Roles) -> Token:
    """Replaces a token of the same name. It is shown only now; the server keeps its hash."""
    return Token(api.issue_token(caller, project, name, body.roles))


@router.delete("/{project}/tokens/{name}")
def revoke_token(api: Api, caller: Who, project: str, name: str) -> dict[str, str]:
    api.revoke_token(caller, project, name)
    return {}
