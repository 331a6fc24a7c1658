"""How each answered row was chosen: by an audit, by plframe's queue, or in an unknown way.

Only a draw makes an audit. That a row came from the queue is checked, and not taken on trust,
because people skip rows and fill in only the class that they were looking for. The queue is played
again: as long as the rows at its top have answers, those are the queue's, and what they teach
orders the rest. So the result depends on which rows have answers, and not on how they arrived.
"""

from dataclasses import dataclass

import numpy as np

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.constraints import constrain
from plframe.confidence.fit_result import FitResult
from plframe.confidence.lessons import Examples, Lesson, learn_from_audit, learn_from_queue
from plframe.confidence.limit import moved_towards, safe_strength
from plframe.confidence.priority import queue_priority
from plframe.data import Answers

_LEAST_ANSWERED = 0.7  # of a stretch of the queue
_FEWEST_ROWS = 5
_MOST_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Origins:
    audit: BoolArray
    """The audited rows, less those that a copy's answer would have settled anyway."""
    queue: BoolArray
    unknown: BoolArray
    skipped: FloatArray
    """The confidence in each class (q,), summed over the queue's rows that were passed over."""


def trace_origins(fit: FitResult, given: Answers) -> Origins:
    picked = given.unaudited()
    audit = given.audit & ~picked.with_copies(fit.original, fit.labels).given
    queue, skipped = _replay_queue(fit, given, audit)
    # Among many other answers, a few will stand at the top of the queue by chance.
    too_few = queue.sum() < max(_FEWEST_ROWS, picked.given.sum() / 2)
    if too_few or _avoids_a_class(given.allowed[queue], skipped):
        queue = np.zeros_like(queue)
    return Origins(audit, queue, picked.given & ~queue, skipped)


def _avoids_a_class(allowed: BoolArray, skipped: FloatArray) -> bool:
    """Whether several skipped rows seem to be of a class that no answer allows."""
    return bool((skipped[~allowed.any(axis=0)] >= _FEWEST_ROWS).any())


def _replay_queue(fit: FitResult, given: Answers, audit: BoolArray) -> tuple[BoolArray, FloatArray]:
    """The answered rows that the queue would have asked about, and the skipped rows' confidence."""
    picked = given.unaudited().given
    queue, skipped = np.zeros_like(picked), np.zeros(fit.labels.shape[1])
    has_terms = fit.similarity is not None or fit.labels.ballots is not None
    if picked.sum() < _FEWEST_ROWS or not has_terms or (fit.from_nothing and not fit.by_names):
        return queue, skipped
    answered = given.with_copies(fit.original, fit.labels).given
    is_first_copy = fit.original == np.arange(len(picked))
    waiting = picked | (~answered & is_first_copy & fit.in_sample)
    # A sample cannot show every skipped row. Between two of its rows, all others may have been.
    skipped += (fit.sampling_weight - 1) * fit.confidence[picked].mean(axis=0)
    lesson = Lesson()
    for _ in range(_MOST_ROUNDS):
        so_far = given.only(queue | audit).with_copies(fit.original, fit.labels)
        taught = lesson.apply(fit.confidence, fit)
        heeded = moved_towards(
            fit.confidence, taught, safe_strength(fit, taught, queue, so_far.given)
        )
        stretch = _answered_stretch(fit, _priority(fit, so_far, taught, heeded), waiting, picked)
        if not stretch.any() and audit.any():  # The queue may have come after the audit.
            of_audit = learn_from_audit(Examples.of(fit, heeded, given.allowed, audit))
            priority = _priority(
                fit, so_far, of_audit.apply(taught, fit), of_audit.apply(heeded, fit)
            )
            stretch = _answered_stretch(fit, priority, waiting, picked)
        queue |= stretch & picked
        waiting &= ~stretch
        skipped += fit.sampling_weight * fit.confidence[stretch & ~picked].sum(axis=0)
        if not stretch.any() or not (waiting & picked).any():
            break
        lesson = learn_from_queue(Examples.of(fit, fit.confidence, given.allowed, queue), skipped)
    return queue, skipped


def _priority(
    fit: FitResult, so_far: Answers, taught: FloatArray, heeded: FloatArray
) -> FloatArray:
    """As `PooledConfidence.priority` was at that time."""
    suspected = constrain(taught, fit, so_far)
    confidence = suspected if heeded is taught else constrain(heeded, fit, so_far)
    return queue_priority(fit, so_far, suspected, confidence.argmax(axis=1)).round(9)


def _answered_stretch(
    fit: FitResult, priority: FloatArray, waiting: BoolArray, picked: BoolArray
) -> BoolArray:
    """The `waiting` rows at the top of the queue, down to where too few of them are `picked`."""
    rows = np.flatnonzero(waiting)
    rows = rows[np.argsort(-priority[rows], kind="stable")]
    gain, loss = 1 - _LEAST_ANSWERED, _LEAST_ANSWERED * fit.sampling_weight
    surplus = np.cumsum(np.where(picked[rows], gain, -loss))
    # Tied rows come in the file's order, which may be sorted by class. They count all or none.
    surplus[:-1][np.diff(priority[rows]) == 0] = 0
    stretch = np.zeros_like(picked)
    stretch[rows[: np.argmax(np.r_[0, surplus])]] = True
    return stretch
