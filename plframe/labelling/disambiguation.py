"""Resolving the labels of the rows that a model is fitted on."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from plframe.arrays import BoolArray, FloatArray
from plframe.data import Answers, Dataset, Votes
from plframe.data.copies import originals
from plframe.errors import PlframeWarning, note, warn
from plframe.io.answers import read_answers
from plframe.labelling.doubt import misses
from plframe.labelling.inspection import tell_blind_spots
from plframe.labelling.resolution import Resolution
from plframe.labelling.results import check_min_confidence
from plframe.labelling.voters import tell_voter_doubts
from plframe.model import AutoPartialLabelClassifier, Poll, Training, as_model, as_resolver
from plframe.model.calibration import Correction
from plframe.model.prediction_sets import FEWEST_AUDITED, check_coverage
from plframe.runtime import using_threads
from plframe.runtime.executors import on_cluster

_FEWEST_TO_CALIBRATE = 20


def disambiguate(
    data: Dataset | Votes,
    model: Any = None,
    *,
    min_confidence: float = 0.0,
    all_classes: bool = False,
    check_outside: bool = True,
    answers: Any = None,
    coverage: float | None = None,
    scheduler: str | None = None,
) -> Any:
    """Resolve every row's label, and return a data frame.

    The columns are the id, if any, `label`, `confidence`, `runner_up`, `runner_up_confidence`,
    `candidates` and `outside`. The last names a class that is not a candidate, where the
    features, judged out of fold, point firmly to it, or to which the row has moved. For a review
    or an audit of the same fit, use `resolve`.

    Parameters
    ----------
    data : Dataset or Votes
        The rows to resolve. Votes with no features need only the model's aggregator.
    model : classifier, optional
        One of ours, or a pipeline that ends in one. It is fitted in place. By default, `auto`.
    min_confidence : float
        Leave the label empty below this confidence. With a taxonomy, also add a column
        `fallback`: the most specific name that is sure enough.
    all_classes : bool
        Add a column `confidence:CLASS` for every class.
    check_outside : bool
        Whether to add `outside`. For any model but `auto` it costs five more fits.
    answers : path, data frame, mapping, or a list of them, optional
        A reviewer's answers, as for `resolve`. They add a column `answered`.
    coverage : float, optional
        Add a column `set`: classes that hold the truth this often.
    scheduler : str, optional
        The address of a Dask scheduler on which to encode text and pictures.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> data = Dataset([[0.0], [0.1], [5.0], [5.1]], [{"a"}, {"a", "b"}, {"b"}, {"a", "b"}])
    >>> disambiguate(data, PartialLabelClassifier())["label"].tolist()
    ['a', 'a', 'b', 'b']
    """
    check_min_confidence(min_confidence)
    if coverage is not None:
        check_coverage(coverage)
    resolved = resolve(
        data, model, answers=answers, check_outside=check_outside, scheduler=scheduler
    )
    return resolved.table(min_confidence, all_classes, coverage)


def resolve(
    data: Dataset | Votes,
    model: Any = None,
    *,
    answers: Any = None,
    check_outside: bool = True,
    scheduler: str | None = None,
) -> Resolution:
    """Resolve every row's label once, for a table, a review and an audit.

    Parameters
    ----------
    data, model, check_outside, scheduler
        As for `disambiguate`.
    answers : path, data frame, mapping, or a list of them, optional
        A reviewer's answers, which are final. A file or frame has the id column or `input_row`,
        `answer`, and optionally `audit`. A mapping goes from ids, or from row numbers counting
        from 0 if there are no ids, to answers: a class, a set of them, or "not CLASS".

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> data = Dataset([[0.0], [0.1], [5.0], [5.1]], [{"a"}, {"a", "b"}, {"b"}, {"a", "b"}])
    >>> resolved = resolve(data, PartialLabelClassifier(), answers={0: "b"})
    >>> resolved.table()["label"][0], len(resolved.review())
    ('b', 3)
    """
    if isinstance(data, Votes):
        data = Dataset(None, data, ids=data.items, id_name="item")
    model = as_resolver(AutoPartialLabelClassifier(impute=True) if model is None else model)
    original, given = originals(data.X), read_answers(answers, data)
    answers = _with_copies(given, original, data)
    # The audit must judge the very labels that are written, so its answers do not teach.
    teaching = given.only(~given.audit).with_copies(original, data.y)
    taught = replace(data, candidates=teaching.applied(data.y))
    with on_cluster(scheduler), using_threads(model.n_jobs):
        unaided, held_out, chance, outside = _fitted(taught, model, teaching, check_outside)
        risk = 1 - unaided.max(axis=1) * (1 - chance)
        unaided = teaching.imposed(_recalibrated(data, model, given, unaided, answers.given))
        if held_out is not None and given.audit.any():
            model.take_audit(held_out, given)
    confidence = answers.imposed(unaided)
    tell_blind_spots(taught)
    tell_voter_doubts(data, confidence)
    if check_outside:
        best = confidence.argmax(axis=1)
        outside = np.where(answers.given, -1, outside)
        outside = np.where(data.y.mask[np.arange(len(best)), best], outside, best)
    flags = outside if check_outside else None
    return Resolution(data, confidence, model, answers, unaided, held_out, risk, flags, original)


def fit(
    data: Dataset, model: Any = None, *, answers: Any = None, scheduler: str | None = None
) -> Any:
    """Fit a classifier as `plframe fit` does, and return it.

    Unlike the classifier's own `fit`, this takes a reviewer's answers and keeps the data's
    taxonomy. Audited rows make its prediction sets conformal.

    Parameters
    ----------
    data, model, answers, scheduler
        As for `resolve`.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> data = Dataset([[0.0], [0.1], [5.0], [5.1]], [{"a", "b"}, {"a"}, {"b"}, {"b"}])
    >>> fit(data, PartialLabelClassifier(), answers={0: "b"}).transduction_.tolist()
    ['b', 'a', 'b', 'b']
    """
    model = AutoPartialLabelClassifier(impute=True) if model is None else model
    given, ours = read_answers(answers, data), as_model(model)
    if data.folds is not None:
        warn("folds-unused", "The model is fitted on every row, those of the test folds too.")
    if given.given.any():
        data = replace(
            data, candidates=_with_copies(given, originals(data.X), data).applied(data.y)
        )
    with on_cluster(scheduler):
        ours.fit_dataset(data)
        if given.audit.any():
            ours.take_audit(ours.held_out_proba(Training(data.X, data.y, data.groups)), given)
    tell_blind_spots(data)
    tell_voter_doubts(data, ours.confidence_)
    return model


def _with_copies(given: Answers, original: Any, data: Dataset) -> Answers:
    answers = given.with_copies(original, data.y)
    if n := int(answers.given.sum() - given.given.sum()):
        note("answered-copies", "The answers also settle {n:#row} with the same features.", n=n)
    return answers


def _confidence(data: Dataset, model: Any) -> FloatArray:
    if isinstance(data.y, Votes) and not data.X.shape[1]:
        return (model.poll(data.y) or Poll(data.y, model.aggregator)).posterior()
    return np.asarray(model.fit_dataset(data).confidence_)


def _fitted(data: Dataset, model: Any, answers: Answers, check_outside: bool) -> tuple[Any, ...]:
    """Confidence, held-out probabilities, each set's chance of missing, and a class if it does."""
    confidence, sets = answers.imposed(_confidence(data, model)), data.y
    held_out, chance, outside = None, 0.0, np.full(len(sets), -1)
    if check_outside and data.X.shape[1]:
        # With votes as evidence, the confidence has weighed the features already.
        as_evidence = bool(model.poll(sets)) and not model.fence
        held_out = model.held_out_proba(Training(data.X, sets, data.groups))
        if not as_evidence:
            chances, outside = misses(model.encoded(data.X), sets.mask, confidence, held_out)
            chance = chances * sets.mask[np.arange(len(sets)), confidence.argmax(axis=1)]
    return confidence, held_out, chance, outside


