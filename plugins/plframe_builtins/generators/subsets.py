"""Each set that holds the truth is as likely as any other, except the set of all the classes.

Feng et al. (2020). Provably consistent partial-label learning. NeurIPS, Eq. 5.
"""

from typing import Any

import numpy as np

from plframe import BoolArray, IntArray


class Subsets:
    """A set is drawn evenly from those that hold the true class, and not every class.

    Examples
    --------
    >>> Subsets().generate(np.array([0, 1]), 2, None, np.random.default_rng(0)).tolist()
    [[True, False], [False, True]]
    """

    def generate(self, truth: IntArray, n_classes: int, X: Any, rng: Any) -> BoolArray:
        mask = np.ones((len(truth), n_classes), bool)
        while n_classes > 1 and len(full := np.flatnonzero(mask.all(axis=1))):
            mask[full] = rng.random((len(full), n_classes)) < 0.5
            mask[full, truth[full]] = True
        return mask
