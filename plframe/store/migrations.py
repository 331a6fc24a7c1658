"""The store's formats. Step i makes format i + 1 of format i, and a released step never changes."""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Callable
from typing import Any


def packed(value: Any) -> bytes:
    return zlib.compress(json.dumps(value).encode())


def _to_format_1(connection: sqlite3.Connection) -> None:
    for statement in (
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "CREATE TABLE files (digest TEXT PRIMARY KEY, name TEXT NOT NULL)",
        "CREATE TABLE populations (name TEXT PRIMARY KEY, rows BLOB NOT NULL)",
        """CREATE TABLE draws (
            number INTEGER PRIMARY KEY, at TEXT NOT NULL, population TEXT NOT NULL,
            rows BLOB NOT NULL
        )""",
        """CREATE TABLE answers (
            number INTEGER PRIMARY KEY, row TEXT NOT NULL, answer TEXT, replaces TEXT NOT NULL,
            reviewer TEXT NOT NULL, at TEXT NOT NULL, drawn_from TEXT, fingerprint TEXT NOT NULL,
            source TEXT NOT NULL, receipt TEXT UNIQUE
        )""",
        """CREATE TABLE signed (
            number INTEGER PRIMARY KEY, row TEXT NOT NULL, label TEXT NOT NULL, guess TEXT NOT NULL,
            reviewer TEXT NOT NULL, at TEXT NOT NULL, fingerprint TEXT NOT NULL
        )""",
        "CREATE INDEX answers_by_row ON answers (row)",
    ):
        connection.execute(statement)


def _to_format_2(connection: sqlite3.Connection) -> None:
    for statement in (
        "ALTER TABLE draws ADD COLUMN checks BLOB",
        "ALTER TABLE populations ADD COLUMN contents BLOB",
        """CREATE TABLE renames (
            number INTEGER PRIMARY KEY, names TEXT NOT NULL, merged TEXT NOT NULL,
            reviewer TEXT NOT NULL, at TEXT NOT NULL, last_answer INTEGER NOT NULL,
            last_signature INTEGER NOT NULL
        )""",
        """CREATE TABLE imports (
            path TEXT PRIMARY KEY, digest TEXT NOT NULL, modified INTEGER, lines BLOB NOT NULL
        )""",
    ):
        connection.execute(statement)
    by_source: dict[str, dict[str, str]] = defaultdict(dict)
    query = "SELECT source, row, answer FROM answers WHERE answer IS NOT NULL ORDER BY number"
    for source, row, answer in connection.execute(query):
        named, denied = json.loads(answer)
        by_source[source][row] = "|".join([*named, *(f"not {name}" for name in denied)])
    for digest, name in connection.execute("SELECT digest, name FROM files ORDER BY rowid"):
        values = name, digest, packed(by_source[name])
        connection.execute("REPLACE INTO imports VALUES (?, ?, NULL, ?)", values)
    connection.execute("DROP TABLE files")


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [_to_format_1, _to_format_2]
