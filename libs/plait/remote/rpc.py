"""The gateway over gRPC."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from plait.wire.messages import Decided, Job, JobPage, Listing, Page, Submission, Upload, Verdicts, from_proto, to_proto
from plait.wire.stubs import Stub
from plait.wire.v1 import common_pb2
from plait.wire.v1 import gateway_pb2 as api


class Rpc:
    def __init__(self, address: str, project: str, token: str, tls: bool, authority: Path | None) -> None:
        self._stub = Stub(
            api.DESCRIPTOR.services_by_name["GatewayService"], address, token, tls=tls, authority=authority
        )
        self._project = project

    def put_project(self, settings: str | None) -> None:
        self._call("PutProject", settings=settings)

    def delete_project(self) -> None:
        self._call("DeleteProject")

    def summary(self) -> dict[str, Any]:
        return from_proto(self._call("GetSummary").summary, dict)

    def page(self, listing: Listing) -> Page:
        page = self._stub.call("ListRows", to_proto({"listing": listing}, api.ListRowsRequest)).page
        return Page(page.arrow, page.total, page.revision, page.next_page_token)

    def decide(self, verdicts: Verdicts) -> Decided:
        return from_proto(self._call("Decide", verdicts=verdicts), Decided)

    def upload(self, chunks: Iterator[bytes]) -> Upload:
        def requests() -> Iterator[api.UploadFileRequest]:
            for content in chunks:
                yield api.UploadFileRequest(chunk=common_pb2.Chunk(project=self._project, content=content))
            yield api.UploadFileRequest(chunk=common_pb2.Chunk(project=self._project, last=True))

        return from_proto(self._stub.call("UploadFile", requests(), 6 * 3600).upload, Upload)

    def download(self, job: str, name: str) -> Iterator[bytes]:
        request = api.DownloadFileRequest(project=self._project, job=job, name=name)
        return (reply.content for reply in self._stub.stream("DownloadFile", request))

    def submit(self, submission: Submission) -> Job:
        return from_proto(self._call("SubmitJob", submission=submission).job, Job)

    def jobs(self, page_token: str) -> JobPage:
        return from_proto(self._call("ListJobs", page_token=page_token), JobPage)

    def watch(self, job: str) -> Iterator[Job]:
        request = api.WatchJobRequest(project=self._project, job=job)
        return (from_proto(reply.job, Job) for reply in self._stub.stream("WatchJob", request, 600))

    def cancel(self, job: str) -> Job:
        return from_proto(self._call("CancelJob", job=job).job, Job)

    def issue_token(self, name: str, roles: Sequence[str]) -> str:
        return str(self._call("IssueToken", name=name, roles=roles).token)

    def revoke_token(self, name: str) -> None:
        self._call("RevokeToken", name=name)

    def _call(self, method: str, **fields: object) -> Any:
        return self._stub.call(method, to_proto({"project": self._project, **fields}, getattr(api, f"{method}Request")))
