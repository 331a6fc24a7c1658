"""What answers can teach the pool about the voters, and about given labels that may be wrong."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.pool import FeatureTerm, ScoreTerm, Term
from plframe.confidence.probabilities import floored_logs
from plframe.data import CandidateSets

_MOST_CLASSES = 30  # for a matrix of classes × classes


@dataclass(frozen=True, eq=False)
class BallotTerm:
    """Each vote adds its value, times a weight, to the classes that it names."""

    values: Any
    """Sparse (n, b)."""
    answer: BoolArray
    owner: IntArray
    """Which weight each ballot has."""
    spread: float

    def take(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows])

    def scaled(self, factor: float) -> Self:
        return replace(self, spread=factor * self.spread)

    def logits(self, weights: FloatArray) -> FloatArray:
        return np.asarray(self.values @ (weights[self.owner, None] * self.answer))

    def gradient(self, slope: FloatArray) -> FloatArray:
        of_ballots = ((self.values.T @ slope) * self.answer).sum(axis=1)
        return np.asarray(np.bincount(self.owner, of_ballots), np.float64)

    def gram(self, slope: FloatArray) -> FloatArray:
        votes = sparse.coo_array(self.values)
        row, ballot = votes.coords
        pulls = votes.data * (slope[row] * self.answer[ballot]).sum(axis=1)
        shape = len(slope), self.owner.max(initial=0) + 1
        of_rows = sparse.csr_array((pulls, (row, self.owner[ballot])), shape)
        return np.asarray((of_rows @ of_rows.T).toarray())


def queue_terms(labels: CandidateSets) -> list[Term]:
    """A weight for each voter, one for the mean vote, and which class a vote stands for.

    All of them leave a row with no votes as it is.
    """
    if not (ballots := labels.ballots):
        return []
    q = labels.shape[1]
    lead = labels.prior - 1 / q
    terms: list[Term] = [
        BallotTerm(ballots.counts, ballots.answer, ballots.voter, 0.3),
        ScoreTerm(lead, 1.0),
    ]
    if q <= _MOST_CLASSES:  # This learns shifts: "the voters say 4 where the reviewer says 5".
        terms.append(FeatureTerm(lead, 1.0))
    return terms


def audit_terms(labels: CandidateSets) -> list[Term]:
    """Those, and what only random rows can teach: the classes' shares, and stated probabilities."""
    if not (ballots := labels.ballots):
        return []
    terms = [*queue_terms(labels), FeatureTerm(np.ones((len(labels), 1)), 0.6)]
    if ballots.stated is not None:
        mean = ballots.stated / ballots.counts.sum(axis=1).clip(1)[:, None]
        terms.append(ScoreTerm(floored_logs(mean), 0.5))
        # A weight for each label, as a number may be the chance of one class whatever the label.
        each_ballot = np.arange(len(ballots.voter))
        terms.append(BallotTerm(ballots.sureness, ballots.answer, each_ballot, 0.15))
    return terms


def label_terms(mask: BoolArray, proba: FloatArray) -> list[Term]:
    """What random rows teach of given labels: how far to trust them and the features, and for
    single labels which class is given for which."""
    terms: list[Term] = [ScoreTerm(1.0 * mask, 4.0), ScoreTerm(np.log(proba + 1e-4), 0.5)]
    if mask.shape[1] <= _MOST_CLASSES and (is_single := mask.sum(axis=1) == 1).mean() > 0.5:
        terms.append(FeatureTerm(1.0 * (mask & is_single[:, None]), 1.0))
        terms.append(FeatureTerm(np.ones((len(mask), 1)), 0.6))
    return terms
