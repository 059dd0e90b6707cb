"""A request that carries an id has one effect, however often it is sent.

Use these while holding the project, in the transaction that has the effect.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
import sqlalchemy as sa

from plait.domain.errors import ConflictError
from plait.wire.messages import Submission, Verdicts
from plait.wire.names import check_name
from plait_services.runtime.database import REQUEST


class Once:
    def __init__(self, project: str, caller: str, request: Submission | Verdicts) -> None:
        content = msgspec.json.encode(replace(request, request_id=""), order="sorted")
        self.project, self.id = project, request.request_id and check_name(request.request_id, "request")
        self.caller, self.fingerprint = caller, hashlib.sha256(content).hexdigest()


def earlier_answers(connection: sa.Connection, requests: Sequence[Once]) -> list[str | None]:
    """For requests to one project."""
    known = REQUEST.c.project == requests[0].project, REQUEST.c.id.in_([each.id for each in requests])
    rows = {row.id: row for row in connection.execute(REQUEST.select().where(*known))}
    for each in requests:
        if (row := rows.get(each.id)) and (row.caller, row.fingerprint) != (each.caller, each.fingerprint):
            raise ConflictError(f"The request id {each.id} was used before, for other content.")
    return [rows[each.id].answer if each.id in rows else None for each in requests]


def remember(connection: sa.Connection, answers: Mapping[Once, str]) -> None:
    if rows := [vars(request) | {"answer": answer} for request, answer in answers.items() if request.id]:
        connection.execute(REQUEST.insert(), rows)
