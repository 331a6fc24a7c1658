"""Resolving every row's label: the jobs `resolve` and `disambiguate`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO, Unpack, overload

import pandas as pd
from sklearn.base import BaseEstimator

from plframe.data.copies import originals
from plframe.errors import InputError, Notice, holding_warnings, recording_warnings, tell
from plframe.io import write_table
from plframe.io.answers.protection import check_outputs
from plframe.io.answers.reading import listed
from plframe.io.writing import check_table_format
from plframe.keywords import AnswerSources, DataSource, FilePath, JobKeywords, Request
from plframe.labelling.block_resolver import BlockResolver
from plframe.labelling.doubts import tell_unvoted_labels
from plframe.labelling.inputs import (
    Inputs,
    input_files,
    load_inputs,
    open_large_data,
    store_path,
    tell_what_was_read,
)
from plframe.labelling.large_data import LargeData
from plframe.labelling.method import Method
from plframe.labelling.outputs import (
    as_path,
    check_columns,
    check_contents,
    check_result_format,
    check_store,
    deliver,
)
from plframe.labelling.prevalence import group_values
from plframe.labelling.report import voters_page
from plframe.labelling.resolution import Resolution, resolve_inputs
from plframe.labelling.resolved_rows import resolve_rows
from plframe.labelling.summary import errors_in_words, in_words, next_step, of_errors
from plframe.labelling.training import train_classifier
from plframe.labelling.voters import require_voters
from plframe.reports.page import check_report
from plframe.review import sheets
from plframe.review.errors import ErrorCounts
from plframe.review.queue import check_audit
from plframe.review.tasks import config_path, is_tasks
from plframe.runtime import write_text
from plframe.runtime.executors import on_cluster
from plframe.store import Store
from plframe.summary import Summary


def resolve(
    data: DataSource,
    model: BaseEstimator | None = None,
    *,
    answers: AnswerSources = None,
    check_outside: bool = True,
    scheduler: str | None = None,
    store: FilePath | Store | None = None,
    fit_rows: int | None = None,
    **options: Unpack[JobKeywords],
) -> Resolution:
    """Fit once, for a table, a review, an audit, and any number of later answers.

    Parameters
    ----------
    data : data frame, path, Dataset or Votes
        The rows. A pandas or Polars frame is read as its file would be.
    model : classifier, optional
        One of ours, or a pipeline that ends in one. By default, `auto`. It is fitted in place, on
        the given labels alone; `Resolution.model` has learnt from the answers too.
    answers : path, data frame, Series, mapping, or a list of them, optional
        A reviewer's answers, which are final. Each is a class, a set of them, or "not CLASS". A
        Series is matched by the frame's index. A file or frame has `answer`, the id column or
        `input_row`, and optionally `audit`. A mapping's keys are ids, the frame's index, or if
        there is neither, row numbers counting from 0. A key that could mean two rows is an error.
    check_outside : bool
        Look for rows whose features point outside their candidates. For any model but `auto` it
        costs five more fits.
    scheduler : str, optional
        The address of a Dask scheduler on which to encode text and pictures.
    store : path or Store, optional
        Use the answers and the signed labels in this file, and add `answers` to it.
    fit_rows : int, optional
        Fit on a sample of this many rows, which keeps the rare classes.
    **options
        Any of the command's flags for reading or for the method, such as `annotators="llm_*"` or
        `preset="ipal"`; and `ambiguate`, `random_state` and `n_jobs`.

    Examples
    --------
    >>> pets = pd.DataFrame({"mass": [4, 4.5, 30, 31], "labels": ["cat", "", "dog", "cat|dog"]})
    >>> resolve(pets, preset="ipal").table()["label"].tolist()
    ['cat', 'cat', 'dog', 'dog']
    """
    method = Method.of(model, Request.of(data, options), check_outside, fit_rows, scheduler)
    with recording_warnings():
        return _resolved(method, load_inputs(method, answers, store), answers)


def _resolved(method: Method, inputs: Inputs, answers: Any) -> Resolution:
    tell_what_was_read(inputs.data)
    resolved = resolve_inputs(method, *inputs, sources=listed(answers))
    if method.is_users_model and inputs.data.y.say_nothing and inputs.data.X.shape[1]:
        with holding_warnings():  # The answers are its only labels.
            train_classifier(method.model, inputs.data, inputs.given)
    return resolved


class _DisambiguateKeywords(JobKeywords, total=False):
    min_confidence: float
    all_classes: bool
    check_outside: bool
    answers: AnswerSources
    coverage: float | None
    scheduler: str | None
    store: FilePath | Store | None
    fit_rows: int | None
    review: FilePath | None
    audit: int
    sign_off: bool
    prevalence: FilePath | None
    by: str | None
    voter_report: FilePath | None
    report: FilePath | None
    escape_formulas: bool


@overload
def disambiguate(
    data: DataSource,
    model: BaseEstimator | None = None,
    *,
    output: None = None,
    **options: Unpack[_DisambiguateKeywords],
) -> pd.DataFrame: ...
@overload
def disambiguate(
    data: DataSource,
    model: BaseEstimator | None = None,
    *,
    output: FilePath | TextIO,
    **options: Unpack[_DisambiguateKeywords],
) -> Summary: ...
def disambiguate(
    data: DataSource,
    model: BaseEstimator | None = None,
    *,
    output: FilePath | TextIO | None = None,
    min_confidence: float = 0.0,
    all_classes: bool = False,
    check_outside: bool = True,
    answers: AnswerSources = None,
    coverage: float | None = None,
    scheduler: str | None = None,
    store: FilePath | Store | None = None,
    fit_rows: int | None = None,
    review: FilePath | None = None,
    audit: int = 0,
    sign_off: bool = False,
    prevalence: FilePath | None = None,
    by: str | None = None,
    voter_report: FilePath | None = None,
    report: FilePath | None = None,
    escape_formulas: bool = True,
    **options: Unpack[JobKeywords],
) -> pd.DataFrame | Summary:
    """Resolve every row's label, as `plframe disambiguate` does, and return the table.

    Its columns are the id, if any, `label`, `confidence`, `runner_up`, `runner_up_confidence`,
    `candidates`, `outside`, `error_probability` and `suggested_label`. To go on working with the
    same fit, use `resolve`.

    Parameters
    ----------
    data, model, answers, check_outside, scheduler, store, fit_rows, **options
        As for `resolve`.
    output : path or stream, optional
        Write the table there, and return a `Summary` in its place. With `fit_rows`, a large file
        is then worked on in blocks.
    min_confidence : float
        Leave the label empty below this confidence. With a taxonomy, also add a column
        `fallback`: the most specific name that is sure enough.
    all_classes : bool
        Add a column `confidence:CLASS` for every class.
    coverage : float, optional
        Add a column `set`: classes that hold the truth this often.
    review, prevalence, voter_report, report : path, optional
        Further files to write: the rows to check, the classes' shares, each voter's rating, and a
        page about the labels.
    audit : int
        Add this many random rows to the `review`.
    sign_off : bool
        Make the labels final in the `store`.
    by : str, optional
        Give the shares for each value of this column.
    escape_formulas : bool
        As for `write_table`.

    Examples
    --------
    >>> from plframe import Dataset
    >>> data = Dataset([[0.0], [0.1], [5.0], [5.1]], [{"a"}, {"a", "b"}, {"b"}, {"a", "b"}])
    >>> disambiguate(data, preset="ipal")["label"].tolist()
    ['a', 'a', 'b', 'b']
    """
    method = Method.of(model, Request.of(data, options), check_outside, fit_rows, scheduler)
    check_columns(min_confidence, coverage)
    wanted = _Wanted(
        output=as_path(output) or output,
        columns={
            "min_confidence": min_confidence,
            "all_classes": all_classes,
            "coverage": coverage,
        },
        review=as_path(review),
        audit=audit,
        sign_off=sign_off,
        prevalence=as_path(prevalence),
        by=by,
        voter_report=as_path(voter_report),
        report=as_path(report),
        escape_formulas=escape_formulas,
        inputs=input_files(method, answers),
    )
    wanted.check(store_path(store))
    others = {"store": store, "report": report, "voter_report": voter_report}
    with recording_warnings(), on_cluster(scheduler):
        if output is not None and (large := open_large_data(method, answers, others, audit)):
            return _in_blocks(method, large, wanted)
        return _in_memory(method, load_inputs(method, answers, store), answers, wanted)


@dataclass(frozen=True, kw_only=True)
class _Wanted:
    """All that one call of `disambiguate` is to write."""

    output: Any
    columns: dict[str, Any]
    review: Path | None
    audit: int
    sign_off: bool
    prevalence: Path | None
    by: str | None
    voter_report: Path | None
    report: Path | None
    escape_formulas: bool
    inputs: list[Path]

    @property
    def files(self) -> list[Path | None]:
        config = config_path(self.review) if self.review and is_tasks(self.review) else None
        pages = self.prevalence, self.voter_report, self.report
        return [as_path(self.output), self.review, config, *pages]

    def check(self, store: Path | None) -> None:
        check_report(self.report)
        if self.sign_off and not store:
            raise InputError("Signed labels are kept in a store. Name one with --store.")
        check_store(store, self.files)
        if self.review:
            sheets.check_review(self.review, self.audit)
        elif self.audit:
            raise InputError("--audit adds rows to a review. Name its file with --review.")
        if self.by and not (self.prevalence or self.report):
            raise InputError("--by splits the class shares. Name their file with --prevalence.")
        check_outputs(self.files, self.inputs)
        check_result_format(as_path(self.output), self.inputs)
        if self.prevalence:
            check_table_format(self.prevalence)
        if self.voter_report:
            check = check_report if sheets.is_page(self.voter_report) else check_table_format
            check(self.voter_report)

    def deliver(self, tables: Any) -> Summary:
        least = self.columns["min_confidence"]
        return deliver(tables, self.output, self.inputs, self.escape_formulas, least)

    def summary(
        self, delivered: Summary, record: dict[str, Any], scores: dict[str, Any]
    ) -> Summary:
        step = next_step(scores, self.review, self.audit, delivered["rows"])
        lines = map(str, (delivered, *in_words(scores), step))
        return Summary(delivered | record | scores, "\n".join(filter(None, lines)))


def _in_memory(method: Method, inputs: Inputs, answers: Any, wanted: _Wanted) -> Any:
    data, least, escape = inputs.data, wanted.columns["min_confidence"], wanted.escape_formulas
    check_contents(wanted.files, data)
    if wanted.audit:
        answered = inputs.given.with_copies(originals(data.X), data.y).given
        check_audit(wanted.audit, int((~answered).sum()))
    if wanted.by:
        group_values(data, wanted.by)
    if wanted.voter_report:
        require_voters(data.y)

    resolved = _resolved(method, inputs, answers)
    if wanted.sign_off:
        resolved = resolved.sign_off(least)
    table = resolved.table(**wanted.columns)
    tell_unvoted_labels(resolved.pooled)
    if wanted.review:
        seed = method.request.seed
        resolved.write_review(
            wanted.review, wanted.audit, seed, escape_formulas=escape, **wanted.columns
        )
    if wanted.prevalence:
        write_table(resolved.prevalence(wanted.by), wanted.prevalence, escape_formulas=escape)
    if wanted.voter_report and sheets.is_page(wanted.voter_report):
        write_text(wanted.voter_report, voters_page(data, resolved.voter_report()))
    elif wanted.voter_report:
        write_table(resolved.voter_report(), wanted.voter_report, escape_formulas=escape)
    if wanted.report:
        resolved.write_report(wanted.report, by=wanted.by, min_confidence=least)
    if wanted.output is None:
        if resolved.pooled.fit.errors and (resolved.pooled.outside >= 0).any():
            _tell_changes(resolved)
        return table
    return wanted.summary(
        wanted.deliver([table]), resolved.method.record(data), resolved.scores(least)
    )


def _tell_changes(resolved: Resolution) -> None:
    """A table alone would not show that labels were overwritten."""
    for line in errors_in_words(of_errors(resolved.pooled, ErrorCounts.of(resolved.pooled))):
        if line.kind == "changed":
            tell(line, Notice)


def _in_blocks(method: Method, large: LargeData, wanted: _Wanted) -> Summary:
    if wanted.by:
        group_values(large.held, wanted.by)
    tell_what_was_read(large.held)
    large.tell()
    held = resolve_rows(method, large.held, large.given, large.in_sample)
    least, escape = wanted.columns["min_confidence"], wanted.escape_formulas
    blocks = BlockResolver(large, held, method.model.schema_, least, wanted.by)
    delivered = wanted.deliver(blocks.tables(wanted.columns, partial(check_contents, wanted.files)))
    if wanted.review:
        blocks.write_review(
            wanted.review, wanted.audit, method.request.seed, escape, wanted.columns
        )
    if wanted.prevalence:
        write_table(blocks.prevalence(), wanted.prevalence, escape_formulas=escape)
    return wanted.summary(delivered, method.record(large.held), blocks.summary())
