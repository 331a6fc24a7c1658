"""A panel is a few voters who each vote on nearly everything, as language models do.

Models err together far more than people do, so that their agreement proves little. A panel's votes
show when that is so: no model of independent voters then explains how often each two agree.
"""

import math

import numpy as np
from scipy import sparse
from scipy.special import softmax

from plframe import Ballots, FloatArray
from plframe_builtins._confidence import normalise_rows
from plframe_builtins.aggregators._voters import Crowd

_MOST_ITEMS = 5_000
_MOST_BALLOTS = 2_000
_MISFIT = 0.7, 1.5  # Independent voters stay below the first. From the second, the cap holds fully.
_LEAST_STATED = 0.01


def dependence(ballots: Ballots, posterior: FloatArray) -> float:
    """From 0 to 1, by the mean squared z-score of each two voters' agreement under Dawid-Skene."""
    rows = np.flatnonzero(ballots.counts.sum(axis=1))
    rows = rows[:: math.ceil(max(len(rows), 1) / _MOST_ITEMS)]
    counts, posterior, b = ballots.counts[rows], posterior[rows], len(ballots.voter)
    weights = ballots.voter_weights
    # Copies are allowed for already. Three voters' agreement can always be explained.
    pairs = np.triu(np.maximum.outer(weights, weights) > 0.7, 1) if b <= _MOST_BALLOTS else None
    if pairs is None or pairs.sum() < 6 or counts.sum() <= len(rows) * ballots.n_voters / 2:
        return 0.0
    for _ in range(15):
        tally = counts.T @ posterior + 1e-3
        likelihood = tally / ballots.by_voter(tally)[ballots.voter]
        evidence = counts @ (np.log(likelihood) * weights[ballots.voter, None])
        posterior = softmax(evidence + np.log(posterior.mean(axis=0) + 1e-9), axis=1)
    alike = 1.0 * ballots.answer @ ballots.answer.T > 0

    def by_pair(values: FloatArray) -> FloatArray:
        return np.asarray(ballots.by_voter(ballots.by_voter(values).T)[pairs])

    together = sparse.csr_array(counts.T @ counts).toarray()
    rate = by_pair((likelihood * posterior.mean(axis=0)) @ likelihood.T * alike)
    shared, agreed = by_pair(together), by_pair(together * alike)
    # On many items even a trifling misfit would be significant.
    variance = shared * rate * (1 - rate) + (0.004 * shared) ** 2 + 1
    misfit = ((agreed - rate * shared) ** 2 / variance).mean()
    return float(np.interp(misfit, _MISFIT, (0, 1)))


def capped(crowd: Crowd, posterior: FloatArray, strength: float) -> FloatArray:
    """Be no surer of a label than the mean of its share of the row's votes, and of that share over
    all rows. Voters count by their skill, and by their probabilities if they state any."""
    ballots, (n, q) = crowd.ballots, posterior.shape
    labels, voted = (np.arange(n), posterior.argmax(axis=1)), crowd.voted > 0
    cast = crowd.cast.clip(1e-9)
    right = crowd.by_voter((crowd.tally(posterior) * ballots.answer).sum(axis=1)) / cast
    chance = crowd.by_voter(crowd.uses * (ballots.answer @ posterior[voted].mean(axis=0))) / cast
    skill = ((right - chance) / (1 - chance + 1e-9)).clip(0.01)
    share = normalise_rows(crowd.counts @ (crowd.shares * skill[crowd.voter, None]))[labels]
    if ballots.stated is not None:
        share = (share + normalise_rows(ballots.stated)[labels]) / 2
    cap = np.maximum((share + share[voted].mean()) / 2, 1.15 / q)
    top = posterior[labels]
    return _flattened(posterior, top - strength * voted * (top - cap).clip(0))


def _flattened(posterior: FloatArray, top: FloatArray) -> FloatArray:
    """Each row to the power at which its largest entry is `top`, found by bisection."""
    rows = np.flatnonzero(posterior.max(axis=1) > top + 1e-6)
    logs, power = np.log(posterior[rows] + 1e-30), np.full((len(rows), 1), 0.5)
    for step in range(2, 16):
        too_sure = softmax(power * logs, axis=1).max(axis=1, keepdims=True) > top[rows, None]
        power += np.where(too_sure, -1, 1) * 0.5**step
    result = posterior.copy()
    result[rows] = softmax(power * logs, axis=1)
    return result


def as_stated(ballots: Ballots, proba: FloatArray | None) -> FloatArray | None:
    """Where no item has two votes, a voter's own probabilities are all there is to go by."""
    if ballots.stated is None or (ballots.counts.sum(axis=1) > 1).any():
        return None
    stated, named = ballots.stated + _LEAST_STATED, ballots.counts @ ballots.answer > 0
    # The label counts as given, even if its voter had less faith in it than in the others.
    others = (stated * ~named).max(axis=1, keepdims=True)
    stated = np.where(named, np.maximum(stated, 1.1 * others), stated)
    return normalise_rows(stated if proba is None else stated * (proba + 1e-12))
