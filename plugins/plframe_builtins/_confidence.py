"""Small operations on confidence arrays that several methods need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plframe import BoolArray, FloatArray


def normalise_rows(
    scores: FloatArray | BoolArray, fallback: FloatArray | float | None = None
) -> FloatArray:
    """Scale rows to sum to 1. A row of zeros becomes the fallback's row, or uniform."""
    sums = scores.sum(axis=1, keepdims=True)
    shares: FloatArray = scores / np.where(sums > 0, sums, 1.0)
    empty = sums[:, 0] <= 0
    if empty.any():
        default = 1 / scores.shape[1] if fallback is None else fallback
        shares[empty] = np.broadcast_to(default, scores.shape)[empty]
    return shares


def mass_ratio(wanted: NDArray[np.number[Any]], found: NDArray[np.number[Any]]) -> FloatArray:
    """The factor that takes each class's mass to the wanted one; 0 for a class with none."""
    ratio: FloatArray = np.divide(wanted, found, out=np.zeros(len(found)), where=found > 1e-200)
    return ratio


def softmax_over(scores: FloatArray, possible: BoolArray) -> FloatArray:
    """Softmax of each row, giving no probability where `possible` is false."""
    shifted = np.where(possible, scores, -np.inf)
    shifted -= shifted.max(axis=1, keepdims=True)
    np.exp(shifted, out=shifted)
    shifted /= shifted.sum(axis=1, keepdims=True)
    return shifted


class Simplices:
    """Euclidean projection of each row onto the distributions over its candidates."""

    def __init__(self, candidates: BoolArray) -> None:
        width = int(candidates.sum(axis=1).max())
        self._columns = np.argsort(~candidates, axis=1, kind="stable")[:, :width]
        self._real = np.take_along_axis(candidates, self._columns, axis=1)

    def project(self, values: FloatArray) -> FloatArray:
        own = np.where(self._real, np.take_along_axis(values, self._columns, axis=1), -np.inf)
        sums = np.cumsum(-np.sort(-own, axis=1), axis=1)
        # The level to subtract is the greatest of (sum of the best j − 1) / j.
        level = ((sums - 1) / np.arange(1, own.shape[1] + 1)).max(axis=1, keepdims=True)
        projected = np.zeros(values.shape)
        np.put_along_axis(projected, self._columns, (own - level).clip(0), axis=1)
        return projected
