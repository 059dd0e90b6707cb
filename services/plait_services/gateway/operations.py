"""What the gateway does, whichever protocol asks. Every method checks the caller's role."""

import time
from collections.abc import Iterable, Iterator, Sequence

from plait.domain.errors import InputError, NotFoundError
from plait.domain.summary import Summary
from plait.wire.messages import (
    ACTIVE,
    Decided,
    Job,
    JobPage,
    Listing,
    Output,
    Page,
    ProjectPage,
    Submission,
    Upload,
    Verdicts,
    to_proto,
)
from plait.wire.names import check_name
from plait.wire.v1.common_pb2 import Chunk
from plait.wire.v1.index_pb2 import ListMatchesRequest
from plait.wire.v1.ingestion_pb2 import GetFileRequest, PutFileRequest
from plait_services.gateway.decisions import Decisions
from plait_services.runtime import kinds
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.database import hold
from plait_services.runtime.listing import MATCHES, Listings, page_size, role_for
from plait_services.runtime.project import OpenProjects
from plait_services.runtime.telemetry import note

WATCH_PAUSE = 0.05
_WATCH_SECONDS = 60
_UPLOAD_SECONDS = 6 * 3600


class Gateway:
    def __init__(self, backend: Backend) -> None:
        self.backend, self.open_projects = backend, OpenProjects(backend)
        self._find = backend.projects.find
        self._listings, self._decisions = Listings(self.open_projects), Decisions(backend, self.open_projects)

    def put_project(self, caller: Caller, project: str, settings: str | None) -> None:
        if caller.is_root:
            self.backend.projects.create(project)
        hosted = self._find(caller, project, "admin")
        if settings is not None:
            self.backend.projects.configure(hosted, settings)

    def projects(self, caller: Caller, size: int, page_token: str) -> ProjectPage:
        if not caller.is_root:
            return ProjectPage([caller.project], "")
        after, size = page_token and check_name(page_token, "page"), page_size(size)
        names = [each.name for each in self.backend.projects.all(after, size + 1)]
        return ProjectPage(names[:size], names[size - 1] if len(names) > size else "")

    def delete_project(self, caller: Caller, project: str) -> None:
        self.backend.projects.delete(self._find(caller, project, "admin"))
        note("project deleted", project=project, caller=caller.name)

    def summary(self, caller: Caller, project: str) -> Summary:
        with self.open_projects.using(self._find(caller, project, "read")) as opened:
            opened.read()
            return opened.summary()

    def page(self, caller: Caller, listing: Listing) -> Page:
        caller.require(listing.project, "read")
        hosted = self._find(caller, listing.project, role := role_for(listing))
        if role == "export":
            note("rows read", project=listing.project, listing=listing.name, caller=caller.name)
        if listing.name not in MATCHES:
            return self._listings.page(hosted, listing)
        page = self.backend.peers["index"].call("ListMatches", to_proto({"listing": listing}, ListMatchesRequest)).page
        return Page(page.arrow, page.total, page.revision, page.next_page_token)

    def decide(self, caller: Caller, project: str, verdicts: Verdicts) -> Decided:
        return self._decisions.decide(caller, self._find(caller, project, "review"), verdicts)

    def upload(self, caller: Caller, project: str, chunks: Iterable[Chunk]) -> Upload:
        self._find(caller, project, caller.role_to_upload())
        # Each chunk is made anew, so that none names another project than the one just checked.
        requests = (PutFileRequest(chunk=Chunk(project=project, content=c.content, last=c.last)) for c in chunks)
        stored = self.backend.peers["ingestion"].call("PutFile", requests, _UPLOAD_SECONDS).upload
        return Upload(stored.id, stored.size)

    def download(self, caller: Caller, project: str, job: str, name: str) -> tuple[Output, Iterator[bytes]]:
        _, output = kinds.output(self.backend, caller, project, _job_id(job), name)
        note("output downloaded", project=project, job=job, caller=caller.name)
        replies = self.backend.peers["ingestion"].stream("GetFile", GetFileRequest(project=project, job=job, name=name))
        return output, (reply.content for reply in replies)

    def submit(self, caller: Caller, project: str, submission: Submission) -> Job:
        return kinds.submit(self.backend, caller, project, submission)

    def job(self, caller: Caller, project: str, job: str) -> Job:
        return self.backend.jobs.get(self._find(caller, project, "read").id, _job_id(job))

    def jobs(self, caller: Caller, project: str, size: int, page_token: str) -> JobPage:
        hosted, size = self._find(caller, project, "read"), page_size(size)
        if page_token and not (page_token.isdecimal() and len(page_token) < 18):
            raise InputError("The page token is not one that this listing gave.")
        found = self.backend.jobs.newest(hosted.id, int(page_token) if page_token else None, size + 1)
        return JobPage([job for _, job in found[:size]], str(found[size - 1][0]) if len(found) > size else "")

    def watch(self, caller: Caller, project: str, job: str) -> Iterator[Job | None]:
        """The job at each change, until it ends or for a minute. At a None, wait for WATCH_PAUSE."""
        hosted, deadline, last = self._find(caller, project, "read"), time.monotonic() + _WATCH_SECONDS, None
        while time.monotonic() < deadline:
            if (seen := self.backend.jobs.get(hosted.id, _job_id(job))) != last:
                yield (last := seen)
            if seen.state not in ACTIVE:
                return
            # A job that is soon done is seen at once; a long one is looked at less often.
            yield from [None] * (1 if time.monotonic() < deadline - _WATCH_SECONDS + 2 else 4)

    def cancel(self, caller: Caller, project: str, job: str) -> Job:
        found = self.job(caller, project, job)
        role = kinds.kind_of(found.kind).role if found.caller == caller.name else "admin"
        return self.backend.jobs.cancel(self._find(caller, project, role).id, job)

    def issue_token(self, caller: Caller, project: str, name: str, roles: Sequence[str]) -> str:
        hosted = self._find(caller, project, "admin")
        with self.backend.engine.begin() as connection:
            hold(connection, hosted.id)
            token = self.backend.tokens.issue(connection, project, check_name(name, "token"), roles)
        note("token issued", project=project, name=name, roles=list(roles), caller=caller.name)
        return token

    def revoke_token(self, caller: Caller, project: str, name: str) -> None:
        self._find(caller, project, "admin")
        self.backend.tokens.revoke(project, check_name(name, "token"))
        note("token revoked", project=project, name=name, caller=caller.name)


def _job_id(text: str) -> str:
    if not (text.isascii() and text.isalnum()):
        raise NotFoundError("The project has no such job.")
    return text
