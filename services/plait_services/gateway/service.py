"""The gateway's gRPC face."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain

from plait.wire.messages import Listing, Submission, Verdicts, from_proto, to_proto
from plait.wire.v1 import gateway_pb2 as api
from plait.wire.v1.common_pb2 import Page
from plait_services.gateway.operations import WATCH_PAUSE, Gateway
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend


class Service:
    def __init__(self, backend: Backend) -> None:
        self.gateway = Gateway(backend)

    def PutProject(self, request: api.PutProjectRequest, caller: Caller) -> api.PutProjectResponse:
        self.gateway.put_project(caller, request.project, request.settings if request.HasField("settings") else None)
        return api.PutProjectResponse()

    def ListProjects(self, request: api.ListProjectsRequest, caller: Caller) -> api.ListProjectsResponse:
        return to_proto(self.gateway.projects(caller, request.page_size, request.page_token), api.ListProjectsResponse)

    def DeleteProject(self, request: api.DeleteProjectRequest, caller: Caller) -> api.DeleteProjectResponse:
        self.gateway.delete_project(caller, request.project)
        return api.DeleteProjectResponse()

    def GetSummary(self, request: api.GetSummaryRequest, caller: Caller) -> api.GetSummaryResponse:
        return to_proto({"summary": self.gateway.summary(caller, request.project)}, api.GetSummaryResponse)

    def ListRows(self, request: api.ListRowsRequest, caller: Caller) -> api.ListRowsResponse:
        page = self.gateway.page(caller, from_proto(request.listing, Listing))
        return api.ListRowsResponse(page=Page(**asdict(page)))

    def Decide(self, request: api.DecideRequest, caller: Caller) -> api.DecideResponse:
        decided = self.gateway.decide(caller, request.project, from_proto(request.verdicts, Verdicts))
        return api.DecideResponse(**asdict(decided))

    def UploadFile(self, requests: Iterator[api.UploadFileRequest], caller: Caller) -> api.UploadFileResponse:
        first = next(requests, api.UploadFileRequest())
        upload = self.gateway.upload(caller, first.chunk.project, (each.chunk for each in chain([first], requests)))
        return to_proto({"upload": upload}, api.UploadFileResponse)

    def DownloadFile(self, request: api.DownloadFileRequest, caller: Caller) -> Iterator[api.DownloadFileResponse]:
        _, chunks = self.gateway.download(caller, request.project, request.job, request.name)
        return (api.DownloadFileResponse(content=chunk) for chunk in chunks)

    def SubmitJob(self, request: api.SubmitJobRequest, caller: Caller) -> api.SubmitJobResponse:
        job = self.gateway.submit(caller, request.project, from_proto(request.submission, Submission))
        return to_proto({"job": job}, api.SubmitJobResponse)

    def GetJob(self, request: api.GetJobRequest, caller: Caller) -> api.GetJobResponse:
        return to_proto({"job": self.gateway.job(caller, request.project, request.job)}, api.GetJobResponse)

    def ListJobs(self, request: api.ListJobsRequest, caller: Caller) -> api.ListJobsResponse:
        jobs = self.gateway.jobs(caller, request.project, request.page_size, request.page_token)
        return to_proto(jobs, api.ListJobsResponse)

    def WatchJob(self, request: api.WatchJobRequest, caller: Caller) -> Iterator[api.WatchJobResponse]:
        for job in self.gateway.watch(caller, request.project, request.job):
            if job:
                yield to_proto({"job": job}, api.WatchJobResponse)
            else:
                time.sleep(WATCH_PAUSE)

    def CancelJob(self, request: api.CancelJobRequest, caller: Caller) -> api.CancelJobResponse:
        return to_proto({"job": self.gateway.cancel(caller, request.project, request.job)}, api.CancelJobResponse)

    def IssueToken(self, request: api.IssueTokenRequest, caller: Caller) -> api.IssueTokenResponse:
        return api.IssueTokenResponse(
            token=self.gateway.issue_token(caller, request.project, request.name, request.roles)
        )

    def RevokeToken(self, request: api.RevokeTokenRequest, caller: Caller) -> api.RevokeTokenResponse:
        self.gateway.revoke_token(caller, request.project, request.name)
        return api.RevokeTokenResponse()
