"""Training the classifier that is saved, on all that is known of the rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from plframe.arrays import BoolArray
from plframe.confidence.label_noise import mended
from plframe.confidence.pooled import PooledConfidence
from plframe.confidence.steps import pool_answers
from plframe.confidence.vote_model import VoteModel
from plframe.data import Answers, CandidateSets, Dataset
from plframe.data.copies import originals
from plframe.errors import note, warn
from plframe.labelling.doubts import tell_broken_groups, tell_settled_copies
from plframe.labelling.inspection import tell_blind_spots
from plframe.labelling.voters import tell_voter_doubts
from plframe.model.fitting import fit_dataset, run_slow_steps, training_of
from plframe.model.names import logits_from_names
from plframe.model.pipelines import last_step
from plframe.model.uncertainty import take_audit
from plframe.registry import spec_of
from plframe.review.audit import wilson
from plframe.runtime import using_threads

_PLAUSIBLE = 0.1  # of a row's best class
_POOR = 0.7
_HELD_OUT = (
    "From the features alone, the classifier is right on {accuracy:.1%} of {rows:#audited row} "
    "that it was not fitted on (95% interval {low:.1%} to {high:.1%})."
)
_POOR_TFIDF = (
    "From the words alone, the classifier gets only {share:.0%} of the labels of texts that it has "
    "not seen. Try --encoder sentence, which needs far fewer texts."
)


def train_classifier(
    model: Any, data: Dataset, given: Answers, sample: BoolArray | None = None
) -> dict[str, Any] | None:
    """Fit `model` on the labels as the answers leave them. The answered rows join the `sample`.

    Returns its held-out accuracy on the audited rows, if there are any.
    """
    if data.folds is not None:
        warn("folds-unused", "The model is fitted on every row, those of the test folds too.")
    if sample is not None:
        if data.group_rule:  # A rule speaks of whole groups.
            groups = np.asarray(data.groups)
            sample = np.isin(groups, groups[sample])
        rows = np.flatnonzero(sample | given.given)
        data, given = data.take(rows), given.take(rows)
    if data.group_rule or logits_from_names(model, data) is not None:
        # A classifier knows nothing of rules or names. It learns from the labels that they resolve.
        data = replace(data, candidates=_resolved_sets(model, data, given))
        fit_dataset(model, data)
    elif given.given.any() and _mends_labels(model, data):
        data = _fit_on_mended(model, data, given)
        tell_blind_spots(data)
    else:
        data = replace(data, candidates=_answered_sets(data, given))
        fit_dataset(model, data)
        tell_blind_spots(data)
        tell_voter_doubts(data, model.confidence_)
    audited = given.audit & given.settled
    if not (audited.any() or (model.chooses and _uses_tfidf(model))):
        return None
    held_out = model.held_out_proba(training_of(data))
    take_audit(last_step(model), held_out, given)
    predicted = held_out.argmax(axis=1)
    if not audited.any():
        labelled = ~data.y.mask.all(axis=1)
        agrees = (predicted == model.confidence_.argmax(axis=1))[labelled]
        _suggest_sentence(model, agrees)
        return None
    right = given.allowed[audited, predicted[audited]]
    low, high = wilson(right.mean(), len(right))
    found = {"rows": len(right), "accuracy": float(right.mean()), "low": low, "high": high}
    note("held-out", _HELD_OUT, **found)
    _suggest_sentence(model, right)
    return found


def _mends_labels(model: Any, data: Dataset) -> bool:
    voters = VoteModel.of(model, data.y, 0)
    if data.y.say_nothing or model.miss_rate == 0:
        return False
    if model.chooses:
        return voters.are_plain_labels if voters else bool(model.miss_rate or data.y.votes is None)
    return bool(model.miss_rate) and not voters


def _fit_on_mended(model: Any, data: Dataset, given: Answers) -> Dataset:
    """The answers help to mend the other labels, and must not be doubted themselves. So one fit
    resolves the labels, and a second one takes those as they are."""
    pooled, inner = _pooled(model, data, given), last_step(model)
    noise, miss_rate = inner.label_noise_, inner.miss_rate
    tell_settled_copies(given, pooled.answers)
    answered = pooled.answers.applied(CandidateSets(data.y.mask, data.y.classes))
    sets = CandidateSets(mended(answered.mask, pooled.confidence), data.y.classes)
    data = replace(data, candidates=sets)
    try:
        inner.miss_rate = 0.0
        fit_dataset(model, data)
    finally:
        inner.miss_rate = miss_rate
    inner.label_noise_ = noise
    return data


def _uses_tfidf(model: Any) -> bool:
    encoders = model.encoding_.encoders.values()
    return any(spec_of("encoder", each).partition(":")[0].endswith("tfidf") for each in encoders)


def _suggest_sentence(model: Any, right: BoolArray) -> None:
    if len(right) and right.mean() < _POOR and _uses_tfidf(model):
        warn("poor-tfidf", _POOR_TFIDF, share=float(right.mean()))


def _pooled(model: Any, data: Dataset, given: Answers) -> PooledConfidence:
    with using_threads(model.n_jobs):
        _, result = run_slow_steps(model, data, None, check_outside=False, for_audit=False)
        return pool_answers(result, given)


def _resolved_sets(model: Any, data: Dataset, given: Answers) -> CandidateSets:
    pooled = _pooled(model, data, given)
    tell_broken_groups(pooled)
    confidence = pooled.confidence
    plausible = confidence >= _PLAUSIBLE * confidence.max(axis=1, keepdims=True)
    return CandidateSets.from_votes(confidence * plausible, data.y.classes)


def _answered_sets(data: Dataset, given: Answers) -> CandidateSets:
    if not given.given.any():
        return data.y
    answers = given.with_copies(originals(data.X), data.y)
    tell_settled_copies(given, answers)
    return answers.applied(data.y)
