"""The API as a client without Plait's own library meets it."""

import json

import grpc
import polars as pl
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from plait.domain.errors import InputError, NotFoundError, TooFastError, TooLargeError
from plait.wire.messages import MAX_REQUEST_BYTES, Verdicts
from plait.wire.v1 import gateway_pb2
from plait.wire.v1.common_pb2 import Chunk
from plait_services.runtime import live
from plait_services.runtime.peers import APIS
from servers import remote, stub, verdict


def test_a_job_from_upload_to_download(http):
    base = "/v1/projects/plain"
    assert http.put(base).status_code == 200
    upload = http.post(f"{base}/uploads", content=b"id,age\n01,40\n02,50\n").json()["id"]
    link = {"kind": "link", "inputs": [{"role": "data", "file": "wave 1.csv", "upload": upload}]}
    submitted = [http.post(f"{base}/jobs", json=job) for job in (link, {"kind": "export", "file": "t.csv"})]
    assert [reply.status_code for reply in submitted] == [202, 202]
    job = f"{base}/jobs/{submitted[1].json()['id']}"
    events = [json.loads(line[5:]) for line in http.get(f"{job}/events").text.split("\n\n") if line]
    assert events[-1]["state"] == "succeeded"
    assert http.get(f"{job}/outputs/t.csv").text == "source,id,age\nwave 1,01,40\nwave 1,02,50\n"

    first = http.get(f"{base}/jobs", params={"page_size": 1}).json()
    second = http.get(f"{base}/jobs", params={"page_token": first["next_page_token"]}).json()
    assert [page["jobs"][0]["kind"] for page in (first, second)] == ["export", "link"]
    assert second["next_page_token"] == ""


def test_pages_add_up_and_never_mix_two_revisions(http, hosted):
    url, rows, token = f"/v1/projects/{hosted.path}/listings/concepts", [], ""
    while (page := http.get(url, params={"page_size": 10, "page_token": token}).json())["next_page_token"]:
        rows, token = rows + page["rows"], page["next_page_token"]
    assert rows + page["rows"] == hosted.concepts().to_dicts()
    hosted.api.decide(Verdicts([verdict("synthetic_1995:ID", "synthetic_2005:SEX", "different")]))
    assert http.get(url, params={"page_token": token}).json()["code"] == "ABORTED"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("GET", "listings/tables", None, 404, "There are: sources"),
        ("GET", "listings/queue?acepted=true", None, 400, "no option 'acepted'"),
        ("GET", "listings/search", None, 400, "needs the option words"),
        ("GET", "listings/neighbours?top=many", None, 400, "option top"),
        ("GET", "listings/queue?page_size=-1", None, 400, "negative"),
        ("GET", "listings/neighbours?page_size=9999999999", None, 400, "page_size"),
        ("GET", "listings/queue?page_token=x", None, 400, "page token"),
        ("GET", "jobs/%00", None, 404, "no such job"),
        ("GET", "jobs/0/events", None, 404, "no such job"),
        ("GET", "nothing", None, 404, "Not Found"),
        ("POST", "jobs", b'{"kind": "link", "option": {}}', 400, "body.option"),
        ("POST", "jobs", b"{", 400, "JSON"),
        ("POST", "jobs", b'{"kind": "link", "inputs": [{"role": "data", "file": "\\ud800", "upload": ""}]}', 400, ""),
        ("POST", "decisions", b"{}", 400, "rows or a sheet"),
        ("PUT", "", b'{"settings": "kyes: id"}', 400, "kyes"),
        ("PUT", "tokens/a", b'{"roles": []}', 400, "one or more"),
    ],
)
def test_a_bad_request_is_told_why(http, hosted, method, path, body, status, words):
    url = f"/v1/projects/{hosted.path}/{path}".rstrip("/")
    reply = http.request(method, url, content=body, headers={"content-type": "application/json"})
    assert (reply.status_code, words in reply.json()["message"]) == (status, True), reply.text


def test_limits_of_size_and_rate(start_server, monkeypatch, tmp_path):
    monkeypatch.setattr(live, "_minute", lambda: 0)
    server = start_server(max_upload_bytes=1000, requests_per_minute=3)
    (project := remote(server.url)).configure()
    for each in (project, remote(server.grpc_url, project.path.name)):
        with pytest.raises(TooLargeError):
            each.api.upload(iter([b"x" * 600] * 2))
    with pytest.raises(TooLargeError):
        project.api.put_project("#" * MAX_REQUEST_BYTES)
    unfinished = gateway_pb2.UploadFileRequest(chunk=Chunk(project=project.path.name, content=b"x"))
    with pytest.raises(InputError, match="before its last chunk"):
        stub("gateway", server.grpc_url).call("UploadFile", iter([unfinished]))
    assert not [path for path in tmp_path.glob("server/artifacts/**/*") if path.is_file()]

    limited = remote(server.url, project.path.name, project.api.issue_token("ada", ["read"]))
    assert [limited.api.jobs("").jobs for _ in range(3)] == [[]] * 3
    with pytest.raises(TooFastError):
        limited.api.jobs("")
    monkeypatch.setattr(live, "_minute", lambda: 1)
    assert limited.api.jobs("").jobs == []


def test_health_and_reflection(server):
    names = [api.full_name for api in APIS.values()]
    with grpc.insecure_channel(server.grpc_url.removeprefix("grpc://"), [("grpc.enable_http_proxy", 0)]) as channel:
        assert set(names) < set(ProtoReflectionDescriptorDatabase(channel).get_services())
        for name in names:
            reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=name))
            assert reply.status == reply.SERVING


def test_old_files_expire_and_a_deleted_project_leaves_nothing(start_server, tmp_path):
    server = start_server(retention_hours=1e-9)
    (project := remote(server.url)).link({"wave": pl.DataFrame({"age": [40, 50]})})
    token = project.api.issue_token("ada", ["admin"])
    project.table()
    (folder,) = tmp_path.glob("server/artifacts/*")
    server.backend.projects.expire(folder.name)
    with pytest.raises(NotFoundError, match="expired"):
        project.fetch(project.api.jobs("").jobs[0], tmp_path)
    assert project.table()["age"].to_list() == [40, 50]

    project.api.delete_project()
    assert not folder.exists()
    project.configure()
    assert project.api.jobs("").jobs == []
    with pytest.raises(InputError, match="unknown or revoked"):
        remote(server.url, project.path.name, token).summary()
