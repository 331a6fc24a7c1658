"""CLPL: the candidates' mean score should be high, and every other class's score low.

Cour, Sapp & Taskar (2011). Learning from partial labels. JMLR 12.
"""

from typing import Annotated, Self

import numpy as np

from plframe import FloatArray, Range, Space
from plframe_builtins.predictors._linear import LinearPredictor, minimise


class CLPL(LinearPredictor):
    """The convex loss for partial labels, with a squared hinge (Cour, Sapp & Taskar, 2011).

    The mean over the candidates is weighted by confidence. Without disambiguation that is the
    paper's plain mean.

    Parameters
    ----------
    regularization : float
        The weight of ½‖W‖² beside the mean loss.
    max_iter : int
        The most steps of L-BFGS.

    Attributes
    ----------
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
    >>> model = CLPL().fit(space, confidence)
    >>> model.predict_proba(space, np.array([[0.5], [8.5]])).argmax(axis=1).tolist()
    [0, 1]
    """

    def __init__(
        self,
        regularization: Annotated[float, Range(0)] = 3e-3,
        max_iter: Annotated[int, Range(1)] = 300,
    ) -> None:
        self.regularization = regularization
        self.max_iter = max_iter

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        design, others = self._start(space, confidence), confidence == 0

        def objective(weights: FloatArray) -> tuple[float, FloatArray]:
            scores = design @ weights.astype(design.dtype)
            short = (1 - np.einsum("nq,nq->n", scores, confidence)).clip(0)
            excess = (1 + scores).clip(0) * others
            slope = (excess - short[:, None] * confidence).astype(design.dtype)
            loss = (short @ short + np.einsum("nq,nq->", excess, excess, dtype=float)) / len(design)
            return (
                loss + 0.5 * self.regularization * np.vdot(weights, weights),
                2 / len(design) * (design.T @ slope) + self.regularization * weights,
            )

        start = np.zeros((design.shape[1], confidence.shape[1]))
        self.weights_ = minimise(objective, start, self.max_iter, "CLPL")
        return self
