"""The rank transform, so that a few extreme values cannot decide every distance.

Conover & Iman (1981). Rank transformations as a bridge between parametric and nonparametric
statistics. The American Statistician 35(3).
"""

from typing import Annotated, Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin

from plframe import FloatArray, Range
from plframe_builtins.metrics._linear import Metric


class Rank(OneToOneFeatureMixin, Metric):  # type: ignore[misc]
    """Replace each feature by its quantile among the training rows. It ignores the labels.

    Parameters
    ----------
    n_quantiles : int
        The quantiles to keep of each feature. Values between them are interpolated.

    Attributes
    ----------
    quantiles_ : ndarray of shape (d, n_quantiles)
        Each feature's quantiles, from its least value to its greatest.

    Examples
    --------
    >>> Rank(3).fit_transform([[1.0], [2.0], [900.0]], ["a", "a", "b"]).ravel().tolist()
    [0.0, 0.5, 1.0]
    """

    def __init__(self, n_quantiles: Annotated[int, Range(2)] = 100) -> None:
        self.n_quantiles = n_quantiles

    def _learn(self, X: FloatArray, confidence: FloatArray) -> None:
        levels = np.linspace(0, 1, self.n_quantiles)
        self.quantiles_ = np.array([np.quantile(column, levels) for column in X.T])

    def transform(self, X: Any) -> FloatArray:
        """Map each value into the range from 0 to 1."""
        X = self._checked(X)
        levels = np.linspace(0, 1, self.quantiles_.shape[1])
        ranks: FloatArray = np.empty_like(X)
        for index, knots in enumerate(self.quantiles_):
            # From both ends, so that a run of equal values gets the middle of its ranks.
            upper = np.interp(X[:, index], knots, levels)
            lower = np.interp(-X[:, index], -knots[::-1], levels[::-1])
            ranks[:, index] = (upper + lower) / 2
        return ranks
