"""The store's file: opening it, and transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath

from plframe.errors import InputError, PlframeError
from plframe.store.migrations import MIGRATIONS

APPLICATION_ID = int.from_bytes(b"plfs")
_WAIT = 60.0  # seconds, for another writer


def prepare(path: Path, create: bool) -> None:
    """Check the file, or make it. One that is refused is not touched."""
    if not (path.is_file() or (create and not path.exists())):
        raise InputError(f"The store {path} {'is no file' if path.exists() else 'does not exist'}.")
    if not path.resolve().parent.is_dir():
        raise InputError(f"The store {path} cannot be made: its folder does not exist.")
    if not path.exists():
        try:
            create_file(path, 0o600)
        except OSError as error:
            raise InputError(
                f"The store {path} cannot be made: {error.strerror}. Name one in a folder that "
                "you can write to, with --store."
            ) from error
    # Only SQLite may open the file: closing it elsewhere would drop this process's locks on it.
    with _locked(path, write=False) as connection:
        _check_owner(connection, path)
        version = _version(connection, path)
        if (found := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(found)
    if not version:
        with _locked(path, write=True) as connection:
            _migrate(connection, path)


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    if steps := MIGRATIONS[_version(connection, path) :]:
        try:
            for step in steps:
                step(connection)
        except ValueError as error:
            raise _damaged(path, error) from error
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def create_file(path: Path, mode: int) -> None:
    """Make an empty database with these permissions. SQLite gives its journal the same."""
    with suppress(FileExistsError):
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode))
        with suppress(OSError):  # Some file systems have no permissions.
            path.chmod(mode)


def address_of(path: PurePath) -> str:
    """A URI that opens the file, and does not make it anew if it has gone."""
    uri = path.as_uri()
    # SQLite refuses a host in a URI, so a Windows share's server must be part of the path.
    return (uri if uri.startswith("file:///") else uri.replace("//", "////", 1)) + "?mode=rw"


def _check_owner(connection: sqlite3.Connection, path: Path) -> None:
    if not connection.execute("PRAGMA page_count").fetchone()[0]:
        if path.stat().st_size:
            raise _not_a_store(path)
    elif connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path.name} is another program's database, not a plframe store.")


def _version(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise InputError(
            f"{path.name} is a store of format {version}, from a newer plframe. This one reads "
            f"formats up to {len(MIGRATIONS)}: upgrade it."
        )
    return version


@contextmanager
def transaction(path: Path, write: bool = True) -> Iterator[sqlite3.Connection]:
    """All that is done within is on the disk when it ends, or else none of it.

    A store of an older format is migrated with its first change. Until then a copy is read.
    """
    with _locked(path, write) as connection:
        if write or _version(connection, path) == len(MIGRATIONS):
            _migrate(connection, path)
            yield connection
            return
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
            connection.backup(copy)
            _migrate(copy, path)
            yield copy


@contextmanager
def _locked(path: Path, write: bool) -> Iterator[sqlite3.Connection]:
    address = address_of(path.resolve())
    with (
        _explained(path),
        closing(
            sqlite3.connect(address, timeout=_WAIT, isolation_level=None, uri=True)
        ) as connection,
    ):
        connection.execute("PRAGMA synchronous = EXTRA")
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield connection
        connection.execute("COMMIT")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        if "no such" not in str(error):
            raise PlframeError(
                f"The store {path} cannot be read or written: {error}. This change was not saved, "
                "and all that it held before is intact."
            ) from error
        raise _damaged(path, error) from error
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
            raise _not_a_store(path) from error
        raise _damaged(path, error) from error


def _not_a_store(path: Path) -> InputError:
    return InputError(f"{path.name} is not a plframe store, or its start is damaged.")


def _damaged(path: Path, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:200]
    return InputError(
        f"The store {path.name} is damaged ({cause}). It is left as it is: use a backup."
    )
