"""Standardised features, by which the fast steps tell which rows are alike."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from plframe.arrays import FloatArray
from plframe.data import as_rows, take_rows
from plframe.model.scaling import FeatureScaler
from plframe.runtime import parallel_map, row_blocks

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
        X, scaler = self._encode(X), self._scaler
        points = np.empty((X.shape[0], scaler.width), np.float32)

        def scale(block: slice) -> None:
            points[block] = scaler.transform(as_rows(take_rows(X, block))).clip(-1e6, 1e6)

        list(parallel_map(scale, row_blocks(len(points), 2**12)))
        return points
