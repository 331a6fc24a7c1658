"""The confidence of some rows after all the steps, and the labels that come of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray
from plframe.confidence.constraints import constrain, likeliest_labels
from plframe.confidence.cross_fitting import cross_fit_audit
from plframe.confidence.fit_result import FitResult
from plframe.confidence.lessons import Lesson
from plframe.confidence.priority import queue_priority
from plframe.data import Answers


class Lessons(NamedTuple):
    of_queue: Lesson
    of_unknown: Lesson
    strength: float
    """How far those two are heeded."""
    of_audit: Lesson


@dataclass(frozen=True, eq=False)
class PooledConfidence:
    """What `steps.pool_answers` makes of one fit and the answers so far."""

    fit: FitResult
    given: Answers
    """As the reviewers gave them."""
    answers: Answers
    """The same, but an answer settles its row's copies too."""
    audited: BoolArray
    """The rows that judge the labels."""
    lessons: Lessons
    taught: FloatArray
    """The probabilities (n, q) after the answers outside the audit, were they heeded in full."""
    before_audit: FloatArray
    """Those that the audit's lesson started from."""
    confidence: FloatArray

    @cached_property
    def _likeliest(self) -> tuple[IntArray, LabelArray]:
        return likeliest_labels(self.confidence, self.fit, self.answers)

    @property
    def broken_groups(self) -> LabelArray:
        """The names of those that cannot obey the rule."""
        return self._likeliest[1]

    @cached_property
    def signed(self) -> BoolArray:
        """The rows whose label was signed off, and that no answer has overruled."""
        rows = np.arange(len(self.confidence))
        if (signed := self.given.signed) is None:
            return np.zeros(len(rows), bool)
        return np.asarray((signed.labels >= 0) & self.answers.allowed[rows, signed.labels])

    @cached_property
    def labels(self) -> IntArray:
        """Each row's signed label, or else its likeliest."""
        if self.given.signed is None:
            return self._likeliest[0]
        return np.where(self.signed, self.given.signed.labels, self._likeliest[0])

    @property
    def doubted(self) -> BoolArray:
        """The signed rows to which the model would now give another label."""
        return np.asarray(self.labels != self._likeliest[0])

    @cached_property
    def settled(self) -> BoolArray:
        """The rows whose label an answer decides: their own, a copy's, or their group's."""
        by_answer, unit = self.answers.settled, self.fit.unit
        if self.fit.rule is None or self.fit.rule.rule != "same":
            return by_answer
        label_of_unit = np.full(len(unit), -1)
        label_of_unit[unit[by_answer]] = self.labels[by_answer]
        return np.asarray(by_answer | (self.labels == label_of_unit[unit]))

    @cached_property
    def risk(self) -> FloatArray:
        """The chance that each label is wrong."""
        return self.fit.risk(self.confidence, self.labels)

    @cached_property
    def priority(self) -> FloatArray:
        """What an answer on each row is worth. A lesson that was held back counts in full here, so
        that a person sees the rows which it would change."""
        suspected = self.confidence
        if self.lessons.strength < 1:
            taught = self.lessons.of_audit.apply(self.taught, self.fit)
            suspected = constrain(taught, self.fit, self.answers)
        return queue_priority(self.fit, self.answers, self.fit.risk(suspected, self.labels))

    @cached_property
    def cross_fitted(self) -> FloatArray:
        """The confidence, with each audited row's as it would be without its answer."""
        result = self.confidence.copy()
        result[self.audited] = cross_fit_audit(
            self.fit, self.before_audit, self.answers, self.audited
        )
        return result

    @cached_property
    def guesses(self) -> IntArray:
        """The labels that the audit judges: each audited row's is that without its answer."""
        best = np.where(self.audited, self.cross_fitted.argmax(axis=1), self._likeliest[0])
        if (signed := self.given.signed) is None:
            return best
        return np.where(signed.labels >= 0, signed.guesses, best)

    @cached_property
    def risk_before_audit(self) -> FloatArray:
        """The risk of each guess, by what was known without the audit. That ranks the audited rows
        and the others alike."""
        others = self.given.unaudited().with_copies(self.fit.original, self.fit.labels)
        return self.fit.risk(constrain(self.before_audit, self.fit, others), self.guesses)
