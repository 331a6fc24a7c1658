"""What a reviewer said of some rows. Unlike a vote, an answer is final."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.data.candidates import CandidateSets
from plframe.data.fingerprints import Fingerprint

BY_HAND = "marked by hand"
"""The name of a draw of which nothing is known but its answered rows."""


class Draw(NamedTuple):
    rows: BoolArray
    """The rows that were drawn and answered."""
    frame: BoolArray | None
    """The rows that it could have drawn, if they are known."""
    skipped: BoolArray
    """The rows that were drawn and passed over, or whose answer leaves several classes."""
    n_missing: int = 0
    """How many more were drawn and passed over, and cannot be found."""


class DrawnRow(NamedTuple):
    """One place in an audit's draw."""

    row: int
    """-1 if the data lacks it."""
    population: str
    """The name of the rows that it was drawn from."""
    sequence: str
    """What tells its draw from others."""
    place: int
    check: str
    """Its fingerprint when it was drawn."""
    is_answered_blind: bool
    was_right: bool = False
    """For a row that the data lacks: whether its answer is known to have confirmed its label."""

    @property
    def placed_check(self) -> str:
        """With its place in the draw, so that an answer for it finds that again."""
        return str(Fingerprint.parse(self.check)._replace(draw=(self.sequence, self.place)))


class AsDrawn(NamedTuple):
    """What plframe made of audited rows whose given labels have been changed since."""

    rows: IntArray
    confidence: FloatArray
    mask: BoolArray
    """Of those rows (k, q), and the classes that their labels held."""


class Signed(NamedTuple):
    """Labels that were signed off. They are final, but they are no answers, and teach nothing."""

    labels: IntArray
    """Each row's class, or -1."""
    guesses: IntArray
    """The same, but an audited row has the label that it would have got without its answer."""


