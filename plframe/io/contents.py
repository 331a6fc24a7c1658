"""Pictures, sound and text that no column names: recordings given by path, and a folder's files."""

from dataclasses import replace
from pathlib import Path

from plframe.data import MEDIA, Role, Schema
from plframe.errors import InputError, counted
from plframe.io.exports.stretches import RECORDING, names_recordings, recording_beside
from plframe.io.folders.classes import UNIT
from plframe.io.tables import Table, text_column
from plframe.options import ReadOptions


def with_own_recording(table: Table, options: ReadOptions, place: int, n_tables: int) -> Table:
    """--audio may give one recording for all the tables, or one for each in their order."""
    if options.join or not names_recordings(table, options):
        return table
    if len(options.audio) not in (1, n_tables):
        raise InputError(
            f"--audio gives {counted(len(options.audio), 'recording')} for "
            f"{counted(n_tables, 'table')}. Give one for each, in the same order."
        )
    path = Path([*options.audio][place % len(options.audio)]).absolute()
    own = recording_beside(table) if n_tables > 1 else None
    if own and Path(own).stem != path.stem:
        raise InputError(
            f"--audio gives {path.name} for {table.source}, which is named after {own}. Give a "
            "recording for each table, in the same order."
        )
    column = text_column([str(path)] * len(table))
    return replace(table, columns=table.columns | {RECORDING: column})


def with_recordings(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """With the column of the recordings in --audio, in place of their paths."""
    if not names_recordings(table, options):
        return table, options
    if RECORDING not in table.columns:  # It is a frame, or a block of a large file.
        table = with_own_recording(table, options, 0, 1)
    return table, replace(options, audio=[RECORDING])


def as_model_names_them(
    table: Table, options: ReadOptions, schema: Schema
) -> tuple[Table, ReadOptions]:
    """Where plframe itself named the column of content, it gets the name that the model knows."""
    for medium in MEDIA.values():
        needed = [name for name, role in schema.features.items() if role == medium.role]
        own = [*table.assumed.get(medium.name, ())]
        if medium.role == Role.AUDIO and [*options.audio] == [RECORDING]:
            own, options = [RECORDING], replace(options, audio=needed[:1] or [RECORDING])
        if len(needed) == len(own) == 1 and not table.lookup(needed[0]):
            columns = {needed[0] if n == own[0] else n: v for n, v in table.columns.items()}
            table = replace(table, columns=columns, assumed=table.assumed | {medium.name: needed})
    is_whole_files = table.unit == UNIT
    if schema.stretch and not (options.start or options.end or is_whole_files):
        start, end = schema.stretch
        options = replace(
            options, start=table.assumed.get("start", start), end=table.assumed.get("end", end)
        )
    return table, options