def _recalibrated(
    data: Dataset, model: Any, answers: Answers, unaided: FloatArray, seen: BoolArray
) -> FloatArray:
    """Each answer is compared with a confidence that did not know it.

    Unless the audit is large enough alone, that takes one more fit, without any answers.
    """
    rows, before = answers.audit, unaided
    if rows.sum() < FEWEST_AUDITED and (answers.given & ~rows).sum() >= _FEWEST_TO_CALIBRATE:
        with warnings.catch_warnings(action="ignore", category=PlframeWarning):
            blind = _confidence(data, as_resolver(clone(getattr(model, "estimator", model))))
        before, picked = np.where(rows[:, None], unaided, blind), answers.given & ~rows
        rows = rows | _unbiased(picked, seen, blind.max(axis=1))
    if rows.sum() < _FEWEST_TO_CALIBRATE:
        return unaided
    note("recalibrated", "The confidence is recalibrated on {n:#answer}.", n=int(rows.sum()))
    return Correction.fit(before, rows, answers.allowed, answers.audit).apply(unaided)


def _unbiased(picked: BoolArray, seen: BoolArray, confidence: FloatArray) -> BoolArray:
    """Of a queue's rows, those so low in this confidence that few rows like them were passed over.

    The others came in later rounds, because answers had cast doubt on them. They would make it
    look far too sure. `seen` also has the audited rows, and the copies of answered ones.
    """
    low = confidence <= np.quantile(confidence, seen.mean())
    if low[picked].mean() <= seen.mean() + 0.2:
        return picked  # They did not come from a queue.
    order = np.argsort(confidence, kind="stable")
    last = order[np.argmax(np.cumsum(seen[order] - 0.8))]
    return np.asarray(picked & (confidence <= confidence[last]))
