"""Audited answers teach, and so must not vouch for themselves: each is judged without its own."""

import numpy as np
import pandas as pd

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.constraints import constrain
from plframe.confidence.fit_result import FitResult
from plframe.confidence.lessons import Examples, learn_from_audit
from plframe.data import Answers

_FOLDS = 10


def cross_fit_audit(
    fit: FitResult, before_audit: FloatArray, answers: Answers, audited: BoolArray
) -> FloatArray:
    """The confidence of the `audited` rows, each by a lesson from the other folds of them."""
    fold = np.full(len(audited), -1)
    # In the order of the draw, so that to sort the data changes nothing.
    drawn = [
        each.row
        for each in sorted(answers.drawn, key=lambda e: (e.sequence, e.place))
        if each.row >= 0 and audited[each.row]
    ]
    rows = np.array([*dict.fromkeys([*drawn, *np.flatnonzero(audited).tolist()])], np.intp)
    fold[rows] = pd.factorize(fit.unit[rows])[0] % _FOLDS
    result = before_audit[audited]
    for each in np.unique(fold[audited]):
        held = fold == each
        lesson = learn_from_audit(Examples.of(fit, before_audit, answers.allowed, audited & ~held))
        if fit.rule is None:
            result[held[audited]] = lesson.apply(before_audit[held], fit, np.flatnonzero(held))
            continue
        groups = np.unique(fit.rule.of_row[held])
        members = np.flatnonzero(np.isin(fit.rule.of_row, groups))
        proba = before_audit.copy()
        proba[members] = lesson.apply(proba[members], fit, members)
        result[held[audited]] = constrain(proba, fit, answers.only(~held), groups)[held]
    return result
