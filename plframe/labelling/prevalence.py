"""Each class's share of the rows, corrected by the audit.

Counting labels repeats their bias. Prediction-powered inference takes the mean confidence in a
class, and corrects it by the audited rows' mean error (Angelopoulos et al., 2023). The confidence
gets the weight that leaves the least variance (PPI++), so useless labels cost nothing. The interval
is Wilson's, for as many rows as the estimate is worth: a normal one is too narrow for a rare class.
A skipped row is of no class at the intervals' low ends, and of every class at their high ends.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from plframe.arrays import FloatArray, IntArray, LabelArray
from plframe.confidence.pooled import PooledConfidence
from plframe.data import Dataset, is_frame
from plframe.errors import InputError, note, unknown
from plframe.io.tables import cell_text, name_key
from plframe.review.audit import summed, wilson
from plframe.review.sample import Sample, effective_rows, effective_size, samples_of

FEWEST_AUDITED = 20
_UNSEEN_ERRORS = 2.0  # The audit may by luck have met fewer errors than there are.
_PULL = 4.0  # in rows: how far a tiny audit's share leans on the confidence
_MOST_GROUPS = 10_000


def group_values(data: Dataset, by: Any) -> LabelArray:
    """From a column's name, or a value for each row."""
    if isinstance(by, str):
        columns = (
            {name: data.X[name] for name in data.X.columns} if is_frame(data.X) else {}
        ) | data.columns
        alike = [name for name in columns if name_key(str(name)) == name_key(by)]
        if not alike:
            raise InputError(f"{data.name}: {unknown('column of the items', by, columns)}")
        by = [cell_text(cell) for cell in columns[by if by in columns else alike[0]].tolist()]
    if np.shape(by) != (len(data.y),):
        raise InputError(
            f"`by` must name a column, or give one value for each of {len(data.y):,} rows."
        )
    values = (
        pd.Series(list(by), dtype=object)
        .fillna("")
        .map(lambda v: v.strip() if isinstance(v, str) else v)
    )
    _check_groups(values.nunique())
    return np.asarray(values)


class Totals(NamedTuple):
    """Of one group's rows, for each class."""

    labels: IntArray
    open_confidence: FloatArray
    """Summed over the rows that no answer has settled."""


def add_totals(
    totals: dict[Any, Totals], pooled: PooledConfidence, groups: LabelArray | None
) -> None:
    q, unsettled = pooled.confidence.shape[1], ~pooled.settled
    for name, rows in _rows_by_group(len(unsettled), groups).items():
        labels, confidence = totals.get(name, (0, 0))
        totals[name] = Totals(
            labels + np.bincount(pooled.labels[rows], minlength=q),
            confidence + pooled.confidence[rows[unsettled[rows]]].sum(axis=0),
        )
    _check_groups(len(totals))


def _check_groups(n: int) -> None:
    if n > _MOST_GROUPS:
        raise InputError(f"Shares can be given for {_MOST_GROUPS:,} groups, not {n:,}.")


def _rows_by_group(n: int, groups: LabelArray | None) -> dict[Any, IntArray]:
    codes, names = pd.factorize(np.zeros(n) if groups is None else groups)
    return {names[code]: rows for code, rows in pd.Series(codes).groupby(codes).indices.items()}


def prevalence_table(
    pooled: PooledConfidence, groups: LabelArray | None, of_all: dict[Any, Totals] | None = None
) -> pd.DataFrame:
    """If the data is an excerpt with all the answered rows, `of_all` is about the whole."""
    classes, members = pooled.fit.labels.classes, _rows_by_group(len(pooled.labels), groups)
    samples, weights = [*samples_of(pooled)], np.zeros(len(pooled.labels))
    for each in samples:
        # In a large file, the rows that the queue has taken away are too few to matter.
        is_even = of_all or not each.is_comparable
        weights[each.rows] = each.weights * (1 if is_even else _share_left_open(pooled, each))
    if not (totals := of_all or {}):
        add_totals(totals, pooled, groups)
    parts, thin = [], []
    uncovered, settled = ~pooled.answers.covered, pooled.settled
    for name, total in totals.items():
        rows, size = members.get(name, np.zeros(0, np.intp)), total.labels.sum()
        estimates = np.full((3, len(classes)), np.nan)
        if weights.any():
            estimates = _counts(pooled, rows, weights, samples, total if of_all else None) / size
        columns = {"class": classes, "counted": _rounded(total.labels / size)}
        columns |= {"share": _rounded(estimates[0]), "low": estimates[1], "high": estimates[2]}
        parts.append(pd.DataFrame(columns if groups is None else {"group": name, **columns}))
        if np.count_nonzero(weights[rows]) < FEWEST_AUDITED and settled[rows].sum() < size:
            thin.append(name)
    if not weights.any():
        wording = (
            "`counted` has the labels' bias, and no error bars. For `share`, `low` and `high`, "
            "draw random rows for a review with --audit 100, and give their answers back."
        )
        note("no-audit", wording)
    elif thin:
        where = "" if groups is None else " in each of {names:*5}"
        wording = "Fewer than {n} rows were audited" + where + ", so the intervals are wide."
        note("few-audited", wording, n=FEWEST_AUDITED, names=thin)
    if weights.any() and (n := int((uncovered & ~settled).sum())):
        wording = "No audit speaks for {n:#row}, so the intervals allow them to be of any class."
        note("unaudited-shares", wording, n=n)
    table = pd.concat(parts, ignore_index=True)
    low, high = np.floor(table["low"] * 1e6) / 1e6, np.ceil(table["high"] * 1e6 - 1e-6) / 1e6
    return table.assign(low=np.minimum(low, table["share"]), high=np.maximum(high, table["share"]))


