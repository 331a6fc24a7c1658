"""The finished labels of one fit, and all that a user can make of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from plframe.arrays import FloatArray
from plframe.confidence.pooled import PooledConfidence
from plframe.data import Answers, Dataset
from plframe.data.identity import Identity
from plframe.data.showing import SHOWN_ROWS, as_html, size_of
from plframe.errors import InputError, holding_warnings, listing, recording_warnings, warn
from plframe.io.answers import read_answers
from plframe.io.answers.protection import check_outputs
from plframe.io.answers.reading import listed
from plframe.keywords import AnswerSources, FilePath
from plframe.labelling import summary
from plframe.labelling.doubts import tell_broken_groups
from plframe.labelling.live import Learner
from plframe.labelling.method import Method
from plframe.labelling.prevalence import group_values, prevalence_table
from plframe.labelling.report import labels_page
from plframe.labelling.resolved_rows import ResolvedRows, resolve_rows
from plframe.labelling.results import check_min_confidence
from plframe.labelling.training import train_classifier
from plframe.labelling.voters import rate_voters, require_voters
from plframe.messages import COMMAND
from plframe.model import Model
from plframe.reports.page import check_report
from plframe.review import sheets
from plframe.review.audit import audit_of
from plframe.review.hosting import ReviewServer, check_target, host_review
from plframe.review.queue import Queue, draw, make_queue, new_lines, offered_again, skipped_lines
from plframe.review.session import ReviewSession
from plframe.runtime import write_text
from plframe.runtime.executors import on_cluster
from plframe.store import Store
from plframe.store.adding import add_answers
from plframe.store.dataset_store import DatasetStore
from plframe.store.runs import store_beside
from plframe.summary import Summary


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Resolution:
    """What `resolve` returns. It never changes: `update` and `sign_off` give a new one."""

    rows: ResolvedRows
    method: Method
    dataset_store: DatasetStore | None
    sources: Sequence[Any] = ()
    """The answers as they were given, for a store that is named later."""
    warnings: Sequence[str] = ()

    @property
    def data(self) -> Dataset:
        """The rows."""
        return self.rows.data

    @property
    def pooled(self) -> PooledConfidence:
        return self.rows.pooled

    @property
    def confidence(self) -> FloatArray:
        """Each row's confidence (n, q) in each of `data.y.classes`."""
        return self.pooled.confidence

    @cached_property
    def model(self) -> Model:
        """The classifier that `fit` would give for the same data and answers.

        Unless the labels' own fit serves, it is fitted when it is first asked for.
        """
        fit, given = self.pooled.fit, self.pooled.given
        is_ready = self.rows.fitted and self.method.model.is_whole
        if is_ready and not (given.given.any() or fit.by_names or fit.rule):
            return self.method.model
        method = self.method.anew()
        with recording_warnings(), on_cluster(method.scheduler):
            train_classifier(method.model, self.data, given, method.sample(self.data))
        return method.model

    def update(self, answers: AnswerSources = None) -> Self:
        """A new `Resolution` with these answers too, and with any that the store has gained.

        It does not fit again, and gives what `resolve` would give with all the answers.

        Parameters
        ----------
        answers : path, data frame, Series, mapping, or a list of them, optional
            As for `resolve`. One that conflicts with an earlier one is an error. With a store,
            they are added to it, and such a one replaces the earlier.

        Examples
        --------
        >>> from plframe import resolve
        >>> data = Dataset([[0.0], [0.1], [5.0], [5.1]], [{"a"}, {"a", "b"}, {"b"}, {"a", "b"}])
        >>> first = resolve(data, preset="ipal")
        >>> first.update({1: "b"}).table()["label"][1], first.table()["label"][1]
        ('b', 'a')
        """
        if self.dataset_store is None:
            updated = self.with_answers(read_answers(answers, self.data, self.rows.given))
            return replace(updated, sources=[*self.sources, *listed(answers)])
        dataset_store = self.dataset_store.refreshed()
        add_answers(dataset_store, answers)
        return self.with_store(dataset_store, dataset_store.answers())

    def with_answers(self, given: Answers) -> Self:
        rows = self.rows.with_answers(given)
        tell_broken_groups(rows.pooled)
        return replace(self, rows=rows)

    def with_store(self, dataset_store: DatasetStore, given: Answers) -> Self:
        """Only a class that is new in the store takes a new fit."""
        if dataset_store.data.y.classes.tolist() == self.data.y.classes.tolist():
            return replace(self.with_answers(given), dataset_store=dataset_store)
        fitted = resolve_inputs(self.method.anew(), dataset_store.data, given, dataset_store)
        return replace(self, rows=fitted.rows, method=fitted.method, dataset_store=dataset_store)

    def sign_off(self, min_confidence: float = 0.0, reviewer: str | None = None) -> Self:
        """Make the labels final in the store, and return a `Resolution` that shows them so.

        Later runs keep them, whatever the model then thinks. Only a person's answer changes one.

        Parameters
        ----------
        min_confidence : float
            Rows below this have no label, and are not signed.
        reviewer : str, optional
            Who signs. By default, the login name.
        """
        if self.dataset_store is None:
            raise InputError("Signed labels are kept in a store. Name one with --store.")
        check_min_confidence(min_confidence)
        pooled = self.pooled
        rows, disputed = self.rows.labelled(min_confidence), self.rows.given.disputed
        if disputed is not None and disputed.any():
            wording = "Not signed, as reviewers disagree on them: {n:#row}."
            warn("unsigned", wording, n=int(disputed.sum()))
            rows = rows[~disputed[rows]]
        self.dataset_store.sign(rows, pooled.labels, pooled.guesses, reviewer)
        with holding_warnings():
            stored = self.dataset_store.answers()
        given = replace(self.rows.given, signed=stored.signed, questioned=stored.questioned)
        return self.with_answers(given)

    def table(
        self, min_confidence: float = 0.0, all_classes: bool = False, coverage: float | None = None
    ) -> pd.DataFrame:
        """The data frame that `disambiguate` returns for the same arguments."""
        return self.rows.table(min_confidence, all_classes, coverage)

    def audit(self, min_confidence: float = 0.0) -> dict[str, Any] | None:
        """The accuracy of the labels, answers included, from the audited rows alone.

        Returns `rows`, `accuracy`, its 95% interval from `low` to `high`, and in `of` the number
        of rows that the audit could have drawn. It speaks for those alone. Returns None if no
        row was audited. If audited rows were skipped, `skipped` counts them, and they widen the
        interval until they are answered. Rows that `min_confidence` leaves without a label do
        not count.
        """
        return audit_of(self.pooled, min_confidence)

    def prevalence(self, by: Any = None) -> pd.DataFrame:
        """Each class's share of the rows, as a data frame.

        `counted` is its share of the labels. `share` corrects that by the audit, with a 95%
        interval from `low` to `high`; without an audit those three are NaN.

        Parameters
        ----------
        by : str or array-like of shape (n,), optional
            A column of the data, or a value for each row. Each value then has its own shares, and
            stands in a first column `group`.
        """
        return prevalence_table(self.pooled, None if by is None else group_values(self.data, by))

    def voter_report(self) -> pd.DataFrame:
        """`voter_report` by these labels. An aggregator's `skills_` add a column `skill`."""
        fit = self.pooled.fit
        skills = fit.voters.skills(fit.held_out) if fit.voters else None
        return rate_voters(require_voters(self.data.y), self.confidence, skills)

    def scores(self, min_confidence: float = 0.0) -> dict[str, Any]:
        return summary.of_labels(self.data, self.pooled, min_confidence)

    def summary(self, min_confidence: float = 0.0) -> Summary:
        """What `plframe disambiguate` prints, and as a dict what it prints with `--json`."""
        scores, n = self.scores(min_confidence), len(self.confidence)
        counts = {"rows": n, "abstained": n - len(self.rows.labelled(min_confidence))}
        lines = map(str, (*summary.in_words(scores), summary.next_step(scores, None, 0, n)))
        return Summary(counts | self.method.record(self.data) | scores, "\n".join(lines))

    def write_report(self, path: FilePath, *, by: Any = None, min_confidence: float = 0.0) -> None:
        """Write a page for whoever signs the labels off. `by` is as for `prevalence`."""
        check_report(Path(path))
        check_outputs([Path(path)], self.method.request.files)
        write_text(Path(path), self.report_page(by, min_confidence))

    def report_page(self, by: Any = None, min_confidence: float = 0.0) -> str:
        with holding_warnings():
            shares = self.prevalence(by)
        run = self.method.record(self.data)
        run |= {"command": COMMAND.get(), "warnings": [*dict.fromkeys(self.warnings)]}
        return labels_page(self, shares, min_confidence, run)

    def review(self, audit: int = 0, random_state: int = 0, **columns: Any) -> pd.DataFrame:
        """The unanswered rows as a data frame, with the most rewarding first and a blank `answer`.

        Fill that in for some rows, and give the frame to `update`.

        Parameters
        ----------
        audit : int
            Put this many random rows on top, marked in `audit`, and with the model's guess blank.
            Rows that an earlier audit drew, and that were skipped, come before them.
        random_state : int
            The seed of that draw.
        **columns
            The arguments of `table`.
        """
        return self.rows.sheet(self._queue(audit, random_state), columns)

    def write_review(
        self,
        path: FilePath,
        audit: int = 0,
        random_state: int = 0,
        *,
        escape_formulas: bool = True,
        **columns: Any,
    ) -> None:
        """Write `review` as a table, for `.html` as a page, or for `.json` as Label Studio tasks.

        A file that holds answers is never overwritten.
        """
        sheets.check_review(Path(path), audit)
        queue = self._queue(audit, random_state)
        self.rows.write_queue(queue, Path(path), escape_formulas, columns, bool(self.dataset_store))

    def _queue(self, audit: int, seed: int) -> Queue:
        pooled, identity, dataset_store = self.pooled, Identity(self.data), self.dataset_store
        skipped = skipped_lines(pooled.given, pooled.answers.decided(self.data.y))
        rows, frame = draw(pooled, audit, seed, any_frame=bool(dataset_store))
        population = (
            (dataset_store.identity if dataset_store else identity).name_of(frame) if audit else ""
        )
        drawn = new_lines(pooled, identity, rows, population)
        if dataset_store and drawn:
            dataset_store.add_draw(frame, drawn)
        return make_queue(pooled, [*(offered_again(each, identity) for each in skipped), *drawn])

    def serve(
        self,
        target: float | None = None,
        *,
        audit: int = 0,
        store: FilePath | Store | None = None,
        reviewer: str | None = None,
        port: int | None = None,
        browser: bool = True,
        block: bool | None = None,
    ) -> ReviewServer:
        """Open the live review page on these labels, with no new fit.

        The arguments are those of `plframe.serve`. The answers go into the store that `resolve`
        was given, or else into `store`.
        """
        check_target(target)
        if self.dataset_store and store is not None:
            raise InputError("These labels have a store already, so give no other.")
        kept = (
            self.dataset_store.store
            if self.dataset_store
            else store or store_beside(self.method.request)
        )
        kept = kept if isinstance(kept, Store) else Store(kept)

        def begin(session: ReviewSession) -> None:
            if not self.dataset_store:
                add_answers(DatasetStore.open(kept, self.data), [*self.sources])
            seed = self.method.request.seed
            Learner(session, self.data, self.with_store, target=target, seed=seed).start(audit)

        return host_review(kept, begin, target, reviewer, port, browser, block)

    def _lines(self) -> list[str]:
        classes, sure = self.data.y.classes, self.confidence.max(axis=1)
        counts = pd.Series(classes[self.pooled.labels]).value_counts()
        largest = ", ".join(f"{listing([name])} {n:,}" for name, n in counts[:6].items())
        more = f" and {len(counts) - 6:,} more" if len(counts) > 6 else ""
        answered = int(self.pooled.answers.given.sum())
        return [
            f"Labels: {largest}{more}.",
            f"Mean confidence {sure.mean():.3f}; answered by a reviewer: {answered:,}.",
            *str(self.summary()).splitlines(),
        ]

    def __repr__(self) -> str:
        return "\n".join(
            [f"<Resolution of {self.data.name!r}: {size_of(self.data)}>", *self._lines()]
        )

    def _repr_html_(self) -> str:
        title = f"Labels of {self.data.name}: {size_of(self.data)}"
        head = self.table().head(SHOWN_ROWS)
        return as_html(title, self._lines(), head.drop(columns=head.index.names, errors="ignore"))


def resolve_inputs(
    method: Method,
    data: Dataset,
    given: Answers,
    dataset_store: DatasetStore | None,
    sources: Sequence[Any] = (),
) -> Resolution:
    with recording_warnings() as warnings, on_cluster(method.scheduler):
        method = method.for_data(data)
        rows = resolve_rows(
            method, data, given, method.sample(data), bool(dataset_store and dataset_store.is_live)
        )
    return Resolution(
        rows=rows, method=method, dataset_store=dataset_store, sources=sources, warnings=warnings
    )
