"""Logs, metrics and traces. They hold ids, names of operations and status codes, and never the text of an error."""

import json
import logging
import os
import re
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import sqlalchemy as sa
from opentelemetry import propagate, trace
from prometheus_client import Histogram

from plait.domain.errors import PlaitError, UnavailableError
from plait.wire.status import status_of

log = logging.getLogger("plait")

_SECONDS = Histogram(
    "plait_operation_seconds",
    "Requests and job steps, by outcome. Exemplars name the job.",
    ("operation", "code"),
    buckets=(0.002, 0.005, 0.01, 0.025, 0.1, 0.5, 2, 10, 60, 300, 1800),
)
_job = ContextVar("job", default="")


@dataclass
class Observation:
    operation: str
    job: str = ""
    code: str = "OK"


@contextmanager
def observed(operation: str, carrier: Mapping[str, str], job: str = "") -> Iterator[Observation]:
    """Times and traces the body. Whatever it raises comes out as an error that is safe to show to a client."""
    seen, start = Observation(operation, job), time.perf_counter()
    _job.set(_as_job(job))
    with trace.get_tracer("plait").start_as_current_span(
        operation, propagate.extract(carrier), record_exception=False, set_status_on_exception=False
    ) as span:
        try:
            yield seen
        except Exception as error:
            shown = presentable(error)
            seen.code = status_of(shown)[0]
            raise shown from None
        finally:
            job = _as_job(seen.job)
            about = {"job": job} if job else {}
            _SECONDS.labels(seen.operation, seen.code).observe(time.perf_counter() - start, about)
            span.update_name(seen.operation)
            span.set_attributes({"plait.job": job, "plait.code": seen.code})
            span.set_status(trace.StatusCode.OK if seen.code == "OK" else trace.StatusCode.ERROR)


def _as_job(text: str) -> str:
    """A client may send anything in the place of an id."""
    return text if re.fullmatch(r"[0-9a-f]{32}", text) else ""


def presentable(error: Exception) -> PlaitError:
    """A library's message may quote data, so only its class is passed on."""
    if isinstance(error, PlaitError):
        return error
    log.error("unexpected error", exc_info=error)
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError):
        return UnavailableError("The server's database is unavailable.")
    cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else type(error).__name__
    return PlaitError(f"The server met an error ({cause}). Its log has the place.")


def trace_context() -> dict[str, str]:
    carrier: dict[str, str] = {}
    propagate.inject(carrier)
    return carrier


def note(event: str, **facts: object) -> None:
    log.info(event, extra={"facts": facts})


class JsonLines(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line = {"time": round(record.created, 3), "level": record.levelname, "service": self._service}
        line |= {"logger": record.name, "event": record.getMessage(), "job": _job.get()}
        if (span := trace.get_current_span().get_span_context()).is_valid:
            line["trace"] = trace.format_trace_id(span.trace_id)
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line |= {"error": type(error).__name__, "stack": [f"{f.filename}:{f.lineno} {f.name}" for f in frames]}
            if record.name != log.name:  # a library puts the error's text in its message too
                line["event"] = "error"
        return json.dumps(line | getattr(record, "facts", {}))


def start(service: str) -> None:
    """For a process that is a server and nothing else."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(service))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    if os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        provider = TracerProvider(resource=Resource.create({"service.name": f"plait-{service}"}))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)
