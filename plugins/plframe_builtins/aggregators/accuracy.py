"""One number a voter: they know the answer with probability s, and otherwise guess.

A vote for the set S has the likelihood s·[y ∈ S]/|S| + (1 − s)/q. This is the one-coin form of
Dawid & Skene (1979), extended to sets. Maximum likelihood estimation of observer error-rates using
the EM algorithm. Applied Statistics 28(1).
"""

from typing import Annotated

import numpy as np

from plframe import Ballots, FloatArray, Range
from plframe_builtins.aggregators._voters import FIRST_SKILL, Crowd

_SETTLED = 1e-4


class Accuracy:
    """Weigh each voter by one estimated accuracy. It needs few votes, and takes votes for a set.

    The classes' overall shares are not estimated: with this model of voters, a bias that many
    share would be taken for a common class. Among rules that each say one thing, one class's rules
    can win every conflict and so seem the better: `blend` avoids that.

    Parameters
    ----------
    shrinkage : float
        How many votes' worth each voter is pulled towards the crowd.
    max_iter : int
        The most steps of EM. It stops sooner once no voter's accuracy moves.
    temper : bool
        Whether to allow for voters who err together. It changes the confidence, not the labels.

    Examples
    --------
    >>> from plframe import Votes
    >>> votes = Votes.from_matrix([[0, 0, 1], [1, 1, 1], [0, -1, -1]])
    >>> Accuracy().aggregate(votes.ballots, None).argmax(axis=1).tolist()
    [0, 1, 0]
    """

    def __init__(
        self,
        shrinkage: Annotated[float, Range(0, exclusive=True)] = 10.0,
        max_iter: Annotated[int, Range(1)] = 10,
        temper: bool = True,
    ) -> None:
        self.shrinkage = shrinkage
        self.max_iter = max_iter
        self.temper = temper

    def aggregate(self, ballots: Ballots, proba: FloatArray | None) -> FloatArray:
        crowd = Crowd(ballots, proba)
        posterior = self.posterior(crowd)
        return crowd.tempered(posterior) if self.temper else posterior

    def posterior(self, crowd: Crowd) -> FloatArray:
        skill, pull = np.full(len(crowd.cast), FIRST_SKILL), self.shrinkage
        for _ in range(self.max_iter):
            likelihood = crowd.knowing(skill)
            tally = crowd.tally(crowd.posterior(likelihood))
            knew = skill * crowd.by_voter((tally * crowd.shares / likelihood).sum(axis=1))
            usual = (knew.sum() + pull * FIRST_SKILL) / (crowd.cast.sum() + pull)
            before, skill = skill, ((knew + pull * usual) / (crowd.cast + pull)).clip(0.001, 0.995)
            if np.abs(skill - before).max() < _SETTLED:
                break
        return crowd.posterior(crowd.knowing(skill))
