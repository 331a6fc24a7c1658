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
from plframe.confidence.limit import heeded, safe_strength
from plframe.confidence.origins import trace_origins
from plframe.confidence.pooled import Lessons, PooledConfidence
from plframe.data import Answers


def pool_answers(fit: FitResult, given: Answers) -> PooledConfidence:
    """Learn from the answers, and then impose them."""
    fit, given = fit.as_drawn(given.as_drawn), given.within_sets(fit.labels)
    origins, allowed = trace_origins(fit, given), given.allowed
    answers = given.with_copies(fit.original, fit.labels)

    queued = Examples.of(fit, fit.confidence, allowed, origins.queue)
    of_queue = learn_from_queue(queued, origins.skipped)
    taught = of_queue.apply(fit.confidence, fit)

    of_unknown = learn_from_unknown(Examples.of(fit, taught, allowed, origins.unknown))
    taught = of_unknown.apply(taught, fit)

    strength = safe_strength(fit, taught, given.unaudited().given, answers.given)
    before_audit = heeded(fit, taught, strength)

    # The audit comes last, so that it also judges what the other answers have taught.
    of_audit = learn_from_audit(Examples.of(fit, before_audit, allowed, origins.audit))
    confidence = constrain(of_audit.apply(before_audit, fit), fit, answers)

    lessons = Lessons(of_queue, of_unknown, strength, of_audit)
    return PooledConfidence(
        fit, given, answers, origins.audit, lessons, taught, before_audit, confidence
    )


def carry_over(lessons: Lessons, fit: FitResult, given: Answers) -> PooledConfidence:
    """The same steps for a block of a large file, with lessons that were learnt on other rows."""
    taught = lessons.of_unknown.apply(lessons.of_queue.apply(fit.confidence, fit), fit)
    before_audit = heeded(fit, taught, lessons.strength)
    confidence = constrain(lessons.of_audit.apply(before_audit, fit), fit, given)
    no_audit = np.zeros(len(confidence), bool)
    return PooledConfidence(fit, given, given, no_audit, lessons, taught, before_audit, confidence)
