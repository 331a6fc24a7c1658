"""What answers can teach the pool about the voters."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.pool import Features, Term, View, floored_logs
from plframe.data import CandidateSets

_MOST_CLASSES = 30  # for a matrix of classes × classes


@dataclass(frozen=True, eq=False)
class BallotWeights:
    """Each vote adds its value, times a weight, to the classes that it names."""

    values: Any
    """Sparse (n, b)."""
    answer: BoolArray
    owner: IntArray
    """Which weight each ballot has."""
    spread: float

    def take(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows])

    def logits(self, weights: FloatArray) -> FloatArray:
        return np.asarray(self.values @ (weights[self.owner, None] * self.answer))

    def gradient(self, slope: FloatArray) -> FloatArray:
        return np.bincount(self.owner, ((self.values.T @ slope) * self.answer).sum(axis=1))


def voter_terms(labels: CandidateSets) -> list[Term]:
    """A weight a voter, one for the mean vote, and a bias a class; and more where they apply."""
    if not (ballots := labels.ballots):
        return []
    shares, (n, q) = labels.prior, labels.shape
    terms: list[Term] = [
        BallotWeights(ballots.counts, ballots.answer, ballots.voter, 0.3),
        View(shares, 1.0),
        Features(np.ones((n, 1)), 0.3),
    ]
    if q <= _MOST_CLASSES:  # This learns shifts: "the voters say 4 where the reviewer says 5".
        terms.append(Features(shares, 1.0))
    if ballots.stated is not None:
        mean = ballots.stated / ballots.counts.sum(axis=1).clip(1)[:, None]
        terms.append(View(floored_logs(mean), 0.5))
        # A weight for each label, as a number may be the chance of one class whatever the label.
        terms.append(
            BallotWeights(ballots.sureness, ballots.answer, np.arange(len(ballots.voter)), 0.15)
        )
    return terms
