"""Records decisions. A call returns only once they are committed.

Checking a decision reads the whole log, and a commit waits for the disk. So the requests that arrive meanwhile are
checked and committed together.
"""

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
import polars as pl

from plait.domain.decision import Decision
from plait.domain.errors import ConflictError, InputError
from plait.domain.variable import code_text
from plait.stages.decide.conflicts import refuse_overtaken
from plait.wire.messages import Decided, Verdicts
from plait_services.runtime import uploads
from plait_services.runtime.access import Caller
from plait_services.runtime.backend import Backend
from plait_services.runtime.database import hold
from plait_services.runtime.project import OpenProjects, ServerProject
from plait_services.runtime.projects import Hosted
from plait_services.runtime.requests import Once, earlier_answers, remember

_PAIR = frozenset({"source_a", "variable_a", "source_b", "variable_b", "verdict"})
_MAX_FIELDS = 100


@dataclass(eq=False)
class _Request:
    caller: Caller
    verdicts: Verdicts
    file: Path | None = None
    answer: Future[Decided] = field(default_factory=Future)

    @property
    def reviewer(self) -> str:
        return self.verdicts.reviewer or self.caller.name


class Decisions:
    def __init__(self, backend: Backend, projects: OpenProjects) -> None:
        self._backend, self._projects = backend, projects
        self._waiting: dict[Hosted, list[_Request]] = {}
        self._lock = threading.Lock()

    def decide(self, caller: Caller, hosted: Hosted, verdicts: Verdicts) -> Decided:
        if verdicts.reviewer not in ("", caller.name):
            caller.require(hosted.name, "admin")
        if bool(verdicts.rows) == bool(verdicts.sheet):
            raise InputError("Give either rows or a sheet.")
        if verdicts.sheet:
            artifacts = self._backend.projects.artifacts(hosted.id)
            uploads.check_input(verdicts.sheet, ["sheet"], artifacts)
            with self._backend.workspace() as folder:
                file = uploads.place(verdicts.sheet, artifacts, folder / "sheet")
                return self._record(hosted, [_Request(caller, verdicts, file)])[0]
        request = _Request(caller, verdicts)
        if any(row.keys() - {"comment"} != _PAIR for row in verdicts.rows):
            return self._record(hosted, [request])[0]
        with self._lock:
            if hosted not in self._waiting:
                threading.Thread(target=self._work_off, args=(hosted,), daemon=True).start()
            self._waiting.setdefault(hosted, []).append(request)
        return request.answer.result()

    def _work_off(self, hosted: Hosted) -> None:
        while True:
            with self._lock:
                if not (requests := self._waiting.pop(hosted)):
                    return
                self._waiting[hosted] = []
            self._answer(hosted, requests)

    def _answer(self, hosted: Hosted, requests: list[_Request]) -> None:
        try:
            answers = self._record(hosted, requests)
        except Exception as error:
            if len(requests) == 1:
                requests[0].answer.set_exception(error)
            else:  # halving finds the request at fault, which must not fail the others
                self._answer(hosted, requests[: len(requests) // 2])
                self._answer(hosted, requests[len(requests) // 2 :])
        else:
            for request, answer in zip(requests, answers, strict=True):
                request.answer.set_result(answer)

    def _record(self, hosted: Hosted, requests: list[_Request]) -> list[Decided]:
        once = {each: Once(hosted.id, each.caller.name, each.verdicts) for each in requests}
        with self._projects.using(hosted) as project, self._backend.engine.begin() as connection:
            hold(connection, hosted.id)
            earlier = zip(requests, earlier_answers(connection, list(once.values())), strict=True)
            answers = {each: msgspec.json.decode(answer, type=Decided) for each, answer in earlier if answer}
            if fresh := [each for each in requests if each not in answers]:
                log, notes = list(project.read(connection).decisions), list[str]()
                before = len(log)
                for request, new in zip(fresh, _new_decisions(project, fresh, notes), strict=True):
                    if request.verdicts.revision is not None:
                        _refuse_stale(new, log, request.verdicts.revision)
                        refuse_overtaken(new, log[request.verdicts.revision :], project.review().state)
                    log += new
                    answers[request] = Decided(len(new), len(log), notes)
                project.record.append(log[before:], before)
                project.commit(connection)
                remember(connection, {once[each]: msgspec.json.encode(answers[each]).decode() for each in fresh})
        return [answers[each] for each in requests]


def _new_decisions(project: ServerProject, requests: list[_Request], notes: list[str]) -> list[list[Decision]]:
    """Each request's. Several are all on pairs, and go as one sheet whose reviewer column says whose a row is."""
    if len(requests) > 1:
        rows = [row | {"reviewer": place} for place, each in enumerate(requests) for row in each.verdicts.rows]
        own: list[list[Decision]] = [[] for _ in requests]
        for decision in project.new_decisions(_frame(rows), "", notes):
            place = int(decision.reviewer)
            own[place].append(replace(decision, reviewer=requests[place].reviewer))
        return own
    (request,) = requests
    new = project.new_decisions(request.file or _frame(request.verdicts.rows), request.reviewer, notes)
    if request.file:
        notes[:] = [note.replace(str(request.file), request.file.name) for note in notes]
    if "admin" in request.caller.roles:
        return [new]
    return [[replace(each, reviewer=request.caller.name) for each in new]]  # whatever the sheet's own column says


def _frame(rows: list[dict[str, str | int | float | None]]) -> pl.DataFrame:
    if len(names := {name: None for row in rows for name in row}) > _MAX_FIELDS:
        raise InputError(f"The rows have over {_MAX_FIELDS} different fields.")
    cells = {name: [None if row.get(name) is None else code_text(row[name]) for row in rows] for name in names}
    return pl.DataFrame(cells, dict.fromkeys(names, pl.String))


def _refuse_stale(new: list[Decision], log: list[Decision], revision: int) -> None:
    if not 0 <= revision <= len(log):
        raise InputError(f"The project is at revision {len(log)}, so no one can have seen revision {revision}.")
    unseen = {each.subject: each for each in log[revision:]}
    for decision in new:
        if other := unseen.get(decision.subject):
            raise ConflictError(f"{other.signature} decided `{other.verdict}` on {other.about}. Nothing was recorded.")
