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

# One statement, so that it sees one moment even while another process publishes.
_STATE = sa.union_all(
    *(
        sa.select(sa.literal(table.name), table.c.get("number", sa.literal(0)).label("number"), table.c.body).where(
            table.c.project == sa.bindparam("project"),
            table.c.number > sa.bindparam("after") if table is _decision else sa.true(),
        )
        for table in (_source, _decision, _result)
    )
).order_by("number")


def sqlite_engine(path: Path, **pool: Any) -> sa.Engine:
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), **pool or {"poolclass": sa.NullPool})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.isolation_level = None  # the driver's own transactions would leave out schema changes
        # The default rollback journal stays: projects are often on network drives, where WAL is unsafe.
        connection.execute("PRAGMA synchronous = FULL")

    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


class Record:
    """Bound to a connection, it writes within that connection's transaction."""

    def __init__(self, bind: sa.Engine | sa.Connection, project: str = "", *, migrating: bool = False) -> None:
        self._bind, self._project, self._migrating = bind, project, migrating

    def state(self, known: Sequence[Decision] = ()) -> State:
        """`known` is the start of the log, as an earlier call gave it, which need not be read again."""
        with self._transaction() as connection:
            rows = connection.execute(_STATE, {"project": self._project, "after": len(known)}).all()

        def read(table: sa.Table, kind: Any) -> Any:
            bodies = ",".join(body for name, _, body in rows if name == table.name)
            return msgspec.json.decode(f"[{bodies}]", type=list[kind])

        sources = sorted(read(_source, Source), key=lambda source: source.name)
        return State(sources, [*known, *read(_decision, Decision)], next(iter(read(_result, Result)), None))

    def erase(self) -> None:
        with self._transaction() as connection:
            for table in metadata.tables.values():
                connection.execute(table.delete().where(table.c.project == self._project))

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
        if isinstance(self._bind, sa.Connection):
            yield self._bind
            return
        try:
            with self._bind.begin() as connection:
                if self._migrating:
                    migrate(connection)
                yield connection
        except sa.exc.DBAPIError as error:
            if not self._migrating:  # a server tells its own faults apart, and keeps their text from clients
                raise
            raise PlaitError(f"{self._bind.url.database}: {error.orig}.") from None


def format_of(connection: sa.Connection) -> int:
    """The format of a database, 0 if it is empty. One that is newer than this Plait is refused."""
    versioned = sa.inspect(connection).has_table("alembic_version")
    found = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) if versioned else "0"
    if not found.isdecimal() or int(found) > FORMAT_VERSION:
        raise InputError(
            f"{connection.engine.url.database}: the project has format {found}, and this Plait reads up to "
            f"{FORMAT_VERSION}. Upgrade Plait."
        )
    return int(found)


def migrate(connection: sa.Connection) -> None:
    if format_of(connection) < FORMAT_VERSION:
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "plait.adapters:migrations")
        command.upgrade(settings, str(FORMAT_VERSION))
