"""Serves services over gRPC. A service has a method for each RPC, which takes the request and the caller."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from plait.domain.errors import PlaitError, UnavailableError
from plait.wire.messages import MAX_REQUEST_BYTES
from plait.wire.status import status_of
from plait.wire.stubs import shape_of
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.peers import APIS
from plait_services.runtime.telemetry import observed

_THREADS = 128  # a stream holds one
_MAX_DETAIL = 2000  # an error travels in a header, and those are limited


class RpcServer:
    def __init__(self, backend: Backend, services: Mapping[str, object]) -> None:
        self._backend, config = backend, backend.config
        # By default a second server would share the port without a word.
        options = [("grpc.max_receive_message_length", MAX_REQUEST_BYTES), ("grpc.so_reuseport", 0)]
        self._server = grpc.server(ThreadPoolExecutor(_THREADS), options=options, maximum_concurrent_rpcs=8 * _THREADS)
        self._health = health.HealthServicer()
        for name, service in services.items():
            api = APIS[name]
            handlers = {method.name: self._handler(method, getattr(service, method.name)) for method in api.methods}
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(api.full_name, handlers)])
            self._health.set(api.full_name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        offered = [APIS[name].full_name for name in services]
        reflection.enable_server_reflection([*offered, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
        address = config.address(config.grpc_port)
        try:
            if config.tls_cert:
                pair = Path(config.tls_key).read_bytes(), Path(config.tls_cert).read_bytes()
                self.port = self._server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
            else:
                self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise PlaitError(f"Cannot serve gRPC on {address}. Is the port taken?") from None
        self._server.start()

    def stop(self, seconds: float) -> None:
        self._health.enter_graceful_shutdown()
        self._server.stop(seconds).wait()

    def _handler(self, method: MethodDescriptor, answer: Callable[[Any, Caller], Any]) -> Any:
        def one(request: Any, context: grpc.ServicerContext) -> Any:
            with self._call(method, request, context) as caller:
                return answer(_whole(request) if method.client_streaming else request, caller)

        def many(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._call(method, request, context) as caller:
                yield from answer(request, caller)

        return getattr(grpc, f"{shape_of(method)}_rpc_method_handler")(
            many if method.server_streaming else one,
            GetMessageClass(method.input_type).FromString,
            GetMessageClass(method.output_type).SerializeToString,
        )

    @contextmanager
    def _call(self, method: MethodDescriptor, request: Any, context: grpc.ServicerContext) -> Iterator[Caller]:
        metadata = {key: value for key, value in context.invocation_metadata() if isinstance(value, str)}
        try:
            with observed(f"{method.containing_service.name}.{method.name}", metadata, getattr(request, "job", "")):
                yield self._backend.tokens.authenticate(metadata.get("authorization", ""))
        except PlaitError as error:
            context.abort(grpc.StatusCode[status_of(error)[0]], str(error)[:_MAX_DETAIL])


def _whole(requests: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from requests
    except grpc.RpcError:
        raise UnavailableError("The client went away.") from None
