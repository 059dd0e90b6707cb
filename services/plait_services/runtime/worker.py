"""Runs a service's steps as their events arrive."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa
from google.protobuf.message import DecodeError

from plait.domain.errors import PlaitError
from plait.wire.v1.events_pb2 import StepReady
from plait_services.runtime.backend import Backend
from plait_services.runtime.jobs import Done, Lease, LeaseLostError, Next
from plait_services.runtime.live import IDLE
from plait_services.runtime.telemetry import log, note, observed
from plait_services.runtime.work import Work

Step = Callable[[Work], Next | Done]

_REPORT_SECONDS = 0.1


class Worker:
    def __init__(self, backend: Backend, service: str, step: Step) -> None:
        self._backend, self._service, self._step = backend, service, step
        self._held: dict[tuple[str, int, int], Lease] = {}
        self._slot_freed = threading.Event()

    def consume(self, stopping: threading.Event) -> None:
        with self._backend.bus.subscribe(self._service) as events:
            while not stopping.is_set():
                self._slot_freed.clear()
                if len(self._held) < self._backend.config.slots:
                    events.take(self._claim)
                else:
                    self._slot_freed.wait(0.5)

    def renew(self) -> None:
        for key, lease in list(self._held.items()):
            if not self._backend.jobs.renew(lease):
                self._held.pop(key, None)  # the step ends at its next report of progress

    def drain(self, seconds: float) -> None:
        """Lets the running steps finish, and gives back those that take longer."""
        deadline = time.monotonic() + seconds
        while self._held and time.monotonic() < deadline:
            self.renew()
            time.sleep(0.2)
        for key, lease in list(self._held.items()):
            self._held.pop(key, None)
            self._backend.jobs.release(lease)

    def _claim(self, content: bytes) -> None:
        """From here on the lease, not the event, makes sure that the step gets done."""
        event = StepReady()
        with suppress(DecodeError):
            event = StepReady.FromString(content)
        if not event.job.isalnum():
            note("unreadable event")
            self._backend.jobs.bury(self._service, content)
        elif lease := self._backend.jobs.claim(self._service, event):
            self._held[_key(lease)] = lease
            threading.Thread(target=self._attempt, args=(lease,), daemon=True).start()
        else:
            note("event ignored", job=event.job, step=event.step)

    def _attempt(self, lease: Lease) -> None:
        try:
            try:
                with observed(f"step {self._service}", lease.trace, lease.job):
                    self._run(lease)
            except PlaitError as error:
                self._backend.jobs.fail(lease, error)
                self._backend.projects.erase_if_deleted(lease.project)
        except (sa.exc.SQLAlchemyError, OSError):  # the lease will run out, and the step be tried again
            log.exception("the step's failure could not be recorded")
        finally:
            self._held.pop(_key(lease), None)
            self._slot_freed.set()

    def _run(self, lease: Lease) -> None:
        backend, start, last = self._backend, time.monotonic(), ("", 0.0)

        def progress(activity: str, done: int, total: int) -> None:
            nonlocal last
            if _key(lease) not in self._held:
                raise LeaseLostError
            if activity != last[0] or time.monotonic() > last[1] + _REPORT_SECONDS:
                last = activity, time.monotonic()
                backend.live.report(lease.job, (activity, int(done), int(total)))

        def write(connection: sa.Connection) -> None:
            for each in work.writes:
                each(connection)

        note("step started", step=lease.step, attempt=lease.attempt)
        with backend.workspace() as folder:
            work = Work(backend, lease, folder, progress)
            try:
                outcome = self._step(work)
            finally:
                backend.live.report(lease.job, IDLE)
                work.artifacts.discard_scratch()
        backend.jobs.finish(lease, outcome, write)
        note("step finished", step=lease.step, attempt=lease.attempt, seconds=round(time.monotonic() - start, 3))


def _key(lease: Lease) -> tuple[str, int, int]:
    return lease.job, lease.step, lease.attempt
