"""Commands that run a server, and that look after a project on one."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plait.cli.console import PATH, readable, with_project
from plait.domain.errors import InputError

if TYPE_CHECKING:
    from plait.remote import RemoteProject

_SERVICES = ("gateway", "ingestion", "graph", "trainer", "index", "fusion")
_PORT = click.IntRange(0, 65535)


@click.command()
@click.option("--folder", help="Where the server keeps its projects.  [default: plait-server]")
@click.option("--host", help="Any but loopback needs TLS.  [default: 127.0.0.1]")
@click.option("--port", type=_PORT, help="For REST.  [default: 8700]")
@click.option("--grpc-port", type=_PORT, help="[default: 8701]")
@click.option("--service", type=click.Choice(_SERVICES), help="Run only this service, as a part of a cluster.")
def serve(service: str | None, **given: Any) -> None:
    """Serve REST and gRPC from one process. Further settings come from PLAIT_ variables."""
    from plait_services.runtime import telemetry
    from plait_services.runtime.config import Config
    from plait_services.server import Server

    config = Config.from_environment(**given)
    telemetry.start(service or "all")
    with Server(config, service) as server:
        if token := server.backend.tokens.first_root_token():
            click.echo(f"The root token is shown only this once:\n  export PLAIT_TOKEN={token}")
        click.echo(f"Serving on {' and '.join(filter(None, (server.url, server.grpc_url)))}")
        server.wait()


@click.group()
def admin() -> None:
    """Look after a project on a server: settings, tokens and jobs."""


def _remote(command: Callable[..., str]) -> Callable[..., None]:
    @with_project
    @wraps(command)
    def run(project: Any, **options: Any) -> str:
        if not hasattr(project, "server"):
            raise InputError("Name the server with --server or PLAIT_SERVER.")
        return command(project, **options)

    return run


@admin.command()
@click.argument("settings", type=PATH, required=False)
@_remote
def configure(project: "RemoteProject", settings: Path | None) -> str:
    """Create the project if need be, and send it a plait.yaml."""
    project.configure(settings)
    return f"The project {project.path} is ready."


@admin.command()
@click.argument("name")
@click.option("--role", "roles", multiple=True, required=True, help="read, review, export or admin. May be repeated.")
@_remote
def grant(project: "RemoteProject", name: str, roles: tuple[str, ...]) -> str:
    """Print a new token for NAME. It replaces their old one."""
    return project.api.issue_token(name, roles)


@admin.command()
@click.argument("name")
@_remote
def revoke(project: "RemoteProject", name: str) -> str:
    """Make NAME's token useless."""
    project.api.revoke_token(name)
    return f"Revoked the token of {name}."


@admin.command()
@_remote
def jobs(project: "RemoteProject") -> str:
    """List the newest jobs."""
    import polars as pl

    rows = [
        (j.id, j.kind, j.state, j.caller, f"{datetime.fromtimestamp(j.created, UTC):%F %TZ}", j.error or j.activity)
        for j in project.api.jobs("").jobs
    ]
    columns = ["job", "kind", "state", "caller", "submitted", "note"]
    return readable(pl.DataFrame(rows, columns, orient="row")) if rows else "No jobs."


@admin.command()
@click.argument("job")
@_remote
def cancel(project: "RemoteProject", job: str) -> str:
    """Cancel a job, unless it has ended."""
    return f"The job's state is: {project.api.cancel(job).state}."


@admin.command()
@click.confirmation_option(prompt="Delete the project's data, decisions and tokens from the server?")
@_remote
def delete(project: "RemoteProject") -> str:
    """Delete the project from the server."""
    project.api.delete_project()
    return f"Deleted the project {project.path}."


@admin.command()
def migrate() -> None:
    """Bring a cluster's database up to date, and create its topics."""
    from plait_services import server
    from plait_services.runtime.config import Config

    server.migrate(Config.from_environment())
