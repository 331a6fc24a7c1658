"""Embeddings on disk, by content. Each batch is kept as it ends, so an interrupted run resumes."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any

import numpy as np

from plframe.arrays import FloatArray
from plframe.errors import warn
from plframe.runtime.files import cache_folder, make_private

_VERSION = 2  # Raise it whenever the same content and model would give another vector.
_TABLE = (
    "CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB, cut INTEGER, sum)"
)


class EmbeddingCache:
    """One database for each encoder, model and revision. One that fails costs only time."""

    def __init__(self, identity: str) -> None:
        name = hashlib.sha256(f"{_VERSION} {identity}".encode()).hexdigest()[:32]
        self._path, self._works = cache_folder() / "embeddings" / f"{name}.sqlite", True

    def get(self, keys: Iterable[bytes]) -> dict[bytes, tuple[FloatArray, bool]]:
        """Each known key's vector, and whether its text was cut. A damaged one is not known."""

        def read(database: sqlite3.Connection) -> list[Any]:
            query = "SELECT * FROM embeddings WHERE key = ?"
            return [row for key in keys for row in database.execute(query, [key])]

        return {
            key: (np.frombuffer(raw, "<f4"), bool(cut))
            for key, raw, cut, total in self._using(read)
            if isinstance(raw, bytes) and total == zlib.crc32(key + raw)
        }

    def put(self, found: dict[bytes, tuple[FloatArray, bool]]) -> None:
        rows = [(key, vector.astype("<f4").tobytes(), cut) for key, (vector, cut) in found.items()]
        query = "INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?, ?)"
        summed = [(key, raw, cut, zlib.crc32(key + raw)) for key, raw, cut in rows]
        self._using(lambda database: database.executemany(query, summed))

    def _using(self, work: Callable[[sqlite3.Connection], Any]) -> Any:
        if not self._works:
            return []
        try:
            make_private(self._path.parent)
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # The sums show what a crash spoilt.
                database.execute(_TABLE)
                return work(database)
        except (OSError, sqlite3.Error) as error:
            wording = (
                "Embeddings cannot be kept in {path} ({error}), so each run computes them anew. "
                "Delete that file, or name another folder in PLFRAME_CACHE."
            )
            warn("no-cache", wording, path=self._path, error=error)
            self._works = False
            return []
