"""What commands have in common: the project option, progress, tables and errors."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plait.domain.errors import InputError, PlaitError
from plait.domain.progress import Progress

if TYPE_CHECKING:
    import polars as pl

    from plait.domain.summary import Summary
    from plait.project import Project

DEFAULT_PROJECT = Path("plait-project")
PATH = click.Path(path_type=Path)

server_option = click.option(
    "--server", envvar="PLAIT_SERVER", metavar="URL", help="A server's address. Its token goes in PLAIT_TOKEN."
)

_SHOWN_ROWS = 60


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (PlaitError, OSError) as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)


def printable(text: str) -> str:
    """Labels and names come from other people's files, and must not drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line as each step starts."""
    if not sys.stderr.isatty():
        started: set[str] = set()

        def log(step: str, done: int, total: int) -> None:
            if step not in started:
                started.add(step)
                click.echo(f"{step} ...", err=True)

        yield log
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.SpinnerColumn(), "{task.description:<22}", bars.BarColumn(), bars.TimeElapsedColumn()
    display = bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = display.add_task("")

    def draw(step: str, done: int, total: int) -> None:
        display.start()
        display.update(task, description=step, completed=done, total=total + 1e-9)  # never "finished", so it keeps time

    try:
        yield draw
    finally:
        display.stop()


def with_project(command: Callable[..., "str | None"]) -> Callable[..., None]:
    """Adds -p and --server, passes the command its project, and prints what it returns once progress is gone."""

    @click.option(
        "-p",
        "--project",
        type=PATH,
        default=DEFAULT_PROJECT,
        show_default=True,
        help="The project's folder, or its name on a server.",
    )
    @server_option
    @wraps(command)
    def run(project: Path, server: str | None, **options: Any) -> None:
        from plait.project import Project

        with progress() as report:
            if server:
                from plait.remote import RemoteProject

                text = command(RemoteProject(server, str(project), progress=report), **options)
            else:
                text = command(Project(project, report), **options)
        click.echo(text)

    return run


def command_line(project: "Project", words: str) -> str:
    line = f"plait {words}" + f" -p {shlex.quote(str(project.path))}" * (project.path != DEFAULT_PROJECT)
    server = getattr(project, "server", None)
    return f"{line} --server {shlex.quote(server)}" if server and server != os.environ.get("PLAIT_SERVER") else line


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def standing(project: "Project", found: "Summary") -> str:
    """Where the project stands and what to do next."""
    lines = [
        f"{count(found.sources, 'source')}, {count(found.rows, 'row')}, {count(found.variables, 'variable')}; "
        f"{count(found.concepts, 'concept')} with more than one variable.",
        f"{found.stacked:,} of the variables are stacked, which leaves {count(found.columns, 'column')}.",
    ]
    if found.sources == 1:
        lines.append("Linking needs a second source. Each file is one, and so is each sub-folder of a DATA folder.")
    if found.lapsed:
        lines.append(f"{count(found.lapsed, 'earlier decision')} lapsed, because a label, unit or coding changed.")
    return "\n".join([*lines, next_steps(project, found, export=found.rows > 0)])


def next_steps(project: "Project", found: "Summary", *, export: bool) -> str:
    steps = [
        (
            found.queued,
            f"review {count(found.queued, 'candidate')} ({found.likely:,} likely)",
            "show queue -o queue.csv",
        ),
        (found.queued, "fill in `verdict`, then", "decide queue.csv"),
        (
            found.needing_rules,
            f"write rules to stack {count(found.needing_rules, 'variable')}",
            "show rules -o rules.csv",
        ),
        (found.proposed_rules, f"check {count(found.proposed_rules, 'proposed rule')}", "show rules --accepted"),
        (export, "write the table as it stands", "export -o table.parquet"),
        (not found.rows, "see the grouping", "show concepts"),
    ]
    lines = [f"  {what:<42}{command_line(project, words)}" for wanted, what, words in steps if wanted]
    return "\n".join(["Next:", *lines]) if lines else "Nothing is left to review."


def readable(table: "pl.DataFrame") -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shown = table.head(_SHOWN_ROWS)
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in shown.columns:
        grid.add_column(name, overflow="fold", justify="right" if shown[name].dtype.is_numeric() else "left")
    for row in shown.iter_rows():
        cells = ("" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        grid.add_row(*(Text(printable(cell)) for cell in cells))
    console = Console(width=None if sys.stdout.isatty() else 240)
    with console.capture() as captured:
        console.print(grid)
    lines = [line.rstrip() for line in captured.get().splitlines()]
    return "\n".join(
        lines + [f"... and {len(table) - len(shown):,} more rows; -o FILE writes all."] * (len(table) > len(shown))
    )
