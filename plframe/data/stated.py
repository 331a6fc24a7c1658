"""Votes that come with a probability: a confidence in one label, or a whole distribution."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray
from plframe.data.ballots import Ballots, count_ballots
from plframe.errors import InputError, note, warn

_MOST_TOTAL = 1.06  # Stated numbers are rounded, and models add them up badly.
_FEW = 0.05

Where = Callable[[int], str]


def as_probabilities(values: FloatArray, percent: BoolArray, where: Where) -> FloatArray:
    """From probabilities, percentages or natural logarithms. NaN stays. `percent` marks a `%`."""
    plain = np.where(percent, np.nan, values)
    known, logs, large = ~np.isnan(plain), plain < 0, plain > 1

    def refuse(rows: BoolArray, why: str) -> None:
        if rows.any():
            raise InputError(f"{where(int(rows.argmax()))}: {values[rows][0]:g} {why}.")

    refuse((values > 100) | (percent & (values < 0)), "is neither a probability nor a percentage")
    if logs.sum() > (plain > 0).sum():
        refuse(plain > 0, "is above 0, where the other rows hold log probabilities")
        note("log-probabilities", "The probabilities are read as natural logarithms.")
        return np.asarray(np.where(percent, values / 100, np.exp(plain)))
    refuse(logs, "is below 0, where the other rows hold probabilities")
    fractions = (plain > 0) & (plain < 1)
    if not large.any():
        return np.where(percent, values / 100, values)
    if large.sum() < _FEW * known.sum() + 1 and fractions.any():
        refuse(large, "is above 1, where the other rows hold probabilities")
    if not (np.nanmax(plain) > 10 or percent.any()):
        refuse(large, "could be a percentage, or a mark on a scale. Give probabilities from 0 to 1")
    # A small percentage is mostly one entry of a distribution. A confidence such as 0.9 is not.
    if (doubtful := (plain >= 0.5) & (plain < 1)).sum() > (fractions & ~doubtful).sum():
        refuse(doubtful, "could be a probability, or a percentage as in other rows. Use one scale")
    note("percentages", "The probabilities are read as percentages.")
    return values / 100


def stated_ballots(
    item: IntArray,
    voter: IntArray,
    said: IntArray,
    answers: BoolArray,
    probability: FloatArray,
    names: tuple[LabelArray, LabelArray],
    where: Where,
) -> Ballots:
    """A voter's rows on one item are one vote, for the likeliest. `names` are items and voters."""
    shape, q = (len(names[0]), len(names[1]) or 1), answers.shape[1]
    keys = item.astype(np.int64) * shape[1] + voter if len(names[1]) else np.arange(len(item))
    _, first, vote = np.unique(keys, return_index=True, return_inverse=True)
    if not len(names[1]) and _is_one_distribution(item, said, probability):
        _, first, vote = np.unique(item, return_index=True, return_inverse=True)
    rows = pd.DataFrame({"vote": vote, "said": said})
    if (again := rows.duplicated().to_numpy()).any():
        raise InputError(f"{where(int(again.argmax()))}: this voter gave this item's label twice.")
    blank, lengths = np.isnan(probability), np.bincount(vote)
    if (gap := blank & (np.bincount(vote, blank) < lengths)[vote]).any():
        raise InputError(f"{where(int(gap.argmax()))} is empty, beside other labels that have one.")
    probability = np.where(blank, 1 / lengths[vote], probability)
    totals = np.bincount(vote, probability)
    _check_totals(np.asarray(totals, np.float64), first, where)
    probability = probability / totals.clip(1)[vote]
    most = pd.Series(probability).groupby(vote).max().to_numpy()
    top, sizes = probability >= most[vote] - 1e-9, answers.sum(axis=1)[said]

    def by_vote(weights: FloatArray) -> sparse.csr_array:
        table = sparse.csr_array((weights, (vote, said)), (len(first), len(answers)))
        return table @ sparse.csr_array(answers.astype(float))

    # A tie is a vote for the set of the tied labels.
    chosen, tied = said[top][np.unique(vote[top], return_index=True)[1]], np.bincount(vote, top) > 1
    chosen[tied] = len(answers) + np.arange(tied.sum())
    sets = np.vstack([answers, by_vote(1.0 * top)[tied].toarray() > 0])
    cast = item[first], voter[first], chosen, sets, shape
    sure, stated = np.bincount(vote, probability * top), ~blank[first]
    _doubt_meaning(sure[stated & (lengths == 1)] * q < sizes[first][stated & (lengths == 1)])

    listed = by_vote(np.ones(len(vote))).minimum(1)
    unlisted = q - listed.sum(axis=1)
    totals = totals.clip(1e-12, 1)
    rest = np.where(unlisted > 0, (1 - totals) / unlisted.clip(1), 0)
    given = by_vote((probability + 1e-12) / sizes / np.where(unlisted > 0, 1, totals)[vote])
    to_items = sparse.csr_array(
        (np.ones(len(first)), (item[first], np.arange(len(first)))), (shape[0], len(first))
    )
    soft = (to_items @ (given - listed.multiply(rest[:, None]))).toarray() + (to_items @ rest)[
        :, None
    ]
    odds = np.log((sure + 0.02) / (1.02 - sure.clip(0, 1)))
    usual = pd.Series(np.where(stated, odds, np.nan)).groupby(voter[first]).transform("mean")
    sureness = count_ballots(*cast, np.where(stated, odds - usual, 0.0)).counts
    return replace(count_ballots(*cast), stated=soft.clip(0), sureness=sureness)


def _is_one_distribution(item: IntArray, said: IntArray, probability: FloatArray) -> bool:
    """Whether rows with no voter can be one voter's."""
    repeats = pd.DataFrame({"item": item, "said": said}).duplicated().any()
    return bool(
        not repeats and np.bincount(item, np.nan_to_num(probability, nan=1)).max() <= _MOST_TOTAL
    )


def _check_totals(totals: FloatArray, first: IntArray, where: Where) -> None:
    if not (over := totals > _MOST_TOTAL).any():
        return
    place, total = where(int(first[over].min())), totals[over][first[over].argmin()]
    found = f"{place}: this voter's probabilities for this item add up to {total:.3g}."
    if over.mean() > _FEW:
        raise InputError(f"{found} They must add up to 1 or less.")
    wording = "{found} Such sums are scaled to 1, in {n:#vote}."
    warn("probability-sum", wording, found=found, n=int(over.sum()))


def _doubt_meaning(below_chance: BoolArray) -> None:
    if below_chance.sum() > _FEW * len(below_chance):
        wording = (
            "In {n:#vote} the label is given less probability than a blind guess has. The column "
            "may be the chance of one class, whatever the label. The labels count as given, and an "
            "audit will show what the numbers are worth."
        )
        warn("probability-meaning", wording, n=int(below_chance.sum()))
