"""LSB-CMM: a mixture whose components are regions of feature space, each with its own labels.

Liu & Dietterich (2012). A conditional multinomial mixture model for superset label learning. NIPS.
"""

from functools import partial
from typing import Annotated, Self

import numpy as np
from scipy.special import digamma

from plframe import FloatArray, Range, Space, progress
from plframe_builtins._confidence import normalise_rows
from plframe_builtins.predictors._linear import LinearPredictor, minimise


class LSBCMM(LinearPredictor):
    """The logistic stick-breaking conditional multinomial model (Liu & Dietterich, 2012).

    Parameters
    ----------
    components_per_class : int
        Mixture components for each class. The IPAL paper uses 1.
    variance : float
        σ² of the Gaussian prior on the logistic weights.
    concentration : float
        The Dirichlet prior on each component's labels.
    max_iter : int
        The most rounds of variational EM.
    tol : float
        Stop once a round moves less than this share of the rows between components.

    Attributes
    ----------
    labels_ : ndarray of shape (K, q)
        Each component's class probabilities. K is `components_per_class` for each possible class.
    weights_ : ndarray of shape (d + 1, K - 1)
        Each stick's logistic weights, with the intercept in the last row.
    centre_ : ndarray of shape (d,)
        The training points' mean in the space's geometry, which is taken from every input.
    unit_ : float
        What every centred input is divided by: the root mean square of the training ones.
    possible_ : ndarray of shape (q,)
        Whether each class has any confidence. Those without get probability 0.

    Examples
    --------
    >>> space = Space(np.array([[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]]), "euclidean")
    >>> confidence = np.array([[1, 0], [0.5, 0.5], [1, 0], [0, 1], [0.5, 0.5], [0, 1]])
    >>> model = LSBCMM().fit(space, confidence)
    >>> model.predict_proba(space, np.array([[0.5], [8.5]])).argmax(axis=1).tolist()
    [0, 1]
    """

    def __init__(
        self,
        components_per_class: Annotated[int, Range(1)] = 2,
        variance: Annotated[float, Range(1e-9)] = 1.0,
        concentration: Annotated[float, Range(1e-2)] = 0.05,
        max_iter: Annotated[int, Range(1)] = 40,
        tol: Annotated[float, Range(0)] = 2e-3,
    ) -> None:
        self.components_per_class = components_per_class
        self.variance = variance
        self.concentration = concentration
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        design = self._start(space, confidence).astype(np.float32, copy=False)
        # Components start on one class each, in rotation, the classes with most rows first.
        by_mass = np.argsort(-confidence.sum(axis=0), kind="stable")[: self.possible_.sum()]
        homes = np.tile(by_mass, self.components_per_class)
        counts = self.concentration + np.eye(confidence.shape[1])[homes]
        self.weights_ = np.zeros((design.shape[1], len(homes) - 1))
        regions, shares = np.ones((len(design), len(homes))), np.zeros((len(design), len(homes)))
        for _ in progress(range(self.max_iter), "LSB-CMM"):
            # E step, over (component, candidate) pairs, without an n×K×q array.
            labels = np.exp(digamma(counts) - digamma(counts.sum(axis=1, keepdims=True)))
            fit = confidence @ labels.T
            regions = regions / (regions * fit).sum(axis=1, keepdims=True)
            shares, earlier = regions * fit, shares
            counts = self.concentration + labels * (regions.T @ confidence)
            if len(homes) == 1 or np.abs(shares - earlier).sum() < 2 * self.tol * len(design):
                break
            # M step. Stick k sees the rows of components k and later, and keeps its own.
            reaching = shares[:, ::-1].cumsum(axis=1)[:, :0:-1].astype(np.float32)
            kept = design.T @ shares[:, :-1].astype(np.float32)
            objective = partial(self._stick_loss, design, reaching, kept)
            self.weights_ = minimise(objective, self.weights_, max_iter=10)
            regions = np.asarray(self._regions(design))
        self.labels_ = normalise_rows(counts * self.possible_)
        return self

    def _stick_loss(
        self, design: FloatArray, reaching: FloatArray, kept: FloatArray, weights: FloatArray
    ) -> tuple[float, FloatArray]:
        scores = design @ weights.astype(np.float32)
        softplus = _softplus(scores)
        penalty = weights / self.variance
        penalty[-1] *= 0.01  # Intercepts are all but free: an early stick must be able to pass.
        loss = (reaching * softplus).sum(dtype=float) + np.vdot(weights, 0.5 * penalty - kept)
        stops = np.exp((scores - softplus).clip(-40))
        return loss, design.T @ (reaching * stops) - kept + penalty

    def _regions(self, design: FloatArray) -> FloatArray:
        """Each component's weight: stop at its stick, having passed all those before."""
        scores = design @ self.weights_
        softplus = _softplus(scores)
        logs = np.zeros((len(design), scores.shape[1] + 1))
        logs[:, :-1] = scores - softplus
        logs[:, 1:] -= softplus.cumsum(axis=1)
        regions: FloatArray = np.exp(logs.clip(-200))
        return regions

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        return normalise_rows(self._regions(self._design(space, queries)) @ self.labels_)


def _softplus(scores: FloatArray) -> FloatArray:
    values: FloatArray = scores.clip(0) + np.log(1 + np.exp(-np.abs(scores).clip(max=40)))
    return values
