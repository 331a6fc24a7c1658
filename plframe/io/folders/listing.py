"""The files in a folder, and saying which of them were passed over."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from plframe.errors import InputError, warn
from plframe.io.tables import Table
from plframe.options import is_in_memory, parquet_files
from plframe.runtime import limits

_OF_SYSTEMS = ("__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "__pycache__")


class Listing(NamedTuple):
    folder: Path
    files: list[PurePosixPath]
    """From the folder on, in order."""
    n_hidden: int


def list_files(folder: Path) -> Listing:
    """Links are followed, except back into a folder that is being listed."""
    files, n_hidden, n_seen = [], 0, 0
    waiting = [(PurePosixPath(), frozenset([folder.resolve()]))]
    while waiting:
        inner, above = waiting.pop()
        try:
            with os.scandir(folder / inner) as entries:
                for entry in entries:
                    n_seen += 1
                    limits.check_files(n_seen, str(folder))
                    if entry.name.startswith((".", "~$")) or entry.name.lower() in _OF_SYSTEMS:
                        n_hidden += 1
                    elif not entry.is_dir():
                        files.append(inner / entry.name)
                    elif (real := Path(entry.path).resolve()) not in above:
                        waiting.append((inner / entry.name, above | {real}))
        except OSError as error:
            raise InputError(f"{folder / inner} cannot be read: {error.strerror}.") from error
    return Listing(folder, sorted(files), n_hidden)


def tell_passed_over(table: Table, strays: Sequence[PurePosixPath], n_hidden: int) -> None:
    if n_hidden:
        table.note("hidden-files", "Passed over {n:#hidden file}.", n=n_hidden)
    wording, names = "Passed over {n:#stray file} in {folder}: {names:*5}.", [*map(str, strays)]
    if len(strays) > max(3, len(table) / 20):  # These are likely to be data of another format.
        warn("stray-files", wording, n=len(names), folder=table.source, names=names)
    elif strays:
        table.note("stray-files", wording, n=len(names), folder=table.source, names=names)


def warn_of_other_files(folder: Path, names: Sequence[str]) -> None:
    if names:
        wording = "Only the Parquet files in {folder} are read, and not {names:*5}."
        warn("not-parquet", wording, folder=folder, names=names)


def check_parquet_folders(source: Any) -> None:
    """Name what else lies in each folder that stands for its Parquet files."""
    if is_in_memory(source):
        return
    for folder in map(Path, [source] if isinstance(source, str | os.PathLike) else source):
        if taken := {*parquet_files(folder)}:
            # Spark's own marks, such as _SUCCESS, are no data.
            others = {*folder.glob("[!._]*"), *folder.glob("_*.parquet")} - taken
            warn_of_other_files(folder, sorted(path.name for path in others))
