"""Which rows a reviewer has in hand, so that no two are given the same.

Reviewers may each run a server on one store, so this is a small file beside the store. Nothing in
it outlasts a sitting, and the last server to stop removes it.
"""

import secrets
import sqlite3
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from threading import Lock

import psutil

from plframe.errors import InputError
from plframe.store.database import create_file

LEASE = 180.0  # seconds, from the last thing that a tab's reviewer did
_SILENCE = 20.0  # seconds. A tab that is open speaks every second.


class Leases:
    def __init__(self, store: Path) -> None:
        self._path, self._lock = store.with_name(store.name + "-leases"), Lock()
        self._server = f"{psutil.Process().pid}:{secrets.token_hex(4)}"
        try:
            self._open(mode=store.stat().st_mode & 0o666)
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"A review must write beside its store, and {self._path} cannot be written "
                f"({error}). Copy the store to a folder that you can write to, and name it with "
                "--store."
            ) from error

    def _open(self, mode: int) -> None:
        """Whoever may use the store may use this file. A damaged one is made anew."""
        try:
            self._join(mode)
        except (sqlite3.DatabaseError, ValueError) as error:
            if isinstance(error, sqlite3.OperationalError):  # It is locked, or cannot be written.
                raise
            self._file.close()
            self._path.unlink(missing_ok=True)
            self._join(mode)

    def _join(self, mode: int) -> None:
        create_file(self._path, mode)
        self._file = sqlite3.connect(self._path, timeout=30, check_same_thread=False)
        with self._file as file:
            if (found := file.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(found)
            file.execute("PRAGMA synchronous = OFF")
            file.execute("PRAGMA journal_mode = MEMORY")
            file.execute("CREATE TABLE IF NOT EXISTS held (row PRIMARY KEY, tab, server, until)")
            file.execute("CREATE TABLE IF NOT EXISTS servers (server PRIMARY KEY)")
            for (server,) in file.execute("SELECT server FROM servers").fetchall():
                if not psutil.pid_exists(int(str(server).partition(":")[0])):
                    self._forget(server)
            file.execute("INSERT INTO servers VALUES (?)", [self._server])

    def _forget(self, server: str) -> None:
        self._file.execute("DELETE FROM held WHERE server = ?", [server])
        self._file.execute("DELETE FROM servers WHERE server = ?", [server])

    def take(self, tab: str, rows: Iterable[str], most: int) -> list[str]:
        """The first of these rows that no one holds."""
        taken: list[str] = []
        with self._lock, self._file as file:
            for row in rows:
                values = row, tab, self._server, time.time() + min(LEASE, _SILENCE)
                if len(taken) == most:
                    break
                if file.execute("INSERT OR IGNORE INTO held VALUES (?, ?, ?, ?)", values).rowcount:
                    taken.append(row)
        return taken

    def renew(self, tab: str, idle: float) -> None:
        with self._lock, self._file as file:
            now = time.time()
            until = now + min(LEASE - idle, _SILENCE)
            file.execute("UPDATE held SET until = ? WHERE tab = ?", [until, tab])
            file.execute("DELETE FROM held WHERE until < ?", [now])

    def release(self, tab: str) -> None:
        with self._lock, self._file as file:
            file.execute("DELETE FROM held WHERE tab = ?", [tab])

    def held(self) -> set[str]:
        with self._lock:
            return {row for (row,) in self._file.execute("SELECT row FROM held")}

    def close(self) -> None:
        with self._lock:
            with self._file as file:
                self._forget(self._server)
                last = not file.execute("SELECT 1 FROM servers").fetchone()
            self._file.close()
        with suppress(OSError):
            if last:
                self._path.unlink()
