"""How well stated confidence matches how often it is right."""

import numpy as np

from plframe.arrays import BoolArray, FloatArray


def reliability(confidence: FloatArray, correct: BoolArray, bins: int = 10) -> FloatArray:
    """Rows of (mean confidence, accuracy, count), for bins of equal count."""
    # Ties keep the rows' order: sorting them by outcome would fake a miscalibration.
    parts = np.array_split(np.argsort(confidence, kind="stable"), min(bins, len(correct)))
    return np.array([(confidence[p].mean(), correct[p].mean(), len(p)) for p in parts])


def calibration_error(confidence: FloatArray, correct: BoolArray) -> float:
    stated, found, counts = reliability(confidence, correct).T
    return float(np.average(np.abs(stated - found), weights=counts))
