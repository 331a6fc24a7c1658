"""Resolving the labels of the rows that a model is fitted on."""

from dataclasses import replace
from typing import Any

import numpy as np

from plframe.arrays import BoolArray
from plframe.confidence.prediction_sets import check_coverage
from plframe.confidence.teaching import Taught
from plframe.data import NO_LABELS, Answers, CandidateSets, Dataset, Votes
from plframe.data.copies import originals
from plframe.errors import note, warn
from plframe.io.answers import read_answers
from plframe.labelling.inspection import tell_blind_spots
from plframe.labelling.resolution import Resolution, resolution
from plframe.labelling.results import check_min_confidence
from plframe.labelling.voters import tell_voter_doubts
from plframe.model import AutoPartialLabelClassifier, Model, Training, as_model, as_resolver
from plframe.model.fitting import can_place_names, fit_dataset, make_views, views_of_nothing
from plframe.model.pipelines import last_step
from plframe.model.sampling import sample_of, tell_sample
from plframe.model.training import seed_from
from plframe.model.uncertainty import take_audit
from plframe.runtime import using_threads
from plframe.runtime.executors import on_cluster
from plframe.store.link import Link

_PLAUSIBLE = 0.1  # of a row's best class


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
    store: Any = None,
    fit_rows: int | None = None,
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
    store : path or Store, optional
        Use the answers and the signed labels in this file, and add `answers` to it.
    fit_rows : int, optional
        Fit on a sample of this many rows, which keeps the rare classes. The fitted model resolves
        each of the others within its own candidates.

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
        data,
        model,
        answers=answers,
        check_outside=check_outside,
        scheduler=scheduler,
        store=store,
        fit_rows=fit_rows,
    )
    return resolved.table(min_confidence, all_classes, coverage)


