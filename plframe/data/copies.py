"""Rows that are the same thing twice, as opposed to rows that happen to have equal features."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.arrays import FloatArray, IntArray
from plframe.data.blocks import block_of
from plframe.data.media import file_digests, media_in
from plframe.data.rows import flat
from plframe.runtime import row_blocks

BY_CHANCE = 0.02  # The share of the matches that may be expected among unrelated rows.
_FEWEST_DISTINCT = 20
_MOST_COLUMNS = 256


def originals(X: Any) -> IntArray:
    """For each row, the first row that it is a copy of, or else itself.

    Equal rows are copies only if unrelated rows would seldom be equal: if the data has many
    distinct rows, and those seldom share the row's values.
    """
    n, X = X.shape[0], flat(X)
    if not X.shape[1] or (isinstance(X, np.ndarray) and X.dtype == object):
        return np.arange(n)
    X = X if sparse.issparse(X) else pd.DataFrame(X, copy=False)
    X = X.assign(**digests) if (digests := file_digests(X)) else X
    _, firsts, same, sizes = np.unique(_keys(X), True, True, True)
    if len(firsts) == n or len(firsts) < _FEWEST_DISTINCT:
        return np.arange(n)
    rare = _log_chance(X, firsts) < np.log(BY_CHANCE * (sizes > 1).mean() / len(firsts))
    copied = (sizes <= max(10, n / 20)) & rare
    return np.where(copied[same], firsts[same], np.arange(n))


def _keys(X: Any) -> IntArray:
    if sparse.issparse(X):
        X = pd.DataFrame(X @ np.random.default_rng(0).normal(size=(X.shape[1], 2)))
    blocks = row_blocks(len(X), 2**16)
    return np.concatenate([pd.util.hash_pandas_object(X.iloc[b], index=False) for b in blocks])


def _log_chance(X: Any, rows: IntArray) -> FloatArray:
    """For each of these distinct rows, that a new row equals it, were the columns independent."""
    m = len(rows)
    if sparse.issparse(X):
        present = X[rows] != 0
        return np.asarray(present @ np.log((present.sum(axis=0) - 0.5).clip(0.5) / m))
    chance, media = np.zeros(m), media_in(X)
    for place in range(0, X.shape[1], math.ceil(X.shape[1] / _MOST_COLUMNS)):
        column = X.iloc[rows, place]
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        others = np.bincount(codes)[codes] - 1
        chance += np.log((others + 0.5) / m) * column.notna().to_numpy()
        if column.name in media or block_of(column.name):
            chance -= 30 * (column.notna().to_numpy() & (others == 0))
    # Zeros are how a failed embedding is often filled in.
    return np.where(
        (X.iloc[rows].select_dtypes("number") == 0).sum(axis=1) == X.shape[1], 0, chance
    )
