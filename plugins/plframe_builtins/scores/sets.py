"""Scores that need candidate sets alone. `plframe.evaluation` has them as scikit-learn scorers.

Wang et al. (2025). Realistic evaluation of deep partial-label learning algorithms. ICLR.
"""

import numpy as np

from plframe import FloatArray


class CoveringRate:
    """How often the most probable class is a candidate."""

    def score(self, proba: FloatArray, candidates: FloatArray) -> float:
        return float(candidates[np.arange(len(proba)), proba.argmax(axis=1)].mean())


class ApproximatedAccuracy:
    """The most probable class's share of the probability on the candidates."""

    def score(self, proba: FloatArray, candidates: FloatArray) -> float:
        inside = proba * candidates
        best = inside[np.arange(len(proba)), proba.argmax(axis=1)]
        return float((best / inside.sum(axis=1).clip(1e-300)).mean())


class LogLikelihood:
    """The mean logarithm of the probability on the candidates, floored at 1e-12."""

    def score(self, proba: FloatArray, candidates: FloatArray) -> float:
        return float(np.log((proba * candidates).sum(axis=1).clip(1e-12)).mean())
