"""Pooling and calibrating before there are any answers, by the likelihood of the sets or votes.

A class that is a candidate nearly everywhere is in the set whether or not it is right. So a set's
likelihood counts each of its classes by how rarely that class is a candidate.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, softmax

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.combine import combine
from plframe.confidence.pool import Posterior, ScoreTerm, log_loss, pooled_logits
from plframe.confidence.probabilities import floored_logs
from plframe.confidence.vote_model import VoteModel
from plframe.data import CandidateSets, twins
from plframe.errors import Finding, warn

_FEATURE_SPREAD = 0.5**0.5  # of the prior on the features' weight beside votes
_UNTRUSTED = "The confidence cannot be trusted: {reason}. Do not read it as a probability."
FEW_ROWS = 50
_ABOVE_CHANCE = 3.5  # Standard errors. It is high because the best of many members is judged.


def _rarity(candidates: CandidateSets) -> FloatArray:
    """1 ÷ the share of rows in which each class is a candidate, unlabelled rows aside."""
    informative = ~candidates.mask.all(axis=1, keepdims=True)
    counts = candidates.mask.sum(axis=0, where=informative)
    rarity: FloatArray = (informative.sum() + 2) / (counts + 1 + 0.005 * informative.sum())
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


class SetLikelihood:
    """The sets of some held-out rows. A row that allows every class alike says nothing."""

    def __init__(self, candidates: CandidateSets, rows: IntArray) -> None:
        self.rarity, prior = _rarity(candidates), candidates[rows].prior
        self.support = prior / prior.max(axis=1, keepdims=True)
        self.informative = self.support.min(axis=1) < 1
        self.support *= self.informative[:, None]
        self.counts = _row_weights(candidates)[rows]
        self._likelihood = (self.support * self.rarity)[self.informative]

    def loss(self, logits: FloatArray) -> tuple[float, FloatArray]:
        """Of the informative rows' logits, with its gradient."""
        return log_loss(logits, self._likelihood, self.counts[self.informative, None])


class Temperature(NamedTuple):
    """What turns log probabilities into calibrated ones."""

    sharpness: float
    possible: BoolArray
    twins: list[list[int]]

    @classmethod
    def fit(cls, candidates: CandidateSets, rows: IntArray, logs: FloatArray) -> "Temperature":
        """From the held-out log probabilities of `rows`. Few rows keep the sharpness near 1."""
        sets = SetLikelihood(candidates, rows)
        logs = logs[sets.informative]

        def objective(log_sharpness: float) -> float:
            return sets.loss(np.exp(log_sharpness) * logs)[0] + 2 * log_sharpness**2

        sharpness = float(np.exp(minimize_scalar(objective, bounds=(-3, 2), method="bounded").x))
        return cls(sharpness, np.asarray(candidates.mask.any(axis=0)), twins(candidates))

    def apply(self, logs: FloatArray) -> FloatArray:
        return self.even_out(softmax(np.where(self.possible, self.sharpness * logs, -np.inf), 1))

    def even_out(self, proba: FloatArray) -> FloatArray:
        """Methods break ties between inseparable classes by their order, which is no evidence."""
        for group in self.twins:
            proba[:, group] = proba[:, group].mean(axis=1, keepdims=True)
        return proba


class Calibrated(NamedTuple):
    held_out: FloatArray
    confidence: FloatArray


def calibrate_rows(
    labels: CandidateSets | VoteModel,
    held_out: list[FloatArray],
    own: FloatArray,
    temperature: Temperature,
) -> Calibrated:
    """Calibrate the training rows, for either classifier, and warn if that cannot be trusted.

    `held_out` has one model's out-of-fold probabilities at the `temperature`, or with votes those
    of several. `own` is the confidence that the fit itself gave.
    """
    if isinstance(labels, VoteModel):
        # Its own confidence would count the votes twice, so it only gives the classes' shares.
        proba = pool_for_votes(labels, held_out, own)
        confidence, reason = combine(proba, labels), _distrust_votes(labels)
    else:
        (proba,) = held_out
        confidence = temperature.even_out(
            _pool_with_sets(labels, proba, own, temperature.sharpness)
        )
        reason = _distrust_sets(labels, proba)
    if reason:
        warn("untrusted-confidence", _UNTRUSTED, reason=reason)
    return Calibrated(proba, confidence)


def _distrust_votes(voters: VoteModel) -> Finding | None:
    n = int(voters.votes.informative.sum())
    if n < FEW_ROWS:
        return Finding("few-rows", "only {n:#item} have a vote, too few to calibrate", n=n)
    return None


def _distrust_sets(candidates: CandidateSets, held_out: FloatArray) -> Finding | None:
    """Why these sets cannot vouch for the calibration, if they cannot."""
    informative = ~candidates.mask.all(axis=1)
    mask, proba = candidates.mask[informative], held_out[informative]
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


def _pool_with_sets(
    candidates: CandidateSets, held_out: FloatArray, own: FloatArray, sharpness: float
) -> FloatArray:
    """Training rows' confidence, from calibrated out-of-fold probabilities and the members' own.

    The first comes from models that saw fewer rows, and the second is not calibrated. Their
    geometric mean is right more often than either. If calibration had to soften the members'
    predictions, it softens their confidence too. Where the sets are counts of votes, the members'
    confidence is left out, since it would count those twice.
    """
    mask = candidates.mask
    logs = np.log(held_out + 1e-12)
    if candidates.votes is not None:
        evidence = _vote_worth(candidates.votes, logs) * candidates.votes
        likelihood = softmax(np.where(mask, evidence, -np.inf), axis=1)
        return combine(np.exp(logs), CandidateSets.from_votes(likelihood, candidates.classes))
    logs += np.log(_rarity(candidates)) * 0.5 * ~mask.all(axis=1, keepdims=True)
    logs = 0.5 * (logs + min(sharpness, 1) * floored_logs(own))
    return combine(softmax(logs, axis=1), candidates)


def _vote_worth(votes: FloatArray, logs: FloatArray) -> float:
    """The log odds that one vote adds, if voters are right at one rate and otherwise guess."""
    informative = np.ptp(votes, axis=1) > 0
    votes, logs = votes[informative][:20_000], logs[informative][:20_000]

    def loss(worth: float) -> float:
        normaliser = np.log(np.exp(worth) + votes.shape[1] - 1)
        return float(votes.sum() * normaliser - logsumexp(logs + worth * votes, axis=1).sum())

    return float(minimize_scalar(loss, bounds=(0.1, 6), method="bounded").x)


def pool_for_votes(voters: VoteModel, views: list[FloatArray], labels: FloatArray) -> FloatArray:
    """Join held-out probabilities, each with the weight under which the votes are likeliest.

    The weights act on how far a view departs from the classes' overall shares, so features that
    say nothing leave just those shares.
    """
    voted = voters.votes.informative
    shares = (labels[voted].sum(axis=0) + 1) / (voted.sum() + labels.shape[1])
    terms = [
        ScoreTerm(floored_logs(each) - floored_logs(shares), _FEATURE_SPREAD) for each in views
    ]
    sample = np.flatnonzero(voted)[:: math.ceil(voted.sum() / 20_000)]
    seen = [term.take(sample) for term in terms]
    weights = Posterior(np.log(shares), seen, voters.likelihood[sample]).mode(positive=True)
    return np.asarray(softmax(pooled_logits(np.log(shares), terms, weights), axis=1))
