"""The command that hands links and rules to other tools."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from plait.cli.console import PATH, count, printable, with_project
from plait.domain.crosswalk import FORMATS, CrosswalkFormat

if TYPE_CHECKING:
    from plait.project import Project

_USUAL_NAMES = {
    "sssom": "crosswalk.sssom.tsv",
    "cchsflow": "variable_details.csv",
    "rmonize": "data_processing_elements.xlsx",
}


@click.command()
@click.option("--format", type=click.Choice(FORMATS), default="sssom", show_default=True)
@click.option("-o", "--output", type=PATH, help=f"[default: {', '.join(_USUAL_NAMES.values())}]")
@click.option("--reviewed-only", is_flag=True, help="Write only what a person approved.")
@with_project
def crosswalk(project: "Project", format: CrosswalkFormat, output: Path | None, reviewed_only: bool) -> str:
    """Write the links and rules for SSSOM, cchsflow or Rmonize.

    `plait decide` reads the tables of cchsflow and Rmonize back.
    """
    output = output or Path(_USUAL_NAMES[format])
    done = project.crosswalk(output, format=format, reviewed_only=reviewed_only)
    wrote = f"Wrote {output}: {count(done.concepts, 'concept')} in {count(done.rows, 'row')}."
    return "\n".join([wrote, *(f"  {printable(note)}" for note in done.notes)])
