"""A client's uploads, as files with the names that the client gave them."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from plait.adapters.shared_artifacts import SharedArtifacts
from plait.domain.errors import InputError, NotFoundError
from plait.wire.messages import Input
from plait.wire.names import check_file_name


def check_input(given: Input, roles: Sequence[str], artifacts: SharedArtifacts) -> None:
    if given.role not in roles:
        raise InputError(f"An input here takes one of these roles: {', '.join(roles) or 'none'}.")
    for name in (given.file, *filter(None, [given.folder])):
        check_file_name(name)
    if not re.fullmatch(r"[0-9a-f]{64}", given.upload) or not artifacts.has(given.upload):
        raise NotFoundError(f"{given.file}: the project has no such upload. Send the file again.")


def place(given: Input, artifacts: SharedArtifacts, folder: Path) -> Path:
    """Readers go by a file's name and its folder's. `folder` must be directly within a workspace."""
    path = folder / given.folder / given.file
    if path.exists():
        raise InputError(f"{given.file} is given twice.")
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = artifacts.path(given.upload)
    try:
        path.hardlink_to(stored)
    except OSError:  # another volume
        shutil.copyfile(stored, path)
    return path
