"""The accuracy of the finished labels, from answers on rows drawn at random.

Each audited row is labelled by a pool that lacked its answer, so those labels are a fair sample of
the labels of the unanswered rows. A logistic curve of being right against the rank of a row's risk
carries that sample over to those rows, as in prediction-powered inference (Angelopoulos et al.,
2023). Ranks need no calibration. The curve also allows for a review that has taken the riskiest
rows away. The interval is Wilson's, for as many rows as the estimate is worth.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.pooled import PooledConfidence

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
    answers, rows = pooled.answers, np.arange(len(pooled.confidence))
    if not (strata := answers.strata()):
        return None
    right, risk = (
        answers.allowed[rows, pooled.guesses] & (pooled.guesses >= 0),
        pooled.risk_before_audit,
    )
    signed = answers.signed.labels >= 0 if answers.signed else False
    written = signed | (pooled.cross_fitted.max(axis=1).round(6) >= min_confidence)
    # An answer that leaves the label and other classes too does not say whether it is right.
    scored = pooled.audited & (answers.settled | ~right) & written
    others = ~answers.settled & (
        signed | (pooled.confidence.max(axis=1).round(6) >= min_confidence)
    )
    parts, sizes, of = [], [], 0
    for within, audited in strata:
        own, n_settled = audited & scored, int((within & answers.settled).sum())
        rest = np.r_[risk[within & others], unheld[~np.isnan(unheld)]]
        if own.any() and (n_settled or len(rest)):
            parts.append(estimate_accuracy(right[own], risk[own], rest, n_settled, interval))
            sizes.append(n_settled + len(rest))
            of += int(within.sum()) + len(unheld)
    if not parts:
        return None
    names = "accuracy", "low", "high"
    joined = summed(
        [
            [p[name] * size / sum(sizes) for name in names]
            for p, size in zip(parts, sizes, strict=True)
        ]
    )
    found = dict(zip(names, joined.round(6).tolist(), strict=True))
    return {"rows": sum(part["rows"] for part in parts), **found, "of": of}


def summed(parts: Any) -> FloatArray:
    """Of independent (estimate, low, high): the same for their sum (Zou & Donner, 2008)."""
    estimate, low, high = np.swapaxes(parts, 0, 1)
    below, above = (np.sqrt(((end - estimate) ** 2).sum(axis=0)) for end in (low, high))
    return np.asarray(estimate.sum(axis=0) + np.array([0 * below, -below, above]))


def estimate_accuracy(
    right: BoolArray,
    risk: FloatArray,
    other_risk: FloatArray,
    n_settled: int,
    interval: Interval | None = None,
) -> dict[str, Any]:
    """From whether each audited row was right, its risk, and the unanswered rows' risks.

    `n_settled` more labels are answers, and right by definition.
    """
    n, m = len(right), len(other_risk)
    # A row riskier than all that remain stands for none of them.
    like = risk <= other_risk.max(initial=-np.inf)
    right, risk = (right[like], risk[like]) if like.sum() >= 0.3 * n else (right, risk)
    share, worth = right.mean(), float(len(right))
    if m and len(right) >= _FEWEST_FOR_CURVE and 0 < share < 1:
        share, worth = _carried_over(right, risk, other_risk)
    # The unanswered rows are themselves only so many.
    low, high = (interval or wilson)(share, 1 / (1 / worth + 1 / max(m, 1)))
    counts = {"accuracy": m * share, "low": np.floor(m * low), "high": np.ceil(m * high)}
    overall = {key: round(float(n_settled + v) / (n_settled + m), 6) for key, v in counts.items()}
    return {"rows": n, **overall}


def _carried_over(
    right: BoolArray, risk: FloatArray, other_risk: FloatArray
) -> tuple[float, float]:
    """The share that is right among the others, and how many random rows that is worth."""
    n = len(right)
    if len(other_risk) > _MOST_RANKED:
        other_risk = np.sort(other_risk)[:: len(other_risk) // _MOST_RANKED]
    # Errors gather among the last few, so the ranks are spread out there.
    ranks = -np.log(stats.rankdata(-np.r_[risk, other_risk]) / (n + len(other_risk)) + 0.05)
    # Their scale sets the penalty: on standard scores, the slope has a prior variance of 2.
    ranks = 2**0.5 * (ranks - ranks.mean()) / (ranks.std() + 1e-9)
    curve = LogisticRegression().fit(ranks[:n, None], right)
    fitted = expit(curve.intercept_ + curve.coef_[0] * ranks)
    share = fitted[n:].mean()
    # The delta method gives each audited row's weight in that mean.
    design, slope = np.column_stack([np.ones(len(ranks)), ranks]), fitted * (1 - fitted)
    information = design[:n].T @ (slope[:n, None] * design[:n]) + np.diag([0, 1])
    weights = design[:n] @ np.linalg.solve(information, slope[n:] @ design[n:] / len(other_risk))
    worth = share * (1 - share) / (weights**2 @ slope[:n])
    return float(share), float(min(worth, _MOST_GAIN * n))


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
