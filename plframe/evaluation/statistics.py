"""Significance tests on the scores of systems over the same folds, or the same data sets."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from plframe.arrays import FloatArray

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


def ranks(means: FloatArray) -> FloatArray:
    """Each system's rank on each data set (data sets, systems). The highest score is 1."""
    return np.asarray(stats.rankdata(-means.round(12), axis=1))


def friedman(means: FloatArray) -> dict[str, float] | None:
    """Friedman's test, and Nemenyi's critical difference of mean ranks (Demšar, 2006).

    None where the data sets are too few for any two ranks to differ by that much.
    """
    n, k = means.shape
    if k < 3 or not np.ptp(ranks(means), axis=1).any():
        return None
    test = stats.friedmanchisquare(*ranks(means).T)
    reach = stats.studentized_range.ppf(1 - LEVEL, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n))
    if reach >= k - 1:
        return None
    found = {"statistic": test.statistic, "p_value": test.pvalue, "critical_difference": reach}
    return {key: float(value) for key, value in found.items()}
