"""The tables that only servers use. `plait.adapters.migrations` creates them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from plait.adapters.record import FORMAT_VERSION, format_of, migrate, sqlite_engine
from plait.domain.errors import NotFoundError, PlaitError
from plait_services.runtime.config import Config

_MIGRATION_LOCK = 0x706C616974


def _table(name: str, columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns.split()))


PROJECT = _table("project", "id name settings")
TOKEN = _table("token", "hash project name roles")
REQUEST = _table("request", "project id caller fingerprint answer")
JOB = _table(
    "job",
    "number id project kind caller request trace state service carry outcome error error_code step attempt created due",
)
OUTBOX = _table("outbox", "number topic job event")
COLLECTION = _table("collection", "project name version vectors keys")


def engine_for(config: Config) -> sa.Engine:
    pool = {"pool_size": 8, "max_overflow": 24, "hide_parameters": True}
    if config.database_url:
        url = sa.make_url(config.database_url).set(drivername="postgresql+psycopg")
        return sa.create_engine(url, connect_args={"connect_timeout": 10}, **pool)
    folder = Path(config.project_folder or config.folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return sqlite_engine(folder / "plait.sqlite", connect_args={"timeout": 60}, **pool)


def lookup(engine: sa.Engine, table: sa.TableClause, *keys: str) -> Callable[..., Any]:
    """Finds the one row with these values of the keys, or None. Every request makes a few such reads."""
    query = table.select().where(*(table.c[key] == sa.bindparam(key) for key in keys))
    if engine.name == "postgresql":  # one round trip, not three
        engine = engine.execution_options(isolation_level="AUTOCOMMIT")

    def find(*values: str) -> Any:
        with engine.connect() as connection:
            return connection.execute(query, dict(zip(keys, values, strict=True))).first()

    return find


def upgrade(engine: sa.Engine) -> None:
    with engine.begin() as connection:
        if engine.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        migrate(connection)


def require_current(engine: sa.Engine) -> None:
    with engine.connect() as connection:
        if format_of(connection) < FORMAT_VERSION:
            raise PlaitError("The database is not in this version's format. Run: plait admin migrate")


def hold(connection: sa.Connection, project: str) -> None:
    """Makes a project's writers take turns. It must come first, since SQLite cannot wait for a lock after reading."""
    if not connection.execute(PROJECT.update().where(PROJECT.c.id == project).values(id=PROJECT.c.id)).rowcount:
        raise NotFoundError("The project was deleted.")
