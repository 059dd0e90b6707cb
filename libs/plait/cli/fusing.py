"""The `fuse` command."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from plait.cli.console import DEFAULT_PROJECT, PATH, count, printable, progress, server_option
from plait.domain.errors import InputError
from plait.domain.fusion import DISTANCES, METHODS, FusionOptions, FusionSummary


def _listed(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in given for name in names.split(",") if name.strip()]


def _variables(flag: str, text: str, required: bool = False) -> Callable[[Any], Any]:
    return click.option(flag, multiple=True, required=required, callback=_listed, metavar="A,B", help=text)


def _setting(name: str, kind: Any, text: str) -> Callable[[Any], Any]:
    default = getattr(FusionOptions, name)
    return click.option(f"--{name.replace('_', '-')}", type=kind, default=default, show_default=True, help=text)


@click.command()
@click.argument("recipient")
@click.argument("donor")
@_variables("--take", "The donor's variables to impute. A row gets them all from one donor.", required=True)
@_variables("--on", "Matching variables.  [default: the common ones that best predict --take]")
@_variables("--give", "The recipient's variables to impute in the donor, in the same run.")
@_setting("method", click.Choice(METHODS), "linear, gamma and hotdeck impute means, which invent correlations.")
@_variables("--classes", "Variables on which a donor must agree exactly.")
@_variables("--categorical", "Numeric columns that are codes.")
@_variables("--ordinal", "Matching variables of which only the order counts.")
@click.option("--codebook", type=PATH, help="Categories and missing codes.  [default: the dictionary beside an export]")
@click.option("--weight", default="", help="The donor's survey weight, and the recipient's if it has that column.")
@click.option("--recipient-weight", default="", help="The recipient's survey weight, if named otherwise.")
@_variables("--versus", "The recipient's variables whose association with --take the report bounds.")
@_setting("draws", int, "For draws, pmm and tree.")
@_setting("distance", click.Choice(DISTANCES), "For hotdeck, nearest, constrained and random.")
@_variables("--importance", "A number for each of --on: its weight in the distance.")
@_setting("neighbours", int, "For random: the nearest donors to draw from.")
@_setting("max_uses", int, "For constrained: how often a donor may give.")
@_setting("seed", int, "The same seed gives the same result.")
@_setting("small_count", int, "The report hides counts from 1 to this, or to the project's limit if higher.")
@click.option("--report/--no-report", default=True, help="Write the HTML report beside the output.")
@click.option("-p", "--project", type=PATH, help="RECIPIENT and DONOR are sources of this project.")
@server_option
@click.option("-o", "--output", type=PATH, default="fused.parquet", show_default=True, help="A .parquet or .csv file.")
def fuse(
    recipient: str,
    donor: str,
    project: Path | None,
    server: str | None,
    codebook: Path | None,
    output: Path,
    report: bool,
    **settings: Any,
) -> None:
    """Impute in RECIPIENT the variables that only DONOR has.

    They are two files, or two sources of a project, whose concepts are then the common variables. A server does
    the work only if -p names a project on it.
    """
    try:
        settings["importance"] = [float(each) for each in settings["importance"]]
    except ValueError:
        raise InputError("--importance takes numbers, with commas between.") from None
    options = FusionOptions(**settings)
    from plait import fusing

    paths = [Path(each) for each in (recipient, donor)]
    if not project and DEFAULT_PROJECT.is_dir() and not any(path.suffix or path.exists() for path in paths):
        project = DEFAULT_PROJECT
    with progress() as step:
        if server and project:
            from plait.remote import RemoteProject

            if codebook:
                raise InputError("A server takes its codebooks from the project. Add one with: plait link --codebook")
            first, second = paths if all(map(Path.is_file, paths)) else (recipient, donor)
            remote = RemoteProject(server, str(project), progress=step)
            found = [remote.fuse(first, second, output, report=report, **settings)]
        else:
            from plait.project import Project

            opened = Project(project, step) if project else None
            fused = fusing.fuse(
                recipient,
                donor,
                options,
                project=opened,
                codebook=codebook,
                output=output,
                report=report,
                progress=step,
            )
            found = [each.summary for each in (fused, fused.reverse) if each]
    for line in _outcome(found, fusing.fusion_files(output, options, report=report)):
        click.echo(printable(line))


def _outcome(found: list[FusionSummary], files: dict[str, Path]) -> list[str]:
    lines = [
        line for each, role in zip(found, ("table", "donor"), strict=False) for line in _direction(each, files[role])
    ]
    lines = [*dict.fromkeys(lines), "Next:"]
    if "report" in files:
        lines.append(f"  see which associations the data cannot rule out, in {files['report']}")
    if (draws := found[0].draws) > 1:
        name = found[0].taken[0]
        return [*lines, f"  analyse each draw ({name} to {name}_draw{draws}), then pool by Rubin's rules (plait.pool)"]
    return [*lines, "  report the columns marked _imputed as imputed, not observed"]


def _direction(found: FusionSummary, path: Path) -> list[str]:
    on = f" on {', '.join(found.on)}" * bool(found.on)
    lines = [
        f"Wrote {path}: {count(found.recipients, 'row')} with {', '.join(found.taken)} imputed from "
        f"{count(found.donors, 'donor')}, by {found.method}{on}, in {count(found.draws, 'draw')}."
    ]
    if found.gap is not None:
        standing = f"at most {found.gap:.3g} above the optimum" if found.gap else "the optimum"
        lines.append(f"The total distance is {found.total_distance:.6g}, which is {standing}.")
    return [*lines, *found.notes]
