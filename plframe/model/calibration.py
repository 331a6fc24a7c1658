"""How well stated confidence matches how often it is right, and mending it from answers."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from plframe.arrays import BoolArray, FloatArray

_KNOTS = (0.05, 0.2, 0.5, 0.85)  # quantiles of the confidence


def reliability(confidence: FloatArray, correct: BoolArray, bins: int = 10) -> FloatArray:
    """Rows of (mean confidence, accuracy, count), for bins of equal count."""
    # Ties keep the rows' order: sorting them by outcome would fake a miscalibration.
    parts = np.array_split(np.argsort(confidence, kind="stable"), min(bins, len(correct)))
    return np.array([(confidence[p].mean(), correct[p].mean(), len(p)) for p in parts])


def calibration_error(confidence: FloatArray, correct: BoolArray) -> float:
    stated, found, counts = reliability(confidence, correct).T
    return float(np.average(np.abs(stated - found), weights=counts))


class Correction(NamedTuple):
    """A temperature, and a share of the confidence spread evenly. Neither changes a label.

    The temperature varies with the confidence, so that answers on doubtful rows leave sure rows be.
    """

    knots: FloatArray
    log_sharpness: FloatArray
    leak: float = 0.0

    @classmethod
    def fit(
        cls, confidence: FloatArray, rows: BoolArray, allowed: BoolArray, at_random: BoolArray
    ) -> "Correction":
        """The likeliest, given what the confidence was before `rows` got their answers.

        Rows picked for review are often picked because their set seems to miss the truth. So only
        rows drawn at random show how often a class with no confidence is the true one.
        """
        tops = confidence.max(axis=1)
        knots = np.unique(np.quantile(tops[(tops < 1) | (tops == 1).all()], _KNOTS))
        rows = rows & (at_random | (confidence * allowed).any(axis=1))
        confidence, allowed, at_random = confidence[rows], allowed[rows], at_random[rows]

        def loss(values: FloatArray) -> float:
            sharpened = (cls(knots, values[1:]).apply(confidence) * allowed).sum(axis=1)
            leak = np.where(at_random, values[0], 0) + 1e-3
            likelihood = (1 - leak) * sharpened + leak * allowed.mean(axis=1)
            # Few answers keep it close to no correction.
            return float(2 * values[0] + values[1:] @ values[1:] - np.log(likelihood).sum())

        best = minimize(loss, np.zeros(len(knots) + 1), bounds=[(0, 0.99), *[(-4, 2)] * len(knots)])
        return cls(knots, best.x[1:], float(best.x[0]))

    def apply(self, confidence: FloatArray) -> FloatArray:
        tops = confidence.max(axis=1, keepdims=True)
        powers = (confidence / tops) ** np.exp(np.interp(tops, self.knots, self.log_sharpness))
        powers *= (1 - self.leak) / powers.sum(axis=1, keepdims=True)
        return np.asarray(powers + self.leak / confidence.shape[1])
