"""Work that goes to Ray gives what one process gives."""

import io
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import plait
from plait.adapters.encoder import Encoder
from plait.matching import hgnn
from plait.stages.ingest import variables_of
from plait.wire.messages import Submission
from plait.wire.v1.trainer_pb2 import EncodeRequest, TrainRequest
from servers import eventually, link_inputs, remote, stub

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def linked_before(cluster, small_studies):
    (project := remote(cluster.url)).link(*small_studies)
    return project.path.name


@pytest.fixture(scope="module", autouse=True)
def everything_on_ray(inside, linked_before):
    thresholds = {"ray_training_from": 0, "ray_encoding_from": 300, "ray_export_from": 0, "ray_study_from": 0}
    with inside.settings("ingestion", "trainer", "fusion", **thresholds, train_workers=2, checkpoint_steps=50):
        yield


def test_two_workers_score_as_well_as_one(cluster, inside, natality, shared, tmp_path):
    store = natality[1]._store
    variables = variables_of(store.record.state().sources, store.artifacts)
    task = hgnn.evidence_task(variables, Encoder(), seed=0)
    task.write(file := tmp_path / "task")
    (project := remote(cluster.url)).configure()
    request = TrainRequest(project=project.path.name, task=project.upload("data", file).upload)
    digest = stub("trainer", cluster.address("trainer")).call("Train", request).vectors
    two = np.load(io.BytesIO(inside.bucket().cat(f"{inside.storage(project)[1]}/{digest}")))
    assert inside.logged("trainer", "trained on Ray")[-1]["workers"] == 2

    gold = pl.read_csv(shared / "bench/natality/gold.csv", infer_schema=False)
    concept_of = {(source, name): concept for concept, source, name in gold["concept", "source", "variable"].rows()}
    rows = [row for row in np.unique(task.nodes, return_index=True)[1] if variables[row].key in concept_of]
    concepts = np.array([concept_of[variables[row].key] for row in rows])
    same = (concepts[:, None] == concepts) & ~np.eye(len(rows), dtype=bool)

    def score(vectors):
        """How often a definition's nearest other is of its concept, where the concept has another."""
        nearest = (vectors[rows] @ vectors[rows].T - 2 * np.eye(len(rows))).argmax(axis=1)
        return same[np.arange(len(rows)), nearest][same.any(axis=1)].mean()

    one, untrained = hgnn.train_here(task), hgnn.train_here(replace(task, settings=replace(task.settings, epochs=1)))
    print(f"top-1: two workers {score(two):.4f}, one {score(one):.4f}, untrained {score(untrained):.4f}")
    assert score(two) >= score(one) - 0.005 > 0.5
    assert (one * two).sum(axis=1).mean() > 0.99 > (one * untrained).sum(axis=1).mean()


@pytest.fixture
def one_worker(inside):
    with inside.settings("trainer", train_workers=1):
        yield


def test_a_cancelled_training_resumes_from_its_checkpoint(cluster, inside, small_studies, one_worker, tmp_path):
    project = remote(cluster.url)
    options = {"method": "hgnn", "graph": {"epochs": 250, "dimension": 16}}
    link = Submission("link", options, link_inputs(project, *small_studies))
    job, folder = project.api.submit(link), inside.storage(project)[1]
    eventually(lambda: inside.bucket().glob(f"{folder}/training-*/checkpoint_manager_snapshot.json"), 300)
    assert project.api.cancel(job.id).state == "cancelled"
    job = project.run(link)
    (trained,) = inside.logged("trainer", "trained on Ray", job=job.id)
    assert (trained["resumed_at"] >= 50, trained["steps"]) == (True, 250)
    (here := plait.Project(tmp_path / "project")).link(
        *small_studies, method="hgnn", graph=plait.GraphSettings(**options["graph"])
    )
    pairs = ["source_a", "variable_a", "source_b", "variable_b"]
    assert_frame_equal(*(each.neighbours(10).sort(pairs) for each in (project, here)), abs_tol=0.02)
    assert not inside.bucket().glob(f"{folder}/training-*/**/*.safetensors")


def test_actors_encode_as_one_process_does(cluster):
    (project := remote(cluster.url)).configure()
    texts = [f"visit {number}" for number in range(300)]
    reply = stub("trainer", cluster.address("trainer")).call(
        "Encode", EncodeRequest(project=project.path.name, texts=texts)
    )
    assert np.allclose(np.frombuffer(reply.vectors, "<f4").reshape(300, -1), Encoder()(texts), atol=1e-4)


def test_a_studys_exposures_spread_over_ray(cluster, tmp_path):
    steps, names = set(), ["y", "x", *(f"z{number}" for number in range(10))]
    people = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 12)), names)
    (plan := tmp_path / "study.yaml").write_text(
        f"response: y\ncontrols: {{numeric: [x]}}\nexposures: [{{columns: {names[2:]}}}]\ncadres: [1]\n"
    )
    (project := remote(cluster.url, progress=lambda step, *_: steps.add(step))).configure()
    columns = ["exposure", "estimate", "q"]
    there = project.study(plan, tmp_path / "out", data=people)
    assert_frame_equal(there[columns], plait.study(plan, data=people).results[columns])
    assert "Fitting models on Ray" in steps


def test_a_sharded_export_is_the_plain_one_also_after_ray_restarts(cluster, linked_before, undisturbed):
    steps = set()
    project = remote(cluster.url, linked_before, progress=lambda step, *_: steps.add(step))
    assert_frame_equal(project.table(reasons=True), undisturbed.table(reasons=True))
    assert "Recoding sources" in steps
    cluster.stop("ray")
    cluster.start("ray")
    assert_frame_equal(project.table(), undisturbed.table())
