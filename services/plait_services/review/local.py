"""A gateway for one person and one project folder, which answers only that person's own page."""

import secrets
from dataclasses import asdict
from urllib.parse import urlencode

from fastapi import FastAPI
from fastapi.responses import JSONResponse, RedirectResponse, Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from plait_services.gateway.rest import Problem
from plait_services.runtime.projects import LOCAL

_HOSTS = ("127.0.0.1", "localhost")


class Entrance:
    """The two ways in, as paths. A browser's command line is public, so the one that goes there works only once."""

    def __init__(self, app: FastAPI, token: str, reviewer: str, title: str) -> None:
        self.lasting = "/review/#" + urlencode({"token": token, "project": LOCAL, "reviewer": reviewer, "title": title})
        self.once, self._used = f"/enter/{secrets.token_urlsafe(32)}", False
        app.add_api_route(self.once, self._enter, name="enter", include_in_schema=False)
        app.add_middleware(_OwnPageOnly)

    async def _enter(self) -> Response:
        used, self._used = self._used, True
        return RedirectResponse("/review/" if used else self.lasting)


class _OwnPageOnly:
    """Any site can make a browser call loopback, or point a name of its own there. A tunnel may change the port."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if host.partition(":")[0] in _HOSTS and headers.get("origin") in (None, f"http://{host}"):
            await self._app(scope, receive, send)
        else:
            refusal = Problem("PERMISSION_DENIED", "This server answers only its own page, at 127.0.0.1 or localhost.")
            await JSONResponse(asdict(refusal), 403)(scope, receive, send)
