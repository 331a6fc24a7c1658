"""A bound on the harm that answers outside an audit can do.

What holds of the doubtful rows need not hold of the others, and nothing but random rows can tell.
So those answers are heeded only so far that they change under 2% of the other rows' labels,
and they overwrite no given label that the fit has kept.
"""

import math

import numpy as np

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.fit_result import FitResult
from plframe.confidence.probabilities import normalised

_MOST_CHANGED = 0.02


def safe_strength(
    fit: FitResult, taught: FloatArray, picked: BoolArray, answered: BoolArray
) -> float:
    """How far, from 0 to 1, the fit's confidence may move towards what `picked` rows `taught`."""
    rows = fit.in_sample & ~answered
    if taught is fit.confidence or fit.is_outnumbered_by(int(picked.sum())):
        return 1.0
    before, after = (np.log(each[rows] + 1e-300) for each in (fit.confidence, taught))
    behind = (before.max(axis=1, keepdims=True) - before).round(9)
    shift = after - before
    gaining = shift - np.where(behind == 0, shift, np.inf).min(axis=1, keepdims=True)
    # The strength at which another class overtakes each row's label.
    overtakes = np.where(gaining > 1e-9, behind / gaining.clip(1e-9), np.inf).min(axis=1)
    allowed = max(math.ceil(_MOST_CHANGED * len(overtakes)) - 1, 0)
    first_too_many = np.partition(np.r_[overtakes, np.inf], allowed)[allowed]
    return float(min(0.999 * first_too_many, 1))


def moved_towards(before: FloatArray, taught: FloatArray, strength: float) -> FloatArray:
    if strength == 1:
        return taught
    return normalised(before ** (1 - strength) * taught**strength)


def heeded(fit: FitResult, taught: FloatArray, strength: float) -> FloatArray:
    """The fit's confidence, moved so far towards what the answers `taught`."""
    moved = moved_towards(fit.confidence, taught, strength)
    if moved is fit.confidence or not fit.has_label_terms:
        return moved
    rows = np.arange(len(moved))
    was_given, is_given = (fit.labels.mask[rows, e.argmax(axis=1)] for e in (fit.confidence, moved))
    return np.where((was_given & ~is_given)[:, None], fit.confidence, moved)
