"""The classes' names as evidence: a row is likelier of a class whose name is placed near it.

Names can mislead, so their weight comes from the likelihood of whatever labels there are. Rounds of
leave-one-out regression then move each class from where its name lies to where its rows do.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from plframe.arrays import FloatArray
from plframe.confidence.calibration import SetLikelihood
from plframe.confidence.probabilities import bayes_rule, normalised
from plframe.confidence.spreading import LeaveOneOut
from plframe.data import CandidateSets

_SCALE = 2.0  # in log odds, for one standard deviation of a row's cosines
_LEAST_WEIGHT = 0.25
_ROUNDS = 6
_ANCHOR = 0.7  # how much the names count in each round, beside what the rows teach


def words_for(classes: Sequence[Any], descriptions: Mapping[str, str]) -> list[str] | None:
    """`lost_card` and `LostCard` as `lost card`. None if they are mere codes, such as `c1`."""
    spaced = (re.sub(r"[_:/]+|(?<=[a-z])(?=[A-Z][a-z])", " ", str(name)) for name in classes)
    words = [
        descriptions.get(str(name)) or plain for name, plain in zip(classes, spaced, strict=True)
    ]
    telling = {
        letters for each in words if len(letters := re.sub(r"[\W\d]", "", each)) > each.isascii()
    }
    return words if 2 * len(telling) > len(words) else None


def name_logits(rows: FloatArray, names: FloatArray) -> FloatArray:
    """From embeddings (n, d) and (q, d). Encoders differ in how far their cosines spread."""
    rows, names = (
        np.nan_to_num(x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-12))
        for x in (rows, names)
    )
    cosines = (rows @ names.T).astype(np.float64)
    cosines -= cosines.mean(axis=1, keepdims=True)
    return np.asarray(_SCALE * cosines / (cosines.std() + 1e-12))


def _weights(sets: CandidateSets, views: list[FloatArray], start: list[float]) -> FloatArray:
    """Of these logits, under which the sets are likeliest. With none, they stay at `start`."""
    likelihood = SetLikelihood(sets, np.arange(len(sets)))
    logs = np.array([view[likelihood.informative] for view in views])

    def objective(weights: FloatArray) -> tuple[float, FloatArray]:
        loss, slope = likelihood.loss(np.tensordot(weights, logs, 1))
        return loss + 2 * ((weights - start) ** 2).sum(), np.tensordot(logs, slope, 2) + 4 * (
            weights - start
        )

    return np.asarray(minimize(objective, start, jac=True, bounds=[(0, 3)] * len(start)).x)


class ClassNamePrior:
    """What the names make of the rows. Its weight, from 0 to 1, is what the sets grant them."""

    def __init__(self, logits: FloatArray, sets: CandidateSets, ridge: LeaveOneOut) -> None:
        self._logits, self._sets = logits, sets
        self.weight = min(float(_weights(sets, [logits], [1.0])[0]), 1.0)
        prior, proba = sets.prior, softmax(self.weight * logits, axis=1)
        anchor = proba**_ANCHOR
        for _ in range(_ROUNDS if self.credible else 0):
            proba = normalised(anchor * ridge(bayes_rule(_balanced(proba, prior), prior)))
        self.proba = _balanced(proba, prior)
        """Each row's probabilities, blind to its own set."""

    @property
    def credible(self) -> bool:
        return self.weight >= _LEAST_WEIGHT

    def joined(self, fitted: FloatArray, held_out: FloatArray, voted: bool) -> FloatArray:
        """With the fit's confidence, which counts by its share in predicting the sets out of
        fold."""
        ours, theirs = _weights(self._sets, [self._logits, np.log(held_out + 1e-4)], [0.5, 0.5])
        share = theirs / (ours + theirs + 1e-9)
        own = share * np.log(fitted + 1e-4)
        if voted:  # The votes' part of the confidence keeps its full weight.
            own = np.log(fitted + 1e-12) + (share - 1) * np.log(held_out + 1e-4)
        logits = own + self.weight * np.log(self.proba)
        return np.asarray(softmax(np.where(fitted > 0, logits, -np.inf), axis=1))


def _balanced(proba: FloatArray, prior: FloatArray) -> FloatArray:
    """A general name is near every row, and would take them all."""
    for _ in range(3):
        found = bayes_rule(proba, prior).sum(axis=0)
        proba = normalised(proba * (prior.sum(axis=0) + 1) / (found + 1)) + 1e-12
    return proba
