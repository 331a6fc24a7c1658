"""Turning held-out predictions into confidence, without letting common classes swallow rare ones.

A class that is a candidate almost everywhere, as `grass` is beside `cow`, wins every vote at
first and then trains the model to confirm it. Holding each class to a share of the mass stops that.
"""

from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from plframe import FloatArray

Balance: TypeAlias = Literal["none", "classes", "sets", "certain"]

_SCALING_STEPS = 12
_STIFFNESS = 0.9  # At 1 the shares would be met exactly, however loudly the features object.
_SLACK = 0.3  # Rows' worth of mass added to both sides, which holds a rare set less tightly.


class Rebalancer:
    """Works on the vector of candidate entries alone."""

    def __init__(self, prior: FloatArray, balance: Balance) -> None:
        self._shape, self._balance = prior.shape, balance
        self._cells = np.flatnonzero(prior > 0)
        self._rows, self._classes = np.divmod(self._cells, prior.shape[1])
        self._prior = prior.take(self._cells)
        size = len(self._cells)
        self._totals = sparse.csr_array((np.ones(size), (self._rows, np.arange(size))))
        if balance == "certain":
            self._wanted = self._like_certain_rows()
        if balance == "sets":
            packed = np.packbits(prior > 0, axis=1)
            sets = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True)[1]
            pairs = sets[self._rows] * prior.shape[1] + self._classes
            self._pairs = np.unique(pairs, return_inverse=True)[1]

    def __call__(self, scores: FloatArray, sharpness: float) -> FloatArray:
        """Confidence ∝ (prior × score)^sharpness on the candidates, then balanced."""
        evidence = self._normalised(self._prior * (scores.take(self._cells).clip(0) + 1e-3))
        values = self._normalised(evidence**sharpness + 1e-100)
        for _ in range(_SCALING_STEPS if self._balance == "certain" else 0):
            ratio = self._wanted / np.bincount(self._classes, values, self._shape[1]).clip(1e-300)
            values = self._normalised(values * ratio[self._classes] ** 0.7)
        if self._balance in ("classes", "sets"):  # Class mass normalisation, as in IPAL's Eq. 5.
            wanted, found = (np.bincount(self._classes, v) for v in (self._prior, values))
            values = self._normalised(values * wanted[self._classes] / found[self._classes])
        if self._balance == "sets":  # Sinkhorn scaling, among the rows that share a set.
            start, shares = values, np.bincount(self._pairs, self._prior) + _SLACK
            factors: FloatArray = np.ones(len(shares))
            for _ in range(_SCALING_STEPS):
                held = np.bincount(self._pairs, values) + _SLACK
                factors = (factors * shares / held) ** _STIFFNESS
                values = self._normalised(start * factors[self._pairs])
        confidence = np.zeros(self._shape)
        confidence.put(self._cells, values)
        return confidence

    def _like_certain_rows(self) -> FloatArray:
        """Each class's mass, if the uncertain rows have the certain ones' shares, as far as their
        sets allow. Proportional fitting finds it also where coarse labels nest."""
        q, certain = self._shape[1], (np.bincount(self._rows) == 1)[self._rows]
        counts, values = np.bincount(self._classes, certain, q) + 0.3, self._prior
        for _ in range(2 * _SCALING_STEPS):
            held = np.bincount(self._classes, values * ~certain, q) + 1e-9
            values = self._normalised(values * (counts / held)[self._classes] + 1e-100)
        return np.asarray(np.bincount(self._classes, values, q), np.float64)

    def _normalised(self, values: FloatArray) -> FloatArray:
        shares: FloatArray = values / (self._totals @ values)[self._rows]
        return shares
