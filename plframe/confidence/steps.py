"""The steps that make a confidence, in order.

The slow steps run once, in `model/fitting.py`, and never see an answer. Their `FitResult` is the
features, the given labels and the classes' names, combined. The fast steps are here.
"""

import numpy as np

from plframe.confidence.constraints import constrain
from plframe.confidence.fit_result import FitResult
from plframe.confidence.lessons import (
    Examples,
    learn_from_audit,
    learn_from_queue,
    learn_from_unknown,
)
from plframe.confidence.origins import trace_origins
from plframe.confidence.pooled import Lessons, PooledConfidence
from plframe.data import Answers


def pool_answers(fit: FitResult, given: Answers) -> PooledConfidence:
    """Learn from the answers, and then impose them."""
    origins, allowed = trace_origins(fit, given), given.allowed
    proba = fit.confidence

    of_queue = learn_from_queue(Examples.of(fit, proba, allowed, origins.queue), origins.skipped)
    proba = of_queue.apply(proba, fit)

    of_unknown = learn_from_unknown(Examples.of(fit, proba, allowed, origins.unknown))
    proba = of_unknown.apply(proba, fit)

    # The audit comes last, so that it also judges what the other answers have taught.
    before_audit = proba
    of_audit = learn_from_audit(Examples.of(fit, proba, allowed, origins.audit))
    proba = of_audit.apply(proba, fit)

    answers = given.with_copies(fit.original, fit.labels)
    confidence = constrain(proba, fit, answers)
    lessons = Lessons(of_queue, of_unknown, of_audit)
    return PooledConfidence(fit, given, answers, origins.audit, lessons, before_audit, confidence)


def carry_over(lessons: Lessons, fit: FitResult, given: Answers) -> PooledConfidence:
    """The same steps for a block of a large file, with lessons that were learnt on other rows."""
    before_audit = lessons.of_unknown.apply(lessons.of_queue.apply(fit.confidence, fit), fit)
    confidence = constrain(lessons.of_audit.apply(before_audit, fit), fit, given)
    no_audit = np.zeros(len(confidence), bool)
    return PooledConfidence(fit, given, given, no_audit, lessons, before_audit, confidence)
