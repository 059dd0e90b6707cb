"""The first step of a job whose kind is a method of `Project`."""

from typing import Any

from plait.domain.state import LinkPlan
from plait.domain.summary import Summary
from plait.wire import operations
from plait_services.runtime import kinds
from plait_services.runtime.jobs import Done, Next
from plait_services.runtime.project import ServerProject
from plait_services.runtime.projects import version_of
from plait_services.runtime.work import Linking, Work, as_result

_NOT_YET = Summary(*[0] * 10)  # type: ignore[arg-type]


class _LinkNeeded(Exception):
    pass


class Planning(ServerProject):
    """Where it would link, it keeps the plan instead, for the services that take over."""

    planned: LinkPlan | None = None

    def _relink(self, *arguments: Any, **keywords: Any) -> Summary:
        try:
            return super()._relink(*arguments, **keywords)
        except _LinkNeeded:
            return _NOT_YET

    def _candidates(self, planned: LinkPlan) -> str:
        self.planned = planned
        raise _LinkNeeded


def run(work: Work, project: Planning, **inputs: object) -> Next | Done:
    kind, options = work.submission.kind, kinds.options_of(work.submission)
    if kind in operations.WRITERS:
        return work.done(getattr(project, kind)(work.outputs / work.submission.file, **options))
    result = operations.call(project, kind, options | inputs)
    if not project.planned:
        return work.done(result)
    rest = None if result is _NOT_YET else as_result(result)
    return Next("graph", Linking(project.planned, version_of(project.state), rest))
