"""Who said what of each item, by number."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from plframe.arrays import BoolArray, IntArray, LabelArray


@dataclass(frozen=True, eq=False)
class Ballots:
    """Votes as one sparse table. A *ballot* is one voter's one answer, whatever the item."""

    counts: Any
    """Sparse (n, b): how often each item got each ballot."""
    voter: IntArray
    """(b,): each ballot's voter, as a place in `voters`."""
    answer: BoolArray
    """(b, q): the classes that each ballot allows."""
    voters: LabelArray

    @classmethod
    def count(cls, cast: list[tuple[Any, ...]], shape: tuple[int, int]) -> Self:
        """From (items, their voters' names, the classes named), for each distinct answer."""
        items, names, named = zip(*cast, strict=True)
        voters, who = np.unique(np.concatenate(names), return_inverse=True)
        what = np.repeat(np.arange(len(cast)), [len(each) for each in items])
        pairs, ballot = np.unique(who * len(cast) + what, return_inverse=True)
        where = np.concatenate(items), ballot
        counts = sparse.csr_array((np.ones(len(who)), where), (shape[0], len(pairs)))
        answers = np.array([np.isin(np.arange(shape[1]), each) for each in named])
        return cls(counts, pairs // len(cast), answers[pairs % len(cast)], voters)

    def take(self, rows: Any) -> Self:
        return replace(self, counts=self.counts[np.arange(self.counts.shape[0])[rows]])
