"""Studies from Python: run one, assign new subjects to its cadres, and query the results."""

import builtins
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
from filelock import FileLock

from plait import formats
from plait.adapters.folder import replacing
from plait.domain.errors import InputError
from plait.domain.progress import Progress, silent
from plait.domain.study import Study
from plait.risk import cartridges, reading
from plait.risk.analysis import Batch, Finding, analyse, batches
from plait.risk.cohort import derived, encode, needed, prepare, study_columns
from plait.risk.labels import described, undeclared
from plait.risk.model import Models
from plait.risk.reading import parse_study
from plait.risk.report import report
from plait.risk.results import StudyResult, collect
from plait.risk.vocabulary import INPUTS
from plait.stages.tables import codebook_of, load_labelled, load_table, one_blas_thread, suspected

__all__ = ["FILES", "Spread", "StudyResult", "assign", "parse_study", "sparql", "study"]

File = str | os.PathLike[str]
# Like the builtin `map`, except that the answers may come in any order.
Spread = Callable[[Callable[[Batch], list[Finding]], Iterable[Batch]], Iterable[list[Finding]]]

_TABLES = ("results.csv", "subpopulations.csv", "counts.csv")
FILES = (*_TABLES, "report.html", "models.json", "cartridges.trig", *(f"cartridges/{kind}.trig" for kind in INPUTS))
_GRAPH = "graph.trig"
_MOST_THREADS = 4  # more only queue for the interpreter lock
_MAX_STORED_BYTES = 500_000_000


def study(
    plan: File | Sequence[File] | Mapping[str, Any] | Study,
    out: File | None = None,
    *,
    data: Any = None,
    codebook: Any = None,
    graph: File | None = None,
    map: Spread | None = None,
    batch_size: int = 8,
    small_count: int = 0,
    progress: Progress = silent,
) -> StudyResult:
    """Run a study, and write its files in the folder `out` if one is given.

    `plan` is a YAML or TriG file, several of which the later override the earlier, or the settings themselves.
    `data`, a frame or a file, replaces the plan's. Only a plan read from files is trusted to name a path, so a server
    passes `parse_study(text, name)` and the table. `map` spreads batches of `batch_size` exposures; the default uses
    threads. `codebook` gives labels and missing codes; by default it is the dictionary beside an export. `graph` is the
    file in which results accumulate, by default `graph.trig` in `out`. `small_count` is a project's, below which the
    plan's own may not fall.
    """
    files = [] if isinstance(plan, Mapping | Study) else [plan] if isinstance(plan, str | os.PathLike) else list(plan)
    settings = _settings(plan, [Path(file) for file in files])
    settings = msgspec.structs.replace(settings, small_count=max(settings.small_count, small_count))
    if data is None and not (files and (data := settings.data)):
        raise InputError(
            "The study has no data. Name a table under `data` in the study file, or give it with --data or data=."
        )
    source = Path(data) if isinstance(data, str | os.PathLike) else None
    store = Path(graph) if graph else Path(out, _GRAPH) if out else None
    if out:
        _check_folder(Path(out), [*files, *filter(None, [source, store])])
    if store:
        _earlier(store)

    progress("Preparing the cohort", 0, 1)
    columns = _stored(settings, study_columns(settings))
    table, variables = load_labelled(data, columns, codebook_of(data, codebook))
    settings = described(settings, table.columns, variables)
    try:
        cohort = prepare(table, settings)
    except InputError as error:
        raise InputError(f"{source}: {error}" if source else str(error)) from None
    findings: list[Finding] = []
    progress("Fitting models", 0, len(cohort.exposures))
    spread = map or (_threaded if max(settings.cadres) > 1 else builtins.map)
    with one_blas_thread():
        for answer in spread(analyse, batches(cohort, settings, batch_size)):
            findings += answer
            progress("Fitting models", len(findings), len(cohort.exposures))
        result = collect(findings, cohort, settings, suspected(table, undeclared(settings, columns)))

    if out:
        progress("Writing the report", 0, 1)
        _write(result, Path(out), source)
    if store:
        used = table[sorted(_stored(settings, study_columns(settings)))]
        _accumulate(store, cartridges.outputs(result, hashlib.sha256(used.write_csv().encode()).hexdigest()))
    return result


