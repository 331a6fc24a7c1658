"""Candidate sets that may miss the truth."""

from typing import Any

import numpy as np
from sklearn.base import clone

from plframe.candidates import CandidateSets
from plframe.errors import Notice, counted, warn
from plframe.folds import out_of_fold_proba
from plframe.protocols import BoolArray, FloatArray, IntArray


def best_outsider(proba: FloatArray, mask: BoolArray) -> tuple[IntArray, FloatArray]:
    """Each row's most probable class outside its candidates, and that probability."""
    outside = np.where(mask, 0, proba)
    return outside.argmax(axis=1), outside.max(axis=1)


def widen(candidates: CandidateSets, proba: FloatArray, miss_rate: float) -> CandidateSets:
    """Add a class to each set whose row, judged out of fold, is likelier that class than not.

    A given set of size s holds the truth with probability 1 − miss_rate. Against such a set, any
    one outside class therefore starts at odds of miss_rate·s to (1 − miss_rate)·(q − s). Real
    mistakes favour similar classes, which the model finds likely too, so the square root of that
    handicap is used.
    """
    mask = candidates.mask
    sizes = mask.sum(axis=1)
    outsider, outside = best_outsider(proba, mask)
    odds = miss_rate * sizes / ((1 - miss_rate) * (mask.shape[1] - sizes).clip(1))
    rows = np.flatnonzero(np.sqrt(odds) * outside > (proba * mask).sum(axis=1))
    if len(rows):
        warn(f"{counted(len(rows), 'row')} may leave the candidates for another class.", Notice)
    votes = candidates.prior
    votes[rows, outsider[rows]] = votes[rows].max(axis=1)
    if candidates.votes is None:
        return CandidateSets(votes > 0, candidates.classes)
    return CandidateSets.from_votes(
        votes * candidates.votes.sum(axis=1)[:, None], candidates.classes
    )


def widened(model: Any, X: Any, candidates: CandidateSets, seed: int) -> CandidateSets:
    if len(X) < 3:
        return candidates
    strict = clone(model).set_params(miss_rate=0.0, random_state=seed)
    proba = out_of_fold_proba(strict, X, candidates, folds=min(5, len(X)), random_state=seed)
    # A vote of a few neighbours states exact zeros, which would outweigh any prior.
    return widen(candidates, (proba + 0.02 / proba.shape[1]) / 1.02, model.miss_rate)
