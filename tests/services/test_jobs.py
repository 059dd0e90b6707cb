"""The record of jobs, driven by hand with a clock of the test's own."""

import pytest

from plait.domain.errors import ConflictError, InputError, PlaitError, TooFastError
from plait.wire.messages import Submission
from plait.wire.v1.events_pb2 import StepReady
from plait_services.runtime import database
from plait_services.runtime.access import ROOT
from plait_services.runtime.backend import Backend
from plait_services.runtime.config import Config
from plait_services.runtime.events import DEAD_LETTERS
from plait_services.runtime.jobs import Done, LeaseLostError, Next


class Rig:
    def __init__(self, folder):
        self.backend, self.now, self.sent = Backend(Config(folder=str(folder), attempts=2, max_active_jobs=3)), 0, []
        database.upgrade(self.backend.engine)
        self.backend.projects.create("p")
        self.project, self.jobs = self.backend.projects.find(ROOT, "p", "admin").id, self.backend.jobs
        self.jobs.clock, self.backend.bus.send = lambda: self.now, self.sent.extend

    def submit(self, **fields):
        return self.jobs.submit(self.project, "root", Submission("link", **fields), "ingestion").id

    def claim(self, job, step=0, service="ingestion"):
        return self.jobs.claim(service, StepReady(job=job, step=step))

    def state(self, job):
        return self.jobs.get(self.project, job).state

    def events(self, after_seconds=0):
        self.now += after_seconds
        self.jobs.sweep()
        self.sent.clear()
        self.backend.outbox.relay()
        return [(topic, job) for topic, job, _ in self.sent]


@pytest.fixture
def rig(tmp_path):
    yield (made := Rig(tmp_path))
    made.backend.close()


def nothing(connection):
    pass


def test_events_that_come_twice_or_out_of_order_have_no_effect(rig):
    job = rig.submit()
    assert rig.claim(job, 1, "graph") is None
    lease = rig.claim(job)
    assert rig.claim(job) is None
    rig.jobs.finish(lease, Next("graph", {}), nothing)
    assert rig.claim(job) is None
    assert rig.claim(job, 1, "graph").attempt == 1


def test_a_worker_past_its_lease_cannot_commit(rig):
    job, written = rig.submit(), []
    paused = rig.claim(job)
    rig.events(31)
    assert rig.events(1) == [("plait.ingestion.v1", job)]
    second = rig.claim(job)
    assert not rig.jobs.renew(paused)
    with pytest.raises(LeaseLostError):
        rig.jobs.finish(paused, Done({"by": 1}), written.append)
    rig.jobs.fail(paused, InputError("late"))
    rig.jobs.finish(second, Done({"by": 2}), written.append)
    assert (len(written), rig.jobs.get(rig.project, job).result) == (1, {"by": 2})


def test_a_renewed_lease_is_not_taken_away(rig):
    lease = rig.claim(job := rig.submit())
    for _ in range(3):
        rig.events(20)
        assert rig.jobs.renew(lease)
    assert rig.state(job) == "running"


def test_an_event_is_sent_if_and_only_if_its_change_commits(rig):
    lease = rig.claim(job := rig.submit())
    rig.events()

    def crash(_):
        raise OSError

    with pytest.raises(OSError):
        rig.jobs.finish(lease, Next("graph", {}), crash)
    assert (rig.events(), rig.state(job)) == ([], "running")
    rig.jobs.finish(lease, Next("graph", {}), nothing)
    rig.backend.bus.send = crash
    with pytest.raises(OSError):
        rig.events()
    rig.backend.bus.send = rig.sent.extend
    assert rig.events() == [("plait.graph.v1", job)]
    assert rig.events() == []
    assert rig.events(121) == [("plait.graph.v1", job)]  # nobody claimed it, so it may have been lost


def test_crashes_stop_at_a_limit_and_bad_input_at_once(rig):
    crashing, bad, last = rig.submit(), rig.submit(), rig.submit()
    with pytest.raises(TooFastError):
        rig.submit()
    assert rig.claim(bad) is None
    rig.jobs.fail(rig.claim(crashing), PlaitError("crash"))
    rig.events(1)
    rig.jobs.fail(rig.claim(crashing), PlaitError("crash"))
    assert sorted(rig.events()) == [(DEAD_LETTERS, crashing), ("plait.ingestion.v1", bad)]
    rig.jobs.fail(rig.claim(bad), InputError("bad"))
    assert rig.events() == [("plait.ingestion.v1", last)]
    assert [rig.state(job) for job in (crashing, bad, last)] == ["failed", "failed", "queued"]


def test_a_job_cancelled_as_it_finishes_has_one_final_state(rig):
    first, second = rig.submit(), rig.submit()
    lease = rig.claim(first)
    assert rig.jobs.cancel(rig.project, first).state == "cancelled"
    with pytest.raises(LeaseLostError):
        rig.jobs.finish(lease, Done(), nothing)
    rig.jobs.finish(rig.claim(second), Done(), nothing)
    assert rig.jobs.cancel(rig.project, second).state == "succeeded"


def test_a_resent_submission_is_the_same_job(rig):
    assert rig.submit(request_id="r") == rig.submit(request_id="r")
    with pytest.raises(ConflictError):
        rig.submit(request_id="r", file="other")
