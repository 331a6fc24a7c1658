"""Given labels that may be wrong: one likelihood for single labels, candidate sets and lone votes.

A row of class c has a set that holds c with the chance 1 − r_c. Otherwise its set is like another
row's. With u_c the share of all the sets that hold c, the likelihood of a set S is

    (1 − r_c) / u_c                 if c is in S
    r_c · a(c, S) / (1 − u_c)       if it is not

The affinity a is above 1 for the sets that a row of class c gets in error more often than others.
For single labels this is the usual noise matrix (Natarajan et al., 2013).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.probabilities import bayes_rule, normalised

DOUBTED = 1 / 3
"""From this chance of being wrong, a label that was kept is pointed out."""
_PLAUSIBLE = 0.1  # of a row's best class


@dataclass(frozen=True, eq=False)
class LabelNoise:
    rates: FloatArray
    """For each true class (q,), how often its rows' labels miss it."""
    usual: FloatArray
    """The share of the labelled rows (q,) whose label holds each class."""
    affinity: FloatArray | None = None
    """(q, q): by true class, how much oftener than at random each other is given in error."""
    trust: float = 1.0
    """How firmly the data shows that labels are wrong. At 0, they are doubted but all kept."""

    @classmethod
    def at_rate(cls, mask: BoolArray, rate: float, trust: float = 1.0) -> Self:
        labelled = ~mask.all(axis=1, keepdims=True)
        usual = (mask.sum(axis=0, where=labelled) + 0.5) / (labelled.sum() + 1)
        return cls(np.full(mask.shape[1], float(rate)), usual, None, trust)

    def likelihood(self, mask: BoolArray) -> FloatArray:
        """Of each row's label under each class (n, q). A row with no label has 1 throughout."""
        missing = self.rates / (1 - self.usual)
        if self.affinity is not None:
            missing = missing * (normalised(1.0 * mask) @ self.affinity.T)
        likelihood = np.where(mask, (1 - self.rates) / self.usual, missing)
        return np.where(mask.all(axis=1, keepdims=True), 1.0, likelihood)

    def joined(self, inside: FloatArray, proba: FloatArray, mask: BoolArray) -> FloatArray:
        """The confidence (n, q): `inside`, which stays within the labels, makes room for the other
        classes. `proba` is what the features say of each row without having seen its label."""
        posterior = bayes_rule(proba, self.likelihood(mask))
        held = (posterior * mask).sum(axis=1, keepdims=True)
        if self.trust:  # `inside` has learnt from wrong labels too, so `proba` gets a say in it.
            own, say = bayes_rule(proba, 1.0 * mask), self.trust / 2
            inside = normalised(inside ** (1 - say) * own**say + 1e-300 * mask)
        return self.restrained(np.where(mask, held * inside, posterior), mask)

    def restrained(self, confidence: FloatArray, mask: BoolArray) -> FloatArray:
        """A good label that is overwritten costs more than a bad one that is only ranked. So the
        odds of another class against the label stay below 1 ÷ (1 − trust)."""
        best_inside, best_outside = (
            (confidence * side).max(axis=1, keepdims=True) for side in (mask, ~mask)
        )
        room = best_inside / (best_inside + (1 - self.trust) * 1.001 * best_outside).clip(1e-300)
        return confidence if self.trust == 1 else normalised(np.where(mask, 1, room) * confidence)

    def for_classes(self, n_new: int) -> Self:
        """With more classes at the end, of which nothing is known."""
        if not n_new:
            return self
        rates, usual = (np.pad(each, (0, n_new), "mean") for each in (self.rates, self.usual))
        affinity = self.affinity
        affinity = None if affinity is None else np.pad(affinity, (0, n_new), constant_values=1)
        return type(self)(rates, usual, affinity, self.trust)

    @classmethod
    def from_table(cls, table: dict[str, Any], n_classes: int) -> Self:
        noise = cls(**table)
        q, affinity = n_classes, noise.affinity
        is_square = affinity is None or affinity.shape == (q, q)
        if not (is_square and noise.rates.shape == noise.usual.shape == (q,)):
            raise ValueError("its label noise does not match its classes")
        return noise


def mended(mask: BoolArray, confidence: FloatArray) -> BoolArray:
    """The sets to learn from: a row that has left its label gets the classes that are plausible."""
    has_left = ~mask[np.arange(len(mask)), confidence.argmax(axis=1)]
    plausible = confidence >= _PLAUSIBLE * confidence.max(axis=1, keepdims=True)
    return np.where(has_left[:, None], plausible, mask)


def outside_share(confidence: FloatArray, mask: BoolArray) -> FloatArray:
    return np.asarray(confidence.sum(axis=1, where=~mask))
