import shutil

import httpx2
import pytest

from plait_services.review.local import Entrance
from servers import ROOT_TOKEN, embedded_server, remote, verdict

SIGNED = {"authorization": f"Bearer {ROOT_TOKEN}"}


@pytest.fixture(scope="module")
def local(undisturbed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    server = embedded_server(folder, project_folder=str(shutil.copytree(undisturbed.path, folder / "project")))
    entrance = Entrance(server.app, ROOT_TOKEN, "first", "project")
    with server, httpx2.Client(base_url=server.url, trust_env=False) as http:
        yield http, entrance, server.url


def test_the_local_server_refuses_other_hosts_and_origins(local):
    http, _, url = local

    def status(**headers):
        return http.get("/review/api/local/overview", headers=SIGNED | headers).status_code

    assert [status(), status(origin=url), status(host="localhost:9", origin="http://localhost:9")] == [200] * 3
    assert [status(host="plait.example"), status(origin="http://plait.example"), status(origin="null")] == [403] * 3
    assert status(origin="http://127.0.0.1:9") == 403


def test_the_browsers_way_in_works_once(local):
    http, entrance, _ = local
    assert [ROOT_TOKEN in http.get(entrance.once).headers["location"] for _ in range(2)] == [True, False]


def test_the_page_has_a_strict_policy_and_serves_only_its_files(local):
    http, *_ = local
    policy = http.get("/review/").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy
    assert [http.get(f"/review/{name}").status_code for name in ("main.js", "..%2Froutes.py", "a.js")] == [
        200,
        404,
        404,
    ]


def test_views_need_a_token_and_previews_the_role_review(local):
    http, _, url = local
    reader = {"authorization": f"Bearer {remote(url, 'local').api.issue_token('reader', ['read'])}"}
    key = {"source": "synthetic_1995", "variable": "SEX"}

    def status(edits, headers=reader, project="local", **changed):
        return http.post(f"/review/api/{project}/rules", params=key | changed, json=edits, headers=headers).status_code

    edit = key | {"code": "1", "harmonized_code": "3"}
    assert [status([]), status([], {}), status([], project="other"), status([edit])] == [200, 401, 403, 403]
    assert [status([edit], SIGNED), status([key], SIGNED), status([], variable="none")] == [200, 400, 404]
    assert http.post("/review/api/local/queue", json={"count": 10**6}, headers=reader).status_code == 400


def test_a_stale_verdict_on_the_same_chains_is_a_conflict(local):
    http, *_ = local

    def decide(reviewer, a, word, revision):
        body = {"rows": [verdict(a, "synthetic_2015:smoking", word)], "revision": revision, "reviewer": reviewer}
        return http.post("/v1/projects/local/decisions", json=body, headers=SIGNED)

    assert decide("first", "synthetic_2005:SMOKE", "same", 0).status_code == 200
    stale = decide("second", "synthetic_1995:SMOKE", "different", 0)
    assert (stale.status_code, "first at" in stale.text) == (409, True)
    assert decide("second", "synthetic_1995:SMOKE", "different", 1).status_code == 200
