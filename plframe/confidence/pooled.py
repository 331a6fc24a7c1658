"""The confidence of some rows after all the steps, and the labels that come of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray
from plframe.confidence.constraints import constrain, likeliest_labels
from plframe.confidence.cross_fitting import cross_fit_audit
from plframe.confidence.fit_result import FitResult
from plframe.confidence.label_noise import DOUBTED, outside_share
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
    def error_probability(self) -> FloatArray:
        """The chance that each given label, or the whole set, is wrong."""
        certain = outside_share(self.confidence, self.fit.labels.mask)
        return np.where(self.answers.settled, certain, self.fit.error_probability(self.confidence))

    @cached_property
    def suggestions(self) -> IntArray:
        """Each row's likeliest class outside its given ones, or -1 if there is none."""
        assert self.fit.errors is not None
        noise, proba = self.fit.errors
        mask = self.fit.labels.mask
        is_open = ~mask & self.answers.allowed
        score = self.confidence + 1e-12 * proba * noise.likelihood(mask)
        return np.where(is_open.any(axis=1), np.where(is_open, score, -1).argmax(axis=1), -1)

    @cached_property
    def outside(self) -> IntArray:
        """The label, if it was not given; or else the suggestion for a label that is doubted."""
        is_given = self.fit.labels.mask[np.arange(len(self.labels)), self.labels]
        if self.fit.errors is None:
            return np.where(is_given, -1, self.labels)
        is_doubted = (self.error_probability >= DOUBTED) & ~self.answers.given
        return np.where(is_given, np.where(is_doubted, self.suggestions, -1), self.labels)

    @cached_property
    def priority(self) -> FloatArray:
        """What an answer on each row is worth. A lesson that was held back counts in full here, so
        that a person sees the rows which it would change."""
        suspected = self.confidence
        if self.lessons.strength < 1:
            taught = self.lessons.of_audit.apply(self.taught, self.fit)
            suspected = constrain(taught, self.fit, self.answers)
        return queue_priority(self.fit, self.answers, suspected, self.labels)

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