def _rounded(shares: FloatArray) -> FloatArray:
    """To six decimals, with the sum still 1."""
    return np.diff(np.cumsum(shares).round(6), prepend=0).round(6)


def _share_left_open(pooled: PooledConfidence, sample: Sample) -> FloatArray:
    """For each drawn row, the share of the rows of like risk that the queue has left open."""
    unit, shares = pooled.fit.unit, np.zeros(len(sample.within))
    risk = pooled.risk_before_audit[sample.within]
    order = np.flatnonzero(sample.within)[np.argsort(risk, kind="stable")]
    left, every = (
        uniform_filter1d(1.0 * rows[order], max(len(order) // 25, 25))
        for rows in (~pooled.settled, ~(pooled.settled & np.isin(unit, unit[pooled.audited])))
    )
    shares[order] = (left + 1e-3) / (every + 1e-3)
    return shares[sample.rows]


def _counts(
    pooled: PooledConfidence,
    rows: IntArray,
    weights: FloatArray,
    samples: list[Sample],
    of_all: Totals | None,
) -> FloatArray:
    """The estimate and both ends (3, q). Rows that have an answer count as what it says."""
    confidence, settled = pooled.confidence, pooled.settled[rows]
    parts = [np.tile(confidence[rows[settled]].sum(axis=0), (3, 1))]
    unknown = np.zeros(parts[0].shape)
    strata = [(each.within, each.n_missing) for each in samples] + [(~pooled.answers.covered, 0)]
    for within, n_missing in strata[: 1 if of_all else None]:
        others = rows[within[rows] & ~settled]
        rest, n_rest = confidence[others], effective_rows(pooled, others)
        if of_all and (n_rest := of_all.labels.sum() - settled.sum()):
            rest = np.broadcast_to(of_all.open_confidence / n_rest, (n_rest, confidence.shape[1]))
        if not len(rest):
            continue
        own = rows[within[rows] & (weights[rows] > 0)]
        n_missing = math.ceil(n_missing * within[rows].sum() / within.sum()) if len(own) else 0
        if not all(each.is_comparable for each in samples):
            guesses = np.tile(rest.mean(axis=0), (len(own), 1))
        else:
            guesses = pooled.cross_fitted[own]
        counts = len(rest) * _bounded(pooled, own, guesses, weights[own], n_missing, rest, n_rest)
        if len(own):
            parts.append(counts)
        else:
            unknown += counts
    return np.asarray(summed(parts) + unknown)


def _bounded(
    pooled: PooledConfidence,
    drawn: IntArray,
    guesses: FloatArray,
    weights: FloatArray,
    n_missing: int,
    others: FloatArray,
    n_others: float,
) -> FloatArray:
    """`estimate_shares`, with the skipped and the missing rows at their worst for each end."""
    missing = np.tile(others.mean(axis=0), (n_missing, 1))
    truth, guess = np.r_[pooled.confidence[drawn], missing], np.r_[guesses, missing]
    weights = np.r_[weights, np.full(n_missing, weights.max(initial=0))]
    estimate = estimate_shares(truth, guess, weights, others, n_others)
    is_unknown = np.r_[~pooled.settled[drawn], np.ones(n_missing, bool)][:, None]
    if is_unknown.any():
        allowed = np.r_[pooled.answers.allowed[drawn], np.ones(missing.shape)]
        lowest, highest = (
            estimate_shares(np.where(is_unknown, bound, truth), guess, weights, others, n_others)
            for bound in (0, allowed)
        )
        estimate[1:] = np.minimum(estimate[1], lowest[1]), np.maximum(estimate[2], highest[2])
    return estimate


def estimate_shares(
    truth: FloatArray, guess: FloatArray, weights: FloatArray, others: FloatArray, n_others: float
) -> FloatArray:
    """The classes' shares among `others`, and their 95% intervals (3, q).

    `truth` and `guess` (n, q) are the audited rows' answers and cross-fitted confidence, and
    `others` (m, q) the confidence of the rows that have no answer. Those are worth `n_others`
    independent rows.
    """
    expected = others.mean(axis=0)
    if not len(truth):
        return np.array([expected, 0 * expected, 0 * expected + 1])
    weights = weights / weights.sum()
    n = effective_size(weights)
    centre, worth = weights @ truth, np.full(len(expected), n)
    share = (n * centre + _PULL * expected) / (n + _PULL)
    if n >= FEWEST_AUDITED:
        answered, guessed = truth - centre, guess - weights @ guess
        # The added half row keeps the weight near 0 where the audit says little of it.
        spread = weights @ guessed**2
        power = (weights @ (answered * guessed) / (spread + 0.5 / n)).clip(0, 1)
        share = centre = (centre + power * (expected - weights @ guess)).clip(0, 1)
        variance = (n * weights @ (answered - power * guessed) ** 2 + _UNSEEN_ERRORS) / (n - 2)
        worth *= (share * (1 - share) / variance).clip(1)
    share = share / max(share.sum(), 1e-12)
    low, high = np.transpose([*map(wilson, centre.clip(0, 1), 1 / (1 / worth + 1 / n_others))])
    return np.array([share, np.minimum(low, share), np.maximum(high, share)])
