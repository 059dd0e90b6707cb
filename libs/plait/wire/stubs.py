"""gRPC clients made from a service's descriptor. Every call carries the token and a deadline, and raises our errors."""

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from opentelemetry import propagate

from plait.domain.errors import PlaitError, UnavailableError
from plait.wire.status import error_for

_CHANNEL = {
    "grpc.max_receive_message_length": 256 << 20,
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.enable_http_proxy": 0,
    "grpc.lb_policy_name": "round_robin",  # over the replicas that a name resolves to
}


class Stub:
    def __init__(
        self, service: ServiceDescriptor, address: str, token: str, *, tls: bool = False, authority: Path | None = None
    ) -> None:
        """`authority` holds the certificates to trust, if not the usual ones."""
        options = list(_CHANNEL.items())
        if tls:
            trusted = grpc.ssl_channel_credentials(authority.read_bytes() if authority else None)
            self._channel = grpc.secure_channel(address, trusted, options)
        else:
            self._channel = grpc.insecure_channel(address, options)
        self._address, self._token = address, token
        self._methods = {
            method.name: getattr(self._channel, shape_of(method))(
                f"/{service.full_name}/{method.name}",
                GetMessageClass(method.input_type).SerializeToString,
                GetMessageClass(method.output_type).FromString,
            )
            for method in service.methods
        }

    def call(self, method: str, request: Any, seconds: float = 600, *, patient: bool = False) -> Any:
        """A `patient` call waits for a server that is down, until the deadline."""
        with self._errors():
            return self._methods[method](request, seconds, self._metadata(), wait_for_ready=patient)

    def stream(self, method: str, request: Any, seconds: float = 6 * 3600) -> Iterator[Any]:
        with self._errors():
            yield from self._methods[method](request, seconds, self._metadata())

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        metadata = {"authorization": f"Bearer {self._token}"}
        propagate.inject(metadata)
        return tuple(metadata.items())

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            code, message = error.code().name, error.details() or ""
            if code == "DEADLINE_EXCEEDED":
                raise PlaitError(f"{self._address} did not answer in time.") from None
            if code in ("UNAVAILABLE", "CANCELLED"):
                raise UnavailableError(f"{self._address} is unavailable: {message}") from None
            raise error_for(code, message) from None


def shape_of(method: MethodDescriptor) -> str:
    return "_".join("stream" if streams else "unary" for streams in (method.client_streaming, method.server_streaming))


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