def assign(models: File | StudyResult, data: Any, keep: Sequence[str] = ()) -> pl.DataFrame:
    """Each row's cadre, as a column `EXPOSURE_cadre` for each exposure with several, after the columns in `keep`.

    `models` is a result, a study's folder or its `models.json`. The cadre is null where a control that decides it is
    missing, or has a level that the study never saw.
    """
    stored = models.models if isinstance(models, StudyResult) else _stored_models(Path(models))
    split = [model for model in stored.models if len(model.centres) > 1]
    if not split:
        raise InputError("The study found no exposure with more than one cadre, so there is nothing to assign.")
    gates = {f.column: None for model in split for f, d in zip(model.features, model.d, strict=True) if d}
    table = load_table(data, _stored(stored.study, columns := needed(stored.study, gates)))
    if absent := [name for name in keep if name not in table.schema]:
        raise InputError(f"The data have no column {absent[0]!r} to keep.")
    known = derived(table, stored.study, columns)
    features = list({feature: None for model in split for feature in model.features})
    unused = {feature.column for feature in features} - set(known.columns)
    x = encode(known.with_columns(pl.lit(None).alias(name) for name in unused), features, stored.levels)
    cadres = [
        pl.Series(f"{model.exposure}_cadre", model.assign(x[:, [features.index(f) for f in model.features]]))
        for model in split
    ]
    return pl.DataFrame([*(table[name] for name in dict.fromkeys(keep)), *(own.replace(0, None) for own in cadres)])


def sparql(graph: File, query: str) -> pl.DataFrame:
    """Ask a SELECT or ASK query of a TriG file, or of the graph in a study's folder."""
    from plait.risk.graph import query as answer

    return answer(_text(Path(graph, _GRAPH) if Path(graph).is_dir() else Path(graph)), query)


def _stored(settings: Study, columns: Sequence[str]) -> list[str]:
    return [name for name in columns if name not in settings.derive]


def _settings(plan: object, files: Sequence[Path]) -> Study:
    if isinstance(plan, Mapping | Study):
        return reading.combine(
            [(reading.as_text(msgspec.to_builtins(plan, enc_hook=str, str_keys=True)), [])], "The study"
        )
    layers = [reading.read_settings(_bytes(file, reading.MAX_BYTES), str(file)) for file in files]
    for file, (settings, _) in zip(files, layers, strict=True):
        if isinstance(settings.get("data"), str):
            settings["data"] = str(file.parent / settings["data"])
    return reading.combine(layers, ", ".join(map(str, files)))


def _threaded(function: Callable[[Batch], list[Finding]], work: Iterable[Batch]) -> Iterator[list[Finding]]:
    """A thread to a batch: the tensors are too small for torch to gain by splitting each among threads."""
    import torch

    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(min(threads, _MOST_THREADS), initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield from pool.map(function, work)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def _check_folder(out: Path, others: Sequence[File]) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; name a folder to write.")
    targets = {(out / name).resolve() for name in FILES}
    if clash := [file for file in others if Path(file).resolve() in targets]:
        raise InputError(f"{clash[0]} would be overwritten by the results; write them to another folder.")


def _write(result: StudyResult, out: Path, source: Path | None) -> None:
    def inputs(folder: Path) -> dict[str, cartridges.Cartridge]:
        path = os.path.relpath(source.resolve(), folder.resolve()) if source else ""
        return cartridges.inputs(msgspec.structs.replace(result.study, data=path))

    texts = [
        report(result),
        msgspec.json.encode(result.models).decode(),
        cartridges.document(inputs(out).values()),
        *(cartridges.document([cartridge]) for cartridge in inputs(out / "cartridges").values()),
    ]
    with replacing(*(out / name for name in FILES)) as drafts:
        for table, draft in zip((result.results, result.subpopulations, result.counts), drafts, strict=False):
            formats.write_sheet(table, draft)
        for text, draft in zip(texts, drafts[len(_TABLES) :], strict=True):
            draft.write_text(text, "utf-8")


def _accumulate(store: Path, new: Iterable[cartridges.Cartridge]) -> None:
    store.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(store.with_name(f".{store.name}.lock")), replacing(store) as (draft,):
        draft.write_text(cartridges.document(new, _earlier(store)), "utf-8")


def _earlier(store: Path) -> str:
    text = _text(store).replace("\r\n", "\n") if store.exists() else cartridges.HEADER
    if not text.startswith(cartridges.HEADER):
        raise InputError(f"{store} is not a graph that Plait wrote, so results cannot be added to it.")
    return text


def _stored_models(path: Path) -> Models:
    path = path / "models.json" if path.is_dir() else path
    try:
        return msgspec.json.decode(_bytes(path, _MAX_STORED_BYTES), type=Models)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} does not hold the models of a study: {error}.") from None


def _text(path: Path) -> str:
    return _bytes(path, _MAX_STORED_BYTES).decode("utf-8-sig", errors="replace")


def _bytes(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if path.stat().st_size > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 10**6} MB.")
    return path.read_bytes()
