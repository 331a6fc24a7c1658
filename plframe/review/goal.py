"""A target for the accuracy: whether an audit vouches for it, and how many checks remain.

A reviewer stops as soon as the target is met, and so looks at the audit after every answer.
Wilson's interval would then vouch falsely far more often than it says. The bound here holds at any
stopping time: it is a mixture of likelihood ratios, which by Ville's inequality ever reaches 20
with a chance of at most 5% (Robbins, 1970; Waudby-Smith & Ramdas, 2024).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import betainc, betaln

from plframe.confidence.pooled import PooledConfidence
from plframe.review.audit import audit_of

_EVIDENCE = np.log(20)
FIRST_AUDIT = 30


def _log_evidence(share: float, n: float, bound: float) -> float:
    """For a share above `bound`, uniform there, against one of `bound`."""
    right, wrong = share * n, (1 - share) * n
    above = betaln(right + 1, wrong + 1) + np.log(betainc(wrong + 1, right + 1, 1 - bound) + 1e-300)
    return float(above - (wrong + 1) * np.log1p(-bound) - right * np.log(bound))


def anytime_interval(share: float, n: float) -> tuple[float, float]:
    """A lower bound that holds at all times together, 95% of the time; and 1."""
    lowest, highest = 1e-6, min(share, 1 - 1e-9)
    if highest <= lowest or _log_evidence(share, n, lowest) < _EVIDENCE:
        return 0.0, 1.0
    return float(
        brentq(lambda bound: _log_evidence(share, n, bound) - _EVIDENCE, lowest, highest)
    ), 1.0


class Goal(NamedTuple):
    target: float
    vouched: bool
    remaining: int | None
    """About how many more checks it takes."""
    audit_share: float
    """How many of the next rows should be random ones."""
    skipped: bool = False
    """Whether the audit's skipped rows are what most stands in the way."""
    by_answers: bool = False
    """Whether so many rows are answered that the target needs no audit."""


def progress_to(target: float, pooled: PooledConfidence) -> Goal:
    n, settled = len(pooled.confidence), int(pooled.settled.sum())
    audit = audit_of(pooled, 0, anytime_interval)
    audit = audit if audit and audit["of"] == n else None
    if settled >= target * n or (audit and audit["low"] >= target):
        return Goal(target, True, 0, 0, by_answers=not (audit and audit["low"] >= target))
    if not audit or audit["rows"] < FIRST_AUDIT:
        return Goal(target, False, None, 0.5)
    # The model says where the errors are, and the audit how many there are.
    risks = -np.sort(-pooled.risk[~pooled.settled])
    errors = max((1 - audit["accuracy"]) * n, len(risks) / (audit["rows"] + 2))
    left = errors * np.r_[np.cumsum(risks[::-1] + 0.01)[::-1], 0] / (risks + 0.01).sum()
    plans = []
    for checks in np.unique(
        np.r_[0, np.geomspace(10, max(len(risks), 10), 24)].astype(int).clip(0, len(risks))
    ):
        rest, allowed = len(risks) - checks, (1 - target) * n
        # Of the audit so far, only the rows like those that remain still count.
        counting = audit["rows"] * rest / (n - audit["rows"])
        plans.append((checks + max(_audit_size(left[checks], allowed, rest) - counting, 5), checks))
    remaining, checks = min(plans)
    skipped = audit.get("skipped", 0) / audit["rows"] > target - audit["low"]
    return Goal(target, False, 10 * math.ceil(remaining / 10), 0.2 if checks else 1.0, skipped)


def _audit_size(errors: float, allowed: float, rows: int) -> float:
    """The random rows that it takes to show that `rows` hold fewer than `allowed` errors."""
    if rows <= allowed:
        return 0
    for size in np.geomspace(10, max(rows, 10), 30) if errors < allowed else ():
        if _log_evidence(1 - errors / rows, size, 1 - allowed / rows) >= _EVIDENCE:
            return float(size)
    return rows - allowed
