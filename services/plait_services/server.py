"""A process that runs one service, or all of them."""

import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Self

from filelock import FileLock, Timeout
from prometheus_client import start_http_server

from plait.adapters.project_folder import SERVING_LOCK
from plait.domain.errors import PlaitError
from plait_services.runtime import database
from plait_services.runtime.backend import Backend
from plait_services.runtime.config import Config
from plait_services.runtime.events import DEAD_LETTERS, topic_of
from plait_services.runtime.peers import APIS, Direct
from plait_services.runtime.projects import LOCAL
from plait_services.runtime.rpc import RpcServer
from plait_services.runtime.telemetry import log
from plait_services.runtime.worker import Worker

if TYPE_CHECKING:
    from fastapi import FastAPI

_PEERS = {"gateway": ("ingestion", "index"), "ingestion": ("trainer",), "graph": ("trainer",), "index": ("trainer",)}
_EXPIRY_SECONDS = 900


class Server:
    """Serves while it is entered. Before that, routes may be added to `app`, which exists if the gateway runs here."""

    app: "FastAPI"

    def __init__(self, config: Config, service: str | None = None) -> None:
        if service:
            addresses = (f"{peer}_address" for peer in _PEERS.get(service, ()))
            config.require("database_url", "artifacts_url", "kafka", "root_token", *addresses)
        self.config, self.backend, self._alone = config, Backend(config), bool(service)
        names = [service] if service else list(APIS)
        self._services = {name: import_module(f"plait_services.{name}.service").Service(self.backend) for name in names}
        self.backend.peers.update({name: Direct(each) for name, each in self._services.items()})
        if gateway := self._services.get("gateway"):
            from plait_services.gateway.app import create_app
            from plait_services.review.routes import add_page

            self.app = create_app(gateway.gateway)
            add_page(self.app)
        self._stopping, self._exit = threading.Event(), ExitStack()
        self.url = self.grpc_url = ""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start(stack)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def wait(self) -> None:
        """Until the process is told to stop."""
        told = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: told.set())
        told.wait()

    def _start(self, stack: ExitStack) -> None:
        config, backend, secure = self.config, self.backend, "s" * bool(self.config.tls_cert)
        stack.callback(backend.close)
        if not config.database_url:
            folder = config.project_folder or config.folder
            try:
                stack.enter_context(FileLock(Path(folder, SERVING_LOCK), timeout=1, thread_local=False))
            except Timeout:
                raise PlaitError(f"Another server is using {folder}.") from None
        (database.require_current if self._alone else database.upgrade)(backend.engine)
        if not config.database_url:
            backend.jobs.recover()
        if config.project_folder:
            backend.projects.create(LOCAL)

        rpc = RpcServer(backend, self._services)
        stack.callback(rpc.stop, 5)
        self.grpc_url = f"grpc{secure}://{config.address(rpc.port)}"
        threads = [
            self._repeat(backend.outbox.relay, 1, backend.outbox.filled),
            self._repeat(backend.jobs.sweep, 0.5),
            self._repeat(self._expire, _EXPIRY_SECONDS),
        ]
        for name, service in self._services.items():
            if hasattr(service, "step"):
                worker = Worker(backend, name, service.step)
                stack.callback(worker.drain, config.drain_seconds if self._alone else 0)
                threads.append(self._repeat(partial(worker.consume, self._stopping), 1))
                threads.append(self._repeat(worker.renew, min(1, config.lease_seconds / 4)))
        stack.callback(self._stop, threads)
        if "gateway" in self._services:
            from plait_services.gateway.app import RestServer

            rest = RestServer(self.app, config)
            stack.callback(rest.stop)
            self.url = f"http{secure}://{config.address(rest.port)}"
        if config.metrics_port is not None:  # last, since probes take it to mean that the service is ready
            metrics, _ = start_http_server(config.metrics_port, config.host)
            stack.callback(metrics.server_close)
            stack.callback(metrics.shutdown)

    def _repeat(
        self, work: Callable[[], None], seconds: float, woken: threading.Event | None = None
    ) -> threading.Thread:
        def loop() -> None:
            while not self._stopping.is_set():
                try:
                    work()
                except Exception:  # a store is away; the record still says what is to be done
                    log.exception("background work failed")
                    self._stopping.wait(1)
                (woken or self._stopping).wait(seconds)

        (thread := threading.Thread(target=loop, daemon=True)).start()
        return thread

    def _stop(self, threads: list[threading.Thread]) -> None:
        self._stopping.set()
        self.backend.outbox.filled.set()
        for thread in threads:
            thread.join(3)

    def _expire(self) -> None:
        self.backend.projects.expire_leftovers()
        for project in self.backend.projects.all() if "ingestion" in self._services else ():
            self.backend.projects.expire(project.id)


def migrate(config: Config) -> None:
    """Brings the database to this version's format, and creates the topics."""
    backend = Backend(config)
    database.upgrade(backend.engine)
    backend.close()
    if config.kafka:
        from plait_services.runtime.kafka_bus import create_topics

        create_topics(config, [DEAD_LETTERS, *(topic_of(name) for name in APIS if name != "gateway")])
