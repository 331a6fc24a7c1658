"""Significance tests on the scores of two systems over the same folds."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

LEVEL = 0.05


def paired_p_value(first: Sequence[float], second: Sequence[float], overlap: float = 0.0) -> float:
    """The two-sided paired t-test.

    Training sets overlap, so the plain test is too eager. With `overlap` set to test rows ÷
    training rows, this is the corrected resampled test of Nadeau & Bengio (2003).
    """
    differences = np.subtract(first, second)
    n, mean = len(differences), differences.mean()
    if n < 2 or abs(mean) < 1e-12:
        return 1.0
    error = np.sqrt(differences.var(ddof=1) * (1 / n + overlap))
    return float(2 * stats.t.sf(abs(mean) / error, n - 1)) if error else 0.0


def outcome(difference: float, p_value: float) -> str:
    return "tie" if p_value >= LEVEL else "win" if difference > 0 else "loss"


def mean_and_std(values: Sequence[float | None]) -> dict[str, float] | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    return {"mean": float(np.mean(known)), "std": float(np.std(known, ddof=len(known) > 1))}
