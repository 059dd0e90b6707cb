"""Requests generated from the OpenAPI spec, valid or not, never make the server fail."""

import os
from contextlib import suppress

import pytest
import schemathesis
from fastapi.openapi.utils import get_openapi
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from plait import InputError
from plait.wire import operations
from plait.wire.messages import ACTIVE, Listing, Submission
from plait_services.review import routes
from plait_services.runtime.kinds import _KINDS
from servers import ROOT_TOKEN, eventually, remote

ROUNDS = int(os.environ.get("PLAIT_FUZZ_ROUNDS", "25"))
seeded = settings(max_examples=ROUNDS, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=3,
)


@pytest.fixture
def project(server, small_studies, caplog):
    (project := remote(server.url)).link(*small_studies)
    yield project
    eventually(lambda: not any(job.state in ACTIVE for job in project.api.jobs("").jobs))
    errors = [record.exc_info[1] for record in caplog.get_records("call") + caplog.records if record.exc_info]
    assert not errors


def test_generated_requests(server, http, project):
    published, statuses = http.get("/openapi.json").json(), set()
    page = get_openapi(title="The review page's own routes", version="1", routes=routes._views.routes)
    specs = [schemathesis.openapi.from_dict(each) for each in (published, page)]
    # Left to chance, nearly every request would stop at "no such project".
    real = {"project": [project.path.name], "job": [project.api.jobs("").jobs[0].id], "name": [*operations.LISTINGS]}
    for operation in (each.ok() for spec in specs for each in spec.get_all_operations()):
        for mode in schemathesis.GenerationMode:

            @seeded
            @given(operation.as_strategy(generation_mode=mode), st.data())
            def send(case, data):
                if (case.method, case.path) != ("DELETE", "/v1/projects/{project}"):
                    for name in real.keys() & set(case.path_parameters or ()):
                        choices = [*real[name] * 3, case.path_parameters[name]]
                        case.path_parameters[name] = data.draw(st.sampled_from(choices))
                reply = case.call(base_url=server.url, headers={"authorization": f"Bearer {ROOT_TOKEN}"})
                assert reply.status_code < 500, reply.text
                statuses.add(reply.status_code)

            if mode == "positive" or operation.path_parameters or operation.query:
                send()
    assert {200, 400, 404} <= statuses


@pytest.mark.parametrize("protocol", ["url", "grpc_url"])
def test_any_value_for_any_option(server, project, protocol):
    """The spec cannot say what options hold, since that depends on the listing or the kind of job."""
    api, answered = remote(getattr(server, protocol), project.path.name).api, []
    light = [name for name in _KINDS if name not in ("train", "remove", "link")]
    for name in (*operations.LISTINGS, *light):
        known = list(_KINDS[name].options or ()) if name in ("fuse", "study") else list(operations._options(name))
        needed = {"search": {"words": "age"}, "trace": {"column": "AGE", "row": 1}}.get(name, {})
        needed = (
            {"recipient": "synthetic_1995", "donor": "synthetic_2005", "take": "diabetes"} if name == "fuse" else needed
        )

        @settings(seeded, max_examples=ROUNDS // 2)
        @given(st.dictionaries(st.sampled_from(known or ["x"]), st.integers() | values, min_size=1, max_size=1))
        def send(name, needed, options):
            with suppress(InputError):
                if name in operations.LISTINGS:
                    answered.append(api.page(Listing(project.path.name, name, needed | options)))
                else:
                    answered.append(project.wait(api.submit(Submission(name, needed | options, file="t.csv")).id))

        send(name, needed)
    assert answered
