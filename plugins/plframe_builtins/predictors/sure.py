"""SURE: kernel regression and pseudo-labels, trained together.

It minimises ‖KA + 1bᵀ − P‖² − λ Σ‖pᵢ‖∞ + β tr(AᵀKA) over the model (A, b) and the confidence P
(Eq. 2 and 5), by turns. The infinity norm rewards each row for settling on one candidate.

Feng & An (2019). Partial label learning with self-guided retraining. AAAI.
"""

from typing import Annotated, Self

import numpy as np

from plframe import FloatArray, Range, Space, progress
from plframe_builtins._confidence import Simplices
from plframe_builtins._ridge import KernelRidge, Landmarks
from plframe_builtins.predictors.kernel import KernelModel


class SURE(KernelModel):
    """Self-guided retraining (Feng & An, 2019). It learns the confidence and the model together.

    Parameters
    ----------
    reward : float
        λ, the reward for the best candidate.
    regularization : float
        β, the ridge.
    max_iter : int
        The most turns.
    tol : float
        Stop once no confidence moves by more than this.
    width : float
        The Gaussian's σ, as a multiple of the mean distance between rows.
    n_landmarks : int, "auto" or None
        As for the `kernel` predictor. The default is exact up to 5,000 rows.
    random_state : int, optional
        Seed of the landmarks, and of the 500 rows from which the mean distance is taken.

    Attributes
    ----------
    centres_, bandwidth_, coefficients_, intercept_
        As for the `kernel` predictor.
    loss_curve_ : ndarray of shape (steps,)
        How far the confidence moved in each step.

    Examples
    --------
    >>> space = Space(np.array([[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]]), "euclidean")
    >>> prior = np.array([[1, 0], [0.5, 0.5], [1, 0], [0, 1], [0.5, 0.5], [0, 1]])
    >>> SURE().fit(space, prior).training_confidence().argmax(axis=1).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    loss_label = "change in confidence"

    def __init__(
        self,
        reward: Annotated[float, Range(0)] = 0.3,
        regularization: Annotated[float, Range(1e-6)] = 0.05,
        max_iter: Annotated[int, Range(1)] = 50,
        tol: Annotated[float, Range(0)] = 1e-4,
        width: Annotated[float, Range(1e-3, 1e3)] = 1.0,
        n_landmarks: Landmarks = 5000,
        random_state: int | None = None,
    ) -> None:
        self.reward = reward
        self.regularization = regularization
        self.max_iter = max_iter
        self.tol = tol
        self.width = width
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def training_confidence(self) -> FloatArray:
        return np.asarray(self._confidence)

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        ridge = KernelRidge(
            space, self.width, self.regularization, self.n_landmarks, self.random_state
        )
        candidates, rows, changes = confidence > 0, np.arange(len(confidence)), []
        simplices = Simplices(candidates)
        labels = confidence / confidence.max(axis=1, keepdims=True)  # P = Y
        for _ in progress(range(self.max_iter), "SURE"):
            intercept = ridge.intercept(labels)
            outputs = ridge.smooth(labels - intercept) + intercept  # Eq. 6
            # Eq. 10. Raised by λ/2, the best candidate stays the best, so this is a projection.
            outputs[rows, np.where(candidates, outputs, -np.inf).argmax(axis=1)] += self.reward / 2
            before, labels = labels, simplices.project(outputs)
            changes.append(np.linalg.norm(labels - before))
            if np.abs(labels - before).max() <= self.tol:
                break
        self._keep(ridge, labels, ridge.intercept(labels))  # Eq. 11
        self._confidence, self.loss_curve_ = labels, np.array(changes)
        return self
