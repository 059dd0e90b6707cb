"""Each fault ends in one correct result, with no acknowledged decision lost."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from signal import SIGKILL

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from local_cluster import SERVICES
from plait import PlaitError
from plait.wire.messages import Submission, Verdicts
from plait.wire.v1.events_pb2 import DeadLetter
from plait_services.runtime.events import DEAD_LETTERS, topic_of
from servers import eventually, link_inputs, provoke_errors_with, remote, verdict

pytestmark = pytest.mark.cluster

STEPS = ("ingestion", "graph", "trainer", "index")
TOPICS = [topic_of(service) for service in SERVICES[1:]]
MARKER = "zq7marker"


@pytest.fixture(scope="module")
def reviewed(cluster, small_studies):
    (project := remote(cluster.url, patience=240)).link(*small_studies)
    return project


@contextmanager
def reviewing(project):
    """A reviewer works on throughout. Afterwards the log must hold exactly what they were told it holds."""
    before, acknowledged, enough = len(project.decisions()), [], threading.Event()

    def review():
        for word in cycle(["different", "undo"]):
            comment = f"decision-{before + len(acknowledged)}"
            row = verdict("synthetic_1995:AGE", "synthetic_2005:SEX", word, comment=comment)
            assert project._patiently(project.api.decide, Verdicts([row], request_id=comment)).decided == 1
            acknowledged.append(comment)
            if enough.wait(0.2) and word == "undo":
                return

    with ThreadPoolExecutor(1) as pool:
        reviewer = pool.submit(review)
        try:
            yield acknowledged
        finally:
            enough.set()
    reviewer.result()
    assert project.decisions()["comment"].to_list()[before:] == acknowledged


@pytest.fixture
def link(cluster, inside, small_studies, undisturbed):
    """Submits a link in a new project. Returns its job, and a check of its outcome."""
    project = remote(cluster.url, patience=240)
    inputs = link_inputs(project, *small_studies)

    def submit():
        job = project.api.submit(Submission("link", inputs=inputs)).id

        def check():
            project.wait(job)
            assert_frame_equal(project.table(), undisturbed.table())
            assert_frame_equal(project.queue(), undisturbed.queue(), abs_tol=1e-3)
            key, folder = inside.storage(project)
            assert inside.sql("SELECT version FROM collection WHERE project = %s", key) == [(1,)]  # published once
            for name, content in inside.bucket().cat(inside.bucket().find(folder)).items():
                assert name.endswith(hashlib.sha256(content).hexdigest())

        return job, check

    return submit


def test_each_service_of_a_link_is_killed_mid_job(cluster, inside, link, reviewed):
    with reviewing(reviewed), inside.gates(*STEPS) as (reached, let_pass):
        job, check = link()
        for service in STEPS:
            eventually(lambda: inside.logged(service, "step started", job=job), 240)  # noqa: B023
            reached()
            killed = [service] + ["gateway"] * (service == "graph")
            cluster.stop(*killed, how=SIGKILL)
            let_pass(service)
            cluster.start(*killed)
        check()
    for service in STEPS:
        assert [line["attempt"] > 1 for line in inside.logged(service, "step finished", job=job)] == [True]


def test_the_fusion_service_is_killed_mid_job_and_again_as_it_recovers(cluster, inside, reviewed, tmp_path):
    rows = pl.DataFrame({"x": range(60), "z": range(100, 160)})

    def fuse():
        reviewed.fuse(rows.drop("z"), rows, tmp_path / "out.csv", take="z", on="x", method="nearest", report=False)

    with ThreadPoolExecutor(1) as pool:
        fusing = None
        for _ in range(2):
            with inside.gates("fusion") as (reached, let_pass):
                if fusing:
                    cluster.start("fusion")
                fusing = fusing or pool.submit(fuse)
                reached()
                cluster.stop("fusion", how=SIGKILL)
                let_pass("fusion")
        cluster.start("fusion")
        fusing.result()
    assert pl.read_csv(tmp_path / "out.csv")["z"].to_list() == rows["z"].to_list()
    assert reviewed.api.jobs("").jobs[0].attempt == 3


def test_kafka_is_killed_mid_job(cluster, inside, link, reviewed):
    with reviewing(reviewed) as acknowledged:
        with inside.gates("graph") as (reached, _):
            job, check = link()
            reached()
            cluster.stop("kafka", how=SIGKILL)
        eventually(lambda: inside.sql("SELECT 1 FROM outbox WHERE job = %s AND topic = %s", job, topic_of("trainer")))
        so_far = len(acknowledged)
        eventually(lambda: len(acknowledged) > so_far + 2)
        cluster.start("kafka")
        check()
    eventually(lambda: not inside.sql("SELECT 1 FROM outbox"))


def test_redis_is_flushed_and_then_lost_mid_job(cluster, inside, link, reviewed):
    import redis

    token = reviewed.api.issue_token("ada", ["review"])  # its requests are counted in Redis
    with reviewing(remote(cluster.url, reviewed.path.name, token)):
        with inside.gates("graph", "trainer") as (reached, let_pass):
            job, check = link()
            reached()
            with redis.from_url(cluster.settings["redis_url"]) as client:
                assert client.keys("plait:embedding:*")
                client.flushall()
            let_pass("graph")
            eventually(lambda: inside.logged("trainer", "step started", job=job))
            cluster.stop("redis", how=SIGKILL)
        check()
        cluster.start("redis")


def test_postgresql_restarts_mid_job(cluster, link, reviewed):
    with reviewing(reviewed):
        _, check = link()
        cluster.stop("postgres")
        cluster.start("postgres")
        check()


def test_every_event_is_delivered_twice_and_then_replayed_backwards(inside, link, reviewed):
    inserting = "AFTER INSERT ON outbox FOR EACH ROW WHEN (pg_trigger_depth() = 0)"
    again = "INSERT INTO outbox (topic, job, event) VALUES (NEW.topic, NEW.job, NEW.event)"
    with reviewing(reviewed), inside.trigger(inserting, again):
        job, check = link()
        check()
    before = inside.sql("SELECT id, state, step, attempt FROM job ORDER BY number")
    inside.send([*reversed(inside.events(*TOPICS))])
    for service in STEPS:
        eventually(lambda: len(inside.logged(service, "event ignored", job=job)) >= 3)  # noqa: B023
        assert len(inside.logged(service, "step finished", job=job)) == 1
    assert inside.sql("SELECT id, state, step, attempt FROM job ORDER BY number") == before


def test_a_job_that_always_fails_and_a_malformed_event_block_no_other(inside, link, reviewed):
    inside.send([(topic, key, b"\xff\xff") for topic in TOPICS for key in "abcd"])
    reporting = "BEFORE UPDATE ON job FOR EACH ROW WHEN (NEW.kind = 'crosswalk' AND NEW.state = 'succeeded')"
    with inside.trigger(reporting, f"RAISE EXCEPTION '{MARKER}'"):
        doomed = reviewed.api.submit(Submission("crosswalk", file="links.tsv")).id
        behind = reviewed.api.submit(Submission("export", file="table.csv")).id
        _, check = link()
        check()
        reviewed.wait(behind)
    with pytest.raises(PlaitError, match="The server met an error"):
        reviewed.wait(doomed)
    assert [line["attempt"] for line in inside.logged("ingestion", "step started", job=doomed)] == [1, 2, 3]

    def letters():
        found = {
            (letter.service, letter.job)
            for letter in (DeadLetter.FromString(e[2]) for e in inside.events(DEAD_LETTERS))
        }
        return found >= {("ingestion", doomed), *((service, "") for service in SERVICES[1:])}

    eventually(letters)


def test_no_cell_reaches_logs_events_or_replies(cluster, inside, tmp_path):
    import httpx2

    replies = provoke_errors_with(MARKER, remote(cluster.grpc_url), tmp_path)
    logs = "".join(cluster.log(name).read_text() for name in (*SERVICES, "ray", "kafka", "s3"))
    metrics = "".join(httpx2.get(f"http://127.0.0.1:{cluster.port(s)}/metrics", trust_env=False).text for s in SERVICES)
    events = repr(inside.events(DEAD_LETTERS, *TOPICS))
    assert MARKER not in "".join([replies, logs, metrics, events, repr(inside.sql("SELECT * FROM job"))])
    assert 'operation="step ingestion"' in metrics
