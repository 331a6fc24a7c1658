"""Rules on groups of rows, as a constraint on their confidence.

A labelling of a group has the product of its rows' probabilities if it obeys the rule, and none if
not. Each row's marginal is exact for a small group, by dynamic programming over subsets. A large
one takes belief propagation, whose cost is linear (Williams & Lau, 2014).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray
from plframe.data import CandidateSets

_MOST_EXACT = 8  # things whose subsets are enumerated
_MOST_STEPS = 200
_BARRED = 1e6
_TINY = 1e-9


def marginals(rule: str, proba: FloatArray, required: BoolArray) -> FloatArray:
    """Of one group's rows (k, q), which can obey the rule. `complete` needs the `required`
    classes."""
    if rule == "same":
        with np.errstate(divide="ignore"):
            return np.tile(softmax(np.log(proba).sum(axis=0)), (len(proba), 1))
    result = proba.copy()
    if rule == "distinct":
        used = np.asarray(proba.any(axis=0))
        if len(proba) > _MOST_EXACT or used.sum() > _MOST_STEPS:
            return _propagated(proba, used, at_most_one=True)
        # Each class takes one row, or none.
        result[:, used] = _covering(proba[:, used].T, np.ones(used.sum()), repeats=False)[0].T
    elif not required.any():
        return result
    elif required.sum() > _MOST_EXACT or len(proba) > _MOST_STEPS:
        return _propagated(proba, required, at_most_one=False)
    else:
        rest = proba[:, ~required].sum(axis=1)
        result[:, required], passing = _covering(proba[:, required], rest, repeats=True)
        result[:, ~required] *= (passing / rest.clip(1e-300))[:, None]
    return result


@cache
def _subsets(m: int, repeats: bool) -> tuple[IntArray, FloatArray]:
    """For each subset of m things and each thing: the subset with it, and whether it may be
    taken."""
    subsets, bits = np.arange(2**m)[:, None], 1 << np.arange(m)
    return subsets | bits, 1.0 * (repeats | (subsets & bits == 0))


def _covering(
    taking: FloatArray, passing: FloatArray, repeats: bool
) -> tuple[FloatArray, FloatArray]:
    """Each step takes one of m things, with these weights, or passes. By the end all must be taken.

    Gives each step's chance of taking each thing, and of passing.
    """
    (steps, m), (after, may) = taking.shape, _subsets(taking.shape[1], repeats)
    backward = np.zeros((steps + 1, 2**m))
    backward[-1, -1] = 1
    for step in reversed(range(steps)):
        ahead = backward[step + 1]
        total = (ahead[after] * may) @ taking[step] + passing[step] * ahead
        backward[step] = total / total.max()
    forward, chances = np.eye(1, 2**m)[0], np.empty((steps, m + 1))
    for step, ahead in enumerate(backward[1:]):
        moves = forward[:, None] * may * taking[step]
        chances[step] = *(moves * ahead[after]).sum(axis=0), passing[step] * forward @ ahead
        forward = np.bincount(after.ravel(), moves.ravel(), 2**m) + passing[step] * forward
        forward /= forward.max()
    chances /= chances.sum(axis=1, keepdims=True)
    return chances[:, :-1], chances[:, -1]


def _propagated(proba: FloatArray, classes: BoolArray, at_most_one: bool) -> FloatArray:
    """Each of these classes tells each row by what factor to change its odds of having it."""
    own, rest = proba[:, classes], proba[:, ~classes].sum(axis=1, keepdims=True)
    factors = np.ones(own.shape)
    for _ in range(100):
        weighted = own * factors
        odds = own / (weighted.sum(axis=1, keepdims=True) - weighted + rest).clip(1e-12)
        if at_most_one:
            wanted = 1 / (1 + (odds.sum(axis=0) - odds).clip(0))
        else:
            lacking = np.log1p(odds)
            wanted = -1 / np.expm1(lacking - lacking.sum(axis=0)).clip(-1, -1e-12)
        change, factors = np.abs(np.log(wanted / factors)).max(), np.sqrt(factors * wanted)
        if change < 1e-3:
            break
    result = proba.copy()
    result[:, classes] *= factors
    return np.asarray(result / result.sum(axis=1, keepdims=True))


def labels_under(rule: str, proba: FloatArray, required: BoolArray) -> IntArray | None:
    """A group's likeliest labels that obey the rule, or None if there are none."""
    cost = np.where(proba > 0, -np.log(proba.clip(1e-300)), _BARRED)
    if rule == "same":
        common = cost.sum(axis=0)
        return np.full(len(proba), common.argmin()) if common.min() < _BARRED else None
    labels, classes = cost.argmin(axis=1), np.flatnonzero(required | (rule == "distinct"))
    extra = (cost - cost.min(axis=1, keepdims=True))[:, classes]
    rows, places = linear_sum_assignment(extra)
    needed = len(proba) if rule == "distinct" else len(classes)
    if len(rows) < needed or (extra[rows, places] > _BARRED / 2).any():
        return None
    labels[rows] = classes[places]
    return np.asarray(labels)


