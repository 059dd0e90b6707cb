"""Artifacts that several processes share: on a volume, or in a bucket with local copies."""

import hashlib
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import fsspec

from plait.adapters.folder import FolderArtifacts, replacing
from plait.domain.errors import PlaitError


class SharedArtifacts(FolderArtifacts):
    def __init__(self, url: str, copies: Path) -> None:
        """`url` is a folder or any address that fsspec knows. A folder is used in place, and `copies` not at all."""
        self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._remote = "file" not in self._files.protocol
        super().__init__(copies if self._remote else Path(self._root))
        self._handed_out: list[Path] = []

    def scratch(self, suffix: str = "") -> Path:
        self._handed_out.append(path := super().scratch(suffix))
        return path

    def discard_scratch(self) -> None:
        """Only this object's, since other processes have theirs in the same folder."""
        while self._handed_out:
            self._handed_out.pop().unlink(missing_ok=True)

    def put(self, scratch: Path) -> str:
        digest = super().put(scratch)
        if self._remote:
            self._files.put_file(str(self.folder / digest), f"{self._root}/{digest}")
        return digest

    def has(self, digest: str) -> bool:
        return bool(self._files.isfile(f"{self._root}/{digest}"))

    def path(self, digest: str) -> Path:
        path = self.folder / digest
        if not path.exists():
            if not self.has(digest):
                raise PlaitError(f"The artifact {digest} is gone from the server's storage.")
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(path) as (draft,):
                self._files.get_file(f"{self._root}/{digest}", str(draft))
                with draft.open("rb") as file:
                    if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                        raise PlaitError(f"The artifact {digest} is damaged in the server's storage.")
        elif self._remote:
            path.touch()  # copies expire by age
        return path

    def expire(self, kept: Collection[str], seconds: float) -> None:
        """Remove every file that is not `kept` and was last written longer ago than that."""
        for name, about in self._files.find(self._root, detail=True).items():
            written = about["LastModified"].timestamp() if "LastModified" in about else about["mtime"]
            if name.rpartition("/")[2] not in kept and written < time.time() - seconds:
                with suppress(FileNotFoundError):
                    self._files.rm_file(name)

    def erase(self) -> None:
        with suppress(FileNotFoundError):
            self._files.rm(self._root, recursive=True)
        shutil.rmtree(self.folder, ignore_errors=True)
