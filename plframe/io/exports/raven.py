"""Raven's selection table: a stretch of sound a row, once for each view that it was shown in."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from plframe.io.exports.base import Export
from plframe.io.tables import LABELLED_NAMES, Table, name_key, text_column
from plframe.options import ReadOptions

_OWN = ("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "File Offset (s)")
_FILES = ("Begin File", "Begin Path", "End File", "End Path")
_QUESTIONS = (*LABELLED_NAMES, "species", "annotation", "speciescode", "commonname")


class Raven(Export):
    """Raven's selections, each once. Where in the recording one lies is no feature."""

    tool = "Raven"
    names = (*_OWN, *_FILES)
    separator = None
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {
            "Selection": 1,
            "Begin Time (s)": 0.5,
            "End Time (s)": 1.5,
            "Low Freq (Hz)": 900,
            "Species": "wren",
        }
    ]

    def recognises(self, table: Table) -> bool:
        return {"Selection", "Begin Time (s)", "End Time (s)"} <= table.columns.keys()

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        # Tables of several recordings may have been joined, each counting from 1.
        marks = [name for name in ("Selection", "Begin Time (s)", *_FILES) if name in table.columns]
        merged: dict[tuple[str, ...], list[int]] = {}
        for row, key in enumerate(zip(*map(table.text, marks), strict=True)):
            merged.setdefault(key, []).append(row)
        columns = {}
        for (
            name
        ) in table.columns:  # Each view has its own measurements, and leaves the others blank.
            cells = table.text(name)
            columns[name] = text_column(
                next((cells[r] for r in rows if cells[r].strip()), "") for rows in merged.values()
            )
        table = replace(
            table.take(np.array([rows[0] for rows in merged.values()])), columns=columns
        )
        questions = [name for name in columns if name_key(name) in _QUESTIONS]
        unique = len({key[0] for key in merged}) == len(merged)
        return self.describe(
            table, options, labelled, questions, self.names, id=unique and "Selection"
        )
