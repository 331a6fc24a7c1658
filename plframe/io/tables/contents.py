"""Columns of text and of pictures' paths. They stay as they are, for a model's encoders."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plframe.arrays import FloatArray
from plframe.data import MEDIA, Role
from plframe.data.media import medium_like
from plframe.io.tables.table import Table, tidy
from plframe.runtime.sounds import stretch


def kind_of_content(table: Table, name: str) -> Role | None:
    """Whether a column that is no use as categories holds prose, or paths of pictures."""
    medium = medium_like(table.text(name))
    return medium.unused_role if medium else None


def kind_of_paths(table: Table, name: str) -> Role | None:
    medium = medium_like(table.text(name, slice(1000)))
    return medium.unused_role if medium and medium.in_files else None


def read_content(table: Table, name: str, role: Role, ends: Sequence[FloatArray] = ()) -> Any:
    """The texts or the whole paths, with None for a blank. Files are checked.

    `ends` are where each clip of sound starts and ends, and its channel.
    """
    cells = _cells(table, name, role)
    if ends and role == Role.AUDIO:
        cells = [cell and stretch(cell, *own) for cell, *own in zip(cells, *ends, strict=True)]
    if MEDIA[role].in_files:
        MEDIA[role].digests(cells, lambda row: table.where(row, name))
    if blank := cells.count(None):
        wording = "{n:#empty cell} in {column!r}: treated as missing values."
        table.note("empty-content", wording, n=blank, column=name)
    return pd.Series(cells, dtype=object)


def unused_content(
    table: Table, roles: dict[str, Role], ids: str | None
) -> dict[str, tuple[str, Any]]:
    """The prose and pictures that are not features."""
    kinds = {medium.unused_role: medium.role for medium in MEDIA.values()}
    if ids and roles.get(ids) == Role.ID and (paths := kind_of_paths(table, ids)):
        roles = roles | {ids: paths}
    return {
        name: (kinds[role], np.array(_cells(table, name, kinds[role]), dtype=object))
        for name, role in roles.items()
        if role in kinds
    }


def _cells(table: Table, name: str, role: Role) -> list[Any]:
    cells: list[Any] = [cell if tidy(cell) else None for cell in table.text(name)]
    if not MEDIA[role].in_files:
        return cells
    folders = [
        each.folder.absolute() for each in (table.batches.tables if table.batches else [table])
    ]
    files = table.batches.of_rows() if table.batches else [0] * len(cells)
    return [
        c and str(_located(folders[file], c.strip())) for c, file in zip(cells, files, strict=True)
    ]


def _located(folder: Path, written: str) -> Path:
    """A table made on Windows writes its paths with backslashes."""
    as_written = folder / written
    return (
        as_written
        if "\\" not in written or os.path.lexists(as_written)
        else folder / written.replace("\\", "/")
    )
