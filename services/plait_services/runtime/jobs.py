"""The record of jobs. A job is a chain of steps, each run by one service, and a project runs one job at a time.

A step may run more than once, but only the attempt that holds the lease can record its outcome.
"""

import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
import sqlalchemy as sa

from plait.domain.errors import InputError, NotFoundError, PlaitError, TooFastError
from plait.wire.messages import ACTIVE, Job, Output, Submission
from plait.wire.status import status_of
from plait.wire.v1.events_pb2 import DeadLetter, StepReady
from plait_services.runtime.config import Config
from plait_services.runtime.database import JOB, hold, lookup
from plait_services.runtime.events import DEAD_LETTERS, Outbox, topic_of
from plait_services.runtime.live import IDLE, Live
from plait_services.runtime.requests import Once, earlier_answers, remember
from plait_services.runtime.telemetry import note, trace_context

_FIRST_RETRY_SECONDS = 0.5
_MAX_ERROR = 10_000


@dataclass(frozen=True)
class Lease:
    """One attempt at one step."""

    job: str
    project: str
    service: str
    step: int
    attempt: int
    submission: Submission
    carry: str  # what the step before handed on, as JSON
    trace: dict[str, str]


@dataclass(frozen=True)
class Next:
    service: str
    carry: object


@dataclass(frozen=True)
class Done:
    result: dict[str, Any] = field(default_factory=dict)
    outputs: list[Output] = field(default_factory=list)


class LeaseLostError(PlaitError):
    """The job was cancelled, or another attempt has taken over."""


