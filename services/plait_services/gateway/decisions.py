"""Records decisions. A call returns only once they are committed."""

from dataclasses import replace
from pathlib import Path

import msgspec
import polars as pl

from plait.domain.decision import Decision
from plait.domain.errors import ConflictError, InputError
from plait.domain.variable import code_text
from plait.wire.messages import Decided, Verdicts
from plait_services.runtime import uploads
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.database import hold
from plait_services.runtime.project import OpenProjects
from plait_services.runtime.projects import Hosted
from plait_services.runtime.requests import Once


class Decisions:
    def __init__(self, backend: Backend, projects: OpenProjects) -> None:
        self._backend, self._projects = backend, projects

    def decide(self, caller: Caller, hosted: Hosted, verdicts: Verdicts) -> Decided:
        if verdicts.reviewer not in ("", caller.name):
            caller.require(hosted.name, "admin")
        if bool(verdicts.rows) == bool(verdicts.sheet):
            raise InputError("Give either rows or a sheet.")
        if not verdicts.sheet:
            return self._record(caller, hosted, verdicts, _frame(verdicts))
        artifacts = self._backend.projects.artifacts(hosted.id)
        uploads.check_input(verdicts.sheet, ["sheet"], artifacts)
        with self._backend.workspace() as folder:
            return self._record(caller, hosted, verdicts, uploads.place(verdicts.sheet, artifacts, folder / "sheet"))

    def _record(self, caller: Caller, hosted: Hosted, verdicts: Verdicts, sheet: Path | pl.DataFrame) -> Decided:
        once = Once(hosted.id, caller.name, verdicts)
        with self._projects.using(hosted) as project, self._backend.engine.begin() as connection:
            hold(connection, hosted.id)
            if answer := once.earlier_answer(connection):
                return msgspec.json.decode(answer, type=Decided)
            log = project.read(connection).decisions
            notes: list[str] = []
            new = project.new_decisions(sheet, verdicts.reviewer or caller.name, notes)
            if isinstance(sheet, Path):
                notes = [note.replace(str(sheet), sheet.name) for note in notes]
            if "admin" not in caller.roles:  # whatever the sheet's own column says
                new = [replace(each, reviewer=caller.name) for each in new]
            if verdicts.revision is not None:
                _refuse_stale(new, log, verdicts.revision)
            project.record.append(new, len(log))
            project.commit(connection)
            decided = Decided(len(new), len(log) + len(new), notes)
            once.remember(connection, msgspec.json.encode(decided).decode())
            return decided


def _frame(verdicts: Verdicts) -> pl.DataFrame:
    names = {name: None for row in verdicts.rows for name in row}
    if len(names) > 100:
        raise InputError("The rows have over 100 different fields.")
    cells = {name: [None if row.get(name) is None else code_text(row[name]) for row in verdicts.rows] for name in names}
    return pl.DataFrame(cells, dict.fromkeys(names, pl.String))


def _refuse_stale(new: list[Decision], log: list[Decision], revision: int) -> None:
    if not 0 <= revision <= len(log):
        raise InputError(f"The project is at revision {len(log)}, so no one can have seen revision {revision}.")
    unseen = {each.subject: each for each in log[revision:]}
    for decision in new:
        if other := unseen.get(decision.subject):
            about = " and ".join(":".join(key) for key in (other.a, other.b) if key)
            raise ConflictError(f"{other.signature} decided `{other.verdict}` on {about}. Nothing was recorded.")
