"""How many of the given labels are wrong.

With no audit the count is a floor, as errors that the features share cannot be seen. An audit
estimates it as it does the accuracy, with each row's chance of an error in the place of its risk.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.constraints import constrain
from plframe.confidence.pooled import PooledConfidence
from plframe.review.audit import Rest, bounded_accuracy, summed, wilson
from plframe.review.sample import Sample, effective_rows, samples_of


class ErrorCounts(NamedTuple):
    """Of the rows that have a label."""

    rows: int = 0
    single: int = 0
    """Those whose label is one class."""
    changed: int = 0
    """By plframe, and not by an answer."""
    doubted: int = 0
    """Kept, though they may well be wrong."""
    found: int = 0
    """Shown wrong by an answer."""
    floor: float = 0.0
    """The number of errors to expect among the others, as far as the data shows any."""

    @classmethod
    def of(cls, pooled: PooledConfidence) -> Self:
        assert pooled.fit.errors is not None
        mask, is_open = pooled.fit.labels.mask, ~pooled.settled
        has_left = ~mask[np.arange(len(mask)), pooled.labels]
        return cls(
            int(_labelled(pooled).sum()),
            int((mask.sum(axis=1) == 1).sum()),
            int((has_left & is_open).sum()),
            int(((pooled.outside >= 0) & ~has_left & is_open).sum()),
            int((has_left & ~is_open).sum()),
            float(_floor(pooled)[is_open].sum()),
        )

    def plus(self, other: "ErrorCounts") -> "ErrorCounts":
        return ErrorCounts(*(a + b for a, b in zip(self, other, strict=True)))  # type: ignore[arg-type]


def _labelled(pooled: PooledConfidence) -> BoolArray:
    return np.asarray(~pooled.fit.labels.mask.all(axis=1))


def _floor(pooled: PooledConfidence) -> FloatArray:
    assert pooled.fit.errors is not None
    return pooled.fit.errors.noise.trust * pooled.error_probability


def error_risk(pooled: PooledConfidence) -> FloatArray:
    """Each label's chance of being wrong, by what was known without the audit; NaN for no label."""
    others = pooled.given.unaudited().with_copies(pooled.fit.original, pooled.fit.labels)
    confidence = constrain(pooled.before_audit, pooled.fit, others)
    outside = confidence.sum(axis=1, where=~pooled.fit.mask_when_drawn)
    return np.where(_labelled(pooled), outside + (1 - outside) * pooled.fit.miss_chance, np.nan)


def errors_of(
    pooled: PooledConfidence, counts: ErrorCounts, unheld: FloatArray | None = None
) -> dict[str, Any]:
    """`estimate`, and with an audit its 95% interval from `low` to `high`.

    If the data is an excerpt, `counts` is of the whole, and `unheld` the others' `error_risk`.
    """
    is_open = _labelled(pooled) & ~pooled.settled
    unheld = np.zeros(0) if unheld is None else unheld[~np.isnan(unheld)]
    parts, unaudited = [], is_open.copy()
    for sample in samples_of(pooled):
        part = _among_others(pooled, sample, is_open & sample.within, unheld)
        if part is not None:
            parts.append(part)
            unaudited &= ~sample.within
    if not parts:
        floor = counts.found + max(counts.changed, round(counts.floor))
        return {"estimate": floor, "low": None, "high": None}
    # The rows that no audit speaks for may all be wrong, or none.
    rest = np.array([_floor(pooled)[unaudited].sum(), 0, unaudited.sum()])
    estimate, low, high = (counts.found + summed(parts) + rest).round(6).tolist()
    return {"estimate": round(estimate), "low": math.floor(low), "high": math.ceil(high)}


def _among_others(
    pooled: PooledConfidence, sample: Sample, others: BoolArray, unheld: FloatArray
) -> FloatArray | None:
    """The errors among the `others`, with both ends. None if no drawn row can tell."""
    risk, mask = error_risk(pooled), pooled.fit.mask_when_drawn
    has_label = _labelled(pooled)[sample.rows]
    rows, missing = sample.rows[has_label], np.ones(sample.n_missing)
    is_right = (pooled.answers.allowed[rows] & mask[rows]).any(axis=1)
    right = np.r_[np.where(sample.is_skipped[has_label], np.nan, is_right), np.nan * missing]
    rest = Rest(np.r_[risk[others], unheld], effective_rows(pooled, others) + len(unheld), 0)
    if not len(rest.risk):
        return np.zeros(3)
    if np.isnan(right).all():
        return None
    drawn_risk = np.r_[risk[rows], np.median(risk[rows]) * missing]
    weights = np.r_[sample.weights[has_label], missing]
    if not sample.is_comparable:  # The others' labels have been mended too, no one knows how well.
        drawn_risk, rest = 0 * drawn_risk, rest._replace(risk=0 * rest.risk)
    share, low, high = bounded_accuracy(right, drawn_risk, weights, rest, wilson)
    shares = 1 - np.array([share, high if sample.is_comparable else 1, low])
    return np.asarray(len(rest.risk) * shares)
