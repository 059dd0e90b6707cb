"""The record of a project: its sources, decisions and result, in SQL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from plait.domain.decision import Decision
from plait.domain.errors import InputError, PlaitError
from plait.domain.source import Source
from plait.domain.state import Result, State

FORMAT_VERSION = 1

metadata = sa.MetaData()


def _table(name: str, *keys: sa.Column[Any]) -> sa.Table:
    project, body = sa.Column("project", sa.String, primary_key=True), sa.Column("body", sa.Text, nullable=False)
    return sa.Table(name, metadata, project, *keys, body)


_source = _table("source", sa.Column("name", sa.String, primary_key=True))
_decision = _table("decision", sa.Column("number", sa.Integer, primary_key=True))
_result = _table("result")


def sqlite_engine(path: Path) -> sa.Engine:
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), poolclass=sa.NullPool)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.isolation_level = None  # the driver's own transactions would leave out schema changes
        # The default rollback journal stays: projects are often on network drives, where WAL is unsafe.
        connection.execute("PRAGMA synchronous = FULL")

    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


class Record:
    def __init__(self, engine: sa.Engine, project: str = "") -> None:
        self._engine, self._project = engine, project

    def state(self) -> State:
        with self._transaction() as connection:

            def read(table: sa.Table, kind: type[Any]) -> list[Any]:
                query = sa.select(table.c.body).where(table.c.project == self._project).order_by(*table.primary_key)
                return [msgspec.json.decode(body, type=kind) for body in connection.scalars(query)]

            return State(read(_source, Source), read(_decision, Decision), next(iter(read(_result, Result)), None))

    def publish(self, sources: Sequence[Source], result: Result) -> None:
        """Replace the sources and their result together, since the result numbers their variables."""
        with self._transaction() as connection:
            for table in (_source, _result):
                connection.execute(table.delete().where(table.c.project == self._project))
            for source in sources:
                connection.execute(_source.insert(), self._row(source, name=source.name))
            connection.execute(_result.insert(), self._row(result))

    def append(self, decisions: Sequence[Decision], after: int) -> None:
        """`after` is how many decisions the caller saw. If there are more by now, the key refuses the write."""
        if rows := [self._row(decision, number=number) for number, decision in enumerate(decisions, after + 1)]:
            with self._transaction() as connection:
                connection.execute(_decision.insert(), rows)

    def _row(self, value: object, **keys: object) -> dict[str, object]:
        return {"project": self._project, "body": msgspec.json.encode(value).decode(), **keys}

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                self._migrate(connection)
                yield connection
        except sa.exc.DBAPIError as error:
            raise PlaitError(f"{self._engine.url.database}: {error.orig}.") from None

    def _migrate(self, connection: sa.Connection) -> None:
        versioned = sa.inspect(connection).has_table("alembic_version")
        found = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) if versioned else "0"
        if not found.isdecimal() or int(found) > FORMAT_VERSION:
            raise InputError(
                f"{self._engine.url.database}: the project has format {found}, and this Plait reads up to "
                f"{FORMAT_VERSION}. Upgrade Plait."
            )
        if int(found) < FORMAT_VERSION:
            from alembic import command, config

            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "plait.adapters:migrations")
            command.upgrade(settings, str(FORMAT_VERSION))
