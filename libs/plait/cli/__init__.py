"""The `plait` command."""

import gc

import click

from plait.cli import exchanging, exporting, fusing, harmonizing, learning, reviewing, serving, showing, studying
from plait.cli.console import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="plait")
def main() -> None:
    """Turn many health data sets into one table that can be defended.

    \b
    plait link DATA...                read sources and link their variables
    plait review                      do all of this in a browser
    plait show queue -o queue.csv     list what needs a person; fill in `verdict`
    plait decide queue.csv            record the verdicts
    plait export -o table.parquet     write the table and its dictionary
    plait fuse A B --take Z -o OUT    impute in one table what only another has
    plait study STUDY.yaml -o DIR     find risk factors in the table
    """
    gc.set_threshold(100_000)  # a project is millions of long-lived objects, which the collector would keep walking


for command in (
    *harmonizing.COMMANDS,
    *exporting.COMMANDS,
    *learning.COMMANDS,
    reviewing.review,
    exchanging.crosswalk,
    showing.show,
    showing.search,
    fusing.fuse,
    *studying.COMMANDS,
    serving.serve,
    serving.admin,
):
    main.add_command(command)
