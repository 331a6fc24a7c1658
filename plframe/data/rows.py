"""Features as rows that can be counted and taken: a pandas frame, or a 2-D array of floats."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from plframe.errors import InputError
from plframe.runtime import limits


def is_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame)


def as_pandas(table: Any) -> Any:
    """A Polars, Arrow or other data frame as pandas', names kept. Anything else is left alone."""
    frame = None if is_frame(table) else nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return table
    nominal = [name for name, kind in frame.schema.items() if kind in (nw.Categorical, nw.Enum)]
    columns = {n: frame[n].to_list() if n in nominal else frame[n].to_numpy() for n in frame.schema}
    return pd.DataFrame(columns).astype(dict.fromkeys(nominal, "category"))


def as_rows(X: Any) -> Any:
    if is_frame(X := as_pandas(X)):
        if 0 in X.shape:
            raise InputError(f"X has {X.shape[0]} rows and {X.shape[1]} features.")
        return X
    if sparse.issparse(X):
        advice = "Reduce the features first, as with scikit-learn's TruncatedSVD."
        limits.check_memory(32.0 * np.prod(X.shape), "Making the sparse X dense", advice)
        X = X.toarray()
    try:
        return check_array(X, dtype=(np.float64, np.float32), ensure_all_finite=False)
    except ValueError as error:
        raise InputError(f"X cannot be read as a table of numbers: {error}") from error


def take_rows(values: Any, rows: Any) -> Any:
    return None if values is None else values.iloc[rows] if is_frame(values) else values[rows]
