"""Columns of text and of pictures' paths. They stay as they are, for a model's encoders."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plframe.data import Role
from plframe.data.blocks import are_picture_paths, is_prose
from plframe.io.tables.table import Table, tidy
from plframe.runtime.pictures import check_pictures


def kind_of_content(table: Table, name: str) -> Role | None:
    """Whether a column that is no use as categories holds prose, or paths of pictures."""
    cells = table.text(name)
    return (
        Role.PATHS if are_picture_paths(cells[:1000]) else Role.PROSE if is_prose(cells) else None
    )


def read_content(table: Table, name: str, role: Role) -> Any:
    """The texts or the whole paths, with None for a blank. Pictures are checked."""
    cells = _cells(table, name, role)
    if role == Role.IMAGE:
        check_pictures(cells, lambda row: table.where(row, name))
    if blank := cells.count(None):
        wording = "{n:#empty cell} in {column!r}: treated as missing values."
        table.note("empty-content", wording, n=blank, column=name)
    return pd.Series(cells, dtype=object)


def unused_content(
    table: Table, roles: dict[str, Role], ids: str | None
) -> dict[str, tuple[str, Any]]:
    """The prose and pictures that are not features."""
    kinds = {Role.PROSE: Role.TEXT, Role.PATHS: Role.IMAGE}
    if ids and roles.get(ids) == Role.ID and are_picture_paths(table.text(ids)[:1000]):
        roles = roles | {ids: Role.PATHS}
    return {
        name: (kinds[role], np.array(_cells(table, name, kinds[role]), dtype=object))
        for name, role in roles.items()
        if role in kinds
    }


def _cells(table: Table, name: str, role: Role) -> list[Any]:
    cells: list[Any] = [cell if tidy(cell) else None for cell in table.text(name)]
    if role != Role.IMAGE:
        return cells
    return [cell and str(_located(table.folder.absolute(), cell.strip())) for cell in cells]


def _located(folder: Path, written: str) -> Path:
    """A table made on Windows writes its paths with backslashes."""
    as_written = folder / written
    return (
        as_written
        if "\\" not in written or os.path.lexists(as_written)
        else folder / written.replace("\\", "/")
    )
