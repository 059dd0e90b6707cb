"""Artifacts in a local folder. Each is complete or absent, even after a crash."""

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from plait.domain.errors import InputError, PlaitError

_DIGEST = re.compile(r"[0-9a-f]{64}")
_SCRATCH = ".plait-scratch"


class FolderArtifacts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def scratch(self, suffix: str = "") -> Path:
        folder = self.folder / _SCRATCH
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # these are health records
        folder.mkdir(exist_ok=True)
        return folder / f"{uuid.uuid4().hex}{suffix}"

    def put(self, scratch: Path) -> str:
        with scratch.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        _publish(scratch, self.folder / digest)
        return digest

    def path(self, digest: str) -> Path:
        if not (path := self.folder / digest).exists():
            raise PlaitError(f"{path} is gone. Restore the project from a backup, or link its files into a new one.")
        return path

    def keep_only(self, digests: Collection[str]) -> None:
        """Remove scratch files and every other artifact. The caller must be the only writer."""
        shutil.rmtree(self.folder / _SCRATCH, ignore_errors=True)
        for path in self.folder.glob("*"):
            if _DIGEST.fullmatch(path.name) and path.name not in digests:
                path.unlink()


@contextmanager
def replacing(*targets: Path) -> Iterator[list[Path]]:
    """Paths to write in place of the targets, which are replaced only if all of them get written."""
    for target in targets:
        if target.is_dir():
            raise InputError(f"{target} is a folder; name a file to write.")
        target.parent.mkdir(parents=True, exist_ok=True)
    drafts = [target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}") for target in targets]
    try:
        yield drafts
        for draft, target in zip(drafts, targets, strict=True):
            _publish(draft, target)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _publish(draft: Path, target: Path) -> None:
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    draft.replace(target)
    if os.name == "posix":  # the new name must reach the disk before a record points to it
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
