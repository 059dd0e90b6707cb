"""Who is calling, and what they may do."""

import hashlib
import hmac
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from typing import get_args

import sqlalchemy as sa

from plait.domain.errors import DeniedError, InputError, NotFoundError, TooFastError, UnauthenticatedError
from plait.wire.operations import Role
from plait_services.runtime.config import Config
from plait_services.runtime.database import TOKEN, lookup
from plait_services.runtime.live import Live

EVERY_PROJECT = "*"


@dataclass(frozen=True)
class Caller:
    name: str
    project: str
    roles: frozenset[str]

    @property
    def is_root(self) -> bool:
        return self.project == EVERY_PROJECT

    def require(self, project: str, role: Role) -> None:
        # The same answer whether or not the project exists.
        if not (self.is_root or (self.project == project and (role == "read" or self.roles & {role, "admin"}))):
            raise DeniedError(f"The token lacks the role {role} in that project.")

    def role_to_upload(self) -> Role:
        """Reviewers send sheets, and those who may export send tables to fuse or study."""
        return "export" if "export" in self.roles else "review"

    def require_root(self) -> None:
        if not self.is_root:
            raise DeniedError("Only the root token may do that.")


ROOT = Caller("root", EVERY_PROJECT, frozenset({"admin"}))


class Tokens:
    def __init__(self, engine: sa.Engine, live: Live, config: Config) -> None:
        self._engine, self._live, self._config = engine, live, config
        self._hashed = lookup(engine, TOKEN, "hash")

    def authenticate(self, authorization: str) -> Caller:
        """`authorization` is the header of that name."""
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise UnauthenticatedError("Send a token, as the header `authorization: Bearer TOKEN`.")
        digest = _hash(token)
        if self._config.root_token and hmac.compare_digest(digest, _hash(self._config.root_token)):
            return ROOT  # services call each other with it, so it has no limit of rate
        row = self._hashed(digest)
        if not row or (row.project == EVERY_PROJECT and self._config.root_token):
            raise UnauthenticatedError("The token is unknown or revoked.")
        if self._live.count_request(digest) > self._config.requests_per_minute:
            raise TooFastError(f"The token is past its {self._config.requests_per_minute:,} requests a minute.")
        return Caller(row.name, row.project, frozenset(row.roles.split()))

    def issue(self, connection: sa.Connection, project: str, name: str, roles: Collection[str]) -> str:
        if not roles or not set(roles) <= set(get_args(Role)):
            raise InputError(f"Give one or more of the roles {', '.join(get_args(Role))}.")
        token = f"plait_{secrets.token_urlsafe(32)}"
        connection.execute(TOKEN.delete().where(TOKEN.c.project == project, TOKEN.c.name == name))
        connection.execute(TOKEN.insert().values(hash=_hash(token), project=project, name=name, roles=" ".join(roles)))
        return token

    def revoke(self, project: str, name: str) -> None:
        with self._engine.begin() as connection:
            if not connection.execute(TOKEN.delete().where(TOKEN.c.project == project, TOKEN.c.name == name)).rowcount:
                raise NotFoundError(f"The project has no token {name}.")

    def first_root_token(self) -> str | None:
        """A new root token, if the server has none."""
        with self._engine.begin() as connection:
            if self._config.root_token or connection.scalar(TOKEN.select().where(TOKEN.c.project == EVERY_PROJECT)):
                return None
        with self._engine.begin() as connection:
            return self.issue(connection, EVERY_PROJECT, ROOT.name, ROOT.roles)


def _hash(token: str) -> str:
    """Tokens are long and random, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
