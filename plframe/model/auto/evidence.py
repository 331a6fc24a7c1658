"""What candidate sets say about out-of-fold predictions: a score, a blend and a calibration.

A class that is a candidate nearly everywhere is covered whether or not it is right, so the plain
covering rate and likelihood reward predicting it. Everything here therefore counts a hit on a
class by how rarely that class is a candidate.
"""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import logsumexp, softmax

from plframe.arrays import FloatArray
from plframe.data import CandidateSets
from plframe.errors import Finding

_FLOOR = 0.02  # Members state exact zeros, and none deserves a veto.
_PULL = 8.0  # How many rows' worth of evidence it takes to move a blend from its starting point.
_MOST_WEIGHT = 8.0
FEW_ROWS = 50
_ABOVE_CHANCE = 3.5  # Standard errors. It is high because the best of many members is judged.


def _rarity(candidates: CandidateSets) -> FloatArray:
    """1 ÷ the share of rows in which each class is a candidate, unlabelled rows aside."""
    telling = ~candidates.mask.all(axis=1, keepdims=True)
    counts = candidates.mask.sum(axis=0, where=telling)
    rarity: FloatArray = (telling.sum() + 2) / (counts + 1 + 0.005 * telling.sum())
    return rarity


class Evidence:
    def __init__(self, candidates: CandidateSets, rows: FloatArray) -> None:
        self.rarity, prior = _rarity(candidates), candidates[rows].prior
        self._support = prior / prior.max(axis=1, keepdims=True)
        telling = self._support.min(axis=1, keepdims=True) < 1
        self._support *= telling
        self._telling = telling[:, 0]
        self._likelihood = (self._support * self.rarity)[self._telling]

    def scores(self, proba: FloatArray) -> FloatArray:
        """For each row, the surprise in nats that the predicted class is a candidate, or 0."""
        predicted = proba.argmax(axis=1)
        hits = self._support[np.arange(len(proba)), predicted]
        scores: FloatArray = hits * np.log(self.rarity[predicted]).clip(0.01)
        return scores

    def shortfalls(self, probas: Mapping[str, FloatArray]) -> dict[str, float]:
        """How many standard errors each member's score lies below the best one's."""
        scores = {name: self.scores(proba) for name, proba in probas.items()}
        best = max(scores.values(), key=np.mean)
        return {
            name: float((best - own).sum() / ((best - own).std() * len(own) ** 0.5 + 0.5))
            for name, own in scores.items()
        }

    def _loss(self, proba: FloatArray) -> tuple[float, FloatArray]:
        """The sets' negative log likelihood, and its gradient in the logits."""
        joint = proba * self._likelihood
        totals = joint.sum(axis=1, keepdims=True) + 1e-300
        return -float(np.log(totals).sum()), proba - joint / totals

    def blend(self, probas: Mapping[str, FloatArray]) -> dict[str, float]:
        """Weights for pooling log probabilities. With few rows they stay near the scores' order."""
        logs = np.array([logits(proba[self._telling]) for proba in probas.values()])
        start = softmax(-0.5 * np.array(list(self.shortfalls(probas).values())))

        def objective(weights: FloatArray) -> tuple[float, FloatArray]:
            loss, slope = self._loss(softmax(np.tensordot(weights, logs, 1), axis=1))
            offset = weights - start * weights.sum()
            pull = 2 * _PULL * (offset - offset @ start)
            return loss + _PULL * offset @ offset, np.tensordot(logs, slope, 2) + pull

        weights = minimize(objective, start, jac=True, bounds=[(0, _MOST_WEIGHT)] * len(start)).x
        weights = weights / weights.sum() if weights.sum() > 0.05 else start
        return dict(zip(probas, weights.tolist(), strict=True))

    def calibration(self, pooled: FloatArray) -> float:
        """The inverse temperature under which the sets are likeliest. Few rows keep it near 1."""
        pooled = pooled[self._telling]

        def objective(log_sharpness: float) -> float:
            proba = softmax(np.exp(log_sharpness) * pooled, axis=1)
            return self._loss(proba)[0] + 2 * log_sharpness**2

        return float(np.exp(minimize_scalar(objective, bounds=(-3, 2), method="bounded").x))


def logits(proba: FloatArray) -> FloatArray:
    logs: FloatArray = np.log(proba + _FLOOR)
    return logs


def distrust(candidates: CandidateSets, held_out: FloatArray) -> Finding | None:
    """Why these sets cannot vouch for the calibration, if they cannot."""
    telling = ~candidates.mask.all(axis=1)
    mask, proba = candidates.mask[telling], held_out[telling]
    if len(mask) < FEW_ROWS:
        wording = "some class is ruled out in only {n:#row}, too few to calibrate"
        return Finding("few-rows", wording, n=len(mask))
    predicted = proba.argmax(axis=1)
    chance = mask.mean(axis=0)[predicted]
    gain = mask[np.arange(len(mask)), predicted].sum() - chance.sum()
    if gain <= _ABOVE_CHANCE * np.sqrt(chance @ (1 - chance)):
        wording = "out of fold, predictions fall among the candidates no more often than by chance"
        return Finding("at-chance", wording)
    inside = proba * mask
    if (inside.max(axis=1) / inside.sum(axis=1).clip(1e-300)).mean() < 0.6:
        return Finding(
            "weak-features",
            "the features do little to tell a row's candidates apart, so the sets cannot show how "
            "often a prediction is right",
        )
    return None


def posterior(
    candidates: CandidateSets, held_out: FloatArray, own: FloatArray, sharpness: float
) -> FloatArray:
    """Training rows' confidence, from calibrated out-of-fold probabilities and the members' own.

    The first comes from models that saw fewer rows, and the second is not calibrated. Their
    geometric mean is right more often than either. If calibration had to soften the members'
    predictions, it softens their confidence too. With votes, Bayes' rule is used instead, since
    the members' own confidence would count the votes twice.
    """
    mask = candidates.mask
    logs = np.log(held_out + 1e-12)
    if candidates.votes is None:
        logs += np.log(_rarity(candidates)) * 0.5 * ~mask.all(axis=1, keepdims=True)
        logs = 0.5 * (logs + min(sharpness, 1) * logits(own))
    else:
        logs += _vote_worth(candidates.votes, logs) * candidates.votes
    confidence: FloatArray = softmax(np.where(mask, logs, -np.inf), axis=1)
    return confidence


def _vote_worth(votes: FloatArray, logs: FloatArray) -> float:
    """The log odds that one vote adds, if voters are right at one rate and otherwise guess."""
    telling = np.ptp(votes, axis=1) > 0
    votes, logs = votes[telling][:20_000], logs[telling][:20_000]

    def loss(worth: float) -> float:
        normaliser = np.log(np.exp(worth) + votes.shape[1] - 1)
        return float(votes.sum() * normaliser - logsumexp(logs + worth * votes, axis=1).sum())

    return float(minimize_scalar(loss, bounds=(0.1, 6), method="bounded").x)
