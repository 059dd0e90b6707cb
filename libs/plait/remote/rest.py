"""The gateway over REST."""

import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import httpx2
import msgspec

from plait.domain.errors import UnavailableError
from plait.wire.messages import ARROW, Decided, Job, JobPage, Listing, Page, Submission, Upload, Verdicts
from plait.wire.status import error_for
from plait.wire.stubs import is_loopback

_Value = TypeVar("_Value")


class Rest:
    def __init__(self, server: str, project: str, token: str, authority: Path | None) -> None:
        self._server, self._project = server.rstrip("/"), project
        self._client = httpx2.Client(
            headers={"authorization": f"Bearer {token}"},
            timeout=httpx2.Timeout(600, connect=10),
            verify=ssl.create_default_context(cafile=authority) if authority else True,
            trust_env=not is_loopback(urlsplit(server).hostname or ""),  # no proxy for this machine
        )

    def put_project(self, settings: str | None) -> None:
        self._json("PUT", [], dict, {"settings": settings})

    def delete_project(self) -> None:
        self._json("DELETE", [], dict)

    def summary(self) -> dict[str, Any]:
        return self._json("GET", ["summary"], dict)

    def page(self, listing: Listing) -> Page:
        query = listing.options | {"page_size": listing.page_size, "page_token": listing.page_token}
        with self._reply("GET", ["listings", listing.name], params=query, headers={"accept": ARROW}) as reply:
            total, revision, token = (reply.headers[f"plait-{name}"] for name in ("total", "revision", "next-page"))
            return Page(reply.read(), int(total), int(revision), token)

    def decide(self, verdicts: Verdicts) -> Decided:
        return self._json("POST", ["decisions"], Decided, verdicts)

    def upload(self, chunks: Iterator[bytes]) -> Upload:
        with self._reply("POST", ["uploads"], content=chunks) as reply:
            return msgspec.json.decode(reply.read(), type=Upload)

    def download(self, job: str, name: str) -> Iterator[bytes]:
        with self._reply("GET", ["jobs", job, "outputs", name]) as reply:
            yield from reply.iter_bytes()

    def submit(self, submission: Submission) -> Job:
        return self._json("POST", ["jobs"], Job, submission)

    def jobs(self, page_token: str) -> JobPage:
        return self._json("GET", ["jobs"], JobPage, params={"page_token": page_token})

    def watch(self, job: str) -> Iterator[Job]:
        with self._reply("GET", ["jobs", job, "events"]) as reply:
            yield from (msgspec.json.decode(event.data, type=Job) for event in httpx2.EventSource(reply))

    def cancel(self, job: str) -> Job:
        return self._json("POST", ["jobs", job, "cancel"], Job)

    def issue_token(self, name: str, roles: Sequence[str]) -> str:
        return str(self._json("PUT", ["tokens", name], dict, {"roles": list(roles)})["token"])

    def revoke_token(self, name: str) -> None:
        self._json("DELETE", ["tokens", name], dict)

    def _json(self, method: str, path: list[str], kind: type[_Value], body: object = None, **more: Any) -> _Value:
        content = None if body is None else msgspec.json.encode(body)
        with self._reply(method, path, content=content, headers={"content-type": "application/json"}, **more) as reply:
            return msgspec.json.decode(reply.read(), type=kind)

    @contextmanager
    def _reply(self, method: str, path: list[str], **request: Any) -> Iterator[httpx2.Response]:
        url = "/".join([self._server, "v1", "projects", *(quote(part, safe="") for part in (self._project, *path))])
        try:
            with self._client.stream(method, url, **request) as reply:
                if not reply.is_success:
                    message = f"{self._server} answered with status {reply.status_code}."
                    with suppress(msgspec.DecodeError, LookupError, TypeError):  # a proxy has its own replies
                        message = msgspec.json.decode(reply.read())["message"]
                    raise error_for(503 if reply.status_code in (502, 504) else reply.status_code, message)
                yield reply
        except httpx2.TransportError as error:
            raise UnavailableError(f"{self._server} is unavailable: {error or type(error).__name__}") from None
