"""Linear discriminant analysis on confidence instead of labels.

Alternating it with disambiguation, as `rounds` does, is the idea of DELIN: Wu & Zhang (2019).
Disambiguation enabled linear discriminant analysis for partial label dimensionality reduction. KDD.
"""

from typing import Annotated

import numpy as np
from scipy.linalg import eigh

from plframe import FloatArray, Range, row_blocks
from plframe_builtins.metrics._linear import LinearMetric, shrunk


class LDA(LinearMetric):
    """Confidence-weighted discriminant directions, best with `rounds` (after DELIN, KDD 2019).

    Parameters
    ----------
    shrinkage : float
        Ridge on the within-class scatter, as a share of its mean eigenvalue.
    floor : float
        The squared weight left to directions that do not separate the classes.
    n_components : int, optional
        Keep only this many directions, those that separate best.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, d)
        The weighted directions, the one that separates best first.
    mean_ : ndarray of shape (d,)
        The training rows' mean. `transform` does not subtract it.

    Examples
    --------
    >>> X = [[0.0, 3.0], [0.1, -3.0], [1.0, 2.0], [1.1, -2.0]]
    >>> LDA(n_components=1).fit_transform(X, [{"a"}, {"a"}, {"a", "b"}, {"b"}]).shape
    (4, 1)
    """

    def __init__(
        self,
        shrinkage: Annotated[float, Range(1e-9)] = 0.3,
        floor: Annotated[float, Range(0)] = 0.01,
        n_components: Annotated[int, Range(1)] | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.floor = floor
        self.n_components = n_components

    def _components(self, X: FloatArray, confidence: FloatArray) -> FloatArray:
        n, d = X.shape
        total, sums = np.zeros((d, d)), np.zeros((confidence.shape[1], d))
        for block in row_blocks(n, 4096):
            centred = X[block] - self.mean_
            total += centred.T @ centred
            sums += confidence[block].T @ centred
        between = (sums.T / confidence.sum(axis=0).clip(1e-12)) @ sums
        # When every class is a single point, what remains within classes is rounding error.
        within = total - between + 1e-9 * np.trace(total) / d * np.eye(d)
        ratios, directions = eigh(between / n, shrunk(within / n, self.shrinkage))
        ratios = ratios.clip(0)
        rows: FloatArray = (directions * np.sqrt(ratios / (1 + ratios) + self.floor)).T[::-1]
        return rows
