"""Candidate sets that may miss the truth."""

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.data import CandidateSets


def best_outsider(proba: FloatArray, mask: BoolArray) -> tuple[IntArray, FloatArray]:
    """Each row's most probable class outside its candidates, and that probability."""
    outside = np.where(mask, 0, proba)
    return outside.argmax(axis=1), outside.max(axis=1)


class WidenedSets:
    """Adds a class to each set whose row, judged out of fold, is likelier that class than not.

    A given set of size s holds the truth with probability 1 − miss_rate. Against such a set, any
    one outside class therefore starts at odds of miss_rate·s to (1 − miss_rate)·(q − s). Real
    mistakes favour similar classes, which the model finds likely too, so the square root of that
    handicap is used.
    """

    def __init__(self, candidates: CandidateSets, proba: FloatArray, miss_rate: float) -> None:
        mask = candidates.mask
        sizes = mask.sum(axis=1)
        # A vote of a few neighbours states exact zeros, which would outweigh any prior.
        proba = (proba + 0.02 / mask.shape[1]) / 1.02
        self._outsider, outside = best_outsider(proba, mask)
        odds = miss_rate * sizes / ((1 - miss_rate) * (mask.shape[1] - sizes).clip(1))
        outside *= np.sqrt(odds)
        self._doubt = outside / (outside + (proba * mask).sum(axis=1)).clip(1e-300)
        rows = np.flatnonzero(self._doubt > 0.5)
        self._doubt[rows] = 0  # These are weighed in the fit, like any other candidate.
        self.n_widened = len(rows)
        shares = candidates.prior
        shares[rows, self._outsider[rows]] = shares[rows].max(axis=1)
        if candidates.votes is None:
            self.candidates = CandidateSets(shares > 0, candidates.classes)
        else:
            votes = shares * candidates.votes.sum(axis=1)[:, None]
            self.candidates = CandidateSets.from_votes(votes, candidates.classes)

    def doubted(self, confidence: FloatArray) -> FloatArray:
        """Where a set was not widened, its best outsider still gets its share of the confidence."""
        shared: FloatArray = confidence * (1 - self._doubt[:, None])
        shared[np.arange(len(shared)), self._outsider] += self._doubt
        return shared