def resolve(
    data: Dataset | Votes,
    model: Any = None,
    *,
    answers: Any = None,
    check_outside: bool = True,
    scheduler: str | None = None,
    store: Any = None,
    fit_rows: int | None = None,
) -> Resolution:
    """Fit once, for a table, a review, an audit, and any number of later answers.

    Parameters
    ----------
    data, model, check_outside, scheduler, store, fit_rows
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
    data, given, link = gathered(data, answers, store)
    sample = sampled(data, model, fit_rows)
    with on_cluster(scheduler):
        return resolution_of(
            data, model, given, link, check_outside, sample, must_fit=model is not None
        )


def sampled(data: Dataset, model: Any, fit_rows: int | None) -> BoolArray | None:
    """The rows to fit on, or None for all."""
    if fit_rows is None:
        return None
    seed = seed_from(0 if model is None else as_model(model).random_state)
    sample = sample_of(data.y, fit_rows, seed)
    if sample is None or not data.X.shape[1] or data.y.say_nothing:
        return None
    tell_sample(int(sample.sum()), len(sample))
    return sample


def resolution_of(
    data: Dataset,
    model: Any,
    given: Answers,
    link: Link | None,
    check_outside: bool,
    sample: BoolArray | None = None,
    must_fit: bool = False,
) -> Resolution:
    """Where there are no labels, `auto` leaves the answers to the pool, which learns more from
    few. It is then fitted only if the caller `must_fit` it."""
    model = as_resolver(AutoPartialLabelClassifier(impute=True) if model is None else model)
    original = originals(data.X)
    _with_copies(given, original, data)
    # The audit must judge labels that did not know its answers, so those teach the pool alone.
    seen = given.unaudited().with_copies(original, data.y)
    answered = replace(data, candidates=seen.applied(data.y))
    pooling = isinstance(model, Model) and (model.chooses or not seen.given.any())
    with using_threads(model.n_jobs):
        if from_nothing := data.y.say_nothing and pooling:
            views = views_of_nothing(model, data, seen)
            if must_fit and data.X.shape[1]:
                fit_dataset(model, answered)
        else:
            # An audited row stays as the others are, so that it stands for them.
            sample = None if sample is None else sample | given.unaudited().given
            views = make_views(model, data, seen, given, check_outside, sample)
        taught = Taught(views, given, original)
        resolved = resolution(data, taught, link)
    if not from_nothing:
        if not views.by_names:  # Names tell apart what the sets do not.
            tell_blind_spots(answered)
        tell_voter_doubts(data, resolved.confidence)
    elif views.by_names and not given.given.any():
        warn(
            "names-alone",
            "The labels rest on the classes' names alone, so their confidence is unchecked.",
        )
    elif not (given.given.any() or (link and link.is_live)):
        warn("no-labels", NO_LABELS)
    if n := int(taught.doubted.sum()):
        wording = "The model now doubts {n:#signed label}. They stand, and come first in a review."
        note("doubted", wording, n=n)
    return resolved


def fit(
    data: Dataset,
    model: Any = None,
    *,
    answers: Any = None,
    scheduler: str | None = None,
    store: Any = None,
    fit_rows: int | None = None,
) -> Any:
    """Fit a classifier as `plframe fit` does, and return it.

    Unlike the classifier's own `fit`, this takes a reviewer's answers and keeps the data's
    taxonomy. Audited rows make its prediction sets conformal.

    Parameters
    ----------
    data, model, answers, scheduler, store, fit_rows
        As for `resolve`.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> data = Dataset([[0.0], [0.1], [5.0], [5.1]], [{"a", "b"}, {"a"}, {"b"}, {"b"}])
    >>> fit(data, PartialLabelClassifier(), answers={0: "b"}).transduction_.tolist()
    ['b', 'a', 'b', 'b']
    """
    model = AutoPartialLabelClassifier(impute=True) if model is None else model
    ours, (data, given, _) = as_model(model), gathered(data, answers, store)
    if data.folds is not None:
        warn("folds-unused", "The model is fitted on every row, those of the test folds too.")
    if (sample := sampled(data, ours, fit_rows)) is not None:
        if data.group_rule:  # A rule speaks of whole groups.
            sample = np.isin(groups := np.asarray(data.groups), groups[sample])
        data, given = data.take(rows := np.flatnonzero(sample | given.given)), given.take(rows)
    if knows_more := bool(data.group_rule or can_place_names(ours, data)):
        # The model itself knows nothing of rules or names. It learns from what they resolve.
        with on_cluster(scheduler):
            first = resolution_of(data, ours, given, None, check_outside=False)
        likely = first.confidence >= _PLAUSIBLE * first.confidence.max(axis=1, keepdims=True)
        sets = CandidateSets.from_votes(first.confidence * likely, data.y.classes)
        data = replace(
            data
            if data.group_rule in (None, "same")
            else replace(data, groups=None, group_rule=None),
            candidates=sets,
        )
    elif given.given.any():
        data = replace(
            data, candidates=_with_copies(given, originals(data.X), data).applied(data.y)
        )
    with on_cluster(scheduler):
        fit_dataset(ours, data)
        if given.audit.any():
            held_out = ours.held_out_proba(Training(data.X, data.y, data.groups))
            take_audit(last_step(ours), held_out, given)
    if not knows_more:
        tell_blind_spots(data)
        tell_voter_doubts(data, ours.confidence_)
    return model


def gathered(data: Dataset, answers: Any, store: Any) -> tuple[Dataset, Answers, Link | None]:
    """The data, with any class that only the store names, and all the answers."""
    if store is None:
        return data, read_answers(answers, data), None
    link = store if isinstance(store, Link) else Link(store, data)
    if isinstance(answers, Answers):
        return link.data, answers, link
    link.add(answers)
    return link.data, link.answers(), link


def _with_copies(given: Answers, original: Any, data: Dataset) -> Answers:
    answers = given.with_copies(original, data.y)
    if n := int(answers.given.sum() - given.given.sum()):
        note("answered-copies", "The answers also settle {n:#row} with the same features.", n=n)
    return answers
