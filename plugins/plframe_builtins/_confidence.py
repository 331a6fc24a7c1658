"""Small operations on confidence arrays that several methods need."""

import numpy as np

from plframe import FloatArray


def normalise_rows(scores: FloatArray, fallback: FloatArray | float | None = None) -> FloatArray:
    """Scale rows to sum to 1. A row of zeros becomes the fallback's row, or uniform."""
    sums = scores.sum(axis=1, keepdims=True)
    shares: FloatArray = scores / np.where(sums > 0, sums, 1.0)
    empty = sums[:, 0] <= 0
    if empty.any():
        default = 1 / scores.shape[1] if fallback is None else fallback
        shares[empty] = np.broadcast_to(default, scores.shape)[empty]
    return shares


def mass_ratio(wanted: FloatArray, found: FloatArray) -> FloatArray:
    """The factor that takes each class's mass to the wanted one; 0 for a class with none."""
    ratio: FloatArray = np.divide(wanted, found, out=np.zeros(len(found)), where=found > 1e-200)
    return ratio


def softmax_over(scores: FloatArray, possible: FloatArray) -> FloatArray:
    """Softmax of each row, giving no probability where `possible` is false."""
    shifted = np.where(possible, scores, -np.inf)
    shifted -= shifted.max(axis=1, keepdims=True)
    np.exp(shifted, out=shifted)
    shifted /= shifted.sum(axis=1, keepdims=True)
    return shifted
