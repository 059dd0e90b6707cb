"""The commands of studies: run one, assign subjects to its cadres, query its results."""

import shlex
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from plait.cli.console import PATH, count, printable, progress, readable, server_option
from plait.domain.errors import InputError

if TYPE_CHECKING:
    import polars as pl

_SHOWN_FINDINGS = 10


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH)
@click.option("-o", "--out", type=PATH, required=True, help="The folder for the results and the report.")
@click.option("--data", type=PATH, help="The table to study, in place of the one that the study names.")
@click.option("--codebook", type=PATH, help="Labels and missing codes.  [default: the dictionary beside an export]")
@click.option("--graph", type=PATH, help="The TriG file that results are added to.  [default: OUT/graph.trig]")
@click.option("-p", "--project", type=PATH, help="Study this project's table, as `export` would write it.")
@server_option
def study(
    files: tuple[Path, ...],
    out: Path,
    data: Path | None,
    codebook: Path | None,
    graph: Path | None,
    project: Path | None,
    server: str | None,
) -> None:
    """Find risk factors, in the whole cohort and in subpopulations.

    FILES are a study in YAML or cartridges in TriG. Later files override earlier ones, so adding one cartridge
    gives a new study. A server does the work only if -p names a project on it.
    """
    import polars as pl

    import plait
    from plait import studying

    then = f"Next: open {shlex.quote(str(out / 'report.html'))}. Every estimate is in {out / 'results.csv'}."
    if server and project:
        from plait.remote import RemoteProject

        if graph:
            raise InputError("Results accumulate in a graph only on this machine. Leave out --graph or --server.")
        with progress() as report:
            table = RemoteProject(server, str(project), progress=report).study(files, out, data=data, codebook=codebook)
        click.echo(f"{count(table['exposure'].n_unique(), 'exposure')} tested.\n{then}")
        return
    with progress() as report, tempfile.TemporaryDirectory() as scratch:
        rows: Path | pl.DataFrame | None = data
        opened = plait.Project(project, report) if project else None
        if opened and not data:
            done = opened.export(Path(scratch) / "table.parquet")
            rows, codebook = pl.read_parquet(done.table), codebook or done.dictionary
        least = opened.settings().small_count if opened else 0
        result = studying.study(
            files, out, data=rows, codebook=codebook, graph=graph, small_count=least, progress=report
        )
    table, found, threshold = result.results, result.discoveries, result.study.threshold
    whole = len(found.filter(subpopulation="all"))
    line = f"{count(table['exposure'].n_unique(), 'exposure')}, {count(result.tests, 'test')}. "
    line += f"With q < {threshold:g}: {whole} in the whole cohort"
    if max(result.study.cadres) > 1:
        differing = table.filter(pl.col("q_difference") < threshold)["exposure"].n_unique()
        line += f", {len(found) - whole} in cadres, {count(differing, 'difference')} between cadres"
    click.echo(f"{line}.")
    if len(found):
        click.echo(_shown(found.head(_SHOWN_FINDINGS).select("exposure", "subpopulation", "n", "estimate", "se", "q")))
    for note, number in table.filter(pl.col("p").is_null()).group_by("note").len().sort("note").rows():
        click.echo(f"No p-value for {count(number, 'model')}: {note}.")
    if result.suspects:
        names = printable(", ".join(result.suspects))
        click.echo(
            f"{names} may hold missing codes, such as 9 or 999. List them under `variables`, or give --codebook."
        )
    if result.study.inference == "same-rows":
        click.echo("Cadres were tested on the rows that found them, so their p-values are too small.")
    click.echo(then)


@click.command()
@click.argument("folder", type=PATH)
@click.argument("data", type=PATH)
@click.option("--keep", multiple=True, help="A column of DATA to copy, such as its id. May be repeated.")
@click.option("-o", "--out", type=PATH, required=True, help="The table to write.")
def assign(folder: Path, data: Path, keep: tuple[str, ...], out: Path) -> None:
    """Assign the rows of DATA to the cadres of the study in FOLDER."""
    from plait import studying

    table = studying.assign(folder, data, keep)
    _save(table, out, data)
    cadres = table.drop(keep)
    click.echo(f"Wrote {out}: {count(len(table), 'row')} in order, with cadres for {count(cadres.width, 'exposure')}.")
    if unassigned := len(cadres) - len(cadres.drop_nulls()):
        click.echo(
            f"Some cadres are empty in {count(unassigned, 'row')}, where a control is missing or has a new level."
        )
    click.echo("Next: see the study's report for what each cadre means.")


@click.command()
@click.argument("graph", type=PATH)
@click.argument("query")
@click.option("-o", "--out", type=PATH, help="Write the answer to this file.")
def sparql(graph: Path, query: str, out: Path | None) -> None:
    """Ask a SPARQL query of the results in GRAPH, a study's folder or a TriG file."""
    from plait import studying

    answer = studying.sparql(graph, query)
    if out:
        _save(answer, out, graph)
    click.echo(f"Wrote {count(len(answer), 'row')} to {out}." if out else _shown(answer))


def _shown(table: "pl.DataFrame") -> str:
    """With significant digits, since p-values span many powers of ten."""
    import polars as pl

    return readable(table.with_columns(pl.col(pl.Float64).map_elements("{:.3g}".format, pl.String)))


def _save(table: "pl.DataFrame", out: Path, given: Path) -> None:
    from plait import InputError, formats
    from plait.adapters.folder import replacing

    if out.resolve() == given.resolve():
        raise InputError(f"{out} is the input; name another file to write.")
    write = formats.table_writer(out)
    with replacing(out) as (draft,):
        write(table.lazy(), draft)


COMMANDS = (study, assign, sparql)
