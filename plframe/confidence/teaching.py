"""Learning from answers without a refit: they fit the pool's weights, and then constrain it.

With no answers the pool gives the fit's own confidence. Every answer teaches it about similar rows
and about the voters. Only answers on random rows say how sure to be: the others were picked for
seeming wrong, and would make it far too timid.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from scipy.stats import rankdata

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray
from plframe.confidence.pool import Features, Posterior, Term, View, log_loss, pooled_logits
from plframe.confidence.similarity import KernelFeatures
from plframe.confidence.views import Views
from plframe.confidence.voter_terms import voter_terms
from plframe.data import Answers
from plframe.runtime import row_blocks

FIRST_ANSWERS = 20
_FOLDS = 10
_LEAST_CHANCE = 1e-5
_SHARPNESS_SPREAD = 0.5
_FEWEST_RANDOM = 20
_SAMPLE = 3_000


class Source(Protocol):
    def take(self, rows: Any) -> Term: ...


class Fit(NamedTuple):
    sharpness: float
    """The weight of the fit's confidence."""
    weights: list[FloatArray]
    """Those of the sources."""
    leak: float
    """The share of the random rows whose class the fit had ruled out."""


@dataclass(frozen=True, eq=False)
class Taught:
    """The views of one fit, with the answers so far."""

    views: Views
    given: Answers
    original: IntArray
    """For each row, the first row that it is a copy of."""

    @cached_property
    def answers(self) -> Answers:
        """An answer settles its row's copies too."""
        return self.given.with_copies(self.original, self.views.labels)

    @cached_property
    def audited(self) -> BoolArray:
        """The audited rows, less those that a copy's answer would have settled anyway."""
        others = self.given.unaudited().with_copies(self.original, self.views.labels)
        return np.asarray(self.given.audit & ~others.given)

    @cached_property
    def confidence(self) -> FloatArray:
        return self._constrained(self._unconstrained, self.answers)

    def _constrained(self, proba: FloatArray, answers: Answers, groups: Any = None) -> FloatArray:
        proba, rule = answers.imposed(proba), self.views.rule
        return (
            rule.imposed(proba, answers.applied(self.views.labels).possible, groups)
            if rule
            else proba
        )

    @cached_property
    def _by_rule(self) -> tuple[IntArray, LabelArray]:
        if not self.views.rule:
            return self.confidence.argmax(axis=1), np.array([])
        return self.views.rule.labels(
            self.confidence, self.answers.applied(self.views.labels).possible
        )

    @property
    def broken_groups(self) -> LabelArray:
        """Those that cannot obey the rule."""
        return self._by_rule[1]

    @cached_property
    def cross_fitted(self) -> FloatArray:
        """The confidence, with each audited row judged by a pool that lacked its answer."""
        result = self.confidence.copy()
        result[self.audited] = _raised(self._without_own_answers, self._power)
        return result

    @cached_property
    def _without_own_answers(self) -> FloatArray:
        """Of the audited rows."""
        rows = np.flatnonzero(self.audited)
        result, fold = self.views.fitted[rows], np.full(len(self.original), -1)
        fold[rows] = np.unique(self.original[rows], return_inverse=True)[1] % _FOLDS
        for held in (fold == each for each in np.unique(fold[rows])):
            result[held[rows]] = self._fold(held)
        return result

    def _fold(self, held: BoolArray) -> FloatArray:
        if not (rule := self.views.rule):
            return self._pooled(~held, np.flatnonzero(held))
        groups, proba = np.unique(rule.of_row[held]), self.views.fitted.copy()
        mates = np.flatnonzero(np.isin(rule.of_row, groups))
        proba[mates] = self._pooled(~held, mates)
        return np.asarray(self._constrained(proba, self.answers.only(~held), groups)[held])

    @property
    def knows_enough(self) -> bool:
        """False while the labels rest on nothing but a few answers."""
        return not self.views.from_nothing or self.given.given.sum() >= FIRST_ANSWERS

    @cached_property
    def signed(self) -> BoolArray:
        """The rows whose label was signed off, and that no answer has overruled."""
        if (signed := self.given.signed) is None:
            return np.zeros(len(self.original), bool)
        stands = self.given.allowed[np.arange(len(self.original)), signed.labels]
        return np.asarray((signed.labels >= 0) & stands)

    @cached_property
    def labels(self) -> IntArray:
        best, signed = self._by_rule[0], self.given.signed
        return np.where(self.signed, signed.labels, best) if signed else np.asarray(best)

    @property
    def doubted(self) -> BoolArray:
        """The signed rows to which the model would now give another label."""
        return np.asarray(self.labels != self._by_rule[0])

    @cached_property
    def guesses(self) -> IntArray:
        """The labels, with each audited row's as it would be without its answer."""
        best, signed = (
            np.where(self.audited, self.cross_fitted.argmax(axis=1), self._by_rule[0]),
            self.given.signed,
        )
        return np.where(signed.labels >= 0, signed.guesses, best) if signed else np.asarray(best)

    def risk(self, labels: IntArray) -> FloatArray:
        """The chance that each of these labels is wrong."""
        sure = self.confidence[np.arange(len(labels)), labels]
        return np.asarray(1 - sure * (1 - self.views.miss_chance))

    @cached_property
    def _unconstrained(self) -> FloatArray:
        if not len(self._teachers):
            return self.views.fitted
        return _raised(self._by_all_answers, self._power)

    @cached_property
    def _by_all_answers(self) -> FloatArray:
        return self._pooled(self.given.given, np.arange(len(self.original)))

    def carried_to(self, fitted: FloatArray, points: Callable[[Any], FloatArray]) -> FloatArray:
        """The confidence of further rows, which have candidate sets and no answers."""
        if not (len(self._teachers) and (alike := self._alike)):
            return fitted
        pooled = _applied(self._fit_to_all, fitted, lambda rows: [alike.at(points(rows))])
        return _raised(pooled, self._power)

    @cached_property
    def _fit_to_all(self) -> Fit:
        return self._fit(self.given.given[self._teachers])

    @cached_property
    def _power(self) -> float:
        """What keeps the open rows, on average, as sure as they are without the picked answers.

        With no fit whose confidence the audit could weigh, it calibrates the pool's here.
        """
        if self.views.from_nothing and self.audited.sum() >= _FEWEST_RANDOM:
            logs, allowed = (
                np.log(self._without_own_answers + 1e-12),
                self.given.allowed[self.audited],
            )
            return float(
                minimize_scalar(
                    lambda p: log_loss(p * logs, allowed)[0] + (p - 1) ** 2, bounds=(0.2, 4)
                ).x
            )
        rows = np.flatnonzero(~self.answers.given)
        if not len(rows) or self._at_random[self._teachers].all():
            return 1.0
        rows = rows[:: -(-len(rows) // _SAMPLE)]
        taught, before = self._by_all_answers[rows], self._pooled(self._at_random, rows)

        def gap(power: float) -> float:
            return abs(float((_raised(taught, power).max(axis=1) - before.max(axis=1)).mean()))

        return float(minimize_scalar(gap, bounds=(1, 4), options={"xatol": 0.01}).x)

    @cached_property
    def _at_random(self) -> BoolArray:
        """The audited rows. The other answered rows join them if they are many, no more doubtful
        than the rest, and not mostly corrections."""
        others, blind = self.given.given & ~self.audited, self.views.blind
        if (n := others.sum()) < _FEWEST_RANDOM:
            return self.audited
        sure = blind.max(axis=1)
        doubtful = (rankdata(sure)[others].mean() / len(sure) - 0.5) * np.sqrt(12 * n) < -2.5
        right = self.given.allowed[others, blind[others].argmax(axis=1)].mean()
        return self.audited if doubtful or right < sure[others].mean() / 2 else self.given.given

    @cached_property
    def _teachers(self) -> IntArray:
        return np.flatnonzero(self.given.given & self.views.is_blind)

    @cached_property
    def _alike(self) -> KernelFeatures | None:
        return self.views.similarity.around(self._teachers) if self.views.similarity else None

    @cached_property
    def _sources(self) -> list[Source]:
        similarity, alike = self.views.similarity, [self._alike] if self._alike else []
        if similarity and self.views.from_nothing:
            return [*alike, similarity.smoothed, Features(np.ones((len(self.original), 1)), 1.0)]
        return [*alike, *voter_terms(self.views.labels)]

    @cached_property
    def _terms(self) -> list[Term]:
        return [source.take(self._teachers) for source in self._sources]

    def _pooled(self, known: BoolArray, rows: IntArray) -> FloatArray:
        """The confidence of `rows`, by a pool that has the answers of the `known` rows."""
        return _applied(
            self._fit(known[self._teachers]),
            self.views.fitted[rows],
            lambda block: [source.take(rows[block]) for source in self._sources],
        )

    def _fit(self, used: BoolArray) -> Fit:
        blind, allowed = self.views.blind[self._teachers], self.given.allowed[self._teachers]
        at_random, foreseen = self._at_random[self._teachers], (blind * allowed).any(axis=1)
        leak = (used & at_random & ~foreseen).sum() / ((used & at_random).sum() + 2)
        used = used & foreseen
        (logs, ruled_out), at_random = _logs(blind[used]), at_random[used, None]
        # The picked rows get a sharpness of their own, which is then thrown away.
        terms = [View(logs * rows, _SHARPNESS_SPREAD) for rows in (at_random, ~at_random)]
        others = [term.take(used) for term in self._terms]
        sharper, _, *weights = Posterior(logs + ruled_out, terms + others, allowed[used]).mode()
        return Fit(max(1 + float(sharper[0]), 0.02), weights, float(leak))


def _applied(fit: Fit, fitted: FloatArray, terms: Callable[[slice], list[Term]]) -> FloatArray:
    q, parts = fitted.shape[1], []
    for block in row_blocks(len(fitted), min(2**13, 2**22 // q)):
        logs, ruled_out = _logs(fitted[block])
        logits = pooled_logits(fit.sharpness * logs + ruled_out, terms(block), fit.weights)
        parts.append(softmax(logits, axis=1))
    return np.asarray((1 - fit.leak) * np.concatenate(parts) + fit.leak / q)


def _raised(confidence: FloatArray, power: float) -> FloatArray:
    raised = confidence**power
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def _logs(confidence: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Finite log probabilities, and apart from them −∞ for each class that has no chance."""
    return np.log(confidence + _LEAST_CHANCE), np.where(confidence > 0, 0.0, -np.inf)
