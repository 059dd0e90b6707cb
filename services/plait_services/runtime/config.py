"""A server's settings. Each comes from the environment variable PLAIT_ and its name in capitals."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from plait.domain.errors import InputError
from plait.domain.link_options import DEFAULT_ENCODER
from plait.wire.stubs import is_loopback

_Positive = Annotated[int, msgspec.Meta(gt=0)]
_Count = Annotated[int, msgspec.Meta(ge=0)]
_Port = Annotated[int, msgspec.Meta(ge=0, le=65535)]


class Config(msgspec.Struct, frozen=True, kw_only=True):
    folder: str = "plait-server"  # the embedded stores; in a cluster, only scratch files and local copies
    project_folder: str = ""  # serve this one project in place, under the name `local`

    host: str = "127.0.0.1"
    port: _Port = 8700  # 0 takes a free one, here and below
    grpc_port: _Port = 8701
    metrics_port: _Port | None = None
    root_token: str = ""
    tls_cert: str = ""
    tls_key: str = ""
    tls_ca: str = ""
    plaintext: bool = False

    database_url: str = ""
    artifacts_url: str = ""
    redis_url: str = ""
    ray_address: str = ""
    ingestion_address: str = ""
    trainer_address: str = ""
    index_address: str = ""

    kafka: str = ""
    kafka_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    kafka_username: str = ""
    kafka_password: str = ""
    kafka_ca: str = ""
    kafka_partitions: _Positive = 12

    encoders: str = ""  # the models that clients may name, with commas between
    max_upload_bytes: _Positive = 20 << 30
    max_collection_bytes: _Positive = 2 << 30
    requests_per_minute: _Positive = 60_000
    max_active_jobs: _Positive = 100
    slots: _Positive = 2
    attempts: _Positive = 4
    lease_seconds: Annotated[float, msgspec.Meta(gt=0)] = 30
    drain_seconds: _Count = 20
    retention_hours: Annotated[float, msgspec.Meta(gt=0)] = 24

    train_workers: _Positive = 1
    encode_workers: _Positive = 1
    gpus_per_worker: Annotated[float, msgspec.Meta(ge=0)] = 0
    checkpoint_steps: _Positive = 250
    # Below these, starting the work on Ray takes longer than doing it.
    ray_training_from: _Count = 20_000_000  # nodes times epochs
    ray_encoding_from: _Count = 5_000  # texts
    ray_export_from: _Count = 2_000_000_000  # cells
    ray_study_from: _Count = 32  # exposures times numbers of cadres above one

    @classmethod
    def from_environment(cls, **given: Any) -> "Config":
        found = {name: text for name in cls.__struct_fields__ if (text := os.environ.get(f"PLAIT_{name.upper()}"))}
        try:
            return msgspec.convert(found | {name: v for name, v in given.items() if v is not None}, cls, strict=False)
        except msgspec.ValidationError as error:
            cause, _, name = str(error).rpartition(" - at `$.")
            raise InputError(f"PLAIT_{name.rstrip('`').upper()}: {cause}.") from None

    def __post_init__(self) -> None:
        if not (is_loopback(self.host) or self.tls_cert or self.plaintext):
            raise InputError(
                f"Listening on {self.host} would carry tokens and data unencrypted. Set PLAIT_TLS_CERT and "
                "PLAIT_TLS_KEY, or PLAIT_PLAINTEXT=true if the network encrypts for you."
            )
        if bool(self.tls_cert) != bool(self.tls_key):
            raise InputError("Set both of PLAIT_TLS_CERT and PLAIT_TLS_KEY, or neither.")
        for file in filter(None, (self.tls_cert, self.tls_key, self.tls_ca, self.kafka_ca)):
            if not Path(file).is_file():
                raise InputError(f"{file}: no such certificate or key.")
        if 0 < len(self.root_token) < 32:
            raise InputError("PLAIT_ROOT_TOKEN needs at least 32 characters. Make one with: openssl rand -hex 32")

    def require(self, *names: str) -> None:
        if unset := [f"PLAIT_{name.upper()}" for name in names if not getattr(self, name)]:
            raise InputError(f"A service that runs on its own needs {', '.join(unset)}.")

    def check_encoder(self, models: object) -> None:
        """A client must not choose what a server downloads or which folder it reads."""
        allowed = [name.strip() for name in self.encoders.split(",") if name.strip()]
        if any(
            each not in (None, "", DEFAULT_ENCODER, *allowed)
            for each in (models if isinstance(models, list) else [models])
        ):
            raise InputError(
                f"This server offers only these encoders beside the default: {', '.join(allowed) or 'none'}."
            )

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"
