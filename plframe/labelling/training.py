"""Training the classifier that is saved, on all that is known of the rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from plframe.arrays import BoolArray
from plframe.confidence.steps import pool_answers
from plframe.data import Answers, CandidateSets, Dataset
from plframe.data.copies import originals
from plframe.errors import warn
from plframe.labelling.doubts import tell_broken_groups, tell_settled_copies
from plframe.labelling.inspection import tell_blind_spots
from plframe.labelling.voters import tell_voter_doubts
from plframe.model.fitting import fit_dataset, run_slow_steps, training_of
from plframe.model.names import logits_from_names
from plframe.model.pipelines import last_step
from plframe.model.uncertainty import take_audit
from plframe.runtime import using_threads

_PLAUSIBLE = 0.1  # of a row's best class


def train_classifier(
    model: Any, data: Dataset, given: Answers, sample: BoolArray | None = None
) -> None:
    """Fit `model` on the labels as the answers leave them. The answered rows join the `sample`."""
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
    else:
        data = replace(data, candidates=_answered_sets(data, given))
        fit_dataset(model, data)
        tell_blind_spots(data)
        tell_voter_doubts(data, model.confidence_)
    if given.audit.any():
        take_audit(last_step(model), model.held_out_proba(training_of(data)), given)


def _resolved_sets(model: Any, data: Dataset, given: Answers) -> CandidateSets:
    with using_threads(model.n_jobs):
        _, result = run_slow_steps(model, data, None, check_outside=False, for_audit=False)
        pooled = pool_answers(result, given)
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
