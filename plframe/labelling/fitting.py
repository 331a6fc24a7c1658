"""The job `fit`: a classifier for new rows."""

import shlex
from typing import Any, TypeVar, Unpack, overload

from sklearn.base import BaseEstimator

from plframe.errors import counted, note, recording_warnings
from plframe.io import save_model
from plframe.io.answers.protection import check_outputs
from plframe.keywords import AnswerSources, DataSource, FilePath, JobKeywords, Request
from plframe.labelling.inputs import (
    input_files,
    load_inputs,
    open_large_data,
    store_path,
    tell_what_was_read,
)
from plframe.labelling.method import Method
from plframe.labelling.outputs import as_path, check_contents, check_store
from plframe.labelling.training import train_classifier
from plframe.messages import on_command_line
from plframe.model import Model
from plframe.runtime.executors import on_cluster
from plframe.store import Store
from plframe.summary import Summary

Estimator = TypeVar("Estimator", bound=BaseEstimator)


class _FitKeywords(JobKeywords, total=False):
    answers: AnswerSources
    scheduler: str | None
    store: FilePath | Store | None
    fit_rows: int | None


@overload
def fit(
    data: DataSource, model: None = None, *, output: None = None, **options: Unpack[_FitKeywords]
) -> Model: ...
@overload
def fit(
    data: DataSource, model: Estimator, *, output: None = None, **options: Unpack[_FitKeywords]
) -> Estimator: ...
@overload
def fit(
    data: DataSource,
    model: BaseEstimator | None = None,
    *,
    output: FilePath,
    **options: Unpack[_FitKeywords],
) -> Summary: ...
def fit(
    data: DataSource,
    model: BaseEstimator | None = None,
    *,
    output: FilePath | None = None,
    answers: AnswerSources = None,
    scheduler: str | None = None,
    store: FilePath | Store | None = None,
    fit_rows: int | None = None,
    **options: Unpack[JobKeywords],
) -> BaseEstimator | Summary:
    """Fit a classifier as `plframe fit` does, and return it.

    Unlike the classifier's own `fit`, this takes a reviewer's answers and keeps the data's
    taxonomy. Audited rows make its prediction sets conformal, and a `Notice` says how often it is
    right on them when they are held out.

    Parameters
    ----------
    data, model, answers, scheduler, store, fit_rows, **options
        As for `resolve`.
    output : path, optional
        Save the classifier there, and return a `Summary` in its place.

    Examples
    --------
    >>> from plframe import Dataset
    >>> data = Dataset([[0.0], [0.1], [5.0], [5.1]], [{"a", "b"}, {"a"}, {"b"}, {"b"}])
    >>> fit(data, preset="ipal", answers={0: "b"}).transduction_.tolist()
    ['b', 'a', 'b', 'b']
    """
    method = Method.of(model, Request.of(data, options), fit_rows=fit_rows, scheduler=scheduler)
    path = as_path(output)
    check_outputs([path], input_files(method, answers))
    check_store(store_path(store), [path])
    large = open_large_data(method, answers, {"store": store})
    rows, given = (large.held, large.given) if large else load_inputs(method, answers, store)[:2]
    check_contents([path], rows)
    tell_what_was_read(rows)
    if large:
        large.tell()
    with recording_warnings(), on_cluster(scheduler):
        audit = train_classifier(method.model, rows, given, None if large else method.sample(rows))
    method.explain(rows)
    if path is None:
        return method.model if model is None else model
    save_model(method.model, path)
    if on_command_line():
        note(
            "next",
            "To label a file or a folder of new rows: plframe predict {model} NEW.csv",
            model=shlex.quote(str(path)),
        )
    n, classes = len(method.model.confidence_), method.model.classes_.tolist()
    values: dict[str, Any] = {"output": str(path), "rows": n, "classes": classes}
    text = f"Wrote {path}, fitted on {counted(n, 'row')} and {counted(len(classes), 'class')}."
    return Summary(values | method.record(rows) | {"held_out": audit}, text)
