"""Features that come as a matrix beside a table, matched to its rows."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.data import Schema
from plframe.errors import InputError, counted, listing
from plframe.io.batches import distinct_paths
from plframe.io.formats.arrays import as_features, load_matrix
from plframe.io.opening import opening
from plframe.io.tables import (
    Table,
)
from plframe.options import (
    InMemory,
    ReadOptions,
)

EMBEDDING = "embedding "


def with_embeddings(frame: Any, options: ReadOptions, table: Table, items: Any, first: Any) -> Any:
    if not options.embeddings:
        return frame
    name, parts = _matrices(options.embeddings)
    stack = sparse.vstack if any(map(sparse.issparse, parts)) else np.vstack
    matrix = stack(parts) if len(parts) > 1 else parts[0]
    if table.batches and matrix.shape[0] == sum(sizes := [*map(len, table.batches.tables)]):
        if len(parts) > 1 and sizes != [part.shape[0] for part in parts]:
            raise InputError("Give the files of --embeddings in the order of their batches.")
        matrix = matrix[table.batches.places]
    if (
        not sparse.issparse(matrix)
        and len(matrix) == len(items) != len(first)
        and (matrix == matrix[first][items]).all()
    ):
        matrix = matrix[first]
    if matrix.shape[0] != len(first):
        unit = "item" if options.item else "row"
        rows, wanted = matrix.shape[0], counted(len(first), unit)
        raise InputError(
            f"{name} has {rows:,} rows, but the table has {wanted}. "
            "They are matched by position, and the table's wholly empty rows do not count."
        )
    if not frame.shape[1]:
        return matrix
    if sparse.issparse(matrix):
        raise InputError(f"{name} is too large to stand beside other columns. Leave those out.")
    names = [f"{EMBEDDING}{index}" for index in range(matrix.shape[1])]
    return pd.concat([frame, pd.DataFrame(matrix, columns=names)], axis=1)


def _matrices(source: Any) -> tuple[str, list[Any]]:
    """What to call them, and one for each batch."""
    if isinstance(source, InMemory):
        matrix = source.value if sparse.issparse(source.value) else np.asarray(source.value)
        return "--embeddings", [as_features(matrix, "--embeddings")]
    parts = []
    for path in distinct_paths(source):
        with opening(path):
            parts.append(load_matrix(path))
        if parts[-1].shape[1] != parts[0].shape[1]:
            raise InputError(
                f"{path.name} has {parts[-1].shape[1]:,} columns, and the first batch's "
                f"{parts[0].shape[1]:,}."
            )
    return path.name, parts


def with_matrix(frame: Any, table: Table, rows: Any, schema: Schema | None) -> Any:
    """The table's own matrix, with its columns in the order in which a model knows them."""
    assert table.matrix is not None
    name, values, variables = table.matrix
    if frame.shape[1]:
        raise InputError(
            f"The features of {table.source} are its matrix {name}, or columns: not both."
        )
    if schema and schema.variables and list(schema.variables) != variables:
        index = pd.Index(variables)
        if missing := [each for each in schema.variables if each not in index]:
            raise InputError(
                f"{table.source} lacks variables that the model needs: {listing(missing)}."
            )
        if index.has_duplicates:
            raise InputError(
                f"{table.source} repeats names of variables, so they cannot be matched."
            )
        values = values[:, index.get_indexer(schema.variables)]
    return values if len(rows) == values.shape[0] else values[rows]
