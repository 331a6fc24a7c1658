"""Majority vote, as shares."""

from plframe import Ballots, FloatArray
from plframe_builtins._confidence import normalise_rows


class Shares:
    """Each class's share of an item's votes. All voters count alike, and a unanimous vote is sure.

    Examples
    --------
    >>> from plframe import Votes
    >>> votes = Votes.from_matrix([[0, 0, 1], [1, 1, 1], [0, -1, -1]])
    >>> Shares().aggregate(votes.ballots, None).argmax(axis=1).tolist()
    [0, 1, 0]
    """

    def aggregate(self, ballots: Ballots, proba: FloatArray | None) -> FloatArray:
        return normalise_rows(ballots.counts @ normalise_rows(ballots.answer))
