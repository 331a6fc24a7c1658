"""The accuracy of the finished labels, from answers on rows drawn at random.

Each audited row is labelled by a pool that lacked its answer, so those labels are a fair sample of
the labels of the unanswered rows. A logistic curve of being right against the rank of a row's risk
carries that sample over to those rows, as in prediction-powered inference (Angelopoulos et al.,
2023). Ranks need no calibration. The curve also allows for a review that has taken the riskiest
rows away. The interval is Wilson's, for as many rows as the estimate is worth.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.teaching import Taught

_Z = stats.norm.ppf(0.975)
_FEWEST_FOR_CURVE = 30
_MOST_GAIN = 1.05  # The gain is an estimate too: taken in full, it makes the interval too short.


def audit_of(taught: Taught, min_confidence: float) -> dict[str, Any] | None:
    """The accuracy of the labels that reach `min_confidence`, or None if none was audited."""
    answers, confidence = taught.answers, taught.cross_fitted
    labels = np.arange(len(confidence)), confidence.argmax(axis=1)
    right, written = answers.allowed[labels], confidence[labels].round(6) >= min_confidence
    risk = common_risk(taught)
    # An answer that leaves the label and other classes too does not say whether it is right.
    scored = taught.audited & (answers.settled | ~right) & written
    others = ~answers.settled & (taught.confidence.max(axis=1).round(6) >= min_confidence)
    n_settled = int(answers.settled.sum())
    if not (scored.any() and (n_settled or others.any())):
        return None
    return estimate_accuracy(right[scored], risk[scored], risk[others], n_settled)


def common_risk(taught: Taught) -> FloatArray:
    """Every label's risk by one pool, which lacks the audit. A fold's own would shift its rows."""
    labels = np.arange(len(taught.original)), taught.cross_fitted.argmax(axis=1)
    return taught.risk(replace(taught, given=taught.given.unaudited()).confidence[labels])


def estimate_accuracy(
    right: BoolArray, risk: FloatArray, other_risk: FloatArray, n_settled: int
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
    low, high = wilson(share, 1 / (1 / worth + 1 / max(m, 1)))
    counts = {"accuracy": m * share, "low": np.floor(m * low), "high": np.ceil(m * high)}
    overall = {key: round(float(n_settled + v) / (n_settled + m), 6) for key, v in counts.items()}
    return {"rows": n, **overall}


def _carried_over(
    right: BoolArray, risk: FloatArray, other_risk: FloatArray
) -> tuple[float, float]:
    """The share that is right among the others, and how many random rows that is worth."""
    n = len(right)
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
