"""The methods of `Project`, on a server. Files are found and read here; the server gets only their bytes and names."""

import hashlib
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import polars as pl

from plait import formats
from plait.adapters.folder import replacing
from plait.domain.errors import ConflictError, InputError, PlaitError, UnavailableError
from plait.domain.fusion import FusionSummary
from plait.domain.progress import Progress, silent
from plait.domain.summary import Summary
from plait.formats.frames import FRAME, as_polars, polars_errors
from plait.project import Project
from plait.remote.transport import transport_for
from plait.stages.inputs import PathLike, link_inputs, named_files
from plait.wire import operations
from plait.wire.messages import ACTIVE, CHUNK_BYTES, MAX_PAGE, Input, Job, Listing, Output, Submission, Verdicts
from plait.wire.names import check_file_name, check_name
from plait.wire.status import error_for

_Value = TypeVar("_Value")

_FIRST_CONTACT_SECONDS = 3
_UPLOADS_AT_ONCE = 4


class RemoteProject:
    """`server` is http(s)://host:port for REST, or grpc(s)://host:port. The token defaults to $PLAIT_TOKEN.

    Once the server has answered, a call outlasts `patience` seconds of its absence.
    """

    def __init__(
        self,
        server: str,
        name: str = "plait-project",
        token: str | None = None,
        progress: Progress = silent,
        patience: float = 120,
    ) -> None:
        self.server, self.path = server, Path(check_name(name, "project"))
        self.api = transport_for(server, name, token)
        self._progress, self._patience, self._answered = progress, patience, False

    def __getattr__(self, name: str) -> Callable[..., Any]:
        for offered, run in (
            (operations.LISTINGS, self._listing),
            (operations.WRITERS, self._write),
            (operations.CHANGES, self._change),
        ):
            if name in offered:
                return partial(run, name)
        if not name.startswith("_") and hasattr(Project, name):
            raise InputError(f"{name} works only on a project's folder, not through a server.")
        raise AttributeError(f"A project on a server has no {name}.", name=name, obj=self)

    def link(self, data: Any = (), codebooks: Any = (), *, vocabularies: Any = (), **options: Any) -> Summary:
        operations.named("link", **options)  # raises TypeError, as `Project.link` would
        terms = named_files(vocabularies)
        tables, books = link_inputs(data, codebooks, *(file for file in terms.values() if isinstance(file, Path)))
        given: list[tuple[str, Any, str, str]] = []
        for name, own in tables.items():
            for table, each in own.items():
                if isinstance(each, Path) and each.is_dir():
                    given += [("report", file, name, table) for file in formats.reports_in(each)]
                else:
                    given.append(("data", each, name, table))
        given += [("codebook", each, name, "") for name, each in books.items()]
        given += [("vocabulary", each, name, "") for name, each in terms.items()]
        if given:
            self._patiently(self.api.put_project, None)
        inputs = []
        with ThreadPoolExecutor(_UPLOADS_AT_ONCE) as pool:
            for each in pool.map(lambda each: self.upload(*each), given):
                inputs.append(each)
                self._progress("Uploading", len(inputs), len(given))
        return msgspec.convert(self.run(Submission("link", _plain(options), inputs)).result, Summary, strict=False)

    def summary(self) -> Summary:
        return msgspec.convert(self._patiently(self.api.summary), Summary, strict=False)

    def decide(self, sheet: Any, reviewer: str | None = None) -> Summary:
        uploaded = self.upload("sheet", sheet, "sheet")
        verdicts = Verdicts(sheet=uploaded, reviewer=reviewer or "", request_id=uuid.uuid4().hex)
        decided = self._patiently(self.api.decide, verdicts)
        return replace(self.summary(), decided=decided.decided, notes=tuple(decided.notes))

    def evaluate(self, gold: Any, **options: Any) -> pl.DataFrame:
        job = self.run(Submission("evaluate", _plain(options), [self.upload("sheet", gold, "gold")]))
        with tempfile.TemporaryDirectory() as scratch:
            self.fetch(job, Path(scratch))
            return pl.read_parquet(Path(scratch, "figures.parquet").read_bytes())

    def table(self, **options: Any) -> pl.DataFrame:
        with tempfile.TemporaryDirectory() as scratch:
            self._write("export", file := Path(scratch) / "table.parquet", **options)
            return pl.read_parquet(file.read_bytes())

    def fuse(self, recipient: Any, donor: Any, output: PathLike, **settings: Any) -> FusionSummary:
        """`plait.fuse` on the server. A `str` names a source of the project; a `Path` or a frame is uploaded."""
        sides = {"recipient": recipient, "donor": donor}
        sources = {role: each for role, each in sides.items() if isinstance(each, str)}
        inputs = [self.upload(role, each) for role, each in sides.items() if role not in sources]
        job = self.run(Submission("fuse", _plain(settings | sources), inputs, Path(output).name))
        self.fetch(job, Path(output).parent)
        return msgspec.convert(job.result, FusionSummary, strict=False)

    def study(
        self, plan: PathLike | Sequence[PathLike], out: PathLike, *, data: Any = None, codebook: Any = None
    ) -> pl.DataFrame:
        """`plait.study` on the server, of `data` or else of the project's export. Returns its results.csv."""
        given = [("plan", each) for each in ([plan] if isinstance(plan, str | os.PathLike) else plan)]
        given += [(role, each) for role, each in (("data", data), ("codebook", codebook)) if each is not None]
        job = self.run(Submission("study", inputs=[self.upload(*each) for each in given]))
        # The job's graph has only this study, so it must not replace one in which results accumulate.
        kept = [each for each in job.outputs if each.name != "graph.trig" or not Path(out, each.name).exists()]
        self.fetch(replace(job, outputs=kept), Path(out))
        return pl.read_csv(Path(out, "results.csv").read_bytes(), infer_schema_length=None)

    def configure(self, settings: PathLike | None = None) -> None:
        """Send a plait.yaml. The project is created if need be."""
        try:
            text = Path(settings).read_text("utf-8-sig") if settings else None
        except (OSError, UnicodeError) as error:
            raise InputError(f"{settings}: cannot be read as UTF-8 text ({type(error).__name__}).") from None
        self._patiently(self.api.put_project, text)

    def upload(self, role: str, given: Any, name: str = "", table: str = "") -> Input:
        """Send a file or a frame, for a job to use in that role."""
        if not isinstance(given, str | os.PathLike):
            with tempfile.TemporaryDirectory() as scratch:
                with polars_errors(FRAME):
                    as_polars(given).lazy().sink_parquet(file := Path(scratch) / "frame.parquet")
                return replace(self.upload(role, file, name, table), folder="")

        def send() -> str:
            try:
                file = Path(given).open("rb")  # noqa: SIM115
            except OSError as error:
                raise InputError(f"{given}: cannot be opened: {error.strerror}.") from None
            with file:
                return self.api.upload(iter(partial(file.read, CHUNK_BYTES), b"")).id

        folder = Path(given).resolve().parent.name if role in ("codebook", "report") else ""
        return Input(role, Path(given).name, self._patiently(send), name, table, folder)

    def run(self, submission: Submission) -> Job:
        """Submit a job and follow it to its end. An interrupt cancels it."""
        job = self._patiently(
            self.api.submit, replace(submission, request_id=submission.request_id or uuid.uuid4().hex)
        )
        try:
            return self.wait(job.id)
        except KeyboardInterrupt:
            self.api.cancel(job.id)
            raise

    def wait(self, job: str) -> Job:
        """The job, once it has succeeded. If it fails, its error is raised."""

        def follow() -> Job | None:
            for seen in self.api.watch(job):
                if seen.state not in ACTIVE:
                    return seen
                if activity := seen.activity or "Waiting for another job on this project" * (seen.state == "waiting"):
                    self._progress(activity, seen.done, seen.total or 1)
            return None

        while not (ended := self._patiently(follow)):
            pass
        if ended.state != "succeeded":
            raise error_for(ended.error_code, ended.error or f"The job {job} was cancelled.")
        return ended

    def fetch(self, job: Job, folder: Path) -> None:
        """Download a job's outputs: all of them, or none."""

        def download(output: Output, draft: Path) -> None:
            digest = hashlib.sha256()
            with draft.open("wb") as file:
                for chunk in self.api.download(job.id, output.name):
                    digest.update(chunk)
                    self._progress("Downloading", min(file.write(chunk) and file.tell(), output.size), output.size)
            if digest.hexdigest() != output.sha256:
                raise PlaitError(f"{output.name} was damaged on its way from the server. Try again.")

        with replacing(
            *(folder.joinpath(*map(check_file_name, output.name.split("/"))) for output in job.outputs)
        ) as drafts:
            for output, draft in zip(job.outputs, drafts, strict=True):
                self._patiently(download, output, draft)

    def _listing(self, name: str, /, *arguments: Any, **keywords: Any) -> pl.DataFrame:
        listing = Listing(self.path.name, name, _plain(operations.named(name, *arguments, **keywords)), MAX_PAGE)

        def read() -> pl.DataFrame:
            pages = [self.api.page(listing)]
            try:
                while token := pages[-1].next_page_token:
                    pages.append(self.api.page(replace(listing, page_token=token)))
            except ConflictError as error:  # the project changed between two pages, so start again
                raise UnavailableError(str(error)) from None
            return pl.concat([pl.read_ipc_stream(page.arrow) for page in pages], rechunk=True)

        return self._patiently(read)

    def _change(self, kind: str, /, *arguments: Any, **keywords: Any) -> Any:
        return _result(self.run(Submission(kind, _plain(operations.named(kind, *arguments, **keywords)))), Path())

    def _write(self, kind: str, /, *arguments: Any, **keywords: Any) -> Any:
        (_, path), *options = operations.named(kind, *arguments, **keywords).items()
        target = Path(path)
        job = self.run(Submission(kind, _plain(dict(options)), file=target.name))
        self.fetch(job, target.parent)
        return _result(job, target.parent)

    def _patiently(self, call: Callable[..., _Value], *arguments: Any) -> _Value:
        """Every call is safe to repeat, since those that change something carry a request id."""
        since, pause = None, 0.05
        while True:
            try:
                answer = call(*arguments)
            except UnavailableError:
                since = since or time.monotonic()
                if time.monotonic() - since > (
                    self._patience if self._answered else min(self._patience, _FIRST_CONTACT_SECONDS)
                ):
                    raise
                time.sleep(pause := min(2 * pause, 1))
            else:
                self._answered = True
                return answer


def _plain(options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    return dict(msgspec.json.decode(msgspec.json.encode(given, enc_hook=os.fspath)))


def _result(job: Job, folder: Path) -> Any:
    result = job.result.get("value", job.result)  # one that is no record comes wrapped
    return msgspec.convert(
        result, operations.result_type(job.kind), strict=False, dec_hook=lambda _, name: folder / name
    )
