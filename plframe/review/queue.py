"""The order in which rows are put to a reviewer."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from plframe.arrays import BoolArray, IntArray
from plframe.confidence.pooled import PooledConfidence
from plframe.errors import InputError, counted
from plframe.review.exploring import exploring_order


class Queue(NamedTuple):
    rows: IntArray
    audit: BoolArray
    """For each place in the queue, whether the row was drawn at random."""
    is_copy: BoolArray
    """Whether it is a copy of an earlier row in the queue, whose answer will serve for it."""
    frame: BoolArray
    """For each row of the data, whether the audit could have drawn it."""


def check_audit(size: Any, open_rows: int) -> None:
    if not isinstance(size, Integral) or int(size) < 0:
        raise InputError(f"The audit must be a number of rows, not {size!r}.")
    if int(size) > open_rows:
        left = counted(open_rows, "unanswered row")
        raise InputError(f"An audit of {size:,} rows cannot be drawn from {left}.")


def random_rows(rows: IntArray, seed: int) -> IntArray:
    # A stream of its own: the same seed also shuffles folds, and makes synthetic sets.
    return np.random.default_rng([seed, 0xA0D17]).permutation(rows)


def draw(
    pooled: PooledConfidence, size: int, seed: int, any_frame: bool, among: BoolArray | None = None
) -> tuple[IntArray, BoolArray]:
    """Random rows, and those that they stand for. Rows that no audit has covered come first.

    Unless `any_frame`, they can be audited apart only if they stand together in the data.
    """
    # Whoever has said "not a cat" of a row has seen its guess.
    rows: IntArray = np.flatnonzero(~pooled.answers.given if among is None else among)
    check_audit(size, len(rows))
    rows, new = random_rows(rows, seed), ~pooled.answers.covered
    if any_frame or np.count_nonzero(np.diff(new, prepend=False, append=False)) == 2:
        rows = rows[np.argsort(~new[rows], kind="stable")]
        if size and new[rows[:size]].all():
            return rows[:size], new
    return rows[:size], np.ones(len(new), bool)


def make_queue(pooled: PooledConfidence, audit: int, seed: int, any_frame: bool = False) -> Queue:
    return queue_after(pooled, *draw(pooled, audit, seed, any_frame))


def queue_after(pooled: PooledConfidence, drawn: IntArray, frame: BoolArray) -> Queue:
    """The audit in its random order, so that any start of it is random too. Then the other rows,
    by the errors that an answer is expected to remove from the row and its copies."""
    risk, original = pooled.risk, pooled.fit.original
    rows = np.flatnonzero(~pooled.answers.decided(pooled.fit.labels))
    rest, audit = np.setdiff1d(rows, drawn), len(drawn)
    worth = pooled.priority
    # A signed label comes first if the model now doubts it, and otherwise last.
    turn = np.where(pooled.signed, np.where(pooled.doubted, 0, 2), 1)
    order = np.r_[drawn, rest[np.lexsort((-risk[rest], -worth[rest], turn[rest]))]]
    if pooled.fit.from_nothing and not pooled.signed.any():
        order = np.r_[drawn, exploring_order(pooled, rest)]
    is_copy = np.ones(len(order), bool)
    is_copy[np.unique(original[order], return_index=True)[1]] = False
    is_copy[:audit] = False
    order = order[np.argsort(is_copy, kind="stable")]
    return Queue(order, np.arange(len(order)) < audit, np.sort(is_copy), frame)
