"""`plait serve` as its users start it."""

import json
import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import polars as pl
import pytest
from click.testing import CliRunner

from plait import InputError, PlaitError, Project
from plait.cli import main
from plait.domain.errors import UnavailableError
from plait.wire.messages import Submission
from servers import ROOT_TOKEN, embedded_server, remote


@contextmanager
def serving(folder):
    command = [sys.executable, "-m", "plait", "serve", "--folder", folder / "server", "--port", "0", "--grpc-port", "0"]
    with (
        (folder / "log").open("a") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as child,
    ):
        try:
            printed = ""
            while "Serving" not in printed:
                printed += (line := child.stdout.readline())
                assert line, (folder / "log").read_text()
            yield printed
        finally:
            child.terminate()
    assert child.returncode == 0


def test_a_first_start_and_a_restart(tmp_path):
    with serving(tmp_path) as printed:
        token, url = re.search(r"PLAIT_TOKEN=(\S+)\nServing on (\S+)", printed).groups()
        assert url.startswith("http://127.0.0.1:")
        runner = CliRunner(env={"PLAIT_TOKEN": token, "PLAIT_SERVER": url})
        (tmp_path / "wave.csv").write_text("age\n40\n")
        assert runner.invoke(main, ["link", str(tmp_path / "wave.csv")]).exit_code == 0
        granted = runner.invoke(main, ["admin", "grant", "ada", "--role", "read"]).stdout.strip()
        assert "succeeded" in runner.invoke(main, ["admin", "jobs"]).stdout
    assert {json.loads(line)["service"] for line in (tmp_path / "log").read_text().splitlines()} == {"all"}
    with embedded_server(tmp_path / "server", root_token="") as again:
        assert again.backend.tokens.first_root_token() is None
        assert remote(again.url, "plait-project", granted).summary().rows == 1


@pytest.mark.parametrize(
    ("words", "environment", "message"),
    [
        ("serve --host plait.invalid", {}, "unencrypted"),
        ("serve", {"PLAIT_ROOT_TOKEN": "short"}, "at least 32"),
        ("serve", {"PLAIT_SLOTS": "none"}, "PLAIT_SLOTS: Expected `int`"),
        ("serve --service graph", {}, "needs PLAIT_DATABASE_URL"),
        ("show queue --server localhost:1", {}, "address is like"),
        ("show queue --server http://localhost:1", {"PLAIT_TOKEN": None}, "PLAIT_TOKEN"),
        ("admin jobs", {}, "--server"),
    ],
)
def test_unsafe_or_incomplete_settings_are_refused(words, environment, message):
    result = CliRunner(env=environment).invoke(main, words.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_a_client_will_not_send_a_token_unencrypted():
    with pytest.raises(InputError, match="unencrypted"):
        remote("http://plait.invalid")  # making a client connects to nothing


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for setting in ("port", "grpc_port"):
            server = embedded_server(tmp_path, **{setting: taken.getsockname()[1]})
            with pytest.raises(PlaitError, match="Cannot serve"), server:
                pass


def test_tls(start_server, tmp_path, monkeypatch):
    key, certificate = str(tmp_path / "key"), str(tmp_path / "certificate")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    server = start_server(tls_cert=certificate, tls_key=key)
    for url in (server.url, server.grpc_url):
        for refused in (url, url.replace("s://", "://")):
            with pytest.raises(UnavailableError):
                remote(refused, patience=0).configure()
        with monkeypatch.context() as trusting:
            trusting.setenv("PLAIT_TLS_CA", certificate)
            remote(url).configure()
    assert len(server.backend.projects.all()) == 2


def test_a_project_folder_served_in_place(start_server, tmp_path):
    (folder := Project(tmp_path / "project")).link({"wave": pl.DataFrame({"age": [40, 50], "name": ["a", "b"]})})
    (folder.path / "plait.yaml").write_text("identifiers: [name]")
    served = remote(start_server(project_folder=str(folder.path)).url, "local", ROOT_TOKEN)
    assert served.table().columns == ["source", "age"]
    upload = served.upload("data", pl.DataFrame({"age": [60], "name": ["c"]}), "wave")
    folder.summary()  # a command tidies the folder, and must leave the server's files alone
    served.run(Submission("link", inputs=[upload]))
    assert folder.table()["age"].to_list() == [60]
    with pytest.raises(PlaitError, match="Another server"):
        start_server(project_folder=str(folder.path))
