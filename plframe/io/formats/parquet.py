"""Parquet. Columns of numbers stay numbers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as arrow

from plframe.errors import InputError
from plframe.io.formats.base import SAMPLE_ROWS, Format
from plframe.io.tables import TEXT, Table, cell_text, tidy
from plframe.options import ReadOptions
from plframe.runtime import limits


class Parquet(Format):
    """Parquet. Bytes are read as UTF-8."""

    suffixes = (".parquet", ".pq")

    def read(self, path: Path, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
        return read_parquet(path)

    def sample(self, folder: Path) -> Path:
        SAMPLE_ROWS.to_parquet(path := folder / "sample.parquet")
        return path


def read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        size = 8 * file.metadata.num_rows * file.metadata.num_columns
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        limits.check_unpacked(max(size, sum(g.total_byte_size for g in groups)), path.name)
        return arrow_table(path.name, file.read(), 0, file.metadata.num_rows)


def parquet_blocks(path: Path, most_rows: int, most_bytes: int) -> Iterator[Table]:
    from pyarrow import parquet

    with parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
        start, total = 0, file.metadata.num_rows
        rows = min(most_rows, most_bytes // (8 * file.metadata.num_columns or 1) + 1)
        for batch in file.iter_batches(rows, use_threads=False):
            yield arrow_table(path.name, arrow.Table.from_batches([batch]), start, total)
            start += batch.num_rows
    if not total:
        yield read_parquet(path)  # Which says that it is empty.


def arrow_table(source: str, data: Any, start: int, total: int) -> Table:
    """Of the file's `total` rows, those from `start` on."""
    if not total:
        raise InputError(f"{source} has no rows.")
    # A struct of measurements is so many columns.
    for place, field in reversed([*enumerate(data.schema)]):
        if arrow.types.is_struct(field.type) and all(
            arrow.types.is_floating(f.type) for f in field.type
        ):
            parts = data.select([place]).flatten()
            data = data.remove_column(place)
            for offset, name in enumerate(parts.column_names):
                data = data.add_column(place + offset, name, parts[name])
    columns, nominal = {}, set()
    for written, column in zip(data.column_names, data.columns, strict=True):
        name = tidy(written).replace("__index_level_0__", "index")
        if name in columns:
            raise InputError(f"{source} has two columns named {name!r}. Rename one.")
        whole = arrow.types.is_integer(column.type) and not column.null_count
        if whole or arrow.types.is_floating(column.type):
            columns[name] = column.to_numpy()
        else:
            columns[name] = np.array([cell_text(v) for v in column.to_pylist()], dtype=TEXT)
        if arrow.types.is_dictionary(column.type):
            nominal.add(name)
    lines, assumed = start + np.arange(1, data.num_rows + 1), {}
    # pandas keeps an index of consecutive numbers in the metadata alone.
    for index in (indices := (data.schema.pandas_metadata or {}).get("index_columns", [])):
        if isinstance(index, dict) and index.get("name") and str(index["name"]) not in columns:
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == total and len(indices) == 1:
                columns = {str(index["name"]): np.array(numbers[start : lines[-1]])} | columns
                assumed["id"] = str(index["name"])
    return Table(source, columns, lines, "row", nominal=frozenset(nominal), assumed=assumed)
