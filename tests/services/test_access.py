"""Every route and RPC, called by those who may not."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from google.protobuf.message_factory import GetMessageClass

from plait.domain.errors import DeniedError, InputError, NotFoundError, UnauthenticatedError
from plait.wire.messages import Input, Submission, Verdicts, to_proto
from plait_services.review.routes import _views
from plait_services.runtime.peers import APIS
from servers import remote, stub, verdict

# The roles, beside admin, that get past each call's check. The job and the output are an export's.
ANY = {"read", "review", "export"}
ALLOWED = {
    **dict.fromkeys(["ListProjects", "GetSummary", "ListRows", "GetJob", "ListJobs", "WatchJob"], ANY),
    **dict.fromkeys(["DescribeGraphs", "Encode", "Search", "ListMatches"], ANY),
    **dict.fromkeys(["UploadFile", "PutFile"], frozenset({"review", "export"})),
    **dict.fromkeys(["SubmitJob", "DownloadFile", "GetFile", "Fuse", "Study"], frozenset({"export"})),
    **dict.fromkeys(["PutProject", "DeleteProject", "CancelJob", "IssueToken", "RevokeToken", "Publish", "Train"], ()),
    "Decide": {"review"},
}


@pytest.fixture(scope="module")
def tokens(server, hosted):
    (other := remote(server.url)).configure()
    issued = {role: hosted.api.issue_token(role, [role]) for role in sorted(ANY)}
    revoked = hosted.api.issue_token("gone", ["admin"])
    hosted.api.revoke_token("gone")
    return issued | {"none": "", "revoked": revoked, "stranger": other.api.issue_token("stranger", ["admin"])}


@pytest.fixture(scope="module")
def export(hosted):
    return hosted.run(Submission("export", file="table.csv")).id


def expected(call, who):
    if who in ("none", "revoked"):
        return "unauthenticated"
    return "passed" if who in ALLOWED[call] or call == "ListProjects" else "denied"


def test_every_route(http, hosted, tokens, export):
    bodies = {"SubmitJob": {"kind": "export"}, "Decide": {}, "IssueToken": {"roles": ["admin"]}}
    routes = [(path, *each) for path, own in http.get("/openapi.json").json()["paths"].items() for each in own.items()]
    seen = set()
    for path, method, about in routes:
        call = about["operationId"].title().replace("_", "")
        url = path.replace("{name}", "queue" if call == "ListRows" else "table.csv")
        url = url.replace("{project}", hosted.path.name).replace("{job}", export)
        for who, token in tokens.items():
            if call in ALLOWED:
                headers = {"authorization": f"Bearer {token}".strip()}
                status = http.request(method, url, json=bodies.get(call), headers=headers).status_code
                assert status < 500
                assert {401: "unauthenticated", 403: "denied"}.get(status, "passed") == expected(call, who), (call, who)
                seen.add(call)
    assert seen == {method.name for method in APIS["gateway"].methods}


def test_every_view_of_the_review_page(http, hosted, tokens):
    pair = {"source_a": "synthetic_1995", "variable_a": "SEX", "source_b": "synthetic_2005", "variable_b": "SEX"}
    query = pair | {"source": "synthetic_1995", "variable": "WT", "unit": "kg", "probability": 0.5}
    needs = {"review_samples": {"export"}, "review_files": set()}
    for route in _views.routes:
        url, (method,) = route.path.format(project=hosted.path.name), route.methods
        body = {} if route.name == "review_queue" else [] if method == "POST" else None
        for who, token in tokens.items():
            reply = http.request(
                method, url, params=query, json=body, headers={"authorization": f"Bearer {token}".strip()}
            )
            wanted = 401 if who in ("none", "revoked") else 200 if who in needs.get(route.name, ANY) else 403
            assert reply.status_code == wanted, (route.name, who)


@pytest.mark.parametrize("service", APIS)
def test_every_rpc(server, hosted, tokens, export, service):
    project = {"project": hosted.path.name}
    fields = project | {"job": export, "name": "table.csv", "chunk": project, "submission": {"kind": "export"}}
    fields["listing"] = project | {"name": "queue"}
    for who, token in tokens.items():
        client = stub(service, server.grpc_url, token)
        for method in APIS[service].methods:
            own = {name: value for name, value in fields.items() if name in method.input_type.fields_by_name}
            request = to_proto(own, GetMessageClass(method.input_type))
            try:
                if method.server_streaming:
                    list(client.stream(method.name, request))
                else:
                    client.call(method.name, iter([request]) if method.client_streaming else request)
                outcome = "passed"
            except InputError as error:
                outcome = {UnauthenticatedError: "unauthenticated", DeniedError: "denied"}.get(type(error), "passed")
            assert outcome == expected(method.name, who), (method.name, who)


def test_rows_of_data_need_the_export_role(server, hosted, tokens, tmp_path):
    reviewer = remote(server.url, hosted.path.name, tokens["review"])
    for call in (reviewer.table, lambda: reviewer.trace("AGE", 1), lambda: reviewer.remove("synthetic_1995")):
        with pytest.raises(DeniedError):
            call()
    assert reviewer.report(tmp_path / "report.html").sources == 3


def test_a_project_cannot_reach_another(server, http, hosted, tokens, export, small_studies):
    headers = {"authorization": f"Bearer {tokens['stranger']}"}
    (own,) = http.get("/v1/projects", headers=headers).json()["projects"]
    stranger = remote(server.url, own, tokens["stranger"])
    with pytest.raises(NotFoundError):
        list(stranger.api.download(export, "table.csv"))
    with pytest.raises(NotFoundError, match="no such upload"):
        stranger.api.submit(Submission("link", inputs=[hosted.upload("codebook", small_studies[1])]))
    with pytest.raises(DeniedError):
        remote(server.url, "new", tokens["stranger"]).configure()


def test_a_reviewer_signs_with_the_tokens_name(server, hosted, tokens):
    reviewer = remote(server.url, hosted.path.name, tokens["review"])
    row = verdict("synthetic_1995:ID", "synthetic_2005:SMOKE", "different", reviewer="someone else")
    with pytest.raises(DeniedError):
        reviewer.api.decide(Verdicts([row], reviewer="someone else"))
    reviewer.api.decide(Verdicts([row]))
    assert reviewer.decisions()["reviewer"][-1] == "review"


def test_only_hashes_of_tokens_are_stored(server, tokens):
    with closing(sqlite3.connect(Path(server.config.folder, "plait.sqlite"))) as database:
        stored = repr(database.execute("SELECT * FROM token").fetchall())
    assert "stranger" in stored
    assert tokens["stranger"].removeprefix("plait_") not in stored


def test_a_client_cannot_name_a_path_or_a_model(hosted, small_studies, tmp_path):
    upload = hosted.upload("data", small_studies[1]).upload
    for submission in (
        Submission("link", {"data": str(tmp_path)}),
        Submission("link", {"encoder": str(tmp_path)}),
        Submission("link", {"encoder": ["default", "someone/model"]}),
        Submission("link", inputs=[Input("data", "../a.csv", upload)]),
        Submission("link", inputs=[Input("data", "a.csv", upload, folder="..")]),
        Submission("link", inputs=[Input("data", "a.csv", "../../plait.sqlite")]),
        Submission("link", {"method": "hgnn", "graph": {"dimension": 10**9}}),
        Submission("export", file=str(tmp_path / "table.csv")),
        Submission("export", {"path": str(tmp_path / "table.csv")}, file="table.csv"),
        Submission("fuse", {"output": str(tmp_path / "table.csv")}, file="table.csv"),
        Submission("_publish"),
    ):
        with pytest.raises(InputError):
            hosted.api.submit(submission)
    with pytest.raises(InputError, match="no option 'table'"):
        hosted.trace("AGE", 1, tmp_path / "table.csv")
    with pytest.raises(InputError, match="No source"):
        hosted.fuse(str(small_studies[1]), "synthetic_2005", tmp_path / "out.csv", take="AGE")
