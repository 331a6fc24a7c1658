"""The order in which rows are put to a reviewer."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from plframe.arrays import BoolArray, IntArray
from plframe.confidence.pooled import PooledConfidence
from plframe.data.answers import Answers, DrawnRow
from plframe.data.fingerprints import Fingerprint, guess_hash, short_hash
from plframe.data.identity import Identity
from plframe.errors import InputError, counted
from plframe.review.exploring import exploring_order


class Queue(NamedTuple):
    rows: IntArray
    is_copy: BoolArray
    """For each place: whether its row is a copy of an earlier one, whose answer serves for it."""
    lines: tuple[DrawnRow, ...]
    """Of the audit's rows, which come first."""

    @property
    def audit(self) -> BoolArray:
        return np.arange(len(self.rows)) < len(self.lines)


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
    is_free = ~(pooled.answers.given | pooled.given.skipped) if among is None else among
    rows: IntArray = np.flatnonzero(is_free)
    check_audit(size, len(rows))
    rows, new = random_rows(rows, seed), ~pooled.answers.covered
    if any_frame or np.count_nonzero(np.diff(new, prepend=False, append=False)) == 2:
        rows = rows[np.argsort(~new[rows], kind="stable")]
        if size and new[rows[:size]].all():
            return rows[:size], new
    return rows[:size], np.ones(len(new), bool)


def skipped_lines(answers: Answers, is_decided: BoolArray) -> list[DrawnRow]:
    """The rows that an audit still waits for."""
    waiting = answers.skipped & ~is_decided
    lines = {each.row: each for each in answers.drawn if each.row >= 0 and waiting[each.row]}
    return [*lines.values()]


def new_lines(
    pooled: PooledConfidence,
    identity: Identity,
    rows: IntArray,
    population: str,
    after: DrawnRow | None = None,
) -> list[DrawnRow]:
    """For rows that were just drawn, each with its guess. They may go on `after` another's."""
    if not len(rows):
        return []
    start = f"{population} {identity.keys[rows[0]]} {pooled.given.given.sum()}"
    sequence, first = (after.sequence, after.place + 1) if after else (short_hash(start, 8), 0)
    lines = []
    for place, row in enumerate(rows.tolist(), first):
        marks, guess = identity.marks(row), int(pooled.guesses[row])
        name, sure = str(pooled.fit.labels.classes[guess]), pooled.confidence[row, guess]
        marks = marks._replace(guess=(guess_hash(marks.key, name), round(1000 * sure)))
        line = DrawnRow(row, population, sequence, place, str(marks), False)
        lines.append(line._replace(check=line.placed_check))
    return lines


def offered_again(line: DrawnRow, identity: Identity) -> DrawnRow:
    """A row that has been edited is checked by what it holds now."""
    if not identity.fits(line.row, Fingerprint.parse(line.check)):
        line = line._replace(check=identity.fingerprint(line.row))
    return line._replace(check=line.placed_check)


def make_queue(pooled: PooledConfidence, lines: Sequence[DrawnRow] = ()) -> Queue:
    """The audit in its random order, so that any start of it is random too. Then the other rows,
    by the errors that an answer is expected to remove from the row and its copies."""
    drawn = np.array([each.row for each in lines], np.intp)
    risk, original = pooled.risk, pooled.fit.original
    rows = np.flatnonzero(~pooled.answers.decided(pooled.fit.labels))
    rest, audit = np.setdiff1d(rows, drawn), len(drawn)
    worth = pooled.priority
    # A signed label comes first if the model now doubts it, and otherwise last.
    turn = np.where(pooled.signed, np.where(pooled.doubted, 0, 2), 1)
    questioned = (
        np.zeros(len(turn), bool) if pooled.given.questioned is None else pooled.given.questioned
    )
    order = np.r_[drawn, rest[np.lexsort((-risk[rest], -worth[rest], turn[rest]))]]
    if pooled.fit.from_nothing and not pooled.signed.any():
        order = np.r_[drawn, exploring_order(pooled, rest)]
    order[audit:] = order[audit:][np.argsort(~questioned[order[audit:]], kind="stable")]
    is_copy = np.ones(len(order), bool)
    is_copy[np.unique(original[order], return_index=True)[1]] = False
    is_copy[:audit] = False
    order = order[np.argsort(is_copy, kind="stable")]
    return Queue(order, np.sort(is_copy), tuple(lines))
