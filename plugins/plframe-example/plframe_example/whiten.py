"""A metric that ignores the labels."""

from typing import Annotated, Self

import numpy as np

from plframe import FloatArray, Range


class Whiten:
    """Principal components, scaled to nearly equal variance.

    Parameters
    ----------
    shrinkage : float
        Added to each variance, as a share of the mean one, so that noise is not blown up.
    """

    def __init__(self, shrinkage: Annotated[float, Range(1e-9)] = 0.5) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: FloatArray, confidence: FloatArray) -> Self:
        centred = X - X.mean(axis=0)
        variances, directions = np.linalg.eigh(centred.T @ centred / len(X))
        floor = self.shrinkage * variances.mean() or 1.0
        self.components_ = directions / np.sqrt(variances.clip(0) + floor)
        return self

    def transform(self, X: FloatArray) -> FloatArray:
        points: FloatArray = X @ self.components_
        return points
