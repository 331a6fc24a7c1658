"""What the readers of sound tables share: each row marks a stretch of a recording."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plframe.errors import InputError
from plframe.io.tables import Table, read_column, settle, text_column
from plframe.options import ReadOptions
from plframe.runtime.sounds import SUFFIXES

RECORDING = "recording"


def rows_alike(table: Table, names: Sequence[str]) -> list[list[int]]:
    """The rows in groups that agree in those of these columns which the table has."""
    groups: dict[tuple[str, ...], list[int]] = {}
    columns = (table.text(name) for name in names if name in table.columns)
    for row, key in enumerate(zip(*columns, strict=True)):
        groups.setdefault(key, []).append(row)
    return [*groups.values()]


def one_row_a_stretch(
    table: Table, marks: Sequence[str], labels: Sequence[str], decimal: str | None = None
) -> Table:
    """The labels of one stretch become its candidates. The stretches are numbered in `stretch`.

    `marks` are the columns that tell a stretch, of which the last two are its start and its end.
    """
    times = settle(table, {name: read_column(table, name) for name in marks[-2:]}, decimal)
    for name, seconds in times.items():
        if np.isnan(seconds).any():
            raise InputError(f"{table.where(np.isnan(seconds).argmax(), name)} has no time.")
    table = replace(table, columns=table.columns | times)
    groups = rows_alike(table, marks)
    merged = table.take(np.array([rows[0] for rows in groups]))
    for name in labels:
        cells = table.text(name)
        sets = ([*dict.fromkeys(cells[row] for row in rows)] for rows in groups)
        merged.columns[name] = text_column(each if len(each) > 1 else each[0] for each in sets)
    numbers = {"stretch": np.arange(1, len(groups) + 1)}
    return replace(merged, columns=numbers | merged.columns, own_ids="stretch", letters={})


def names_recordings(table: Table, options: ReadOptions) -> bool:
    """Whether --audio gives the recording's own path, in place of a column."""
    paths = [*options.audio]
    return bool(paths) and not table.has(paths) and all(Path(each).is_file() for each in paths)


def with_clips(
    table: Table, options: ReadOptions, files: Sequence[str], start: str, end: str, use_sound: bool
) -> tuple[Table, dict[str, Any]]:
    """The options that cut its clips, if the recordings are known.

    They are those of --audio; or with `use_sound`, those that one of the columns `files` names, or
    one that lies beside the table and is named like it.
    """
    times = {"start": start, "end": end}
    for name in files if names_recordings(table, options) else ():
        if name in table.columns and len(table.codes(name)[1]) > 1:
            raise InputError(
                f"{table.source} is a table of several recordings, so --audio cannot give one. "
                f"Name the column: --audio {name!r}."
            )
    if options.audio:
        return table, times
    found = _recordings(table, files) if use_sound else None
    if found is None:
        return table, {}
    table.note("recordings", "The clips are cut from recordings such as {name}.", name=found[0])
    columns = table.columns | {RECORDING: text_column(found)}
    return replace(table, columns=columns), times | {"audio": [RECORDING]}


def _recordings(table: Table, files: Sequence[str]) -> list[str] | None:
    for name in (name for name in files if name in table.columns):
        codes, cells = table.codes(name)
        bare = [cell.replace("\\", "/").rpartition("/")[2] for cell in cells]
        # The table may have been made on another machine, and copied here with its recordings.
        for paths in (cells, bare) if len({*bare}) == len(cells) else (cells,):
            if all(len(path) < 250 and (table.folder / path).is_file() for path in paths):
                return [paths[code] for code in codes]
        if len(cells) > 1:
            return None
    beside = recording_beside(table)
    return [beside] * len(table) if beside else None


def recording_beside(table: Table) -> str | None:
    """`dawn.Table.1.selections.txt` is a table of `dawn.wav`."""
    stem = table.source
    while "." in stem:
        stem = stem.rpartition(".")[0]
        names = (stem + spelt for suffix in SUFFIXES for spelt in (suffix, suffix.upper()))
        if beside := next((name for name in names if (table.folder / name).is_file()), None):
            return beside
    return None
