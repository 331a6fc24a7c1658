"""A confusion matrix a voter, pulled towards what the crowd and their own accuracy suggest.

Dawid & Skene (1979). Maximum likelihood estimation of observer error-rates using the EM algorithm.
Applied Statistics 28(1).

Only the entries for answers that a voter really gave are formed, so the cost is one sparse product
a step and does not grow with voters × classes².
"""

import warnings
from typing import Annotated

import numpy as np

from plframe import Ballots, FloatArray, PlframeWarning, Range
from plframe_builtins._confidence import normalise_rows
from plframe_builtins.aggregators._rules import rule_likeness
from plframe_builtins.aggregators._voters import FIRST_SKILL, Crowd

_ACCURACY_PULL = 5.0  # in votes
_RULES = (
    "These voters look like rules, each with one answer or with sets. `confusion` fails on those: "
    "use the aggregator `blend`."
)


class Confusion:
    """Learn which classes each voter confuses (Dawid & Skene, 1979).

    A voter with few votes is taken to confuse what the crowd does, at their own accuracy. It does
    not suit rules that only ever say one thing, and warns of them.

    Parameters
    ----------
    shrinkage : float
        How many votes' worth each row of a voter's matrix is pulled towards that expectation.
        Past five classes it grows with them.
    max_iter : int
        Steps of EM. Many steps let a vague class, such as "can't tell", absorb the hard items.
    temper : bool
        Whether to allow for voters who err together. It changes the confidence, not the labels.

    Examples
    --------
    >>> from plframe import Votes
    >>> votes = Votes.from_matrix([[0, 0, 1], [1, 1, 1], [0, -1, -1]])
    >>> Confusion().aggregate(votes.ballots, None).argmax(axis=1).tolist()
    [0, 1, 0]
    """

    def __init__(
        self,
        shrinkage: Annotated[float, Range(0, exclusive=True)] = 6.0,
        max_iter: Annotated[int, Range(1)] = 10,
        temper: bool = True,
    ) -> None:
        self.shrinkage = shrinkage
        self.max_iter = max_iter
        self.temper = temper

    def aggregate(self, ballots: Ballots, proba: FloatArray | None) -> FloatArray:
        crowd = Crowd(ballots, proba)
        if rule_likeness(crowd, sets=True) > 0.5:
            warnings.warn(_RULES, PlframeWarning, stacklevel=2)
        posterior = self.posterior(crowd)
        return crowd.tempered(posterior) if self.temper else posterior

    def posterior(self, crowd: Crowd) -> FloatArray:
        posterior = crowd.posterior(crowd.knowing(np.full(len(crowd.cast), FIRST_SKILL)))
        pull = self.shrinkage * max(crowd.q / 5, 1)
        for _ in range(self.max_iter):
            tally, classes = crowd.tally(posterior), crowd.voted @ posterior + 1
            del posterior  # The next takes its place in memory.
            # One vote's worth is left out, or a rare answer would vouch for itself.
            own = tally / crowd.uses.clip(1)[:, None]
            totals = (crowd.by_voter(tally) + pull)[crowd.voter]
            totals -= own
            likelihood = _expected(crowd, tally)  # In place: with many classes these are large.
            likelihood *= pull
            likelihood += np.subtract(tally, own, out=own)
            likelihood /= totals
            posterior = crowd.posterior(likelihood, classes / classes.sum())
        return posterior


def _expected(crowd: Crowd, tally: FloatArray) -> FloatArray:
    """The likelihood (b, q) of each ballot, from the crowd's matrix and its voter's accuracy."""
    q, shares = crowd.q, crowd.named
    named = shares * crowd.single[:, None]
    pooled = (named.T @ tally).T + 2 * np.eye(q) + 1 / q
    usual = min(np.trace(pooled) / pooled.sum(), 0.999)
    even = np.where(np.eye(q) > 0, usual, (1 - usual) / max(q - 1, 1))
    # Only half of the crowd's pattern is believed, or it would confirm itself step by step.
    matrix = (normalise_rows(pooled) + even) / 2
    right, cast = (
        crowd.by_voter((named * tally).sum(axis=1)),
        crowd.by_voter(crowd.uses * crowd.single),
    )
    accuracy = (right + _ACCURACY_PULL * usual) / (cast + _ACCURACY_PULL)
    # The odds of each diagonal entry move with the voter's odds of being right.
    odds = accuracy / (1 - accuracy) * (1 - usual) / usual
    gain, expected = np.outer(odds - 1, np.diag(matrix)), shares @ np.ascontiguousarray(matrix.T)
    ballots, classes = shares.coords
    expected[ballots, classes] += gain[crowd.voter[ballots], classes] * shares.data
    expected /= (1 + gain)[crowd.voter]
    return np.asarray(expected)
