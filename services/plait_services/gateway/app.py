"""The gateway's web application, and the server that runs it."""

import socket
import threading
from dataclasses import asdict
from importlib.metadata import version

import uvicorn
from anyio import to_thread
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from plait.domain.errors import InputError, PlaitError
from plait.wire.messages import MAX_REQUEST_BYTES
from plait.wire.status import error_for, status_of
from plait_services.gateway.operations import Gateway
from plait_services.gateway.rest import Problem, router
from plait_services.runtime.config import Config
from plait_services.runtime.telemetry import observed

_THREADS = 200  # an upload holds one
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_ADVICE = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "10"}}


def create_app(gateway: Gateway) -> FastAPI:
    """A route may raise any `PlaitError`."""
    app = FastAPI(
        title="Plait",
        version=version("plait"),
        docs_url=None,  # these two pages would load scripts from another site
        redoc_url=None,
        max_body_size=MAX_REQUEST_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # they record errors' text and users' queries
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RequestValidationError: _invalid, HTTPException: _refused},
    )
    app.state.gateway = gateway
    app.include_router(router)
    app.add_middleware(_Observed)
    return app


async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]  # its `input` stays out, since that is the client's data
    raise InputError(f"{'.'.join(map(str, first['loc']))[:200]}: {first['msg']}.")


async def _refused(_: Request, error: HTTPException) -> JSONResponse:
    code = status_of(error_for(400 if error.status_code == 405 else error.status_code, ""))[0]
    return JSONResponse(asdict(Problem(code, error.detail)), error.status_code, error.headers)


class _Observed:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def reply(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        to_thread.current_default_thread_limiter().total_tokens = _THREADS
        try:
            with observed("rest", Headers(scope=scope)) as seen:
                try:
                    await self._app(scope, receive, reply)
                finally:
                    seen.operation = f"rest {getattr(scope.get('route'), 'name', 'other')}"
                    seen.job = scope.get("path_params", {}).get("job", "")
        except PlaitError as error:
            if not started:  # otherwise the connection is cut, which tells the client that the body is not whole
                code, status = status_of(error)
                await JSONResponse(asdict(Problem(code, str(error))), status, _ADVICE.get(status))(
                    scope, receive, reply
                )


class RestServer:
    def __init__(self, app: FastAPI, config: Config) -> None:
        family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
        try:
            listener = socket.create_server((config.host, config.port), family=family, backlog=1024)
        except OSError as error:
            raise PlaitError(f"Cannot serve REST on {config.address(config.port)}: {error.strerror}.") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port: int = listener.getsockname()[1]
        settings = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=5,
            ssl_certfile=config.tls_cert or None,
            ssl_keyfile=config.tls_key or None,
        )
        settings.load()
        self._server = uvicorn.Server(settings)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()