class Jobs:
    def __init__(self, engine: sa.Engine, outbox: Outbox, live: Live, config: Config) -> None:
        self._engine, self._outbox, self._live, self._config = engine, outbox, live, config
        self.clock: Callable[[], float] = time.time
        self._find = lookup(engine, JOB, "project", "id")

    def submit(self, project: str, caller: str, submission: Submission, service: str) -> Job:
        once = Once(project, caller, submission)
        with self._holding(project) as connection:
            if not (job := earlier_answers(connection, [once])[0]):
                if len(self._active(connection, project)) >= self._config.max_active_jobs:
                    raise TooFastError(f"The project has {self._config.max_active_jobs} unfinished jobs already.")
                job = uuid.uuid4().hex
                row = {"id": job, "project": project, "kind": submission.kind, "caller": caller, "service": service}
                row |= {"request": _json(submission), "trace": _json(trace_context()), "outcome": _json(Done())}
                row |= {"state": "waiting", "carry": "", "error": "", "error_code": ""}
                connection.execute(JOB.insert().values(**row, step=0, attempt=0, created=self.clock(), due=0))
                remember(connection, {once: job})
                self._start_next(connection, project)
                note("job submitted", job=job, kind=submission.kind, caller=caller)
        return self.get(project, job)

    def get(self, project: str, job: str) -> Job:
        if not (row := self._find(project, job)):
            raise NotFoundError("The project has no such job.")
        return self._message(row)

    def newest(self, project: str, before: int | None, count: int) -> list[tuple[int, Job]]:
        """Jobs with their numbers."""
        query = JOB.select().where(JOB.c.project == project, sa.true() if before is None else JOB.c.number < before)
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by(JOB.c.number.desc()).limit(count)).all()
        return [(row.number, self._message(row)) for row in rows]

    def cancel(self, project: str, job: str) -> Job:
        """A job that has ended stays as it is."""
        with self._holding(project) as connection:
            chosen = JOB.c.project == project, JOB.c.id == job, JOB.c.state.in_(ACTIVE)
            connection.execute(JOB.update().where(*chosen).values(state="cancelled", error_code="CANCELLED"))
            self._start_next(connection, project)
        return self.get(project, job)

    def claim(self, service: str, event: StepReady) -> Lease | None:
        """None for an event that is a repeat, or late."""
        ready = JOB.c.id == event.job, JOB.c.step == event.step, JOB.c.service == service, JOB.c.state == "queued"
        taken = JOB.update().where(*ready).values(state="running", attempt=JOB.c.attempt + 1, due=self._lease_end())
        with self._engine.begin() as connection:
            row = connection.execute(taken.returning(*JOB.c)).first()
        return _lease(row) if row else None

    def renew(self, lease: Lease) -> bool:
        with self._engine.begin() as connection:
            return bool(connection.execute(JOB.update().where(*_held(lease)).values(due=self._lease_end())).rowcount)

    def finish(self, lease: Lease, outcome: Next | Done, also: Callable[[sa.Connection], None]) -> None:
        """`also` makes the step's changes to the project, which commit with its outcome or not at all."""
        with self._holding(lease.project) as connection:
            if isinstance(outcome, Next):
                moved = {"service": outcome.service, "carry": _json(outcome.carry), "step": lease.step + 1}
                self._change(connection, lease, **moved, state="queued", attempt=0)
                self._announce(connection, lease.job, outcome.service, lease.step + 1)
            else:
                self._change(connection, lease, state="succeeded", outcome=_json(outcome), carry="")
                self._start_next(connection, lease.project)
            also(connection)

    def fail(self, lease: Lease, error: PlaitError, *only_if: sa.ColumnElement[bool]) -> None:
        """Bad input ends the job. Anything else is tried again, up to a limit."""
        code, its_own_fault = status_of(error)[0], isinstance(error, InputError)
        said = re.sub(r"[\x00\ud800-\udfff]", "?", str(error)[:_MAX_ERROR])  # PostgreSQL stores neither
        with suppress(LeaseLostError, NotFoundError), self._holding(lease.project) as connection:
            if not its_own_fault and lease.attempt < self._config.attempts:
                due = self.clock() + _FIRST_RETRY_SECONDS * 4 ** (lease.attempt - 1)
                self._change(connection, lease, *only_if, state="queued", due=due)
            else:
                self._change(connection, lease, *only_if, state="failed", error=said, error_code=code, carry="")
                self._start_next(connection, lease.project)
                if not its_own_fault:
                    letter = DeadLetter(service=lease.service, job=lease.job, step=lease.step, reason=code)
                    self._outbox.add(connection, DEAD_LETTERS, lease.job, letter)
            note("step failed", job=lease.job, step=lease.step, attempt=lease.attempt, code=code)

    def release(self, lease: Lease) -> None:
        """Give a step back unfinished, as a service does when it is told to stop."""
        with suppress(LeaseLostError), self._engine.begin() as connection:
            self._change(connection, lease, state="queued", due=0)

    def bury(self, service: str, event: bytes) -> None:
        with self._engine.begin() as connection:
            letter = DeadLetter(service=service, reason="UNREADABLE", event=event[:1024])
            self._outbox.add(connection, DEAD_LETTERS, "", letter)
        self._outbox.filled.set()

    def recover(self) -> None:
        """For the only server of a database, as it starts: whatever was under way died with the last one."""
        with self._engine.begin() as connection:
            connection.execute(JOB.update().where(JOB.c.state.in_(("queued", "running"))).values(due=0))

    def sweep(self) -> None:
        """Takes steps back from workers that fell silent, and announces those that are due. Any process may."""
        late = JOB.c.due < self.clock()
        with self._engine.connect() as connection:
            rows = connection.execute(JOB.select().where(JOB.c.state.in_(("queued", "running")), late)).all()
        for row in rows:
            if row.state == "running":
                self.fail(_lease(row), PlaitError(f"The {row.service} service stopped answering during the job."), late)
                continue
            with self._engine.begin() as connection:
                still = JOB.update().where(JOB.c.id == row.id, JOB.c.step == row.step, JOB.c.state == "queued", late)
                if connection.execute(still.values(due=JOB.c.due)).rowcount:
                    self._announce(connection, row.id, row.service, row.step)
            self._outbox.filled.set()

    def _announce(self, connection: sa.Connection, job: str, service: str, step: int) -> None:
        # Should the event be lost, it is sent again when the job is due.
        due = self.clock() + 4 * self._config.lease_seconds
        connection.execute(JOB.update().where(JOB.c.id == job).values(state="queued", due=due))
        self._outbox.add(connection, topic_of(service), job, StepReady(job=job, step=step))

    def _start_next(self, connection: sa.Connection, project: str) -> None:
        if (active := self._active(connection, project)) and active[0].state == "waiting":
            self._announce(connection, active[0].id, active[0].service, 0)

    def _active(self, connection: sa.Connection, project: str) -> list[Any]:
        query = sa.select(JOB.c.id, JOB.c.state, JOB.c.service).order_by(JOB.c.number)
        return list(connection.execute(query.where(JOB.c.project == project, JOB.c.state.in_(ACTIVE))))

    def _change(self, connection: sa.Connection, lease: Lease, *only_if: Any, **values: object) -> None:
        if not connection.execute(JOB.update().where(*_held(lease), *only_if).values(**values)).rowcount:
            raise LeaseLostError

    @contextmanager
    def _holding(self, project: str) -> Iterator[sa.Connection]:
        with self._engine.begin() as connection:
            hold(connection, project)
            yield connection
        self._outbox.filled.set()

    def _lease_end(self) -> float:
        return self.clock() + self._config.lease_seconds

    def _message(self, row: Any) -> Job:
        done = msgspec.json.decode(row.outcome, type=Done)
        activity = self._live.activity(row.id) if row.state == "running" else IDLE
        about = row.id, row.kind, row.state, row.service, row.attempt, row.created, row.caller
        return Job(*about, *activity, done.result, done.outputs, row.error, row.error_code)


def _held(lease: Lease) -> tuple[sa.ColumnElement[bool], ...]:
    return JOB.c.id == lease.job, JOB.c.step == lease.step, JOB.c.attempt == lease.attempt, JOB.c.state == "running"


def _lease(row: Any) -> Lease:
    submission, trace = msgspec.json.decode(row.request, type=Submission), msgspec.json.decode(row.trace)
    return Lease(row.id, row.project, row.service, row.step, row.attempt, submission, row.carry, trace)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
