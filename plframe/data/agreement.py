"""What the votes alone show of the voters: how far they agree, and who repeats whom."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from plframe.arrays import BoolArray, FloatArray, IntArray

_MOST_VOTERS = 200
_MOST_ITEMS = 20_000
_FEWEST_SHARED = 30  # items, for two voters to be compared
_FEWEST_IDENTICAL = 100  # items, for two voters to be copies with no one else to judge by
_CLOSE = 0.6  # The kappa below which two voters are no copies.


def single_votes(ballots: Any) -> Any:
    """The sparse counts (n, q) of the votes that name one class."""
    single = ballots.answer & (ballots.answer.sum(axis=1, keepdims=True) == 1)
    return ballots.counts @ sparse.csr_array(single)


def krippendorff_alpha(ballots: Any) -> float | None:
    """For nominal labels, over the votes for one class. None if there is nothing to compare."""
    counts = single_votes(ballots)
    counts = counts[counts.sum(axis=1) > 1]
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    observed = ((sizes**2 - (counts**2).sum(axis=1)) / (sizes - 1)).sum()
    expected = (totals.sum() ** 2 - totals @ totals) / max(totals.sum() - 1, 1)
    return float(1 - observed / expected) if expected > 0 else None


class Agreement:
    """Cohen's kappa between each two of the busiest voters, on the items that both voted on."""

    def __init__(self, ballots: Any) -> None:
        counts = ballots.counts[:: math.ceil(max(ballots.counts.shape[0], 1) / _MOST_ITEMS)].tocoo()
        item, ballot = counts.coords
        self.n_voters, cast = ballots.n_voters, ballots.by_voter(counts.sum(axis=0))
        busiest = np.argsort(-cast, kind="stable")[:_MOST_VOTERS]
        self.voters: IntArray = np.sort(busiest[cast[busiest] >= _FEWEST_SHARED])
        kept = np.isin(ballots.voter[ballot], self.voters)
        item, ballot = item[kept], ballot[kept]
        who = np.searchsorted(self.voters, ballots.voter[ballot])
        used, ballot = np.unique(ballot, return_inverse=True)
        answers = np.packbits(ballots.answer[used], axis=1)
        said = np.unique(answers, axis=0, return_inverse=True)[1][ballot]

        def pairs(keys: IntArray) -> FloatArray:
            """For each two voters, how many pairs of their votes have the same key."""
            rows = np.unique(keys, return_inverse=True)[1]
            table = sparse.csr_array((np.ones(len(who)), (rows, who)), (len(who), len(self.voters)))
            return np.asarray((table.T @ table).toarray())

        self.shared, self._cast = pairs(item), cast[self.voters]
        self._same = pairs(item.astype(np.int64) * len(ballots.voter) + said)
        chance = pairs(said) / np.outer(self._cast, self._cast)
        self.compared: BoolArray = (self.shared >= _FEWEST_SHARED) & (chance < 0.98)
        np.fill_diagonal(self.compared, False)
        excess = self._same / self.shared.clip(1) - chance
        self.kappa = np.where(self.compared, excess / (1 - chance).clip(0.02), 0)
        self._errors = np.sqrt(chance / (1 - chance).clip(0.02) / self.shared.clip(1))

    @property
    def is_beyond_chance(self) -> bool:
        """Whether some voters clearly agree, or clearly disagree."""
        deviations = (self.kappa / self._errors.clip(1e-9))[self.compared]
        return bool((np.abs(deviations) > 3 + np.sqrt(np.log1p(len(deviations)))).any())

    @cached_property
    def echo(self) -> FloatArray:
        """For each two voters, from 0 to 1: how far one repeats the other's mistakes.

        Independent voters have κ(j, k) = κ(j, l)·κ(k, n) / κ(l, n), for any two others l and n.
        What j and k agree beyond that is an echo. The closest pairs are judged first, since two
        copies cannot stand for independent others.
        """
        identical = (self._same == self.shared) & (self.shared >= _FEWEST_IDENTICAL)
        most_cast = np.maximum.outer(self._cast, self._cast)
        # Rules have no kappa. They are copies if they also fire on the same items.
        echo = 1.0 * (identical & ~self.compared & (self.shared == most_cast))
        mostly = 2 * self.shared >= most_cast.clip(4 * _FEWEST_SHARED)
        close = np.argwhere(np.triu((identical | mostly) & (self.kappa >= _CLOSE)))
        for j, k in close[np.argsort(-self.kappa[*close.T], kind="stable")][: 5 * _MOST_VOTERS]:
            echo[j, k] = echo[k, j] = self._excess(j, k, echo, identical[j, k])
        np.fill_diagonal(echo, 1)
        return np.asarray(echo)

    def _excess(self, j: int, k: int, echo: FloatArray, identical: bool) -> float:
        far = 1 - np.maximum(self.kappa[j], self.kappa[k]) > 2 * (1 - self.kappa[j, k])
        others = np.flatnonzero(far & self.compared[j] & self.compared[k])
        among = np.ix_(others, others)
        if not (usable := self.compared[among] & (echo[among] == 0)).any():
            return float(identical)
        # Each kappa is moved by its standard error, in favour of independence.
        margin = 1.5 / np.sqrt(len(others))
        own = np.abs(self.kappa[among][usable]).mean()
        lowest = own - margin * self._errors[among][usable].mean()
        cross = np.abs(self.kappa[[j, k]][:, others])
        highest = np.outer(*(cross + margin * self._errors[[j, k]][:, others]))[usable].mean()
        if highest >= 0.95 * lowest:
            return float(identical and own < 0.9 and cross.mean() ** 2 < 0.5 * own)
        excess = 1 - (1 - self.kappa[j, k]) / (1 - highest / lowest)
        # Beside weak voters who lean on each other, two who nearly always agree may just be right.
        contested = own > min(1.4 * cross.mean(), max(0.9 * cross.mean(), 0.25))
        return float(excess * (excess > 0.5 and (identical or contested)))

    @property
    def weights(self) -> FloatArray:
        """For every voter: 1, or less as far as others repeat them. Copies add up to 1."""
        weights = np.ones(self.n_voters)
        overlap = self.shared / self._cast[:, None]
        weights[self.voters] = 1 / (self.echo * overlap).sum(axis=1)
        return weights

    def echoed(self, order: IntArray) -> IntArray:
        """For every voter, the first of those before them in `order` whom they repeat, or -1."""
        place = np.argsort(order)[self.voters]
        earlier = (self.echo > 0) & (place < place[:, None])
        found = np.full(self.n_voters, -1)
        for own, row in zip(self.voters, earlier, strict=True):
            found[own] = self.voters[row][place[row].argmin()] if row.any() else -1
        return found
