"""How a service calls another: over gRPC in a cluster, directly within one process."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from google.protobuf.descriptor import ServiceDescriptor

from plait.wire.stubs import Stub
from plait.wire.v1 import fusion_pb2, gateway_pb2, graph_pb2, index_pb2, ingestion_pb2, trainer_pb2
from plait_services.runtime.access import ROOT
from plait_services.runtime.config import Config

APIS: dict[str, ServiceDescriptor] = {
    service.name.removesuffix("Service").lower(): service
    for file in (gateway_pb2, ingestion_pb2, graph_pb2, trainer_pb2, index_pb2, fusion_pb2)
    for service in file.DESCRIPTOR.services_by_name.values()
}


class Peer(Protocol):
    """It calls as root, so the caller's role must have been checked."""

    def call(self, method: str, request: Any, seconds: float = 600, *, patient: bool = False) -> Any: ...

    def stream(self, method: str, request: Any) -> Iterator[Any]: ...


class Direct:
    def __init__(self, service: object) -> None:
        self._service = service

    def call(self, method: str, request: Any, seconds: float = 600, *, patient: bool = False) -> Any:
        return getattr(self._service, method)(request, ROOT)

    def stream(self, method: str, request: Any) -> Iterator[Any]:
        yield from self.call(method, request)


class Peers(dict[str, Peer]):
    def __init__(self, config: Config) -> None:
        self._config = config

    def __missing__(self, name: str) -> Peer:
        config = self._config
        authority = Path(config.tls_ca) if config.tls_ca else None
        address = getattr(config, f"{name}_address")
        return self.setdefault(
            name, Stub(APIS[name], address, config.root_token, tls=bool(config.tls_cert), authority=authority)
        )
