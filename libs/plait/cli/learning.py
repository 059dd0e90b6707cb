"""Commands that measure the linker, and teach it."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from plait.cli.console import PATH, count, readable, standing, with_project
from plait.cli.showing import deliver, output_option, show
from plait.domain.tuning import LEARNING_RATE, STEPS

if TYPE_CHECKING:
    from plait.project import Project

_seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)


@click.command()
@click.argument("gold", type=PATH)
@click.option(
    "--supervised", is_flag=True, help="Test each half of the gold concepts with the other half as decisions."
)
@click.option("--top", type=click.IntRange(1), default=20, show_default=True, help="The largest k of acc@k.")
@_seed
@output_option
@with_project
def evaluate(project: "Project", gold: Path, supervised: bool, top: int, seed: int, output: Path | None) -> str:
    """Measure the project's method against known links.

    GOLD has the columns concept, source and variable. -o also gives the figures of each concept.
    """
    found = project.evaluate(gold, supervised=supervised, top=top, seed=seed)
    means = found.filter(found["concept"].is_null()).drop("concept")
    lines = [readable(means.filter(means["scope"] != "taught"))]
    lines += [
        f"Left out {count(n, 'concept')} that `plait train` taught." for n in means.filter(scope="taught")["concepts"]
    ]
    return "\n".join([*lines, deliver(found, output, "row")] if output else lines)


@click.command()
@click.option("--steps", type=int, default=STEPS, show_default=True)
@click.option("--learning-rate", type=float, default=LEARNING_RATE, show_default=True)
@_seed
@click.option("--forget", is_flag=True, help="Go back to the encoder as published.")
@with_project
def train(project: "Project", steps: int, learning_rate: float, seed: int, forget: bool) -> str:
    """Fine-tune the encoder on decisions and sure links.

    The result is kept, and the project linked again, only if concepts that were held out are found better.
    """
    if forget:
        return f"The project uses its encoder as published.\n{standing(project, project.forget_training())}"
    found = project.train(steps=steps, learning_rate=learning_rate, seed=seed)
    figures = (
        f"Trained on {count(found.taught, 'concept')}. On {found.held_out:,} others the mean reciprocal rank went from "
        f"{found.before:.3f} to {found.after:.3f} (standard error {found.standard_error:.3f})."
    )
    if not found.kept:
        return f"{figures}\nThat is no clear gain, so the project is as it was."
    return f"{figures}\nKept the new encoder and linked again.\n{standing(project, found.summary)}"


@show.command()
@output_option
@with_project
def anchors(project: "Project", output: Path | None) -> str:
    """The age, sex and race variables that cut SONAR's subgroups."""
    return deliver(project.anchors(), output, "anchor")


COMMANDS = (evaluate, train)
