"""Servers and data for the tests of the API."""

import secrets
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
