"""Each false class becomes a candidate by a coin of its own, as in the deep learning papers.

Lv et al. (2020). Progressive identification of true labels for partial-label learning. ICML.
"""

from typing import Annotated, Any

import numpy as np

from plframe import BoolArray, IntArray, Range


class Flip:
    """Each false class is a candidate with one probability.

    Parameters
    ----------
    probability : float
        That probability.
    at_least_one : bool
        Give a row that drew no false candidate one at random.

    Examples
    --------
    >>> Flip(0).generate(np.array([0, 2]), 3, None, np.random.default_rng(0)).tolist()
    [[True, False, False], [False, False, True]]
    """

    def __init__(
        self, probability: Annotated[float, Range(0, 1)] = 0.3, at_least_one: bool = False
    ) -> None:
        self.probability = probability
        self.at_least_one = at_least_one

    def generate(self, truth: IntArray, n_classes: int, X: Any, rng: Any) -> BoolArray:
        coins, rows = rng.random((len(truth), n_classes)), np.arange(len(truth))
        coins[rows, truth] = np.inf
        mask: BoolArray = coins < self.probability
        mask[rows, coins.argmin(axis=1)] |= self.at_least_one
        mask[rows, truth] = True
        return mask
