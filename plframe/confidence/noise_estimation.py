"""How often the given labels are wrong, from the labels and the features alone.

Where classes merely overlap, held-out predictions miss the labels too, but ever less as they get
surer. Wrong labels also lie among the rows that the features are surest of. So the noise is read
from those *anchor* rows (Liu & Tao, 2016), and believed only as far as the misses there form a
level floor, and not the end of a slope.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.label_noise import LabelNoise
from plframe.confidence.pool import Posterior, ScoreTerm, pooled_logits
from plframe.confidence.probabilities import bayes_rule, floored_logs, normalised, smoothed
from plframe.confidence.similarity import Similarity
from plframe.confidence.spreading import LeaveOneOut

_USUAL_RATE = 0.03  # for single labels, where the data shows none (Northcutt et al., 2021)
_MOST_RATE = 0.6
_ROUNDS = 2
_SUREST, _NEXT, _ANCHORS = 0.3, 0.6, 0.8  # of each class's rows, from the surest
# Between each pair of values, the trust in the noise rises from 0 to 1.
_LEVEL = 0.005, 0.03
_LEVEL_OF_CLEANER_HALF = 0.005, 0.02
_FLATNESS = 0.72, 0.76  # Classes that only overlap have 0.5 to 0.75.
_LEAST_GAIN = 0.15  # by which the surest predictions must beat chance
_CLEAR = 0.15  # Past the surest rows, an anchor's chance of a miss by overlap is at most this.
_PULL = 10  # in rows: how far a class's noise leans on that of all
_FEWEST_ROWS = 20
_MOST_POOLED_ROWS = 20_000
_MOST_CLASSES = 200  # for an affinity of classes × classes


class NoiseEstimate(NamedTuple):
    noise: LabelNoise
    proba: FloatArray
    """What the features say of each row's true class (n, q), without its own label."""


def estimate_noise(
    mask: BoolArray, held_out: FloatArray, similarity: Similarity | None, rate: float | None = None
) -> NoiseEstimate:
    """With a `rate`, that is taken as known.

    The `held_out` predictions have learnt from the wrong labels too. With a `similarity`, they are
    pooled with a smooth regression that learns from the labels as they are mended.
    """
    labelled = np.flatnonzero(~mask.all(axis=1))
    usual_rate = _USUAL_RATE / mask[labelled].sum(axis=1).mean() if len(labelled) else 0.0
    noise = LabelNoise.at_rate(mask, rate or usual_rate, trust=1.0 if rate else 0.0)
    if len(labelled) < _FEWEST_ROWS:
        return NoiseEstimate(noise, smoothed(held_out))
    ridge = similarity and LeaveOneOut(similarity, penalty=0.7, width=0.65, most_landmarks=600)
    some = labelled[:: math.ceil(len(labelled) / _MOST_POOLED_ROWS)]
    posterior = bayes_rule(held_out, 1.0 * mask)
    for done in range(_ROUNDS):
        shares = (posterior.sum(axis=0) + 1) / (len(mask) + mask.shape[1])
        terms = [ScoreTerm(floored_logs(held_out) - floored_logs(shares), 2.0)]
        if ridge:
            terms.append(ScoreTerm(ridge.scores(posterior) - shares, 10.0))
        proba = _pooled(shares, terms, some, noise.likelihood(mask[some]))
        if not rate:
            ranked = _Ranked.of(proba[labelled], mask[labelled])
            trust = noise.trust if done else ranked.trust()
            noise = _from_anchors(ranked, LabelNoise.at_rate(mask, usual_rate, trust))
            if trust:
                proba = _pooled(shares, terms, some, noise.likelihood(mask[some]))
        posterior = bayes_rule(proba, noise.likelihood(mask))
    return NoiseEstimate(noise, proba)


def _pooled(
    shares: FloatArray, terms: list[ScoreTerm], rows: IntArray, likelihood: FloatArray
) -> FloatArray:
    """With the weights under which these rows' labels are likeliest."""
    seen = [term.take(rows) for term in terms]
    weights = Posterior(np.log(shares), seen, likelihood).mode(positive=True)
    return np.asarray(softmax(pooled_logits(np.log(shares), terms, weights), axis=1))


