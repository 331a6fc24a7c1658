"""Parquet. Columns of numbers stay numbers."""

from pathlib import Path

import numpy as np

from plframe.errors import InputError, require
from plframe.io.tables import TEXT, Table, cell_text, tidy
from plframe.options import ReadOptions
from plframe.runtime import limits


def read_parquet(path: Path, options: ReadOptions, hints: list[str]) -> Table:
    arrow = require("pyarrow", "pyarrow", "Reading Parquet")
    with require("pyarrow.parquet", "pyarrow", "Reading Parquet").ParquetFile(path) as file:
        size = 8 * file.metadata.num_rows * file.metadata.num_columns
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        limits.check_unpacked(max(size, sum(g.total_byte_size for g in groups)), path.name)
        data = file.read()
    if not data.num_rows:
        raise InputError(f"{path.name} has no rows.")
    columns, nominal = {}, set()
    for written, column in zip(data.column_names, data.columns, strict=True):
        name = tidy(written).replace("__index_level_0__", "index")
        if name in columns:
            raise InputError(f"{path.name} has two columns named {name!r}. Rename one.")
        whole = arrow.types.is_integer(column.type) and not column.null_count
        if whole or arrow.types.is_floating(column.type):
            columns[name] = column.to_numpy()
        else:
            columns[name] = np.array([cell_text(v) for v in column.to_pylist()], dtype=TEXT)
        if arrow.types.is_dictionary(column.type):
            nominal.add(name)
    lines = np.arange(1, data.num_rows + 1)
    return Table(path.name, columns, lines, "row", nominal=frozenset(nominal))
