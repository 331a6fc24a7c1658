"""Who said what of each item, by number. This is all that an aggregator sees of the votes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.data.agreement import Agreement
from plframe.data.rows import take_rows
from plframe.runtime import limits


@dataclass(frozen=True, eq=False)
class Ballots:
    """Votes as one sparse table, with no names.

    A *ballot* is one voter's one answer, whatever the item. So a model of the voters gives each
    ballot a log likelihood (b, q), and `counts @ log_likelihood` is each item's evidence (n, q).

    Attributes
    ----------
    counts : sparse array of shape (n, b)
        How often each item got each ballot. An item can have none.
    voter : ndarray of shape (b,)
        Each ballot's voter, counting from 0.
    answer : ndarray of shape (b, q)
        Booleans: the classes that each ballot names. "Not a cat" names all the others.
    n_voters : int
        The number of voters. Within a fold, some may have no vote.
    allowed : ndarray of shape (n, q) or None
        Booleans: the classes that the data's exclusions leave each item. The framework keeps the
        result within them in any case. A reviewer's answers are not among them.
    stated : ndarray of shape (n, q) or None
        If the voters stated probabilities: the sum of their distributions. The ballots are then
        each voter's likeliest answer.
    sureness : sparse array of shape (n, b) or None
        With `stated`: each vote's log odds, less its voter's mean.

    Examples
    --------
    >>> from plframe import Votes
    >>> ballots = Votes(["x", "x", "y"], ["ann", "bo", "ann"], ["cat", "dog", "dog"]).ballots
    >>> (ballots.counts @ ballots.answer).tolist(), ballots.by_voter(ballots.counts.sum(0)).tolist()
    ([[1.0, 1.0], [0.0, 1.0]], [2.0, 1.0])
    """

    counts: Any
    voter: IntArray
    answer: BoolArray
    n_voters: int
    allowed: BoolArray | None = None
    stated: FloatArray | None = None
    sureness: Any = None

    @property
    def voter_weights(self) -> FloatArray:
        """For each voter: 1, or less if others repeat their mistakes. Copies add up to about 1."""
        return self.agreement.weights

    @cached_property
    def agreement(self) -> Agreement:
        return Agreement(self)

    def by_voter(self, values: FloatArray) -> FloatArray:
        """Sum values of the ballots (b, ...) into values of their voters (n_voters, ...)."""
        b = len(self.voter)
        owners = sparse.csr_array((np.ones(b), (self.voter, np.arange(b))), (self.n_voters, b))
        return np.asarray(owners @ values)


def of_items(ballots: Ballots, rows: Any) -> Ballots:
    names = "counts", "allowed", "stated", "sureness"
    return replace(ballots, **{name: take_rows(getattr(ballots, name), rows) for name in names})


def count_ballots(
    item: IntArray,
    voter: IntArray,
    said: IntArray,
    answers: BoolArray,
    shape: tuple[int, int],
    weight: FloatArray | None = None,
) -> Ballots:
    """From each vote's item, voter and row of `answers`. `shape` is (items, voters)."""
    answers, same = np.unique(answers, axis=0, return_inverse=True)
    keys = voter * np.int64(len(answers)) + same[said]
    pairs = np.sort(pd.unique(keys))
    ballot = np.searchsorted(pairs, keys).astype(np.int32)
    del keys
    limits.check_memory(
        48.0 * len(pairs) * answers.shape[1],
        f"A model of {shape[1]:,} voters and {answers.shape[1]:,} classes",
        "Check that the right columns are the voter and the label.",
    )
    weight = np.ones(len(item)) if weight is None else weight
    counts = sparse.csr_array((weight, (item, ballot)), (shape[0], len(pairs)))
    return Ballots(counts, pairs // len(answers), answers[pairs % len(answers)], shape[1])


def merge_repeats(
    item: IntArray, voter: IntArray, said: IntArray, answers: BoolArray, denials: BoolArray
) -> tuple[BoolArray, IntArray, BoolArray]:
    """Make one vote of a voter's votes on one item: all that they named, less all that they denied.

    `denials` marks the answers that only rule classes out. Returns which votes to keep, and a new
    `said` and `answers`.
    """
    keys = pd.Series(item.astype(np.int64) * (int(voter.max(initial=0)) + 1) + voter)
    if np.diff(np.sort(keys)).all():
        return np.ones(len(keys), bool), said, answers
    keep, rows = ~keys.duplicated().to_numpy(), np.flatnonzero(keys.duplicated(keep=False))
    rows = rows[np.argsort(keys.to_numpy()[rows], kind="stable")]
    starts, given, denial = (
        np.flatnonzero(keep[rows]),
        answers[said[rows]],
        denials[said[rows], None],
    )
    named = np.logical_or.reduceat(given & ~denial, starts)
    left = np.logical_and.reduceat(given | ~denial, starts)
    merged = np.where(named.any(axis=1, keepdims=True), named & left, left)
    merged[~merged.any(axis=1)] = True  # They contradicted themselves, and so said nothing.
    said = said.copy()
    said[rows[starts]] = len(answers) + np.arange(len(starts))
    return keep, said, np.vstack([answers, merged])