@dataclass(frozen=True, eq=False)
class GroupRule:
    rule: str
    names: LabelArray
    of_row: IntArray
    members: list[IntArray]
    required: BoolArray
    """For each group, its labels: the candidates of those of its rows that have a label."""

    @classmethod
    def of(cls, rule: str, groups: LabelArray, sets: CandidateSets) -> Self:
        codes, names = pd.factorize(groups)
        members = [*pd.Series(codes).groupby(codes).indices.values()]
        labelled = _labelled_rows(sets, codes)
        required = np.array([sets.mask[rows[labelled[rows]]].any(axis=0) for rows in members])
        return cls(rule, np.asarray(names), codes, members, required)

    def _each(
        self, proba: FloatArray, possible: BoolArray, groups: IntArray | None
    ) -> Iterator[tuple[int, IntArray, FloatArray]]:
        for group in range(len(self.members)) if groups is None else groups.tolist():
            rows = self.members[group]
            own = proba[rows] + _TINY * possible[rows]
            yield group, rows, own / own.sum(axis=1, keepdims=True)

    def imposed(
        self, proba: FloatArray, possible: BoolArray, groups: IntArray | None = None
    ) -> FloatArray:
        """The confidence under the rule, in these groups. One that cannot obey it stays as it
        is."""
        result, shares = proba.copy(), proba.mean(axis=0) + 1 / len(proba)
        for group, rows, own in self._each(proba, possible, groups):
            if labels_under(self.rule, own, self.required[group]) is not None:
                # Each row's confidence holds the classes' shares, which one label must count once.
                once = shares ** (1 / len(rows) - 1) if self.rule == "same" else 1
                result[rows] = marginals(self.rule, own * once, self.required[group])
        return result

    def labels(self, confidence: FloatArray, possible: BoolArray) -> tuple[IntArray, LabelArray]:
        """Labels that obey the rule, and the names of the groups that cannot."""
        labels, broken = confidence.argmax(axis=1), []
        for group, rows, own in self._each(confidence, possible, None):
            found = labels_under(self.rule, own, self.required[group])
            if found is None:
                broken.append(group)
            else:
                labels[rows] = found
        return np.asarray(labels), self.names[broken]


def _labelled_rows(sets: CandidateSets, groups: IntArray) -> BoolArray:
    """A set of all the classes may list them, or mean that nothing is known. A file tells which.
    Sets made in Python are taken to list them, where all of a group's rows have such a set."""
    rules_out = np.asarray(~sets.mask.all(axis=1))
    if sets.ballots:
        return rules_out | sets.voted
    if sets.blank is not None:
        return ~sets.blank
    whole_group_lists_all = np.bincount(groups, rules_out)[groups] == 0
    return np.asarray(rules_out | (whole_group_lists_all & rules_out.any()))
