"""An audit as a sample of the rows that have no answer.

One answer settles a whole *unit*: a row with its copies, or a group under the rule `same`. A large
unit is drawn more often than a small one, and so fewer like it remain. Each drawn unit therefore
weighs as many unanswered rows as it is expected to stand for (Horvitz & Thompson, 1952).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import stats

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.pooled import PooledConfidence


class Sample(NamedTuple):
    within: BoolArray
    """The rows that the same audits could have drawn."""
    rows: IntArray
    """One for each unit that was drawn."""
    weights: FloatArray
    """1 for a row that stands alone."""
    is_skipped: BoolArray
    n_missing: int
    """More that were drawn, have no known outcome, and are not in the data."""
    is_comparable: bool
    """Whether the drawn rows' confidence is of the same kind as that of the others."""


def samples_of(pooled: PooledConfidence) -> Iterator[Sample]:
    answers, unit = pooled.answers, pooled.fit.unit
    if not (strata := answers.strata()):
        return
    # The reviewer knew the outcome of a unit that another answer had settled.
    is_known = np.isin(unit, unit[pooled.given.unaudited().settled])
    skipped = answers.skipped & ~pooled.settled
    for within, audited in strata:
        judged = audited & pooled.audited & ~is_known
        # A row can be settled and still skipped, if what its label was is no longer known.
        unclear = within & (skipped | (answers.skipped & pooled.given.settled))
        drawn = np.r_[np.flatnonzero(judged), np.flatnonzero(unclear)]
        rows = drawn[np.sort(np.unique(unit[drawn], return_index=True)[1])]
        sizes = np.bincount(unit[within], minlength=len(unit))[unit[rows]]
        share_drawn = len(drawn) / max((within & ~is_known).sum(), 1)
        n_missing = sum(
            draw.n_missing * (draw.frame & within).sum() / max(draw.frame.sum(), 1)
            for draw in answers.draws.values()
            if draw.frame is not None
        )
        weights = _weights(sizes, min(max(share_drawn, 1e-9), 0.999))
        is_comparable = _is_comparable(pooled, drawn, within)
        yield Sample(within, rows, weights, ~judged[rows], math.ceil(n_missing), is_comparable)


def _is_comparable(pooled: PooledConfidence, drawn: IntArray, within: BoolArray) -> bool:
    """Not if the drawn rows keep the risk that they had, while the others' labels were overwritten
    too. Then the others would pass for the easy ones."""
    if pooled.given.as_drawn is None or not len(drawn):
        return True
    risk = pooled.risk_before_audit
    return bool(stats.ks_2samp(risk[drawn], risk[within], method="asymp").pvalue > 0.01)


def _weights(sizes: IntArray, share_drawn: float) -> FloatArray:
    passed = (1 - share_drawn) ** sizes
    weights = sizes * passed / (1 - passed) * share_drawn / (1 - share_drawn)
    return np.asarray(weights.clip(1e-6))


def effective_size(weights: FloatArray) -> float:
    """Kish's: how many things of equal weight would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0.0


def effective_rows(pooled: PooledConfidence, rows: BoolArray | IntArray) -> float:
    """How many independent rows these are worth."""
    return effective_size(1.0 * np.unique(pooled.fit.unit[rows], return_counts=True)[1])
