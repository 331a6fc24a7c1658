"""A data frame, or a dict of columns, as a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from plframe.data.rows import as_pandas, is_frame
from plframe.errors import InputError
from plframe.io.tables import Table, text_column, tidy
from plframe.registry.contracts import BrokenRule


def from_frame(source: str, given: Any) -> Table:
    frame = as_pandas(given)
    if isinstance(given, Mapping) and len({len(values) for values in given.values()}) <= 1:
        frame = pd.DataFrame({name: pd.Series(list(v), dtype=object) for name, v in given.items()})
    if not is_frame(frame):
        found = type(given).__name__
        raise BrokenRule(
            "table", f"it must give a frame or a dict of equally long columns, not this {found}"
        )
    if not frame.size:
        raise InputError(f"{source} has no rows.")
    columns, nominal = {}, set()
    for written, column in frame.items():
        if (name := tidy(str(written))) in columns:
            raise InputError(f"{source} has two columns named {name!r}. Rename one.")
        plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu"
        cells = column if plain else column.astype(object).where(column.notna(), None)
        columns[name] = cells.to_numpy() if plain else text_column(map(_listed, cells))
        if isinstance(column.dtype, pd.CategoricalDtype):
            nominal.add(name)
    return Table(source, columns, np.arange(1, len(frame) + 1), "row", nominal=frozenset(nominal))


def _listed(cell: Any) -> Any:
    if isinstance(cell, set | frozenset):
        return sorted(map(str, cell))
    return (
        cell.tolist()
        if isinstance(cell, np.ndarray)
        else list(cell)
        if isinstance(cell, tuple)
        else cell
    )
