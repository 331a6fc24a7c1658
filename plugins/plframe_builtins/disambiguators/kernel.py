"""Self-training with kernel ridge regression.

After SURE: Feng & An (2019). Partial label learning with self-guided retraining. AAAI. SURE
refits on its own output and favours the best candidate by a fixed bonus. Here each row is judged
by its leave-one-out prediction, which ridge regression gives for free, and then sharpened.
"""

import math
from typing import Annotated

import numpy as np

from plframe import FloatArray, Range, Space, progress, row_blocks
from plframe_builtins._balance import Balance, Rebalancer
from plframe_builtins._ridge import KernelRidge, Landmarks, gaussian, shared_ridge

_MOST_CERTAIN = 1_200


class KernelDisambiguator:
    """Repeatedly replace the confidence by a kernel regression on it (after SURE, AAAI 2019).

    Parameters
    ----------
    width : float
        The Gaussian's width, as a multiple of the mean distance between rows.
    regularization : float
        The ridge.
    n_steps : int
        How often to replace the confidence. All steps share one factorisation.
    sharpness : float
        The power to which the predictions are raised.
    balance : {"none", "classes", "sets", "certain"}
        As for the `forest` disambiguator. With "certain", the first step also learns from the
        rows with one candidate alone.
    n_landmarks : int, "auto" or None
        Rows on which to base the Nyström approximation. None is exact. "auto" is exact up to
        1,200 rows, and then takes a sixth of them, from 800 to 2,000; fewer past 150,000 rows.
    random_state : int, optional
        Seed of the landmarks, and of the rows from which the mean distance is taken.

    Examples
    --------
    >>> space = Space(np.array([[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]]), "euclidean")
    >>> prior = np.array([[1, 0], [0.5, 0.5], [1, 0], [0, 1], [0.5, 0.5], [0, 1]])
    >>> KernelDisambiguator().disambiguate(space, prior).argmax(axis=1).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        width: Annotated[float, Range(1e-3, 1e3)] = 1.0,
        regularization: Annotated[float, Range(1e-6)] = 0.05,
        n_steps: Annotated[int, Range(0)] = 15,
        sharpness: Annotated[float, Range(0.1, 10)] = 2.0,
        balance: Balance = "classes",
        n_landmarks: Landmarks = "auto",
        random_state: int | None = None,
    ) -> None:
        self.width = width
        self.regularization = regularization
        self.n_steps = n_steps
        self.sharpness = sharpness
        self.balance = balance
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def disambiguate(self, space: Space, prior: FloatArray) -> FloatArray:
        confidence = prior.copy()
        if np.count_nonzero(prior) == len(prior):
            return confidence
        rebalance = Rebalancer(prior, self.balance)
        if self.balance == "certain":
            confidence = rebalance(self._from_certain_rows(space, prior), self.sharpness)
        ridge = shared_ridge(
            space, self.width, self.regularization, self.n_landmarks, self.random_state
        )
        for _ in progress(range(self.n_steps), "Kernel"):
            confidence = rebalance(ridge.held_out(confidence).clip(0) + 0.02, self.sharpness)
        return confidence

    def _from_certain_rows(self, space: Space, prior: FloatArray) -> FloatArray:
        certain = np.flatnonzero(np.count_nonzero(prior, axis=1) == 1)
        if len(certain) < 2:
            return prior
        certain = certain[:: math.ceil(len(certain) / _MOST_CERTAIN)]
        known = Space(space.embed(space.points[certain]), "euclidean")
        ridge = KernelRidge(known, self.width, 0.05, None, self.random_state)
        mean = prior[certain].mean(axis=0)
        weights = ridge.coefficients(prior[certain] - mean)
        parts = (
            gaussian(space.embed(space.points[block]), ridge.centres, ridge.bandwidth) @ weights
            for block in row_blocks(len(prior), 1024)
        )
        return np.asarray((np.concatenate(list(parts)) + mean).clip(0) + 0.01)
