"""Parquet. Columns of numbers stay numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as arrow

from plframe.errors import InputError, NoRows
from plframe.io.formats.base import SAMPLE_ROWS, Format
from plframe.io.formats.hugging_face import column_types, with_names
from plframe.io.tables import LABELLED_NAMES, TEXT, Table, cell_text, name_key, tidy
from plframe.io.tables.table import TRUTH_NAMES
from plframe.io.unpacking import holds_files, paths_of_cells, with_files
from plframe.options import PARQUET_SUFFIXES, ReadOptions
from plframe.runtime import limits


class Parquet(Format):
    """Parquet. Bytes are read as UTF-8, unless they are a picture or sound."""

    suffixes = PARQUET_SUFFIXES

    def read(self, path: Path, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
        return read_parquet(path)

    def sample(self, folder: Path) -> Path:
        path = folder / "sample.parquet"
        SAMPLE_ROWS.to_parquet(path)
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
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        stored = sum(group.total_byte_size for group in groups) // max(total, 1)
        rows = min(most_rows, most_bytes // max(8 * file.metadata.num_columns, stored, 1) + 1)
        for batch in file.iter_batches(rows, use_threads=False):
            yield arrow_table(path.name, arrow.Table.from_batches([batch]), start, total)
            start += batch.num_rows
    if not total:
        yield read_parquet(path)  # Which says that it is empty.


def arrow_table(source: str, data: Any, start: int, total: int) -> Table:
    """Of the file's `total` rows, those from `start` on."""
    if not total:
        raise NoRows(f"{source} has no rows.")
    classes = column_types(data.schema)
    # A struct of measurements is so many columns.
    for place, field in reversed([*enumerate(data.schema)]):
        if arrow.types.is_struct(field.type) and all(
            arrow.types.is_floating(f.type) for f in field.type
        ):
            parts = data.select([place]).flatten()
            data = data.remove_column(place)
            for offset, name in enumerate(parts.column_names):
                data = data.add_column(place + offset, name, parts[name])
    columns, nominal, files = {}, set(), set()
    for written, column in zip(data.column_names, data.columns, strict=True):
        name = tidy(written).replace("__index_level_0__", "index")
        if name in columns:
            raise InputError(f"{source} has two columns named {name!r}. Rename one.")
        whole = arrow.types.is_integer(column.type) and not column.null_count
        if written in classes:
            cells = _named(column, classes[written], f"{source}, column {name!r}")
        elif whole or arrow.types.is_floating(column.type):
            columns[name] = column.to_numpy()
            continue
        elif holds_files(cells := column.to_pylist()):
            cells = paths_of_cells(cells)
            files.add(name)
        columns[name] = np.array([*map(cell_text, cells)], dtype=TEXT)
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
    table = Table(source, columns, lines, "row", nominal=frozenset(nominal), assumed=assumed)
    return _with_classes(with_files(table, files), {tidy(k): v for k, v in classes.items()})


def _named(column: Any, kind: Any, place: str) -> list[Any]:
    try:
        return [with_names(cell, kind) for cell in column.to_pylist()]
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _with_classes(table: Table, kinds: dict[str, Any]) -> Table:
    """A column of classes is the label, or else a coarser or finer one, and so no feature."""
    plain = [name for name in table.columns if "names" in kinds.get(name, ())]
    if any(mark in name for each in plain for name in kinds[each]["names"] for mark in "|;,"):
        table.assumed["label_separator"] = "none"  # as in `tench, Tinca tinca`
    others = [name for name in plain if name_key(name) not in (*LABELLED_NAMES, *TRUTH_NAMES)]
    if len(others) == 1 and not any(name_key(name) in LABELLED_NAMES for name in table.columns):
        table.assumed["candidates"] = others[0]
    return replace(table, bookkeeping=frozenset(others)) if others else table
