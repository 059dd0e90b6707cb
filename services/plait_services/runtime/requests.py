"""A request that carries an id has one effect, however often it is sent."""

import hashlib
from dataclasses import replace

import msgspec
import sqlalchemy as sa

from plait.domain.errors import ConflictError
from plait.wire.messages import Submission, Verdicts
from plait.wire.names import check_name
from plait_services.runtime.database import REQUEST


class Once:
    """Use it while holding the project, in the transaction that has the effect."""

    def __init__(self, project: str, caller: str, request: Submission | Verdicts) -> None:
        content = msgspec.json.encode(replace(request, request_id=""), order="sorted")
        self._project, self._id = project, request.request_id and check_name(request.request_id, "request")
        self._content = {"caller": caller, "fingerprint": hashlib.sha256(content).hexdigest()}

    def earlier_answer(self, connection: sa.Connection) -> str | None:
        same = REQUEST.c.project == self._project, REQUEST.c.id == self._id
        if not self._id or not (row := connection.execute(REQUEST.select().where(*same)).first()):
            return None
        if [row.caller, row.fingerprint] != list(self._content.values()):
            raise ConflictError(f"The request id {self._id} was used before, for other content.")
        return str(row.answer)

    def remember(self, connection: sa.Connection, answer: str) -> None:
        if self._id:
            connection.execute(
                REQUEST.insert().values(project=self._project, id=self._id, answer=answer, **self._content)
            )
