"""The order in which rows are put to a reviewer."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from plframe.arrays import BoolArray, IntArray
from plframe.confidence.teaching import Taught
from plframe.errors import InputError, counted
from plframe.review.exploring import exploring_order


class Queue(NamedTuple):
    rows: IntArray
    audit: BoolArray
    """For each place in the queue, whether the row was drawn at random."""
    spare: BoolArray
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
    taught: Taught, size: int, seed: int, any_frame: bool, among: BoolArray | None = None
) -> tuple[IntArray, BoolArray]:
    """Random rows, and those that they stand for. Rows that no audit has covered come first.

    Unless `any_frame`, they can be audited apart only if they stand together in the data.
    """
    # Whoever has said "not a cat" of a row has seen its guess.
    rows = np.flatnonzero(~taught.answers.given if among is None else among)
    check_audit(size, len(rows))
    rows, new = random_rows(rows, seed), ~taught.answers.covered
    if any_frame or np.count_nonzero(np.diff(new, prepend=False, append=False)) == 2:
        rows = rows[np.argsort(~new[rows], kind="stable")]
        if size and new[rows[:size]].all():
            return rows[:size], new
    return rows[:size], np.ones(len(new), bool)


def make_queue(taught: Taught, audit: int, seed: int, any_frame: bool = False) -> Queue:
    return queue_after(taught, *draw(taught, audit, seed, any_frame))


def queue_after(taught: Taught, drawn: IntArray, frame: BoolArray) -> Queue:
    """The audit in its random order, so that any start of it is random too. Then the other rows,
    by the errors that an answer is expected to remove from the row and its copies."""
    risk, original = taught.risk(taught.labels), taught.original
    rows = np.flatnonzero(~taught.answers.decided(taught.views.labels))
    rest, audit = np.setdiff1d(rows, drawn), len(drawn)
    worth = np.bincount(original[rows], risk[rows], len(risk))[original]
    # A signed label comes first if the model now doubts it, and otherwise last.
    turn = np.where(taught.signed, np.where(taught.doubted, 0, 2), 1)
    order = np.r_[drawn, rest[np.lexsort((-risk[rest], -worth[rest], turn[rest]))]]
    if taught.views.from_nothing and not taught.signed.any():
        order = np.r_[drawn, exploring_order(taught, rest)]
    spare = np.ones(len(order), bool)
    spare[np.unique(original[order], return_index=True)[1]] = False
    spare[:audit] = False
    order = order[np.argsort(spare, kind="stable")]
    return Queue(order, np.arange(len(order)) < audit, np.sort(spare), frame)