class _Ranked(NamedTuple):
    """Labelled rows, by how sure the features are of them."""

    mask: BoolArray
    predicted: IntArray
    rank: FloatArray
    """Among the rows with the same prediction, from 0 for the surest to 1."""
    is_missed: BoolArray
    expected: FloatArray
    """The chance of a miss, were no label wrong."""

    @classmethod
    def of(cls, proba: FloatArray, mask: BoolArray) -> "_Ranked":
        predicted = proba.argmax(axis=1)
        by_class = pd.Series(-proba.max(axis=1)).groupby(predicted)
        rank = (by_class.rank() - 0.5) / by_class.transform("size")
        is_missed = ~mask[np.arange(len(mask)), predicted]
        # A wrong prediction may still be a candidate.
        elsewhere = 1 - (mask.sum(axis=1).mean() - 1) / (mask.shape[1] - 1)
        return cls(mask, predicted, rank.to_numpy(), is_missed, elsewhere * (1 - proba.max(axis=1)))

    def trust(self) -> float:
        """Each test allows for its own standard error."""
        surest, following = self.rank <= _SUREST, (self.rank > _SUREST) & (self.rank <= _NEXT)
        if not (surest.any() and following.any()):
            return 0.0
        seen, expected = (
            e[following].mean() - e[surest].mean() for e in (self.is_missed, self.expected)
        )
        rise, both = max(seen, (seen + expected) / 2, 0), self.is_missed[surest | following]
        # The slope says how many of them are due to overlap, unless the predictions foresee none.
        overlap = min(1.2 * rise, 3 * self.expected[surest | following].mean())
        level = both.mean() - overlap - 1.5 * math.sqrt(_variance(both))
        tests = (
            (level, _LEVEL),
            (self._level_of_cleaner_half(surest | following), _LEVEL_OF_CLEANER_HALF),
            (self._flatness(surest, following), _FLATNESS),
        )
        return math.prod(float(np.interp(value, ends, (0, 1))) for value, ends in tests)

    def _level_of_cleaner_half(self, rows: BoolArray) -> float:
        """Misses between two classes alone may mean that those two cannot be told apart."""
        missed = pd.Series(self.is_missed[rows])
        of_class = missed.groupby(self.predicted[rows]).transform("mean").to_numpy()
        rates = np.sort(of_class)[: math.ceil(len(of_class) / 2)]
        return float(rates.mean() - math.sqrt(_variance(rates)))

    def _flatness(self, surest: BoolArray, following: BoolArray) -> float:
        """1 if the following rows are missed no more often than the surest, and 0 if as often
        as by chance. The misses to expect count most, as those seen are few."""
        by_chance = 1 - self.mask.mean(axis=0)[self.predicted]
        expected = self.expected
        rooms = [
            by_chance[surest].mean() - each[surest].mean() for each in (self.is_missed, expected)
        ]
        if min(rooms) < _LEAST_GAIN:
            return 0.0
        error = math.sqrt(_variance(self.is_missed[surest]) + _variance(self.is_missed[following]))
        seen = self.is_missed[following].mean() - self.is_missed[surest].mean() + error
        foreseen = expected[following].mean() - expected[surest].mean()
        return float(1 - (seen / rooms[0] + 2 * foreseen / rooms[1]) / 3)


def _variance(flags: BoolArray | FloatArray) -> float:
    """Of their mean. It is above 0 even if they are all alike."""
    share = (flags.sum() + 0.5) / (len(flags) + 1)
    return float(share * (1 - share) / len(flags))


def _from_anchors(ranked: _Ranked, default: LabelNoise) -> LabelNoise:
    """The anchors' predictions stand in for the truth. They count as far as `default.trust`."""
    if not (trust := default.trust):
        return default
    q, is_clear = ranked.mask.shape[1], ranked.expected <= _CLEAR
    anchors = (ranked.rank <= _SUREST) | ((ranked.rank <= _ANCHORS) & is_clear)
    missed = anchors & ranked.is_missed
    n_anchors, n_missed = (np.bincount(ranked.predicted[s], minlength=q) for s in (anchors, missed))
    overall = n_missed.sum() / n_anchors.sum()
    rates = ((n_missed + _PULL * overall) / (n_anchors + _PULL)).clip(
        0, min(3 * overall, _MOST_RATE)
    )
    noise = replace(default, rates=trust * rates + (1 - trust) * default.rates)
    if q > _MOST_CLASSES:
        return noise
    given = normalised(1.0 * ranked.mask)
    at_random = normalised((given.mean(axis=0) + 1e-9) * (1 - np.eye(q)))
    counts = np.eye(q)[ranked.predicted[missed]].T @ given[missed]
    affinity = normalised(counts + _PULL * at_random) / (at_random + np.eye(q))
    return replace(noise, affinity=trust * affinity + (1 - trust))
