"""Events wake workers. They are written with the change that causes them, and sent after it commits."""

import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

import sqlalchemy as sa
from google.protobuf.message import Message

from plait_services.runtime.database import OUTBOX

DEAD_LETTERS = "plait.dead-letters.v1"

Event = tuple[str, str, bytes]  # topic, key, content


def topic_of(service: str) -> str:
    return f"plait.{service}.v1"


class Subscription(Protocol):
    def take(self, handle: Callable[[bytes], None]) -> None:
        """Pass on the next event, if one comes soon. It is acknowledged only if `handle` returns."""


class Bus(Protocol):
    def send(self, events: Sequence[Event]) -> None:
        """Returns once all are safe with the broker."""

    def subscribe(self, service: str) -> AbstractContextManager[Subscription]: ...

    def close(self) -> None: ...


class _Queue(queue.SimpleQueue[bytes]):
    def take(self, handle: Callable[[bytes], None]) -> None:
        try:
            content = self.get(timeout=0.1)
        except queue.Empty:
            return
        handle(content)


class LocalBus:
    """Within one process. What is lost with it is sent again, since the job's record says that it is due."""

    def __init__(self) -> None:
        self._queues: dict[str, _Queue] = defaultdict(_Queue)

    def send(self, events: Sequence[Event]) -> None:
        for topic, _, content in events:
            if topic != DEAD_LETTERS:  # the failed job's record says as much
                self._queues[topic].put(content)

    def subscribe(self, service: str) -> AbstractContextManager[Subscription]:
        return nullcontext(self._queues[topic_of(service)])

    def close(self) -> None:
        self._queues.clear()


class Outbox:
    def __init__(self, engine: sa.Engine, bus: Bus) -> None:
        self._engine, self._bus = engine, bus
        self.filled = threading.Event()

    def add(self, connection: sa.Connection, topic: str, job: str, event: Message) -> None:
        connection.execute(OUTBOX.insert().values(topic=topic, job=job, event=event.SerializeToString()))

    def relay(self) -> None:
        """Any process may. A crash before the commit sends the events again."""
        self.filled.clear()
        some = sa.select(OUTBOX.c.number).order_by(OUTBOX.c.number).limit(500).with_for_update(skip_locked=True)
        taken = OUTBOX.delete().where(OUTBOX.c.number.in_(some)).returning(OUTBOX.c.topic, OUTBOX.c.job, OUTBOX.c.event)
        with self._engine.begin() as connection:
            if rows := connection.execute(taken).all():
                self._bus.send([(topic, job, bytes(event)) for topic, job, event in rows])
