"""Requests generated from the OpenAPI spec, valid or not, never make the server fail."""

import os
from contextlib import suppress
from itertools import product

import pytest
import schemathesis
from fastapi.openapi.utils import get_openapi
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from plait import PlaitError
from plait.wire import operations
from plait.wire.messages import ACTIVE, Listing, Submission
from plait_services.review import routes
from plait_services.runtime.kinds import _KINDS
from servers import ROOT_TOKEN, eventually, remote

ROUNDS = int(os.environ.get("PLAIT_FUZZ_ROUNDS", "25"))
seeded = settings(max_examples=ROUNDS, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
ODD = (-1, 0, 1, 2**63, 10**30, 1e308, "", "\0", [[]], {"top": 2**63})
NEEDED = {
    "search": {"words": "age"},
    "trace": {"column": "AGE", "row": 1},
    "fuse": {"recipient": "synthetic_1995", "donor": "synthetic_2005", "take": "Q7__synthetic_2005", "report": False},
}


@pytest.fixture
def project(server, small_studies, caplog):
    """Fails if the server met any error that it did not expect."""
    (project := remote(server.url)).link(*small_studies)
    yield project
    eventually(lambda: not any(job.state in ACTIVE for job in project.api.jobs("").jobs))
    assert not {repr(record.exc_info[1]) for record in caplog.get_records("call") if record.exc_info}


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


def test_odd_values_for_every_option(project):
    """The spec cannot say what options hold, since that depends on the listing or the kind of job."""
    api, answered = project.api, set()
    for name in (*operations.LISTINGS, *_KINDS):
        for option, value in product(options_of(name), ODD):
            options = NEEDED.get(name, {}) | {option: value}
            with suppress(PlaitError):
                if name in operations.LISTINGS:
                    api.page(Listing(project.path.name, name, options))
                else:
                    project.wait(api.submit(Submission(name, options, file="t.csv")).id)
                answered.add(name)
    assert {"neighbours", "search", "export", "link", "fuse"} <= answered


def options_of(name):
    types = _KINDS[name].options if name in _KINDS else None
    return operations._options(name) if types is None else types
