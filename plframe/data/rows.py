"""Features as rows that can be counted and taken: a pandas frame, or a 2-D array or matrix."""

import math
import os
from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from plframe.data.blocks import ARRAY, block_names
from plframe.data.media import TEXT, medium_like
from plframe.data.schema import Schema
from plframe.errors import InputError
from plframe.runtime import limits

LONE = "text or picture"
"""The name of the column that a plain list of texts or paths becomes."""


def is_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame)


def is_own_index(index: Any) -> bool:
    """Whether it is a pandas index that says more than the rows' places do."""
    if not isinstance(index, pd.Index):
        return False
    return index.name is not None or not index.equals(pd.RangeIndex(len(index)))


def as_pandas(table: Any) -> Any:
    """A Polars, Arrow or other data frame as pandas', names kept. Anything else is left alone."""
    frame = None if is_frame(table) else nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return table
    columns = dict(pair for name in frame.columns for pair in _plain_columns(frame[name], name))
    return pd.DataFrame(columns)


def _plain_columns(series: Any, name: str) -> Iterator[tuple[str, Any]]:
    """A struct is a column for each field, and an array of numbers one for each place."""
    kind = series.dtype
    if kind == nw.Struct:
        for field in kind.fields:
            yield from _plain_columns(series.struct.field(field.name), f"{name}.{field.name}")
    elif kind == nw.Array and kind.inner.is_numeric():
        gap = np.full(kind.shape, np.nan)
        cells = np.array([gap if cell is None else cell for cell in series.to_list()], float)
        yield from (
            (f"{name}[{i}]", each) for i, each in enumerate(cells.reshape(len(cells), -1).T)
        )
    elif kind in (nw.Categorical, nw.Enum):
        yield name, pd.Categorical(series.to_list())
    else:
        yield name, series.to_list() if kind == nw.Array else series.to_numpy()


def as_rows(X: Any, keep_sparse: bool = False) -> Any:
    """A sparse matrix is made dense unless it is large. Texts or paths become one column, and
    pictures a column for each pixel."""
    if is_frame(X := as_pandas(X)):
        if 0 in X.shape:
            raise InputError(f"X has {X.shape[0]} rows and {X.shape[1]} features.")
        return X
    if sparse.issparse(X):
        if keep_sparse or stays_sparse(X):
            return checked_sparse(X, "X")
        limits.check_memory(16.0 * math.prod(X.shape), "Making X dense", "Reduce it first.")
        X = X.toarray()
    elif (column := _lone_column(X)) is not None:
        return column
    elif is_shaped(X):
        pixels = np.asarray(X, np.float32)
        names = block_names(ARRAY, math.prod(pixels.shape[1:]), pixels.shape[1:])
        return as_rows(pd.DataFrame(flat(pixels), columns=names, copy=False))
    from sklearn.utils import check_array

    try:
        return check_array(X, dtype=(np.float64, np.float32), ensure_all_finite=False)
    except ValueError as error:
        raise InputError(f"X cannot be read as a table of numbers: {error}") from error


def is_shaped(X: Any) -> bool:
    """Whether each row is an array of numbers with several dimensions, as a picture is."""
    if isinstance(X, list | tuple):
        shapes = {getattr(row, "shape", ()) for row in X}
        return len(shapes) == 1 and len(shapes.pop()) > 1
    return len(getattr(X, "shape", ())) > 2


def flat(X: Any) -> Any:
    """With each picture as one row, and no copy of it."""
    return X.reshape(len(X), math.prod(X.shape[1:])) if X.ndim > 2 else X


def stays_sparse(X: Any) -> bool:
    """By its size alone. Were it by the memory at hand, one seed would give two results."""
    return bool(X.shape[-1] > limits.MAX_FEATURES or math.prod(X.shape) > limits.MAX_DENSE_CELLS)


def checked_sparse(X: Any, where: str) -> Any:
    X = sparse.csr_array(X)
    if X.ndim != 2 or X.dtype.kind not in "fiub" or 0 in X.shape:
        raise InputError(f"{where} must be a table of numbers, not {X.dtype} of shape {X.shape}.")
    if len(bad := np.flatnonzero(~np.isfinite(X.data))):
        row = np.searchsorted(X.indptr, bad[0], "right") - 1
        place = f"row {row}, column {X.indices[bad[0]]} (counting from 0)"
        raise InputError(f"{where} holds {X.data[bad[0]]} in {place}.")
    return X


def _lone_column(X: Any) -> Any:
    listed = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    values = (X.to_pylist() if hasattr(X, "to_pylist") else list(X)) if listed else []
    first = next((v for v in values if isinstance(v, str | os.PathLike) or np.ndim(v)), None)
    if not isinstance(first, str | os.PathLike):
        return None
    role = (medium_like(values) or TEXT).role
    index = X.index if isinstance(X, pd.Series) else None
    frame = pd.DataFrame({LONE: pd.Series(values, index, object)})
    Schema(features={LONE: role}).attach(frame)
    return frame


def take_rows(values: Any, rows: Any) -> Any:
    if isinstance(values, list | tuple):
        return [values[row] for row in np.arange(len(values))[rows]]
    return None if values is None else getattr(values, "iloc", values)[rows]
