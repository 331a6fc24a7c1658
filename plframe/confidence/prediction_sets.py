"""Sets of classes that hold the truth as often as asked.

A set is the best class and every other whose probability reaches a threshold (Sadinle, Lei &
Wasserman, 2019). The threshold is a quantile of the probabilities that held-out rows' true classes
got. Audited rows give those exactly. Candidate sets only say which classes might be the true ones.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.errors import Finding, InputError

FEWEST_AUDITED = 50
_LEVELS = np.arange(1000) / 1000
# Weighed by their probabilities as they are, the candidates would agree with the model too often.
_SOFTENING = 0.7
_ESTIMATE = (
    "The sets' coverage of {coverage:g} is an estimate from the candidate sets or votes, and not a "
    "guarantee. With {needed} or more audited rows it is conformal."
)
_CONFORMAL = "The sets' coverage of {coverage:g} is conformal, from {n:#audited row}."


def check_coverage(coverage: Any) -> None:
    if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
        raise InputError(f"The coverage must be above 0 and below 1, as 0.9; not {coverage!r}.")


@dataclass(frozen=True, eq=False)
class Thresholds:
    shares: FloatArray
    """How common each class is. That ranks the classes to which a method gives exactly 0."""
    estimated: FloatArray
    """The threshold under which each thousandth of the true classes is expected to fall."""
    audited: FloatArray
    """The scores of the audited rows' true classes, in order."""

    @classmethod
    def estimate(cls, proba: FloatArray, truth_odds: FloatArray) -> "Thresholds":
        """From rows' probabilities, and the chance (n, q) that each class is the true one."""
        shares = truth_odds.mean(axis=0)
        possible = truth_odds > 0
        scores, weights = _scores(proba, shares)[possible], truth_odds[possible]
        estimated = np.quantile(scores, _LEVELS, weights=weights, method="inverted_cdf")
        return cls(shares, estimated, np.zeros(0))

    def with_audit(self, proba: FloatArray, truth: IntArray) -> "Thresholds":
        scores = _scores(proba, self.shares)[np.arange(len(truth)), truth]
        return Thresholds(self.shares, self.estimated, np.sort(scores))

    def _rank(self, coverage: float) -> int:
        """How many audited rows may fall outside their sets. 0 if they are too few to go by."""
        n = len(self.audited)
        return int((1 - coverage) * (n + 1) + 1e-9) if n >= FEWEST_AUDITED else 0

    def members(self, proba: FloatArray, coverage: float) -> BoolArray:
        if rank := self._rank(coverage):
            threshold = self.audited[rank - 1]
        else:
            threshold = self.estimated[int((1 - coverage) * len(_LEVELS) + 1e-9) % len(_LEVELS)]
        return np.asarray(_scores(proba, self.shares) >= threshold)

    def basis(self, coverage: float) -> Finding:
        if self._rank(coverage):
            return Finding("conformal", _CONFORMAL, coverage=coverage, n=len(self.audited))
        needed = max(FEWEST_AUDITED, int(np.ceil(coverage / (1 - coverage) - 1e-9)))
        return Finding("estimated-coverage", _ESTIMATE, coverage=coverage, needed=needed)


def truth_odds(held_out: FloatArray, mask: BoolArray, confidence: FloatArray) -> FloatArray:
    """Half by the fit's confidence, and half by the held-out probabilities of the candidates."""
    odds = (held_out**_SOFTENING + 1e-9) * mask
    return np.asarray((odds / odds.sum(axis=1, keepdims=True) + confidence) / 2)


def _scores(proba: FloatArray, shares: FloatArray) -> FloatArray:
    """The best class is in every set."""
    scores: FloatArray = proba + 1e-9 * shares
    scores[np.arange(len(proba)), proba.argmax(axis=1)] = 2.0
    return scores
