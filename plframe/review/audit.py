"""The accuracy of the finished labels, from answers on rows drawn at random.

The audited rows' answers are kept from the model, so its labels for them are a fair sample of its
labels for the unanswered rows. A logistic curve of being right against the rank of a row's risk
carries that sample over to those rows, as in prediction-powered inference (Angelopoulos et al.,
2023). Ranks need no calibration. The curve also allows for a review that has taken the riskiest
rows away. The interval is Wilson's, for as many rows as the estimate is worth.
"""

from typing import Any

import numpy as np
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.teaching import Taught

_Z = stats.norm.ppf(0.975)
_FEWEST_FOR_CURVE = 30
_MOST_GAIN = (
    1.05  # The gain is itself estimated, and taken in full it makes the interval too short.
)


def audit_of(taught: Taught, min_confidence: float) -> dict[str, Any] | None:
    """The accuracy of the labels that reach `min_confidence`, or None if none was audited."""
    answers, confidence = taught.answers, taught.cross_fitted
    right = answers.allowed[np.arange(len(confidence)), confidence.argmax(axis=1)]
    written, risk = confidence.max(axis=1).round(6) >= min_confidence, taught.risk(confidence)
    # An answer that leaves the label and other classes too does not say whether it is right.
    scored = taught.audited & (answers.settled | ~right) & written
    others = ~answers.settled & (taught.confidence.max(axis=1).round(6) >= min_confidence)
    n_settled = int(answers.settled.sum())
    if not (scored.any() and (n_settled or others.any())):
        return None
    return estimate_accuracy(right[scored], risk[scored], risk[others], n_settled)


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
    low, high = _wilson(share, 1 / (1 / worth + 1 / max(m, 1)))
    values = {"accuracy": share, "low": low, "high": high}
    overall = {
        key: round(float(n_settled + m * v) / (n_settled + m), 6) for key, v in values.items()
    }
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


def _wilson(share: float, n: float) -> tuple[float, float]:
    centre = share + _Z**2 / (2 * n)
    reach = _Z * np.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2))
    return max(centre - reach, 0) / (1 + _Z**2 / n), min((centre + reach) / (1 + _Z**2 / n), 1)
