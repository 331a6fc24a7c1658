"""A data frame, or a dict of columns, as a table."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from plframe.data.rows import as_pandas, is_frame
from plframe.errors import InputError
from plframe.io.formats.parquet import arrow_table
from plframe.io.tables import Table, text_column, tidy
from plframe.io.unpacking import holds_files, paths_of_cells, with_files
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
    columns, nominal, files = {}, set(), set()
    for written, column in frame.items():
        if (name := tidy(str(written))) in columns:
            raise InputError(f"{source} has two columns named {name!r}. Rename one.")
        if column.dtype.kind == "f" and not isinstance(column.dtype, np.dtype):
            column = column.astype(np.float64)  # A nullable one.
        plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu"
        cells = column if plain else column.astype(object).where(column.notna(), None)
        if not plain and holds_files(cells.iloc[:100].tolist()):
            cells = paths_of_cells(cells.tolist())
            files.add(name)
        columns[name] = cells.to_numpy() if plain else text_column(map(_listed, cells))
        if isinstance(column.dtype, pd.CategoricalDtype):
            nominal.add(name)
    table = Table(source, columns, np.arange(1, len(frame) + 1), "row", nominal=frozenset(nominal))
    return with_files(table, files)


def _listed(cell: Any) -> Any:
    if isinstance(cell, set | frozenset):
        return sorted(map(str, cell))
    if isinstance(cell, np.ndarray | np.generic):
        return _listed(cell.tolist())
    if isinstance(cell, dict):
        return {key: _listed(value) for key, value in cell.items()}
    return list(cell) if isinstance(cell, tuple) else cell


def table_in_memory(given: Any, source: str) -> Table:
    """The user's frame, as its Parquet file would be read. A named index is a column too."""
    if hasattr(given, "with_format"):  # Hugging Face's `Dataset`
        data = given.with_format("arrow")[:]
        described = json.dumps({"info": {"features": given.features.to_dict()}})
        data = data.replace_schema_metadata({"huggingface": described})
        return arrow_table(source, data, 0, len(data))
    if not is_frame(given):
        frame = nw.from_native(given, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            raise InputError(
                f"Give a file, a data frame or a Dataset, not this {type(given).__name__}. For "
                "arrays, that is `plframe.Dataset(X, y)`."
            )
        return arrow_table(source, frame.to_arrow(), 0, len(frame))
    index = given.index
    named = [name for name in index.names if name is not None and name not in given.columns]
    table = from_frame(source, given.reset_index(named) if named else given)
    assumed = {"id": tidy(str(index.name))} if named == [index.name] and index.is_unique else {}
    return replace(table, index=index, assumed=table.assumed | assumed)
