"""Raven's selection table: a stretch of sound a row, once for each view that it was shown in."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from plframe.errors import InputError
from plframe.io.exports.base import Export
from plframe.io.exports.stretches import rows_alike, with_clips
from plframe.io.tables import LABELLED_NAMES, Table, name_key, read_column, settle, text_column
from plframe.io.tables.table import ClipColumns
from plframe.options import ReadOptions

BEGIN, END, OFFSET = "Begin Time (s)", "End Time (s)", "File Offset (s)"
FILES = ("Begin Path", "Begin File")
OWN = ("Selection", "View", "Channel", BEGIN, END, OFFSET, *FILES, "End File", "End Path")
_QUESTIONS = (*LABELLED_NAMES, "species", "annotation", "speciescode", "commonname")
_IN_FILE = {BEGIN: "start in the file (s)", END: "end in the file (s)"}


class Raven(Export):
    """Raven's selections, each once. Where in the recording one lies is no feature."""

    tool = "Raven"
    names = OWN
    separator = None
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {"Selection": 1, BEGIN: 0.5, END: 1.5, "Low Freq (Hz)": 900, "Species": "wren"}
    ]

    def recognises(self, table: Table) -> bool:
        return {"Selection", BEGIN, END} <= table.columns.keys()

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        table = _each_once(table)
        questions = [name for name in table.columns if name_key(name) in _QUESTIONS]
        is_measured = bool(table.columns.keys() - {*OWN, *questions})
        table, clips = with_clips(table, options, FILES, BEGIN, END, not (is_measured and labelled))
        if clips:
            table = with_times_in_file(table, options)
        if "Channel" in table.columns:
            table = replace(table, clips=table.clips._replace(channel="Channel"))
        if len(table.codes("Selection")[1]) == len(table):
            table = replace(table, own_ids="Selection")
        elif not (is_measured or clips):
            numbers = {"stretch": np.arange(1, len(table) + 1)}
            table = replace(table, columns=numbers | table.columns, own_ids="stretch")
        ids: dict[str, Any] = {"id" if is_measured else "item": table.own_ids}
        own = [*OWN, *_IN_FILE.values()]
        return self.describe(table, options, labelled, questions, own, **ids, **clips)


def _each_once(table: Table) -> Table:
    """Each view has its own measurements, and leaves the others blank."""
    # Tables of several recordings may have been joined, each counting from 1.
    groups, columns = rows_alike(table, ("Selection", BEGIN, *FILES)), {}
    for name in table.columns:
        cells = table.text(name)
        filled = ([cells[row] for row in rows if cells[row].strip()] for rows in groups)
        if name == "Channel":  # A selection across channels is heard on all.
            filled = (each if len({*each}) == 1 else [] for each in filled)
        columns[name] = text_column(each[0] if each else "" for each in filled)
    return replace(table.take(np.array([rows[0] for rows in groups])), columns=columns)


def with_times_in_file(table: Table, options: ReadOptions) -> Table:
    """Where files were opened as one sound, Raven's times run on from one file to the next."""
    file = next((name for name in FILES if name in table.columns), None)
    if not file:
        return table
    is_one_file = len(table.codes(file)[1]) == 1
    names = [name for name in (BEGIN, END, OFFSET) if name in table.columns]
    seconds = settle(table, {name: read_column(table, name) for name in names}, options.decimal)
    if OFFSET not in seconds:
        spans = pd.Series(seconds[BEGIN]).groupby(table.codes(file)[0]).agg(["min", "max"])
        in_turn = all(a.max < b.min for a, b in pairwise(spans.sort_values("min").itertuples()))
        if in_turn and not is_one_file and len(table.codes("Selection")[1]) == len(table):
            raise InputError(
                f"The times of {table.source} seem to run on from one recording to the next, so "
                f"they do not say where in its file a selection lies. In Raven, add the "
                f"measurement {OFFSET!r}."
            )
        return table
    start = np.where(np.isnan(seconds[OFFSET]), seconds[BEGIN], seconds[OFFSET])
    end = np.round(start + seconds[END] - seconds[BEGIN], 9)
    columns = table.columns | {_IN_FILE[BEGIN]: start, _IN_FILE[END]: end}
    return replace(table, columns=columns, clips=ClipColumns(_IN_FILE))
