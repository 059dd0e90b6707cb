"""Sources, decisions and the current result; and what a server keeps about its projects, jobs and callers."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "source",
        sa.Column("project", sa.String, primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "decision",
        sa.Column("project", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "result",
        sa.Column("project", sa.String, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
    )
    _server_tables()


def _server_tables() -> None:
    """Times are seconds since 1970. A `project` column holds the project's id, except in `token`."""

    def key(name: str) -> sa.Column[str]:
        return sa.Column(name, sa.String, primary_key=True)

    def filled(kind: Any, names: str) -> list[sa.Column[Any]]:
        return [sa.Column(name, kind, nullable=False) for name in names.split()]

    def serial() -> sa.Column[int]:
        return sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)

    op.create_table("project", key("id"), *filled(sa.Text, "name settings"), sa.UniqueConstraint("name"))
    op.create_table(
        "token", key("hash"), *filled(sa.Text, "project name roles"), sa.UniqueConstraint("project", "name")
    )
    op.create_table("request", key("project"), key("id"), *filled(sa.Text, "caller fingerprint answer"))
    op.create_table(
        "job",
        serial(),
        *filled(sa.Text, "id project kind caller request trace state service carry outcome error error_code"),
        *filled(sa.Integer, "step attempt"),
        *filled(sa.Double, "created due"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("job_by_project", "job", ["project", "number"])
    op.create_index("job_by_state", "job", ["state", "due"])
    op.create_table("outbox", serial(), *filled(sa.Text, "topic job"), *filled(sa.LargeBinary, "event"))
    op.create_table(
        "collection", key("project"), key("name"), *filled(sa.Integer, "version"), *filled(sa.Text, "vectors keys")
    )
