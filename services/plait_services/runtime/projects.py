"""The projects of a server, and where each keeps its files."""

import hashlib
import shutil
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from plait.adapters.project_folder import ProjectFolder, parse_settings
from plait.adapters.record import Record
from plait.adapters.shared_artifacts import SharedArtifacts
from plait.domain.errors import InputError, NotFoundError
from plait.domain.progress import silent
from plait.domain.settings import Settings
from plait.domain.state import State
from plait.wire.messages import ACTIVE
from plait.wire.names import check_name
from plait.wire.operations import Role
from plait_services.runtime.access import Caller
from plait_services.runtime.config import Config
from plait_services.runtime.database import COLLECTION, JOB, PROJECT, REQUEST, TOKEN, hold, lookup

LOCAL = "local"  # the name of a project folder that is served in place


@dataclass(frozen=True)
class Hosted:
    """A project's row. A name may be used again after a deletion; an id never is."""

    id: str
    name: str
    settings: str


def version_of(state: State) -> str:
    """Changes with the sources and their link, and not with decisions."""
    return hashlib.sha256(msgspec.json.encode([state.sources, state.result])).hexdigest()[:16]


class Projects:
    def __init__(self, engine: sa.Engine, config: Config) -> None:
        self._engine, self._config = engine, config
        self._copies = Path(config.folder).resolve() / "copies"
        self._named, self._with_id = lookup(engine, PROJECT, "name"), lookup(engine, PROJECT, "id")

    def find(self, caller: Caller, name: str, role: Role) -> Hosted:
        """The way in for every request."""
        caller.require(name, role)
        return self._hosted(self._named(check_name(name, "project")), name)

    def by_id(self, project: str) -> Hosted:
        return self._hosted(self._with_id(project), "of this job")

    def _hosted(self, row: Any, name: str) -> Hosted:
        if not row:
            raise NotFoundError(f"The server has no project {name}.")
        if self._config.project_folder:
            return Hosted(row.id, row.name, msgspec.json.encode(self._folder().settings()).decode())
        return Hosted(*row)

    def all(self, after: str = "", count: int | None = None) -> list[Hosted]:
        query = PROJECT.select().where(PROJECT.c.name > after).order_by(PROJECT.c.name).limit(count)
        with self._engine.connect() as connection:
            return [Hosted(*row) for row in connection.execute(query)]

    def create(self, name: str) -> None:
        if self._config.project_folder and name != LOCAL:
            raise InputError(f"This server has one project, {LOCAL}.")
        project = "" if self._config.project_folder else uuid.uuid4().hex
        with suppress(sa.exc.IntegrityError), self._engine.begin() as connection:
            connection.execute(PROJECT.insert().values(id=project, name=check_name(name, "project"), settings="{}"))

    def configure(self, project: Hosted, text: str) -> None:
        self._refuse_in_place("Edit plait.yaml in the project's folder.")
        settings = msgspec.json.encode(parse_settings(text.encode(), "plait.yaml")).decode()
        with self._engine.begin() as connection:
            connection.execute(PROJECT.update().where(PROJECT.c.id == project.id).values(settings=settings))

    def delete(self, project: Hosted) -> None:
        self._refuse_in_place("Delete the project's folder.")
        with self._engine.begin() as connection:
            hold(connection, project.id)
            Record(connection, project.id).erase()
            for table in (JOB, REQUEST, COLLECTION):
                connection.execute(table.delete().where(table.c.project == project.id))
            connection.execute(TOKEN.delete().where(TOKEN.c.project == project.name))
            connection.execute(PROJECT.delete().where(PROJECT.c.id == project.id))
        self.artifacts(project.id).erase()

    def settings(self, project: Hosted) -> Settings:
        return msgspec.json.decode(project.settings, type=Settings)

    def storage(self, project: str) -> str:
        """The address of the project's artifacts, which Ray's workers reach too."""
        if self._config.project_folder:
            return str(self._folder().artifacts.folder.resolve())
        return f"{self._root()}/{project}"

    def artifacts(self, project: str) -> SharedArtifacts:
        return SharedArtifacts(self.storage(project), self._copies / project)

    def expire(self, project: str) -> None:
        """Deletes old uploads, outputs and whatever else the record does not name. It passes over a busy project."""
        with suppress(NotFoundError), self._engine.begin() as connection:
            hold(connection, project)  # or a job could start, and store anew a file that is about to go
            if connection.scalar(sa.select(JOB.c.id).where(JOB.c.project == project, JOB.c.state.in_(ACTIVE))):
                return
            kept = set(Record(connection, project).state().artifacts())
            for row in connection.execute(COLLECTION.select().where(COLLECTION.c.project == project)):
                kept |= {row.vectors, row._mapping["keys"]}
            self.artifacts(project).expire(kept, 3600 * self._config.retention_hours)

    def erase_if_deleted(self, project: str) -> None:
        """A step that was running goes on storing files for a moment."""
        if not self._with_id(project):
            self.artifacts(project).erase()

    def expire_leftovers(self) -> None:
        """This process's local copies, and the work folders of steps that were killed."""
        seconds = 3600 * self._config.retention_hours
        SharedArtifacts(str(self._copies), self._copies).expire((), seconds)
        for folder in Path(self._config.folder).glob("work/*"):
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - seconds:
                    shutil.rmtree(folder, ignore_errors=True)

    def _root(self) -> str:
        return self._config.artifacts_url.rstrip("/") or str(Path(self._config.folder).resolve() / "artifacts")

    def _folder(self) -> ProjectFolder:
        return ProjectFolder(Path(self._config.project_folder), silent)

    def _refuse_in_place(self, advice: str) -> None:
        if self._config.project_folder:
            raise InputError(f"This project is served in place. {advice}")
