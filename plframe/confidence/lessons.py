"""What answers teach about the rows that have none.

A lesson adds terms to the log probabilities, with weights that are fitted to some answers. Two
things keep it from doing harm.

First, answers are seldom a fair sample: people confirm one class, or send only corrections. In a
logistic model such a choice shifts only the intercepts (Prentice & Pyke, 1979). So the answers get
*selection terms* of their own, which absorb the shift and are thrown away after the fit.

Second, where the fit already gets all that the data allows, a term would only add noise. So it
takes part only as far as a score test finds it in the answers (Goeman et al., 2004).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import softmax

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.fit_result import FitResult
from plframe.confidence.label_noise import outside_share
from plframe.confidence.pool import (
    FeatureTerm,
    Posterior,
    ScoreTerm,
    Term,
    log_loss,
    pooled_logits,
    score_statistic,
)
from plframe.confidence.probabilities import bayes_rule
from plframe.runtime import row_blocks

# The standard deviations of the weights' priors, in log odds.
_SHARPNESS_SPREAD = 0.5
_QUEUE_GUESS_SPREAD = 1.0
_UNKNOWN_SELECTION_SPREAD = 20.0

# Between these values of the score statistic, a term's prior widens from nothing to its spread.
_EVIDENCE = np.array([0.5, 4.5])
_EVIDENCE_IF_UNKNOWN = _EVIDENCE + 1
_EVIDENCE_OF_ERRORS = 2, 4  # standard errors
_ANSWERS_FOR_VOTERS = 60  # What is learnt of a voter moves every row, so fewer count for less.

_LEAST_CHANCE = 1e-5
_LEAST_SHARPNESS = 0.02

Source = Callable[[FitResult, Any], Term]
"""Makes a term for some rows of a fit's result."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """A change to probabilities. With no arguments it changes nothing."""

    sources: Sequence[Source] = ()
    weights: Sequence[FloatArray] = ()
    sharpness: float = 1.0
    """The factor on the log probabilities: below 1, the lesson is to be less sure."""
    unforeseen: float = 0.0
    """The share of the rows whose class the fit has ruled out."""

    def apply(self, proba: FloatArray, fit: FitResult, rows: IntArray | None = None) -> FloatArray:
        """`proba` is of all the rows of `fit`, or of these `rows`."""
        if not self.sources and self.sharpness == 1 and not self.unforeseen:
            return proba
        n, q = proba.shape
        rows = np.arange(n) if rows is None else rows
        result = np.empty(proba.shape)
        for block in row_blocks(n, min(2**13, 2**22 // q)):
            offset = self.sharpness * _finite_logs(proba[block]) + _barred(proba[block])
            terms = [source(fit, rows[block]) for source in self.sources]
            result[block] = softmax(pooled_logits(offset, terms, self.weights), axis=1)
        return np.asarray((1 - self.unforeseen) * result + self.unforeseen / q)


@dataclass(frozen=True, eq=False)
class Examples:
    """Answered rows to learn from."""

    fit: FitResult
    rows: IntArray
    proba: FloatArray
    """Their probabilities before this lesson."""
    allowed: BoolArray
    """The classes that their answers leave."""
    n_unforeseen: int = field(default=0, kw_only=True)
    """How many more were left out, because the fit had ruled out all that they allow."""

    @classmethod
    def of(
        cls, fit: FitResult, proba: FloatArray, allowed: BoolArray, chosen: BoolArray
    ) -> "Examples":
        """The `chosen` rows. The arrays are of all the rows."""
        rows = np.flatnonzero(chosen)
        foreseen = (proba[rows] * allowed[rows]).any(axis=1)
        rows, n_unforeseen = rows[foreseen], int((~foreseen).sum())
        return cls(fit, rows, proba[rows], allowed[rows], n_unforeseen=n_unforeseen)

    @property
    def outnumber_labels(self) -> bool:
        return self.fit.is_outnumbered_by(len(self.rows))

    @property
    def logits(self) -> FloatArray:
        return _finite_logs(self.proba) + _barred(self.proba)

    def sharpness_term(self) -> Term:
        return ScoreTerm(_finite_logs(self.proba), _SHARPNESS_SPREAD)

    def guess_term(self, spread: float) -> Term:
        """A bonus for the class that the model guessed. Corrections alone make it very negative."""
        return ScoreTerm(1.0 * (self.proba == self.proba.max(axis=1, keepdims=True)), spread)


def learn_from_queue(examples: Examples, skipped: FloatArray) -> Lesson:
    """The queue picks by what plframe can see, so its answers teach about similar rows and about
    the voters. They do not teach how sure to be, as its rows were picked for seeming wrong.

    `skipped` (q,) is the confidence in each class, summed over the rows that were passed over.
    """
    sources = [*_similar_rows(examples), *_voters(examples, examples.fit.voter_terms_for_queue)]
    selection = [examples.sharpness_term(), examples.guess_term(_QUEUE_GUESS_SPREAD)]
    offset = examples.logits + _log_answer_rates(examples, skipped)
    trusted = _tested(examples, offset, selection, sources, _EVIDENCE)
    return _learn(examples, offset, selection, trusted)


def _log_answer_rates(examples: Examples, skipped: FloatArray) -> FloatArray:
    """How often each class was answered and not skipped, assuming the worst: that the skipped rows
    are of the classes of which the answers have fewer than the model expects."""
    found = bayes_rule(examples.proba, 1.0 * examples.allowed).sum(axis=0)
    lacking = (examples.proba.sum(axis=0) + skipped - found).clip(0)
    lacking *= min(1, skipped.sum() / (lacking.sum() + 1e-9))
    return np.asarray(np.log((found + 0.1) / (found + lacking + 0.1)))


def learn_from_unknown(examples: Examples) -> Lesson:
    """Rows that were chosen in an unknown way say nothing of how common a class is, or of how often
    the model is right. They teach only where, among themselves, similar rows differ from it."""
    sources = _similar_rows(examples)
    if examples.fit.from_nothing and not examples.fit.by_names:  # They are all that is known.
        return _learn(examples, examples.logits, [], dict.fromkeys([*sources, _class_bias], 1.0))
    selection = [
        examples.sharpness_term(),
        examples.guess_term(_UNKNOWN_SELECTION_SPREAD),
        FeatureTerm(np.ones((len(examples.rows), 1)), _UNKNOWN_SELECTION_SPREAD),
    ]
    trusted = _tested(
        examples, examples.logits, selection, sources, _EVIDENCE_IF_UNKNOWN, within_classes=True
    )
    return _learn(examples, examples.logits, selection, trusted)


def learn_from_audit(examples: Examples) -> Lesson:
    """Random rows teach all that there is: similar rows, the voters, and how sure to be."""
    if not len(examples.rows) + examples.n_unforeseen:
        return Lesson()
    fit, offset, sharpness = examples.fit, examples.logits, examples.sharpness_term()
    if fit.from_nothing and not fit.by_names:
        trusted = dict.fromkeys([*_similar_rows(examples), _class_bias], 1.0)
    else:
        voters = _voters(examples, fit.voter_terms_for_audit)
        trusted = _tested(examples, offset, [sharpness], voters, _EVIDENCE)
        others = [sharpness, *_terms(examples, trusted)]
        similar = _similar_rows(examples)
        trusted |= _tested(examples, offset, others, similar, _EVIDENCE)
        if fit.has_label_terms and (surprise := _unforeseen_errors(examples)):
            # The fit has misjudged its own labels, so it does not get all that the data allows.
            similar += _linear(examples) if len(similar) == 1 else []
            trusted = {each: max(trusted.get(each, 0), surprise) for each in (*voters, *similar)}
    terms = [sharpness, *_terms(examples, trusted)]
    sharper, *weights = Posterior(offset, terms, 1.0 * examples.allowed).mode()
    return Lesson(
        list(trusted),
        weights,
        sharpness=_sharpness(sharper),
        unforeseen=examples.n_unforeseen / (len(examples.rows) + examples.n_unforeseen + 2),
    )


def _unforeseen_errors(examples: Examples) -> float:
    """From 0 to 1: how plainly more given labels are wrong than the fit expects."""
    mask = examples.fit.mask_when_drawn[examples.rows]
    expected = outside_share(examples.proba, mask)
    excess = (~(examples.allowed & mask).any(axis=1)).sum() - expected.sum()
    spread = np.sqrt(expected @ (1 - expected) + 1)
    return float(np.interp(excess / spread, _EVIDENCE_OF_ERRORS, (0, 1)))


def _learn(
    examples: Examples, offset: FloatArray, selection: list[Term], trusted: dict[Source, float]
) -> Lesson:
    """The first of the `selection` terms, if there are any, is the sharpness."""
    # A fit on few labels, or on the classes' names alone, may mislead. It then counts for less.
    judges_fit = bool(selection) and examples.outnumber_labels
    if not len(examples.rows) or not (trusted or judges_fit):
        return Lesson()
    terms = [*selection, *_terms(examples, trusted)]
    weights = Posterior(offset, terms, 1.0 * examples.allowed).mode()
    sharpness = min(_sharpness(weights[0]), 1) if judges_fit else 1
    return Lesson(list(trusted), weights[len(selection) :], sharpness)


def _sharpness(weight: FloatArray) -> float:
    return max(1 + float(weight[0]), _LEAST_SHARPNESS)


def _tested(
    examples: Examples,
    offset: FloatArray,
    others: list[Term],
    sources: list[Source],
    needed: FloatArray,
    within_classes: bool = False,
) -> dict[Source, float]:
    """The sources that explain what the `others` leave, each with a trust above 0 and up to 1.

    `needed` is the evidence for each end. With `within_classes`, what a source shares with a bias
    for each class is left out of the test.
    """
    if not sources or len(examples.rows) < 2:
        return {}
    likelihood = 1.0 * examples.allowed
    logits = pooled_logits(offset, others, Posterior(offset, others, likelihood).mode())
    slope, proba = log_loss(logits, likelihood)[1], softmax(logits, axis=1)
    trusted = {}
    for source in sources:
        term = source(examples.fit, examples.rows)
        if within_classes and isinstance(term, FeatureTerm):
            term = term.centred((proba * (1 - proba)).sum(axis=1))
        if trust := float(np.interp(score_statistic(term, slope), needed, (0, 1))):
            trusted[source] = trust
    return trusted


def _terms(examples: Examples, trusted: dict[Source, float]) -> list[Term]:
    return [source(examples.fit, examples.rows).scaled(trust) for source, trust in trusted.items()]


def _similar_rows(examples: Examples) -> list[Source]:
    similarity = examples.fit.similarity
    if similarity is None or not len(examples.rows):
        return []
    kernel = similarity.kernel_around(examples.rows, among=examples.fit.in_sample)

    def nearby(fit: FitResult, rows: Any) -> Term:
        assert fit.similarity is not None
        return kernel.term(fit.similarity.points[rows])

    # With hardly a fit to correct, the answers must also teach the plain direction of each class.
    return [nearby, *_linear(examples)] if examples.outnumber_labels else [nearby]


def _linear(examples: Examples) -> list[Source]:
    similarity = examples.fit.similarity
    if similarity is None or examples.fit.sampling_weight != 1:  # It serves only its own rows.
        return []
    return [lambda fit, rows: similarity.smoothed.take(rows)]


def _voters(examples: Examples, terms: list[Term]) -> list[Source]:
    trust = min(1, len(examples.rows) / _ANSWERS_FOR_VOTERS)

    def source_of(term: Term) -> Source:
        return lambda fit, rows: term.take(rows).scaled(trust)

    return [source_of(term) for term in terms]


def _class_bias(fit: FitResult, rows: Any) -> Term:
    return FeatureTerm(np.ones((len(rows), 1)), 1.0)


def _finite_logs(proba: FloatArray) -> FloatArray:
    logs: FloatArray = np.log(proba + _LEAST_CHANCE)
    return logs


def _barred(proba: FloatArray) -> FloatArray:
    """−∞ for each class that has no chance, so that no lesson brings it back."""
    return np.where(proba > 0, 0.0, -np.inf)
