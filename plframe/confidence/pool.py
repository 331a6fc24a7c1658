"""The pool: a multinomial logistic model, whose terms are what each source says of the rows.

    confidence = softmax(offset + Σ terms)

Every term is linear in its weights, and the weights have a Gaussian prior around a sound default.
They are fitted to the likelihood of whatever is known of the rows: sets, votes or answers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from plframe.arrays import FloatArray

_FLOOR = 0.02  # Methods state exact zeros, and none deserves a veto.


class Term(Protocol):
    """One source of evidence. Its weights have the prior N(0, spread²), and 0 leaves it out."""

    @property
    def spread(self) -> float: ...

    def take(self, rows: Any) -> "Term":
        """The same term on these rows."""

    def logits(self, weights: FloatArray) -> FloatArray:
        """What it adds to each row and class (n, q)."""

    def gradient(self, slope: FloatArray) -> FloatArray:
        """Of a loss in the weights, from its gradient (n, q) in the logits."""


@dataclass(frozen=True, eq=False)
class View:
    """Log probabilities (n, q), with one weight."""

    logs: FloatArray
    spread: float

    def take(self, rows: Any) -> Self:
        return replace(self, logs=self.logs[rows])

    def logits(self, weights: FloatArray) -> FloatArray:
        return np.asarray(weights * self.logs)

    def gradient(self, slope: FloatArray) -> FloatArray:
        return np.array([np.vdot(self.logs, slope)])


@dataclass(frozen=True, eq=False)
class Features:
    """Numbers (n, m), each with a weight for each class."""

    values: FloatArray
    spread: float

    def take(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows])

    def logits(self, weights: FloatArray) -> FloatArray:
        return np.asarray(self.values @ weights)

    def gradient(self, slope: FloatArray) -> FloatArray:
        return np.asarray(self.values.T @ slope)


def floored_logs(proba: FloatArray) -> FloatArray:
    logs: FloatArray = np.log(proba + _FLOOR)
    return logs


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
        return loss + units @ units / 2, np.concatenate(gradient) + units

    def _weights(self, units: FloatArray) -> list[FloatArray]:
        parts = zip(self._terms, np.split(units, self._ends[:-1]), self._shapes, strict=True)
        return [term.spread * part.reshape(shape) for term, part, shape in parts]

    def mode(self, positive: bool = False) -> list[FloatArray]:
        """Each term's likeliest weights."""
        bounds = [(0, None)] * self.size if positive else None
        how = {"method": "L-BFGS-B", "options": {"maxiter": 200, "ftol": 1e-7}}
        return self._weights(minimize(self, np.zeros(self.size), jac=True, bounds=bounds, **how).x)
