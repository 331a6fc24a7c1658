"""PL-SVM: the best candidate should beat the best non-candidate by a margin.

Nguyen & Caruana (2008). Classification with partial labels. KDD.
"""

from typing import Annotated, Literal, Self

import numpy as np

from plframe import FloatArray, Range, Space, parallel_map
from plframe_builtins.predictors._linear import LinearPredictor

_GRID = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_BATCH = 512


class PLSVM(LinearPredictor):
    """The maximum-margin classifier for partial labels (Nguyen & Caruana, 2008).

    A candidate counts if it has at least half the row's greatest confidence. Without
    disambiguation or votes, all do.

    Parameters
    ----------
    regularization : float or "cv"
        The weight of ½‖W‖² beside the mean hinge loss. "cv" tries 1e-4, 1e-3, ... 1 and takes the
        best 3-fold covering rate.
    max_iter : int
        Subgradient steps, each on up to 512 rows.
    random_state : int, optional
        Seed of the batches and folds.

    Attributes
    ----------
    regularization_ : float
        The value used.
    weights_ : ndarray of shape (d + 1, q)
        Each class's linear score, with the intercept in the last row.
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
    >>> model = PLSVM(regularization=0.01).fit(space, confidence)
    >>> model.predict_proba(space, np.array([[0.5], [8.5]])).argmax(axis=1).tolist()
    [0, 1]
    """

    def __init__(
        self,
        regularization: Annotated[float, Range(0)] | Literal["cv"] = "cv",
        max_iter: Annotated[int, Range(1)] = 400,
        random_state: int | None = None,
    ) -> None:
        self.regularization = regularization
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        design = self._start(space, confidence).astype(np.float32, copy=False)
        chosen = self.regularization
        self.regularization_ = self._tune(design, confidence) if chosen == "cv" else chosen
        self.weights_ = self._train(design, confidence, self.regularization_).astype(np.float64)
        return self

    def _tune(self, design: FloatArray, confidence: FloatArray) -> float:
        if len(design) < 3:
            return _GRID[2]
        folds = np.random.default_rng(self.random_state).permutation(len(design)) % 3

        def covered(regularization: float) -> int:
            total = 0
            for test in (folds == fold for fold in range(3)):
                weights = self._train(design[~test], confidence[~test], regularization)
                best = (design[test] @ weights).argmax(axis=1)
                total += int(np.count_nonzero(confidence[np.flatnonzero(test), best]))
            return total

        return _GRID[int(np.argmax(list(parallel_map(covered, _GRID, "Tuning PL-SVM"))))]

    def _train(self, design: FloatArray, confidence: FloatArray, penalty: float) -> FloatArray:
        n, d = design.shape
        inside = confidence >= 0.5 * confidence.max(axis=1, keepdims=True)
        # The loss is not convex, so the start matters: the confidence-weighted class means.
        weights: FloatArray = design.T @ confidence.astype(np.float32)
        weights /= d * confidence.sum(axis=0).clip(1e-6)
        drift, spread = np.zeros_like(weights), 0.0
        rng, rows = np.random.default_rng(self.random_state), np.arange(min(n, _BATCH))
        for step in range(self.max_iter):
            batch = rng.integers(n, size=_BATCH) if n > _BATCH else rows
            X, allowed = design[batch], inside[batch]
            scores = X @ weights
            best = np.where(allowed, scores, -np.inf).argmax(axis=1)
            rival = np.where(allowed, -np.inf, scores).argmax(axis=1)
            violated = (scores[rows, best] - scores[rows, rival] < 1) & ~allowed[rows, rival]
            slope = np.zeros_like(scores)
            slope[rows, rival] += violated
            slope[rows, best] -= violated
            gradient = X.T @ slope / len(rows) + penalty * weights
            # Momentum, a step scaled to the gradient's size, and a rate that falls to zero.
            drift = 0.9 * drift + 0.1 * gradient
            spread += (float(np.mean(gradient**2)) - spread) / min(step + 1, 100)
            weights -= 0.3 * (1 - step / self.max_iter) / (d * spread + 1e-20) ** 0.5 * drift
        return weights
