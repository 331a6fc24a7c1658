"""The accuracy of the finished labels, from answers on rows drawn at random.

Each audited row is labelled by a pool that lacked its answer, so those labels are a fair sample of
the labels of the unanswered rows. A logistic curve of being right against the rank of a row's risk
carries that sample over to those rows, as in prediction-powered inference (Angelopoulos et al.,
2023). Ranks need no calibration. The curve also allows for a review that has taken the riskiest
rows away. The interval is Wilson's, for as many rows as the estimate is worth.

Nothing is assumed of a skipped row: it counts as wrong at the interval's low end, and as right at
its high end (Manski, 1989).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.pooled import PooledConfidence
from plframe.review.sample import Sample, effective_rows, effective_size, samples_of

_Z = stats.norm.ppf(0.975)
_FEWEST_FOR_CURVE = 30
_MOST_RANKED = 500_000
_MOST_GAIN = 1.05  # The gain is an estimate too: taken in full, it makes the interval too short.

Interval = Callable[[float, float], tuple[float, float]]
"""Both ends, from a share and the number of rows that it rests on."""


def audit_of(
    pooled: PooledConfidence,
    min_confidence: float,
    interval: Interval | None = None,
    unheld: FloatArray | None = None,
) -> dict[str, Any] | None:
    """The accuracy of the labels that reach `min_confidence`, among the rows that an audit could
    have drawn. Sets of rows that were audited apart are strata, and weigh by their sizes.

    If the data is an excerpt, `unheld` is the risk of each further row, or NaN if it has no label.
    """
    unheld = np.zeros(0) if unheld is None else unheld
    unheld_risk = unheld[~np.isnan(unheld)]
    signed = pooled.answers.signed.labels >= 0 if pooled.answers.signed else False
    parts, sizes, counts = [], [], {"rows": 0, "of": 0, "skipped": 0}
    for sample in samples_of(pooled):
        would_be_written = signed | (pooled.cross_fitted.max(axis=1).round(6) >= min_confidence)
        is_written = signed | (pooled.confidence.max(axis=1).round(6) >= min_confidence)
        others = sample.within & ~pooled.settled & is_written
        rest = Rest(
            np.r_[pooled.risk_before_audit[others], unheld_risk],
            effective_rows(pooled, others) + len(unheld_risk),
            int((sample.within & pooled.settled).sum()),
        )
        right, risk, weights = _outcomes(pooled, sample, would_be_written)
        if np.isnan(right).all() or not (rest.n_settled or len(rest.risk)):
            continue
        sizes.append(rest.n_settled + len(rest.risk))
        found = bounded_accuracy(right, risk, weights, rest, interval or wilson)
        if not sample.is_comparable:
            unranked = rest._replace(risk=0 * rest.risk)
            plain = bounded_accuracy(right, 0 * risk, weights, unranked, interval or wilson)
            # A queue has taken away an unknown share of the errors.
            has_queue = pooled.given.unaudited().given.any()
            found = np.r_[plain[:2], max(plain[2], found[2])] if has_queue else plain
        parts.append(sizes[-1] * found)
        counts["rows"] += int((sample.within & pooled.audited & would_be_written).sum())
        counts["of"] += int(sample.within.sum()) + len(unheld)
        counts["skipped"] += int(np.isnan(right).sum())
    if not parts:
        return None
    accuracy, low, high = (summed(parts) / sum(sizes)).round(6).tolist()
    audit = {"rows": counts["rows"], "accuracy": accuracy, "low": low, "high": high}
    skipped = {"skipped": counts["skipped"]} if counts["skipped"] else {}
    return audit | {"of": counts["of"]} | skipped


class Rest(NamedTuple):
    """The labels that were not drawn."""

    risk: FloatArray
    """Of those that have no answer."""
    n_independent: float
    """How many rows they are worth."""
    n_settled: int
    """How many more are answers, and right by definition."""


def _outcomes(
    pooled: PooledConfidence, sample: Sample, is_written: BoolArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """For each drawn unit: 1 if its guess was right, 0 if not, and NaN if that is not known; its
    risk; and its weight."""
    kept = is_written[sample.rows]
    rows, n_missing = sample.rows[kept], sample.n_missing
    guesses, risk = pooled.guesses[rows], pooled.risk_before_audit[rows]
    is_right = pooled.answers.allowed[rows, guesses] & (guesses >= 0)
    right = np.where(sample.is_skipped[kept], np.nan, is_right)
    typical_risk = np.median(risk) if len(risk) else 0
    return (
        np.r_[right, np.full(n_missing, np.nan)],
        np.r_[risk, np.full(n_missing, typical_risk)],
        np.r_[sample.weights[kept], np.ones(n_missing)],
    )


def bounded_accuracy(
    right: FloatArray, risk: FloatArray, weights: FloatArray, rest: Rest, interval: Interval
) -> FloatArray:
    """The estimate and both ends. In the estimate, a skipped row counts as half right."""
    worst = estimate_accuracy(right == 1, risk, weights, rest, interval)
    if not np.isnan(right).any():
        return worst
    best = estimate_accuracy(right != 0, risk, weights, rest, interval)
    return np.array([(worst[0] + best[0]) / 2, min(worst[1], best[1]), max(worst[2], best[2])])


def summed(parts: Any) -> FloatArray:
    """Of independent (estimate, low, high): the same for their sum (Zou & Donner, 2008)."""
    estimate, low, high = np.swapaxes(parts, 0, 1)
    below, above = (np.sqrt(((end - estimate) ** 2).sum(axis=0)) for end in (low, high))
    return np.asarray(estimate.sum(axis=0) + np.array([0 * below, -below, above]))


def estimate_accuracy(
    right: BoolArray, risk: FloatArray, weights: FloatArray, rest: Rest, interval: Interval
) -> FloatArray:
    """Of all the labels, with both ends: from whether each drawn unit was right, and its risk."""
    m = len(rest.risk)
    # A row riskier than all that remain stands for none of them.
    like = risk <= rest.risk.max(initial=-np.inf)
    if weights[like].sum() >= 0.3 * weights.sum():
        right, risk, weights = right[like], risk[like], weights[like]
    share, worth = float(np.average(right, weights=weights)), effective_size(weights)
    if m and worth >= _FEWEST_FOR_CURVE and right.any() and not right.all():
        share, worth = _carried_over(right, risk, weights * worth / weights.sum(), rest.risk)
    # The unanswered rows are themselves only so many.
    low, high = interval(share, 1 / (1 / worth + 1 / max(rest.n_independent, 1)))
    n_right = rest.n_settled + np.array([m * share, np.floor(m * low), np.ceil(m * high)])
    return np.asarray(n_right / (rest.n_settled + m))


def _carried_over(
    right: BoolArray, risk: FloatArray, weights: FloatArray, other_risk: FloatArray
) -> tuple[float, float]:
    """The share that is right among the others, and how many random rows that is worth."""
    n = len(right)
    if len(other_risk) > _MOST_RANKED:
        other_risk = np.sort(other_risk)[:: len(other_risk) // _MOST_RANKED]
    # Errors gather among the last few, so the ranks are spread out there.
    ranks = -np.log(stats.rankdata(-np.r_[risk, other_risk]) / (n + len(other_risk)) + 0.05)
    # Their scale sets the penalty: on standard scores, the slope has a prior variance of 2.
    ranks = 2**0.5 * (ranks - ranks.mean()) / (ranks.std() + 1e-9)
    curve = LogisticRegression().fit(ranks[:n, None], right, sample_weight=weights)
    fitted = expit(curve.intercept_ + curve.coef_[0] * ranks)
    share = fitted[n:].mean()
    # The delta method gives each audited row's influence on that mean.
    design, slope = np.column_stack([np.ones(len(ranks)), ranks]), fitted * (1 - fitted)
    information = design[:n].T @ ((weights * slope[:n])[:, None] * design[:n]) + np.diag([0, 1])
    gradient = slope[n:] @ design[n:] / len(other_risk)
    influence = weights * (design[:n] @ np.linalg.solve(information, gradient))
    worth = share * (1 - share) / (influence**2 @ slope[:n])
    return float(share), float(min(worth, _MOST_GAIN * weights.sum()))


def wilson(share: float, n: float) -> tuple[float, float]:
    """The 95% interval of a share of n rows.

    With under three rows on one side Wilson's bound on that side is too tight, and the exact one
    takes its place (Brown, Cai & DasGupta, 2001).
    """

    def lower(p: float) -> float:
        if p * n < 3:
            return float(stats.beta.ppf(0.025, p * n, n - p * n + 1)) if p * n > 1e-6 else 0.0
        reach = _Z * np.sqrt(p * (1 - p) / n + _Z**2 / (4 * n**2))
        return float((p + _Z**2 / (2 * n) - reach) / (1 + _Z**2 / n))

    return lower(share), 1 - lower(1 - share)
