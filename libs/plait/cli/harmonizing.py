"""The commands of the main job: link and decide."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plait.cli.console import PATH, count, printable, progress, readable, standing, with_project
from plait.cli.exporting import exported
from plait.domain.graph_settings import GraphSettings
from plait.domain.link_options import METHODS, Method

if TYPE_CHECKING:
    from plait.project import Project


def _graph_options(command: Callable[..., None]) -> Callable[..., None]:
    for field in reversed([field for field in fields(GraphSettings) if field.name != "seed"]):
        flag = f"--{field.name.replace('_', '-')}"
        flag += f"/--no-{flag[2:]}" * (field.type is bool)
        text = f"For --method hgnn.  [default: {field.default}]"
        command = click.option(flag, type=field.type, default=None, help=text)(command)
    return command


@click.command()
@click.argument("data", nargs=-1, type=PATH)
@click.option("--codebook", "codebooks", multiple=True, type=PATH, help="Labels, levels and units. May be repeated.")
@click.option(
    "--vocabulary",
    "vocabularies",
    multiple=True,
    type=PATH,
    help="Synonyms and abbreviations: OBO, OWL, SNOMED RF2, LOINC or CSV. May be repeated. It is remembered.",
)
@click.option("--forget-vocabularies", is_flag=True, help="Drop those given before.")
@click.option("--method", type=click.Choice(METHODS), default="default", help="All evidence, or one paper's method.")
@click.option(
    "--encoder",
    multiple=True,
    help="A Hugging Face model's name or folder, sapbert+coder or default. Repeat to concatenate. It is remembered.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@_graph_options
@with_project
def link(
    project: "Project",
    data: tuple[Path, ...],
    codebooks: tuple[Path, ...],
    vocabularies: tuple[Path, ...],
    forget_vocabularies: bool,
    method: Method,
    encoder: tuple[str, ...],
    seed: int,
    **graph: Any,
) -> str:
    """Add or refresh sources, link them and draft rules.

    A DATA file is a source. In a DATA folder each file is a source, and so is each sub-folder, whose files are its
    tables. Either data or codebooks alone are enough.
    """
    given = {name: value for name, value in graph.items() if value is not None}
    settings = GraphSettings(**given) if given else None
    terms: dict[str, Any] = {"vocabularies": vocabularies, "forget_vocabularies": forget_vocabularies}
    found = project.link(data, codebooks, method=method, encoder=encoder, seed=seed, graph=settings, **terms)
    return standing(project, found)


@click.command()
@click.argument("sources", nargs=-1, required=True)
@with_project
def remove(project: "Project", sources: tuple[str, ...]) -> str:
    """Take sources out of the project."""
    return standing(project, project.remove(*sources))


@click.command()
@click.argument("file", type=PATH)
@click.option("--reviewer", help="Who decided.  [default: your login name]")
@with_project
def decide(project: "Project", file: Path, reviewer: str | None) -> str:
    """Load a filled queue or concepts sheet, edited rules, or a table of cchsflow or Rmonize."""
    found = project.decide(file, reviewer)
    notes = "".join(f"  {printable(note)}\n" for note in found.notes)
    return f"Recorded {count(found.decided, 'new decision')}.\n{notes}{standing(project, found)}"


@click.command()
@click.option("-p", "--project", type=PATH, default="plait-demo", show_default=True, help="A folder for the demo.")
def demo(project: Path) -> None:
    """Run the whole job on small synthetic studies."""
    from plait.synthetic import demo as run

    with progress() as report:
        shown = run(project, report)
    click.echo(f"1. Linked three synthetic studies from {shown.studies}.")
    click.echo(f"   Plait stacked {shown.linked.stacked} of {shown.linked.variables} variables by itself.\n")
    click.echo("2. It asked about the rest; the demo answered from what it planted:\n")
    click.echo(readable(shown.answers.select("variable_a", "variable_b", "probability", "verdict", "caution")))
    click.echo("\n3. The concepts, and each study's variable:\n")
    click.echo(readable(shown.grid))
    click.echo(f"\n4. {exported(shown.project, shown.exported)}")
    click.echo("For your own files, start with: plait link DATA --codebook FILE")


COMMANDS = (demo, link, decide, remove)
