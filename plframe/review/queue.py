"""The order in which rows are put to a reviewer."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from plframe.arrays import BoolArray, IntArray
from plframe.confidence.teaching import Taught
from plframe.errors import InputError, counted


class Queue(NamedTuple):
    rows: IntArray
    audit: BoolArray
    """For each place in the queue, whether the row was drawn at random."""
    spare: BoolArray
    """Whether it is a copy of an earlier row in the queue, whose answer will serve for it."""


def check_audit(size: Any, open_rows: int) -> None:
    if not isinstance(size, Integral) or int(size) < 0:
        raise InputError(f"The audit must be a number of rows, not {size!r}.")
    if int(size) > open_rows:
        left = counted(open_rows, "unanswered row")
        raise InputError(f"An audit of {size:,} rows cannot be drawn from {left}.")


def make_queue(taught: Taught, audit: int, seed: int) -> Queue:
    """The audit in its random order, so that any start of it is random too. Then the other rows,
    by the errors that an answer is expected to remove from the row and its copies."""
    risk, original = taught.risk(taught.confidence.max(axis=1)), taught.original
    rows = np.flatnonzero(~taught.answers.decided(taught.views.labels))
    check_audit(audit, len(rows))
    # A stream of its own: the same seed also shuffles folds, and makes synthetic sets.
    drawn = np.random.default_rng([seed, 0xA0D17]).permutation(rows)[:audit]
    rest = np.setdiff1d(rows, drawn)
    worth = np.bincount(original[rows], risk[rows], len(risk))[original]
    order = np.r_[drawn, rest[np.lexsort((-risk[rest], -worth[rest]))]]
    spare = np.ones(len(order), bool)
    spare[np.unique(original[order], return_index=True)[1]] = False
    spare[:audit] = False
    order = order[np.argsort(spare, kind="stable")]
    return Queue(order, np.arange(len(order)) < audit, np.sort(spare))
