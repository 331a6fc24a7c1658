"""Resolving the labels of the rows that a model is fitted on."""

from typing import Any

from plframe.arrays import BoolArray
from plframe.confidence.prediction_sets import check_coverage
from plframe.confidence.steps import pool_answers
from plframe.data import Answers, Dataset, Votes
from plframe.errors import holding_warnings
from plframe.io.answers import read_answers
from plframe.labelling.doubts import tell_doubts
from plframe.labelling.resolution import Resolution
from plframe.labelling.results import check_min_confidence
from plframe.labelling.training import train_classifier
from plframe.model import AutoPartialLabelClassifier, as_model, as_resolver
from plframe.model.fitting import run_slow_steps
from plframe.model.pipelines import last_step
from plframe.model.sampling import sample_rows, tell_sample
from plframe.model.training import seed_from
from plframe.model.uncertainty import take_audit
from plframe.runtime import using_threads
from plframe.runtime.executors import on_cluster
from plframe.store.link import Link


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
        One of ours, or a pipeline that ends in one. By default, `auto`. It is fitted in place, on
        the given labels alone; `fit` makes a classifier that has learnt from the answers too.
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
    data, given, link = load_answers(data, answers, store)
    sample = choose_sample(data, model, fit_rows)
    with on_cluster(scheduler):
        resolved = resolve_rows(data, model, given, link, check_outside, sample)
        if model is not None and data.y.say_nothing and data.X.shape[1]:
            with holding_warnings():  # The answers are its only labels.
                train_classifier(as_model(model), data, given)
    return resolved


def choose_sample(data: Dataset, model: Any, fit_rows: int | None) -> BoolArray | None:
    """The rows to fit on, or None for all."""
    if fit_rows is None:
        return None
    seed = seed_from(0 if model is None else as_model(model).random_state)
    sample = sample_rows(data.y, fit_rows, seed)
    if sample is None or not data.X.shape[1] or data.y.say_nothing:
        return None
    tell_sample(int(sample.sum()), len(sample))
    return sample


def resolve_rows(
    data: Dataset,
    model: Any,
    given: Answers,
    link: Link | None,
    check_outside: bool,
    sample: BoolArray | None = None,
) -> Resolution:
    """The slow steps and then the fast ones. `sample` is the rows to fit on."""
    model = as_resolver(AutoPartialLabelClassifier(impute=True) if model is None else model)
    with using_threads(model.n_jobs):
        for_audit = bool(given.audit.any())
        fitted, result = run_slow_steps(model, data, sample, check_outside, for_audit)
        pooled = pool_answers(result, given)
    if result.held_out is not None:
        take_audit(last_step(model), result.held_out, given)
    tell_doubts(data, pooled, is_live=bool(link and link.is_live))
    return Resolution(data, pooled.confidence, pooled, link, fitted)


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
    data, given, _ = load_answers(data, answers, store)
    with on_cluster(scheduler):
        train_classifier(as_model(model), data, given, choose_sample(data, model, fit_rows))
    return model


def load_answers(data: Dataset, answers: Any, store: Any) -> tuple[Dataset, Answers, Link | None]:
    """The data, with any class that only the store names, and all the answers."""
    if store is None:
        return data, read_answers(answers, data), None
    link = store if isinstance(store, Link) else Link(store, data)
    if isinstance(answers, Answers):
        return link.data, answers, link
    link.add(answers)
    return link.data, link.answers(), link
