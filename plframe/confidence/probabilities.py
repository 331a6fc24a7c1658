"""Arithmetic on rows of class probabilities (n, q)."""

import numpy as np

from plframe.arrays import FloatArray

_LOG_FLOOR = 0.02  # Methods state exact zeros, and none deserves a veto over the others.
_TINY = 1e-300


def normalised(values: FloatArray) -> FloatArray:
    return np.asarray(values / values.sum(axis=1, keepdims=True))


def bayes_rule(proba: FloatArray, likelihood: FloatArray) -> FloatArray:
    """Their normalised product. If `proba` rules out all that is likely, the likelihood decides."""
    return normalised(likelihood * (proba + _TINY))


def floored_logs(proba: FloatArray) -> FloatArray:
    """Log probabilities for pooling several models' predictions."""
    logs: FloatArray = np.log(proba + _LOG_FLOOR)
    return logs


def smoothed(proba: FloatArray) -> FloatArray:
    """Without the exact zeros that a vote of a few neighbours states."""
    return normalised(proba + _LOG_FLOOR / proba.shape[1])


def with_outside_share(inside: FloatArray, outside: FloatArray) -> FloatArray:
    """`inside` is scaled down to leave room for `outside`, whose rows add up to less than 1."""
    return np.asarray(inside * (1 - outside.sum(axis=1, keepdims=True)) + outside)
