"""Kernel ridge regression on the confidence: the model of SURE.

Feng & An (2019). Partial label learning with self-guided retraining. AAAI.
"""

from typing import Annotated, Self

import numpy as np

from plframe import FloatArray, Range, Space, parallel_map, row_blocks
from plframe_builtins._confidence import normalise_rows
from plframe_builtins._ridge import KernelRidge, Landmarks, gaussian, shared_ridge


class KernelModel:
    """Scores are a weighted sum of Gaussians at `centres_`."""

    centres_: FloatArray
    bandwidth_: float
    coefficients_: FloatArray
    intercept_: FloatArray

    def _keep(self, ridge: KernelRidge, targets: FloatArray, intercept: FloatArray) -> None:
        self.centres_, self.bandwidth_, self.intercept_ = ridge.centres, ridge.bandwidth, intercept
        self.coefficients_ = ridge.coefficients(targets - intercept)

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        def regress(block: slice) -> FloatArray:
            kernel = gaussian(space.embed(queries[block]), self.centres_, self.bandwidth_)
            return normalise_rows((kernel @ self.coefficients_ + self.intercept_).clip(0))

        return np.concatenate(list(parallel_map(regress, row_blocks(len(queries), 512))))


class KernelPredictor(KernelModel):
    """Ridge regression on the confidence, with a Gaussian kernel (as in SURE, AAAI 2019).

    Parameters
    ----------
    width : float
        The Gaussian's width, as a multiple of the mean distance between rows.
    regularization : float
        The ridge.
    n_landmarks : int, "auto" or None
        Rows on which to base the Nyström approximation. None is exact. "auto" is exact up to
        1,200 rows, and then takes a sixth of them, from 800 to 2,000; fewer past 150,000 rows.
    random_state : int, optional
        Seed of the landmarks, and of the rows from which the mean distance is taken.

    Attributes
    ----------
    centres_ : ndarray of shape (m, d)
        The landmarks in the space's geometry: every training point, if the fit is exact.
    bandwidth_ : float
        The Gaussian's standard deviation.
    coefficients_ : ndarray of shape (m, q)
        Each centre's weight in each class's score.
    intercept_ : ndarray of shape (q,)
        The mean confidence.

    Examples
    --------
    >>> space = Space(np.array([[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]]), "euclidean")
    >>> confidence = np.array([[1, 0], [0.5, 0.5], [1, 0], [0, 1], [0.5, 0.5], [0, 1]])
    >>> model = KernelPredictor().fit(space, confidence)
    >>> model.predict_proba(space, np.array([[0.5], [8.5]])).argmax(axis=1).tolist()
    [0, 1]
    """

    def __init__(
        self,
        width: Annotated[float, Range(1e-3, 1e3)] = 1.0,
        regularization: Annotated[float, Range(1e-6)] = 0.05,
        n_landmarks: Landmarks = "auto",
        random_state: int | None = None,
    ) -> None:
        self.width = width
        self.regularization = regularization
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        ridge = shared_ridge(
            space, self.width, self.regularization, self.n_landmarks, self.random_state
        )
        self._keep(ridge, confidence, confidence.mean(axis=0))
        return self
