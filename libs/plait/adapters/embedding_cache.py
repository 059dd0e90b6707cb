"""Embeddings on disk, shared by a user's projects. Losing the cache loses only time."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Protocol

import numpy as np
from platformdirs import user_cache_dir

from plait.domain.encoding import Vectors


class Cache(Protocol):
    def get(self, texts: Sequence[str]) -> dict[str, Vectors]: ...

    def put(self, vectors: Mapping[str, Vectors]) -> None: ...


class EmbeddingCache:
    def __init__(self, model: str) -> None:
        self._path = Path(os.environ.get("PLAIT_CACHE") or user_cache_dir("plait")) / f"embeddings-{model}.sqlite"

    def get(self, texts: Sequence[str]) -> dict[str, Vectors]:
        found = {}
        with suppress(OSError, sqlite3.Error), self._open() as database:
            for text in texts:
                if row := database.execute("SELECT vector FROM embedding WHERE key = ?", (text_key(text),)).fetchone():
                    found[text] = np.frombuffer(row[0], dtype=np.float32)
        return found

    def put(self, vectors: Mapping[str, Vectors]) -> None:
        rows = ((text_key(text), vector.tobytes()) for text, vector in vectors.items())
        with suppress(OSError, sqlite3.Error), self._open() as database:
            database.executemany("INSERT OR IGNORE INTO embedding VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS embedding (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
            yield database


def text_key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
