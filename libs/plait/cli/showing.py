"""Commands that list things and change nothing."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from plait.cli.console import PATH, command_line, count, readable, with_project

if TYPE_CHECKING:
    import polars as pl

    from plait.project import Project

output_option = click.option(
    "-o", "--output", type=PATH, help="Write all rows and columns to a .csv, .tsv, .xlsx or .parquet file."
)


def deliver(table: "pl.DataFrame", output: Path | None, noun: str, brief: str = "", then: str = "") -> str:
    """To a file, or to the screen with only the `brief` columns."""
    if output is None:
        return readable(table.select(brief.split() or table.columns)) if len(table) else f"No {noun}s."
    from plait.adapters.folder import replacing
    from plait.formats import write_sheet

    with replacing(output) as (draft,):
        write_sheet(table, draft)
    return f"Wrote {count(len(table), noun)} to {output}." + f"\n{then}" * bool(then and len(table))


@click.group()
def show() -> None:
    """List what a project holds, on screen or to a file."""


@show.command()
@output_option
@with_project
def sources(project: "Project", output: Path | None) -> str:
    """The sources, with their sizes, join keys and files."""
    return deliver(project.sources(), output, "source")


@show.command()
@click.option("--top", type=click.IntRange(1), default=5, show_default=True, help="How many per other source.")
@click.option("--within", is_flag=True, help="In its own source instead. For the method sonar.")
@output_option
@with_project
def neighbours(project: "Project", top: int, within: bool, output: Path | None) -> str:
    """Each variable's best matches in every other source."""
    return deliver(project.neighbours(top, within=within), output, "neighbour")


@show.command()
@click.option("--accepted", is_flag=True, help="Only what a person approved or Plait accepted by itself.")
@output_option
@with_project
def concepts(project: "Project", accepted: bool, output: Path | None) -> str:
    """The best grouping, and where the export puts each variable."""
    table = project.concepts(accepted=accepted)
    return deliver(table, output, "variable", "concept source variable status column label")


@show.command()
@output_option
@with_project
def queue(project: "Project", output: Path | None) -> str:
    """Open candidates, next to review first."""
    then = f"Fill in `verdict` (same, different, broader, narrower), then: {command_line(project, f'decide {output}')}"
    brief = "source_a variable_a label_a source_b variable_b label_b probability caution"
    return deliver(project.queue(), output, "open candidate", brief, then)


@show.command()
@click.option("--accepted", is_flag=True, help="The rules that the export applies today.")
@output_option
@with_project
def rules(project: "Project", accepted: bool, output: Path | None) -> str:
    """How each source's codes become the concept's."""
    then = f"Edit the rows that are open or wrong, then run: {command_line(project, f'decide {output}')}"
    brief = "concept source variable code label harmonized_code missing_reason factor status note"
    return deliver(project.rules(accepted=accepted), output, "rule", brief, then)


@show.command()
@click.option("--target", help="The source that lists the wanted variables.  [default: `target` in plait.yaml]")
@output_option
@with_project
def grid(project: "Project", target: str | None, output: Path | None) -> str:
    """Each wanted variable's match in each source, or no match."""
    then = f"Fill in `verdict` with same, different or none, then run: {command_line(project, f'decide {output}')}"
    return deliver(project.grid(target), output, "cell", "variable_a source_b variable_b status probability", then)


@show.command()
@output_option
@with_project
def checks(project: "Project", output: Path | None) -> str:
    """Breaks between sources, unseen codes, sentinels and top codes."""
    return deliver(project.checks(), output, "finding")


@show.command()
@output_option
@with_project
def decisions(project: "Project", output: Path | None) -> str:
    """Who decided what, and when."""
    return deliver(project.decisions(), output, "decision")


@show.command()
@click.option("--accepted", is_flag=True, help="The columns of today's export, under its names.")
@output_option
@with_project
def schema(project: "Project", accepted: bool, output: Path | None) -> str:
    """Each concept's name, members and top terms. To a .sql file, as CREATE TABLE."""
    if output and output.suffix.lower() == ".sql":
        project.ddl(output, accepted=accepted)
        return f"Wrote the definition of the table {output.stem} to {output}."
    return deliver(project.schema(accepted=accepted), output, "concept", "name holds members top_terms")


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, help="How many concepts.")
@output_option
@with_project
def search(project: "Project", words: tuple[str, ...], top: int, output: Path | None) -> str:
    """Find variables by meaning."""
    return deliver(project.search(" ".join(words), top), output, "concept")
