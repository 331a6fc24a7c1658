"""Standardised features, by which the fast steps tell which rows are alike."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from plframe.arrays import FloatArray
from plframe.data import as_rows, take_rows
from plframe.model.scaling import FeatureScaler
from plframe.runtime import row_blocks

_SCALED_ON = 10_000


class Standardiser:
    """Encodes any rows, and scales them as the `reference` rows ask. It waits until it is used."""

    def __init__(self, encode: Callable[[Any], Any], reference: Any) -> None:
        self._encode, self._reference = encode, reference

    @cached_property
    def _scaler(self) -> FeatureScaler:
        rows = np.random.default_rng(0).permutation(self._reference.shape[0])[:_SCALED_ON]
        encoded = self._encode(take_rows(self._reference, np.sort(rows)))
        return FeatureScaler("standard", impute=True).fit(as_rows(encoded))

    def __call__(self, X: Any) -> FloatArray:
        X = self._encode(X)
        blocks = (as_rows(take_rows(X, block)) for block in row_blocks(X.shape[0], 2**14))
        scaled = (self._scaler.transform(block).clip(-1e6, 1e6) for block in blocks)
        return np.concatenate([block.astype(np.float32) for block in scaled])
