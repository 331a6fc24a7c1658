"""What candidate sets say about out-of-fold predictions: a score, a blend and a calibration.

A class that is a candidate nearly everywhere is covered whether or not it is right, so the plain
covering rate and likelihood reward predicting it. Everything here therefore counts a hit on a
class by how rarely that class is a candidate.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import logsumexp, softmax

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.data import CandidateSets, twins
from plframe.errors import Finding
from plframe.model.poll import Poll

_FLOOR = 0.02  # Members state exact zeros, and none deserves a veto.
_PULL = 8.0  # How many rows' worth of evidence it takes to move a blend from its starting point.
_MOST_WEIGHT = 8.0
_FEATURE_PULL = 1.0  # The same, to give the features any weight beside votes.
UNTRUSTED = "The confidence cannot be trusted: {reason}. Do not read it as a probability."
FEW_ROWS = 50
_ABOVE_CHANCE = 3.5  # Standard errors. It is high because the best of many members is judged.


def _rarity(candidates: CandidateSets) -> FloatArray:
    """1 ÷ the share of rows in which each class is a candidate, unlabelled rows aside."""
    telling = ~candidates.mask.all(axis=1, keepdims=True)
    counts = candidates.mask.sum(axis=0, where=telling)
    rarity: FloatArray = (telling.sum() + 2) / (counts + 1 + 0.005 * telling.sum())
    return rarity


def _row_weights(candidates: CandidateSets) -> FloatArray:
    """Coarse labels count for less, since only the fine ones can tell siblings apart.

    Siblings are classes that the uncertain rows always list together.
    """
    sizes, weights = candidates.mask.sum(axis=1), np.ones(len(candidates))
    uncertain = (sizes > 1) & (sizes < candidates.shape[1])
    for siblings in twins(candidates[uncertain]) if uncertain.any() else ():
        rows = candidates.mask[:, siblings].any(axis=1)
        fine, coarse = (rows & (sizes == 1)).sum(), rows & uncertain
        if fine >= 2 * len(siblings):
            weights[coarse] = np.minimum(weights[coarse], np.clip(fine / coarse.sum(), 0.1, 1))
    return weights


class Evidence:
    def __init__(self, candidates: CandidateSets, rows: FloatArray) -> None:
        self.rarity, prior = _rarity(candidates), candidates[rows].prior
        self._support = prior / prior.max(axis=1, keepdims=True)
        telling = self._support.min(axis=1, keepdims=True) < 1
        self._support *= telling
        self._telling, self._weights = telling[:, 0], _row_weights(candidates)[rows]
        self._likelihood = (self._support * self.rarity)[self._telling]

    def scores(self, proba: FloatArray) -> FloatArray:
        """For each row, the surprise in nats that the predicted class is a candidate, or 0."""
        predicted = proba.argmax(axis=1)
        hits = self._support[np.arange(len(proba)), predicted]
        scores: FloatArray = hits * np.log(self.rarity[predicted]).clip(0.01) * self._weights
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
        weights = self._weights[self._telling, None]
        return -float((weights * np.log(totals)).sum()), weights * (proba - joint / totals)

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


class Temperature(NamedTuple):
    """What turns log probabilities into calibrated ones."""

    sharpness: float
    possible: BoolArray
    twins: list[list[int]]

    @classmethod
    def fit(cls, candidates: CandidateSets, rows: IntArray, logs: FloatArray) -> "Temperature":
        """From the held-out log probabilities of `rows`."""
        sharpness = Evidence(candidates, rows).calibration(logs)
        return cls(sharpness, np.asarray(candidates.mask.any(axis=0)), twins(candidates))

    def apply(self, logs: FloatArray) -> FloatArray:
        return self.even_out(softmax(np.where(self.possible, self.sharpness * logs, -np.inf), 1))

    def even_out(self, proba: FloatArray) -> FloatArray:
        """Methods break ties between inseparable classes by their order, which is no evidence."""
        for group in self.twins:
            proba[:, group] = proba[:, group].mean(axis=1, keepdims=True)
        return proba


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


def pooled(poll: Poll, views: list[FloatArray], labels: FloatArray) -> FloatArray:
    """Join held-out probabilities, each with the weight under which the votes are likeliest.

    The weights act on how far a view departs from the classes' overall shares, so features that
    say nothing leave just those shares.
    """
    voted = poll.votes.telling
    base = np.log((labels[voted].sum(axis=0) + 1) / (voted.sum() + labels.shape[1]))
    departures = np.array([logits(view) - logits(np.exp(base)) for view in views])
    sample = np.flatnonzero(voted)[:: -(-voted.sum() // 20_000)]
    seen, likelihood = departures[:, sample], poll.likelihood[sample]

    def objective(weights: FloatArray) -> tuple[float, FloatArray]:
        proba = softmax(base + np.tensordot(weights, seen, 1), axis=1)
        joint = proba * likelihood
        totals = joint.sum(axis=1, keepdims=True) + 1e-300
        slope = np.tensordot(seen, proba - joint / totals, 2)
        return _FEATURE_PULL * weights @ weights - np.log(
            totals
        ).sum(), slope + 2 * _FEATURE_PULL * weights

    start = np.full(len(views), 1 / len(views))
    weights = minimize(objective, start, jac=True, bounds=[(0, 6)] * len(views)).x
    return np.asarray(softmax(base + np.tensordot(weights, departures, 1), axis=1))
