"""The calls that REST and gRPC have in common, for one project."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

from plait.domain.errors import InputError, UnauthenticatedError
from plait.wire.messages import Decided, Job, JobPage, Listing, Page, Submission, Upload, Verdicts
from plait.wire.stubs import is_loopback


class Transport(Protocol):
    def put_project(self, settings: str | None) -> None: ...
    def delete_project(self) -> None: ...
    def summary(self) -> dict[str, Any]: ...
    def page(self, listing: Listing) -> Page: ...
    def decide(self, verdicts: Verdicts) -> Decided: ...
    def upload(self, chunks: Iterator[bytes]) -> Upload: ...
    def download(self, job: str, name: str) -> Iterator[bytes]: ...
    def submit(self, submission: Submission) -> Job: ...
    def jobs(self, page_token: str) -> JobPage: ...
    def watch(self, job: str) -> Iterator[Job]: ...
    def cancel(self, job: str) -> Job: ...
    def issue_token(self, name: str, roles: Sequence[str]) -> str: ...
    def revoke_token(self, name: str) -> None: ...


def transport_for(server: str, project: str, token: str | None) -> Transport:
    try:
        url = urlsplit(server)
        valid = url.scheme in ("http", "https", "grpc", "grpcs") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"{server}: a server's address is like https://host:8700, or grpcs://host:8701 for gRPC.")
    tls = url.scheme.endswith("s")
    if not (tls or is_loopback(url.hostname or "") or os.environ.get("PLAIT_PLAINTEXT") == "true"):
        raise InputError(
            f"{server} would carry the token and the data unencrypted. Use {url.scheme}s://, "
            "or set PLAIT_PLAINTEXT=true if the network encrypts for you."
        )
    if not re.fullmatch(r"[!-~]+", token := (token or os.environ.get("PLAIT_TOKEN", "")).strip()):
        raise UnauthenticatedError("A server needs a token. Put yours in the environment variable PLAIT_TOKEN.")
    authority = Path(file) if (file := os.environ.get("PLAIT_TLS_CA")) else None
    if url.scheme.startswith("http"):
        from plait.remote.rest import Rest

        return Rest(server, project, token, authority)
    from plait.remote.rpc import Rpc

    return Rpc(url.netloc, project, token, tls, authority)
