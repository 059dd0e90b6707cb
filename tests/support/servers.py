"""Servers and data for the tests of the API."""

import secrets
import shutil
import socket
import time
import uuid
from contextlib import ExitStack

import pytest

ROOT_TOKEN = secrets.token_hex(32)


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


def embedded_server(folder, **settings):
    from plait_services.runtime.config import Config
    from plait_services.server import Server

    return Server(Config(**{"folder": str(folder), "port": 0, "grpc_port": 0, "root_token": ROOT_TOKEN} | settings))


def remote(url, name=None, token=ROOT_TOKEN, **options):
    """A project on a server; a new one unless it is named."""
    from plait import RemoteProject

    return RemoteProject(url, name or f"p{uuid.uuid4().hex[:12]}", token, **options)


def verdict(a, b, word, **more):
    """A row of a queue sheet, from two `source:variable`."""
    keys = "source_a", "variable_a", "source_b", "variable_b", "verdict"
    return dict(zip(keys, (*a.split(":"), *b.split(":"), word), strict=True)) | more


def stub(service, url, token=ROOT_TOKEN):
    from plait.wire.stubs import Stub
    from plait_services.runtime.peers import APIS

    return Stub(APIS[service], url.removeprefix("grpc://"), token)


def link_inputs(project, folder, codebook):
    """Uploads what `link` would, for a job that the test submits itself."""
    project.configure()
    data = [project.upload("data", file) for file in sorted(folder.iterdir()) if file != codebook]
    return [*data, project.upload("codebook", codebook)]


def provoke_errors_with(marker, project, folder):
    """Sends data full of the marker down the normal path and several wrong ones. Returns what the server said."""
    import polars as pl

    from plait import PlaitError
    from plait.wire.messages import Verdicts

    cells = [f"{marker}{row}" for row in range(40)]
    frame = pl.DataFrame({"id": cells, "note": cells, "age": range(40)})
    project.link({"first": frame, "second": frame})
    assert marker in project.table(identifiers=True).write_csv()
    (ragged := folder / "ragged.csv").write_text(f"a,b\n1,2\n{marker},2,{marker},{marker}\n" + "1,2\n" * 50)
    (broken := folder / "broken.parquet").write_text(marker * 100)
    said = []
    for call in (
        lambda: project.link(ragged),
        lambda: project.link(broken),
        lambda: project.link({"third": {"a": pl.concat([frame, frame]), "b": pl.concat([frame, frame])}}),
        lambda: project.decide(frame),
        lambda: project.api.decide(Verdicts([{"verdict": [marker]}])),
        lambda: project.fuse(frame, frame, folder / "out.csv", take="note", on="id", method="linear"),
    ):
        with pytest.raises(PlaitError) as error:
            call()
        said.append(str(error.value))
    return "\n".join([*said, repr(project.api.jobs(""))])


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with embedded_server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def start_server(tmp_path):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(embedded_server(tmp_path / "server", **settings))


@pytest.fixture(scope="session")
def small_studies(tmp_path_factory):
    """The data folder and the codebook, as `link` takes them."""
    from plait.synthetic import write_studies

    write_studies(folder := tmp_path_factory.mktemp("studies"))
    return folder, folder / "codebook.csv"


@pytest.fixture(scope="session")
def undisturbed(small_studies, tmp_path_factory):
    """The small studies, linked in a folder. Tests must not change it."""
    from plait import Project

    (project := Project(tmp_path_factory.mktemp("undisturbed") / "project")).link(*small_studies)
    return project


@pytest.fixture
def unreviewed(undisturbed, tmp_path):
    """A copy of those, which a test may change."""
    from plait import Project

    return Project(shutil.copytree(undisturbed.path, tmp_path / "project"))


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Six services on Kafka, PostgreSQL, Redis, S3 and two Ray nodes."""
    from local_cluster import LocalCluster

    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("Cluster tests need a network of their own. Run: make test-cluster")
    settings = {"root_token": ROOT_TOKEN, "lease_seconds": 8, "attempts": 3, "encode_workers": 2, "drain_seconds": 1}
    with LocalCluster(tmp_path_factory.mktemp("cluster"), **settings) as running:
        yield running
