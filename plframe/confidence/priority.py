"""What an answer on each row is worth. The queue goes by this."""

import numpy as np

from plframe.arrays import FloatArray, IntArray
from plframe.confidence.constraints import constrain
from plframe.confidence.fit_result import FitResult
from plframe.data import Answers

# What few answers teach is itself unsure, so a row that the fit doubted stays partly in doubt.
_WEIGHT_OF_FIT = 0.3


def queue_priority(
    fit: FitResult, answers: Answers, confidence: FloatArray, labels: IntArray
) -> FloatArray:
    """The errors that an answer is expected to remove from each row and its copies.

    `confidence` is after the lessons of the `answers`, and `labels` are those that are written.
    """
    risk = _risk(fit, confidence, labels)
    if answers.given.any():
        untaught = constrain(fit.confidence, fit, answers)
        risk_untaught = _risk(fit, untaught, untaught.argmax(axis=1))
        risk = (1 - _WEIGHT_OF_FIT) * risk + _WEIGHT_OF_FIT * risk_untaught
    is_open = ~answers.decided(fit.labels)
    of_originals = np.bincount(fit.original[is_open], risk[is_open], len(risk))
    return np.asarray(of_originals[fit.original], np.float64)


def _risk(fit: FitResult, confidence: FloatArray, labels: IntArray) -> FloatArray:
    """A given label that was overwritten should be seen by a person, however sure the model is."""
    risk = fit.risk(confidence, labels)
    return np.maximum(risk, fit.error_probability(confidence)) if fit.may_leave_labels else risk
