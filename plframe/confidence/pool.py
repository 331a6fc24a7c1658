"""The pool: a multinomial logistic model, whose terms are what each source says of the rows.

    confidence = softmax(offset + Σ terms)

Every term is linear in its weights, and the weights have a Gaussian prior around a sound default.
They are fitted to the likelihood of whatever is known of the rows: sets, votes or answers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from plframe.arrays import FloatArray

_MOST_TESTED_ROWS = 1_500


class Term(Protocol):
    """One source of evidence. Its weights have the prior N(0, spread²), and 0 leaves it out."""

    @property
    def spread(self) -> float: ...

    def take(self, rows: Any) -> "Term":
        """The same term on these rows."""

    def scaled(self, factor: float) -> "Term":
        """The same term with its spread multiplied."""

    def logits(self, weights: FloatArray) -> FloatArray:
        """What it adds to each row and class (n, q)."""

    def gradient(self, slope: FloatArray) -> FloatArray:
        """Of a loss in the weights, from its gradient (n, q) in the logits."""

    def gram(self, slope: FloatArray) -> FloatArray:
        """The inner products (n, n) of the rows' own parts of that gradient."""


@dataclass(frozen=True, eq=False)
class ScoreTerm:
    """A score for each row and class (n, q), such as a log probability, with one weight."""

    scores: FloatArray
    spread: float

    def take(self, rows: Any) -> Self:
        return replace(self, scores=self.scores[rows])

    def scaled(self, factor: float) -> Self:
        return replace(self, spread=factor * self.spread)

    def logits(self, weights: FloatArray) -> FloatArray:
        return np.asarray(weights * self.scores)

    def gradient(self, slope: FloatArray) -> FloatArray:
        return np.array([np.vdot(self.scores, slope)])

    def gram(self, slope: FloatArray) -> FloatArray:
        of_rows = (self.scores * slope).sum(axis=1)
        return np.outer(of_rows, of_rows)


@dataclass(frozen=True, eq=False)
class FeatureTerm:
    """Numbers (n, m), each with a weight for each class."""

    values: FloatArray
    spread: float

    def take(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows])

    def scaled(self, factor: float) -> Self:
        return replace(self, spread=factor * self.spread)

    def centred(self, row_weights: FloatArray) -> Self:
        mean = np.average(self.values, axis=0, weights=row_weights + 1e-12)
        return replace(self, values=self.values - mean)

    def logits(self, weights: FloatArray) -> FloatArray:
        return np.asarray(self.values @ weights)

    def gradient(self, slope: FloatArray) -> FloatArray:
        return np.asarray(self.values.T @ slope)

    def gram(self, slope: FloatArray) -> FloatArray:
        return np.asarray((self.values @ self.values.T) * (slope @ slope.T))


def score_statistic(term: Term, slope: FloatArray) -> float:
    """How far different rows pull the term's weights the same way, in standard errors.

    `slope` (n, q) is the gradient of a model that lacks the term. If that lacks nothing, the rows
    pull at random, and the statistic is near 0.
    """
    rows = np.arange(0, len(slope), math.ceil(len(slope) / _MOST_TESTED_ROWS))
    pairs = term.take(rows).gram(slope[rows])
    np.fill_diagonal(pairs, 0)
    return float(pairs.sum() / np.sqrt(2 * (pairs**2).sum() + 1e-12))


def log_loss(logits: FloatArray, likelihood: FloatArray, counts: Any = 1.0) -> tuple[float, Any]:
    """−Σ log Σ_c p(c)·likelihood(c), each row counted `counts` times; and its gradient (n, q)."""
    proba = softmax(logits, axis=1)
    joint = proba * likelihood
    totals = joint.sum(axis=1, keepdims=True) + 1e-300
    return -float((counts * np.log(totals)).sum()), counts * (proba - joint / totals)


def pooled_logits(offset: Any, terms: Sequence[Term], weights: Sequence[FloatArray]) -> Any:
    return sum((term.logits(each) for term, each in zip(terms, weights, strict=True)), offset)


class Posterior:
    """The negative log posterior of the terms' weights, each in units of its prior's spread."""

    def __init__(self, offset: Any, terms: Sequence[Term], likelihood: FloatArray) -> None:
        self._offset, self._terms, self._likelihood = offset, terms, likelihood
        self._shapes = [term.gradient(np.zeros(likelihood.shape)).shape for term in terms]
        self._ends = np.cumsum([np.prod(shape) for shape in self._shapes])
        self.size = int(self._ends[-1])

    def __call__(self, units: FloatArray) -> tuple[float, FloatArray]:
        logits = pooled_logits(self._offset, self._terms, self._weights(units))
        loss, slope = log_loss(logits, self._likelihood)
        gradient = [term.spread * term.gradient(slope).ravel() for term in self._terms]
        return loss + float(units @ units) / 2, np.concatenate(gradient) + units

    def _weights(self, units: FloatArray) -> list[FloatArray]:
        parts = zip(self._terms, np.split(units, self._ends[:-1]), self._shapes, strict=True)
        return [term.spread * part.reshape(shape) for term, part, shape in parts]

    def mode(self, positive: bool = False) -> list[FloatArray]:
        """Each term's likeliest weights."""
        bounds = [(0, None)] * self.size if positive else None
        how = {"method": "L-BFGS-B", "options": {"maxiter": 200, "ftol": 1e-7}}
        return self._weights(minimize(self, np.zeros(self.size), jac=True, bounds=bounds, **how).x)
