"""Scores that need candidate sets alone. Each is a scikit-learn scorer: pass it as `scoring`."""

from typing import Any

import numpy as np

from plframe.base import candidates_for
from plframe.candidates import class_indices
from plframe.protocols import BoolArray, FloatArray


def covering_rate(estimator: Any, X: Any, y: Any) -> float:
    """How often the predicted class is among the row's candidates."""
    return float(candidates_for(estimator.classes_, y).contains(estimator.predict(X)).mean())


def approximated_accuracy(estimator: Any, X: Any, y: Any) -> float:
    """The predicted class's share of the probability on the candidates, averaged over rows.

    Wang et al. (2025). Realistic evaluation of deep partial-label learning algorithms. ICLR.
    """
    proba, mask = _aligned(estimator, X, y)
    inside = proba * mask
    predicted = inside[np.arange(len(proba)), proba.argmax(axis=1)]
    return float((predicted / inside.sum(axis=1).clip(1e-300)).mean())


def log_likelihood(estimator: Any, X: Any, y: Any) -> float:
    """The mean logarithm of the probability on the candidates, floored at 1e-12."""
    proba, mask = _aligned(estimator, X, y)
    return float(np.log((proba * mask).sum(axis=1).clip(1e-12)).mean())


SCORERS = {s.__name__: s for s in (covering_rate, approximated_accuracy, log_likelihood)}


def _aligned(estimator: Any, X: Any, y: Any) -> tuple[FloatArray, BoolArray]:
    """A fold may lack classes, so columns are matched by name."""
    candidates = candidates_for(estimator.classes_, y)
    columns = class_indices(estimator.classes_, candidates.classes)
    return estimator.predict_proba(X), candidates.mask[:, columns] & (columns >= 0)


def reliability(confidence: FloatArray, correct: BoolArray, bins: int = 10) -> FloatArray:
    """Rows of (mean confidence, accuracy, count), for bins of equal count."""
    # Ties keep the rows' order: sorting them by outcome would fake a miscalibration.
    parts = np.array_split(np.argsort(confidence, kind="stable"), min(bins, len(correct)))
    return np.array([(confidence[p].mean(), correct[p].mean(), len(p)) for p in parts])


def calibration_error(confidence: FloatArray, correct: BoolArray) -> float:
    stated, found, counts = reliability(confidence, correct).T
    return float(np.average(np.abs(stated - found), weights=counts))
