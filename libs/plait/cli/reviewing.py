"""The command that opens the review page."""

import secrets
import threading
import webbrowser
from pathlib import Path

import click

from plait.cli.console import DEFAULT_PROJECT, PATH
from plait.domain.errors import InputError


@click.command()
@click.option("-p", "--project", type=PATH, default=DEFAULT_PROJECT, show_default=True, help="It may be a new folder.")
@click.option("--reviewer", help="Who decides.  [default: your login name]")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]")
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
def review(project: Path, reviewer: str | None, port: int, browser: bool) -> None:
    """Open the project in a browser: add files, review links, edit rules and export."""
    from plait.project import login_name
    from plait_services.review.local import Entrance
    from plait_services.runtime.config import Config
    from plait_services.server import Server

    if project.is_file():
        raise InputError(f"{project} is a file. A project is a folder; name one with -p.")
    token, scratch = secrets.token_urlsafe(32), str(project / ".review")
    server = Server(Config(folder=scratch, project_folder=str(project), port=port, grpc_port=0, root_token=token))
    entrance = Entrance(server.app, token, reviewer or login_name(), project.resolve().name)
    with server:
        click.echo(f"The review page of {project} is at:\n  {server.url}{entrance.lasting}")
        click.echo("Keep the address to yourself. Press Ctrl+C to stop.")
        if browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[server.url + entrance.once], daemon=True).start()
        server.wait()
