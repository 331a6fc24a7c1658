"""What is certain: a reviewer's answers, and a rule on groups."""

import numpy as np

from plframe.arrays import FloatArray, IntArray, LabelArray
from plframe.confidence.fit_result import FitResult
from plframe.data import Answers


def constrain(
    proba: FloatArray, fit: FitResult, answers: Answers, groups: IntArray | None = None
) -> FloatArray:
    """Leave no confidence for what an answer rules out, then impose the rule on these `groups`."""
    proba = answers.imposed(proba)
    if fit.rule is None:
        return proba
    return fit.rule.imposed(proba, answers.applied(fit.labels).possible, groups)


def likeliest_labels(
    confidence: FloatArray, fit: FitResult, answers: Answers
) -> tuple[IntArray, LabelArray]:
    """Labels that obey the rule, and the names of the groups that cannot."""
    if fit.rule is None:
        return confidence.argmax(axis=1), np.array([])
    return fit.rule.labels(confidence, answers.applied(fit.labels).possible)
