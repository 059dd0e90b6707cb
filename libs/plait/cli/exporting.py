"""The commands that hand results over: export, report, trace and rebuild."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from plait.cli.console import PATH, count, next_steps, printable, progress, with_project

if TYPE_CHECKING:
    from plait.domain.summary import Exported
    from plait.project import Project

_table = click.option(
    "-o", "--output", type=PATH, default="table.parquet", show_default=True, help="A .parquet, .csv, .dta or .sav file."
)
_reviewed_only = click.option("--reviewed-only", is_flag=True, help="Stack only what a person approved.")
_long = click.option("--long", is_flag=True, help="Give each visit within a source its own rows.")
_sources = click.option(
    "--sources",
    multiple=True,
    callback=lambda _, __, given: [name.strip() for names in given for name in names.split(",")],
    help="Only these sources, with commas between.",
)


@click.command()
@_table
@_reviewed_only
@_sources
@_long
@click.option("--reasons", is_flag=True, help="Add, for each column, one that says why a cell is missing.")
@click.option("--identifiers", is_flag=True, help="Keep the columns that are marked as identifiers.")
@with_project
def export(project: "Project", output: Path, sources: list[str], **options: bool) -> str:
    """Write the harmonized table, with its dictionary, rules and recipe."""
    return exported(project, project.export(output, sources=sources, **options))


def exported(project: "Project", done: "Exported") -> str:
    lines = [
        f"Wrote {done.table}: {count(done.rows, 'row')} and {count(done.columns, 'column')} beside `source`, "
        f"{done.stacked:,} of them stacked from several variables.",
        f"Beside it: {done.dictionary.name}, {done.rules.name} and {done.recipe.name}.",
    ]
    if done.noted:
        lines.append(f"Before analysis, read the dictionary's notes on {count(done.noted, 'column')}.")
    return "\n".join([*lines, next_steps(project, done.summary, export=False)])


@click.command()
@click.option("-o", "--output", type=PATH, default="report.html", show_default=True)
@with_project
def report(project: "Project", output: Path) -> str:
    """Write a page of concepts, timelines, checks and methods."""
    found = project.report(output)
    return f"Wrote {output}: {count(found.concepts, 'concept')} across {count(found.sources, 'source')}."


@click.command()
@click.argument("table", type=PATH, required=False)
@click.option("--column", required=True)
@click.option("--row", type=int, required=True, help="The first row of data is 1.")
@_reviewed_only
@_sources
@_long
@with_project
def trace(project: "Project", table: Path | None, column: str, row: int, sources: list[str], **options: bool) -> str:
    """Follow a cell to its source value, rule and reviewer.

    The cell is in an exported TABLE, or else in what `export` would write now with the same options.
    """
    steps = project.trace(column, row, table, sources=sources, **options)
    return "\n\n".join(
        "\n".join(f"{name.replace('_', ' '):<14}{printable(cell)}" for name, cell in step.items() if cell)
        for step in steps.iter_rows(named=True)
    )


@click.command()
@click.argument("recipe", type=PATH)
@click.argument("data", nargs=-1, required=True, type=PATH)
@click.option("--codebook", "codebooks", multiple=True, type=PATH, help="The layout of fixed-width data.")
@_table
def rebuild(recipe: Path, data: tuple[Path, ...], codebooks: tuple[Path, ...], output: Path) -> None:
    """Make an exported table again from its recipe and the same files."""
    from plait.rebuilding import rebuild as run

    with progress() as reporting:
        rows = run(recipe, data, output, codebooks, reporting)
    click.echo(f"Wrote {output}: {count(rows, 'row')}, from the files that the recipe names.")


COMMANDS = (export, report, trace, rebuild)