@dataclass(frozen=True, eq=False)
class Answers:
    allowed: BoolArray
    """(n, q): the classes that each row's answers leave. All of them, where there is none."""
    audit: BoolArray
    """(n,): whether the row was drawn at random, and answered."""
    draws: Mapping[str, Draw] = field(default_factory=dict)
    signed: Signed | None = None
    drawn: tuple[DrawnRow, ...] = ()
    """What `draws` was made from."""
    as_drawn: AsDrawn | None = None
    questioned: BoolArray | None = None
    """The rows that were edited after they were answered or signed. That is set aside."""
    disputed: BoolArray | None = None
    """The rows on which reviewers disagree."""

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.broadcast_to(True, shape), np.zeros(shape[0], bool))

    @property
    def given(self) -> BoolArray:
        return np.asarray(~self.allowed.all(axis=1))

    @property
    def settled(self) -> BoolArray:
        """The rows whose answer names one class."""
        return np.asarray(self.given & (self.allowed.sum(axis=1) == 1))

    def decided(self, sets: CandidateSets) -> BoolArray:
        """The answered rows that have one class left. The others may be asked about again."""
        is_agreed = self.given if self.disputed is None else self.given & ~self.disputed
        return np.asarray(is_agreed & (self._narrowed(_facts(sets)).sum(axis=1) == 1))

    def strata(self) -> list[tuple[BoolArray, BoolArray]]:
        """Sets of rows that the same audits could have drawn, each with its audited rows."""
        draws = [(each.rows, each.frame) for each in self.draws.values() if each.frame is not None]
        codes, audited = np.zeros(len(self.audit), np.intp), np.zeros(len(self.audit), bool)
        for rows, frame in draws:
            codes = np.unique(2 * codes + frame, return_inverse=True)[1]
            audited |= rows & frame & self.audit
        return [(codes == code, (codes == code) & audited) for code in np.unique(codes[audited])]

    @property
    def covered(self) -> BoolArray:
        """The rows that an audit speaks for."""
        return np.asarray(
            np.any([self.audit & False, *(rows for rows, _ in self.strata())], axis=0)
        )

    @property
    def audits_all(self) -> bool:
        """False if some rows are known to lie outside every audit."""
        covered = self.covered
        return bool(covered.all() or not covered.any())

    def only(self, rows: BoolArray) -> Self:
        return replace(self, allowed=self.allowed | ~rows[:, None], audit=self.audit & rows)

    @property
    def skipped(self) -> BoolArray:
        """The rows that an audit waits for."""
        rows = (draw.skipped for draw in self.draws.values() if draw.frame is not None)
        return np.asarray(np.any([np.zeros_like(self.audit), *rows], axis=0))

    def take(self, rows: IntArray) -> Self:
        draws = {
            name: Draw(
                drawn[rows], None if frame is None else frame[rows], skipped[rows], n_missing
            )
            for name, (drawn, frame, skipped, n_missing) in self.draws.items()
        }
        signed = self.signed and Signed(*(each[rows] for each in self.signed))
        return type(self)(self.allowed[rows], self.audit[rows], draws, signed)

    def within_sets(self, sets: CandidateSets) -> Self:
        """To rule out all of a row's other candidates is to name its class."""
        if not self.given.any():
            return self
        decided = self.decided(sets)[:, None]
        return replace(self, allowed=np.where(decided, self._narrowed(_facts(sets)), self.allowed))

    def moved(self, sources: IntArray) -> Self:
        """For other rows. `sources` has each one's place among these, or -1 if it has none.

        The draws keep their rows, but no longer know what they were drawn from.
        """
        known = sources >= 0
        draws = {
            name: Draw(draw.rows[sources] & known, None, draw.skipped[sources] & known)
            for name, draw in self.draws.items()
        }
        row_of = dict(zip(sources[known].tolist(), np.flatnonzero(known).tolist(), strict=True))
        drawn = tuple(
            each._replace(row=row_of[each.row]) for each in self.drawn if each.row in row_of
        )
        allowed = self.allowed[sources] | ~known[:, None]
        return type(self)(allowed, self.audit[sources] & known, draws, drawn=drawn)

    def unaudited(self) -> Self:
        return self.only(~self.audit)

    def with_copies(self, original: IntArray, sets: CandidateSets) -> Self:
        """An unanswered row takes its copies' answers, unless they clash, or its own set does."""
        if not self.given.any():
            return self
        shared = np.ones(self.allowed.shape, bool)
        np.logical_and.at(shared, original[self.given], self.allowed[self.given])
        shared = shared[original]
        # A copy with the label that was just found wrong does not clash with the answer.
        is_overruled = self.given & ~(self.allowed & sets.possible).any(axis=1)
        overruled = np.zeros(self.allowed.shape, bool)
        np.logical_or.at(overruled, original[is_overruled], sets.possible[is_overruled])
        was_wrong_alike = (sets.possible <= overruled[original]).all(axis=1) & shared.any(axis=1)
        takes = ~self.given & ((shared & sets.possible).any(axis=1) | was_wrong_alike)
        return replace(self, allowed=np.where(takes[:, None], shared, self.allowed))

    def applied(self, sets: CandidateSets) -> CandidateSets:
        """What the set and the answer both allow; if they share nothing, the answer."""
        return sets.within(self._narrowed(sets.possible)) if self.given.any() else sets

    def imposed(self, confidence: FloatArray) -> FloatArray:
        """The confidence, with none left for a class that an answer rules out."""
        if not (rows := self.given).any():
            return confidence
        result = confidence.copy()
        kept = confidence[rows] * self.allowed[rows]
        kept = np.where(kept.any(axis=1, keepdims=True), kept, self.allowed[rows])
        result[rows] = kept / kept.sum(axis=1, keepdims=True)
        return result

    def _narrowed(self, mask: BoolArray) -> BoolArray:
        both = mask & self.allowed
        return np.where(both.any(axis=1, keepdims=True), both, self.allowed)


def _facts(sets: CandidateSets) -> BoolArray:
    """A single label may be wrong, so to rule out another class does not confirm it."""
    return np.asarray(sets.possible | (sets.possible.sum(axis=1, keepdims=True) == 1))
