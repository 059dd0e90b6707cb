"""Faults within one process. tests/cluster has those that need real servers."""

import errno
import logging
import threading
from pathlib import Path

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from polars.testing import assert_frame_equal
from prometheus_client import REGISTRY
from prometheus_client.openmetrics.exposition import generate_latest

from plait import PlaitError
from plait.adapters.shared_artifacts import SharedArtifacts
from plait.stages import recipes
from plait.wire.messages import Submission, Verdicts
from plait_services.graph import service as graph
from plait_services.runtime import jobs, telemetry
from plait_services.runtime.access import ROOT
from servers import embedded_server, eventually, link_inputs, provoke_errors_with, remote, verdict

MARKER = "zq7marker"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(jobs, "_FIRST_RETRY_SECONDS", 0)


def test_a_full_disk_in_each_step_and_then_for_good(start_server, small_studies, undisturbed, monkeypatch, tmp_path):
    project = remote(start_server(attempts=2).url)
    inputs, put, failed, lasting = link_inputs(project, *small_studies), SharedArtifacts.put, [], False

    def failing(artifacts, scratch):
        if (service := project.api.jobs("").jobs[0].service) not in failed or lasting:
            failed.append(service)
            raise OSError(errno.ENOSPC, MARKER)
        return put(artifacts, scratch)

    monkeypatch.setattr(SharedArtifacts, "put", failing)
    project.run(Submission("link", inputs=inputs))
    assert failed == ["ingestion", "graph", "trainer", "index"]
    assert_frame_equal(project.table(), undisturbed.table())

    (target := tmp_path / "table.csv").write_text("earlier")
    lasting = True
    with pytest.raises(PlaitError, match="No space left on device") as error:
        project.export(target)
    assert MARKER not in str(error.value)
    assert (target.read_text(), project.api.jobs("").jobs[0].outputs) == ("earlier", [])
    assert not list(tmp_path.glob("server/artifacts/*/.plait-scratch/*"))
    lasting = False
    assert project.export(target).rows == 1500


def test_a_cancelled_link_changes_nothing_and_a_decision_outlasts_a_link(server, small_studies, monkeypatch):
    (project := remote(server.url)).link(*small_studies)
    go_on, step = threading.Event(), graph.graphs
    monkeypatch.setattr(graph, "graphs", lambda *given: go_on.wait(60) and step(*given))
    cancelled, kept = (project.api.submit(Submission("remove", {"sources": [f"synthetic_{y}"]})) for y in (1995, 2015))
    next(job for job in project.api.watch(cancelled.id) if job.activity == "Building the graph")
    assert project.api.cancel(cancelled.id).state == "cancelled"
    eventually(lambda: project.api.jobs("").jobs[0].activity == "Building the graph")
    project.api.decide(Verdicts([verdict("synthetic_1995:SEX", "synthetic_2005:SEX", "different")]))
    go_on.set()
    project.wait(kept.id)
    assert project.sources()["source"].to_list() == ["synthetic_1995", "synthetic_2005"]
    assert project.concepts().filter(variable="SEX")["concept"].n_unique() == 2


def test_an_export_keeps_to_one_revision(server, small_studies, undisturbed, monkeypatch, tmp_path):
    (project := remote(server.url)).link(*small_studies)
    reviewer, describe = remote(server.url, project.path.name), recipes.described

    def with_a_decision(*given):
        reviewer.api.decide(Verdicts([verdict("synthetic_1995:SEX", "synthetic_2005:SEX", "different")]))
        return describe(*given)

    with monkeypatch.context() as patched:
        patched.setattr(recipes, "described", with_a_decision)
        done = project.export(tmp_path / "table.csv")
    before = undisturbed.export(tmp_path / "before.csv")
    for file in ("table", "dictionary", "rules"):
        assert getattr(done, file).read_text() == getattr(before, file).read_text()
    assert project.table().width == undisturbed.table().width + 1


def test_no_cell_reaches_logs_traces_metrics_or_replies(start_server, caplog, monkeypatch, tmp_path):
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    caplog.set_level(logging.INFO, "plait")
    caplog.handler.setFormatter(telemetry.JsonLines("all"))
    project = remote(start_server(attempts=1).url)
    replies = provoke_errors_with(MARKER, project, tmp_path)
    monkeypatch.setattr(graph, "graphs", lambda *_: int(MARKER))  # as a library that quotes its input would
    with pytest.raises(PlaitError, match="ValueError") as error:
        project.link(seed=1)

    link, metrics = project.api.jobs("").jobs[-1].id, generate_latest(REGISTRY).decode()
    traces = "".join(span.to_json() for span in spans.get_finished_spans())
    assert MARKER not in "".join([replies, str(error.value), caplog.text, traces, metrics])
    assert str(tmp_path / "server") not in replies
    assert link in caplog.text
    assert 'plait_operation_seconds_count{code="OK",operation="step graph"}' in metrics
    steps = [s for s in spans.get_finished_spans() if s.name.startswith("step") and s.attributes["plait.job"] == link]
    assert (len(steps), len({span.context.trace_id for span in steps})) == (4, 1)


def test_a_project_deleted_mid_job_leaves_no_file(server, small_studies, monkeypatch):
    go_on, step = threading.Event(), graph.graphs
    task = []
    monkeypatch.setattr(graph, "graphs", lambda *given: task.extend(step(*given)) or (go_on.wait(60) and task))
    project = remote(server.url)
    project.api.submit(Submission("link", inputs=link_inputs(project, *small_studies)))
    projects, erased = server.backend.projects, threading.Event()
    folder, erase = Path(projects.storage(projects.find(ROOT, project.path.name, "read").id)), projects.erase_if_deleted
    monkeypatch.setattr(projects, "erase_if_deleted", lambda key: erase(key) or erased.set())
    eventually(lambda: task)
    project.api.delete_project()
    go_on.set()
    assert erased.wait(60)
    assert not folder.exists()


def test_a_job_goes_on_after_a_restart(small_studies, undisturbed, monkeypatch, tmp_path):
    stopped = threading.Event()
    with monkeypatch.context() as stuck, embedded_server(tmp_path) as first:
        stuck.setattr(graph, "graphs", lambda *_: stopped.wait(60) and [])
        project = remote(first.url)
        job = project.api.submit(Submission("link", inputs=link_inputs(project, *small_studies)))
        next(seen for seen in project.api.watch(job.id) if seen.activity == "Building the graph")
    stopped.set()
    with embedded_server(tmp_path) as second:
        (project := remote(second.url, project.path.name)).wait(job.id)
        assert_frame_equal(project.neighbours(), undisturbed.neighbours(), abs_tol=1e-3)
