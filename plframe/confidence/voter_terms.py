"""What answers can teach the pool about the voters."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plframe.arrays import FloatArray
from plframe.confidence.pool import Features, Term, View
from plframe.data import Ballots, CandidateSets

_MOST_CLASSES = 30  # for a matrix of classes × classes
SP = {"voter": 0.3, "mean": 1.0, "bias": 0.3, "shift": 0.7}


@dataclass(frozen=True, eq=False)
class VoterWeights:
    """A weight a voter, added to the classes that they voted for."""

    ballots: Ballots
    spread: float

    def take(self, rows: Any) -> Self:
        return replace(self, ballots=replace(self.ballots, counts=self.ballots.counts[rows]))

    def logits(self, weights: FloatArray) -> FloatArray:
        ballots = self.ballots
        return np.asarray(ballots.counts @ (weights[ballots.voter, None] * ballots.answer))

    def gradient(self, slope: FloatArray) -> FloatArray:
        ballots = self.ballots
        each = ((ballots.counts.T @ slope) * ballots.answer).sum(axis=1)
        return np.bincount(ballots.voter, each, ballots.n_voters)


def voter_terms(labels: CandidateSets) -> list[Term]:
    if not labels.ballots:
        return []
    shares, (n, q) = labels.prior, labels.shape
    terms: list[Term] = [
        VoterWeights(labels.ballots, SP["voter"]),
        View(shares, SP["mean"]),
        Features(np.ones((n, 1)), SP["bias"]),
    ]
    # This learns shifts, such as "the voters say 4 where the reviewer says 5".
    return terms + [Features(shares, SP["shift"])] * (q <= _MOST_CLASSES)
