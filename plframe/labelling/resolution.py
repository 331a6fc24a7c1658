"""The finished labels of one fit, and all that can be made of them."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.pooled import PooledConfidence
from plframe.confidence.prediction_sets import Thresholds, check_coverage, truth_odds
from plframe.confidence.steps import carry_over, pool_answers
from plframe.data import Answers, Dataset
from plframe.data.identity import places_of, positions_in
from plframe.errors import InputError, Notice, holding_warnings, tell
from plframe.io.answers import read_answers
from plframe.io.set_cells import set_cells
from plframe.labelling.doubts import tell_broken_groups
from plframe.labelling.fallback import fallback_names
from plframe.labelling.prevalence import group_values, prevalence_table
from plframe.labelling.results import (
    check_min_confidence,
    class_columns,
    label_columns,
    result_table,
)
from plframe.labelling.voters import rate_voters, require_voters
from plframe.model.fitting import FittedModel
from plframe.review import sheets
from plframe.review.audit import audit_of
from plframe.review.cards import page_content
from plframe.review.queue import Queue, make_queue
from plframe.review.tasks import is_tasks, write_tasks
from plframe.runtime import using_threads
from plframe.store.link import Link


@dataclass(frozen=True, eq=False)
class Resolution:
    """What `resolve` returns.

    Attributes
    ----------
    data : Dataset
        The rows.
    confidence : ndarray of shape (n, q)
        Each row's confidence in each of `data.y.classes`.
    """

    data: Dataset
    confidence: FloatArray
    _pooled: PooledConfidence
    _link: Link | None = None
    _fitted: FittedModel | None = None
    _whole: "Resolution | None" = None
    """For a block of a large file: the rows that are held, which decide what all blocks share."""

    @property
    def pooled(self) -> PooledConfidence:
        return self._pooled

    @property
    def link(self) -> Link | None:
        return self._link

    def of_block(self, data: Dataset, places: IntArray) -> "Resolution":
        """For the rows at these places of a large file, of which this one holds an excerpt."""
        assert self._fitted is not None
        answers = self._pooled.answers.moved(positions_in(places_of(self.data)[0], places))
        with using_threads(self._fitted.model.n_jobs):
            result = self._fitted.result_for(data, places)
            pooled = carry_over(self._pooled.lessons, result, answers)
        return Resolution(data, pooled.confidence, pooled, _whole=self)

    def update(self, answers: Any) -> "Resolution":
        """A new `Resolution` with these answers too, and with no refit. This one stays as it is.

        It gives what `resolve` would give with all the answers.

        Parameters
        ----------
        answers : path, data frame, mapping, or a list of them
            As for `resolve`. One that conflicts with an earlier one is an error. With a store,
            they are added to it, and such a one replaces the earlier.

        Examples
        --------
        >>> from plframe import PartialLabelClassifier, labelling
        >>> data = Dataset([[0.0], [0.1], [5.0], [5.1]], [{"a"}, {"a", "b"}, {"b"}, {"a", "b"}])
        >>> first = labelling.resolve(data, PartialLabelClassifier())
        >>> first.update({1: "b"}).table()["label"][1], first.table()["label"][1]
        ('b', 'a')
        """
        if self._link is None or isinstance(answers, Answers):
            given = read_answers(answers, self.data, self._pooled.given)
        else:
            self._link.add(answers)
            given = self._link.answers()
        with using_threads(None):
            pooled = pool_answers(self._pooled.fit, given)
        tell_broken_groups(pooled)
        return replace(self, confidence=pooled.confidence, _pooled=pooled)

    def sign_off(self, min_confidence: float = 0.0, reviewer: str | None = None) -> "Resolution":
        """Make the labels final in the store, and return a `Resolution` that shows them so.

        Later runs keep them, whatever the model then thinks. Only a person's answer changes one.

        Parameters
        ----------
        min_confidence : float
            Rows below this have no label, and are not signed.
        reviewer : str, optional
            Who signs. By default, the login name.
        """
        if self._link is None:
            raise InputError("Signed labels are kept in a store. Name one with --store.")
        check_min_confidence(min_confidence)
        pooled = self._pooled
        rows = np.flatnonzero(self.confidence.max(axis=1).round(6) >= self._least(min_confidence))
        self._link.sign(rows, pooled.labels, pooled.guesses, reviewer)
        with holding_warnings():
            signed = self._link.answers().signed
        return self.update(replace(pooled.given, signed=signed))

    def table(
        self,
        min_confidence: float = 0.0,
        all_classes: bool = False,
        coverage: float | None = None,
    ) -> Any:
        """The data frame that `disambiguate` returns for the same arguments."""
        check_min_confidence(min_confidence)
        sets, confidence, pooled = self.data.y, self.confidence, self._pooled
        least = self._least(min_confidence)
        columns = label_columns(sets.classes, confidence, least, pooled.labels)
        columns["candidates"] = set_cells(sets.mask, sets.classes)
        if (outside := self.outside()) is not None:
            columns["outside"] = np.append(sets.classes.astype(object), [None])[outside]
        columns |= class_columns(sets.classes, confidence) if all_classes else {}
        if coverage is not None:
            columns["set"] = set_cells(self._sets(coverage), sets.classes, confidence)
        if self.data.taxonomy and min_confidence:
            coarse = self.data.taxonomy.groups(sets.classes)
            columns["fallback"] = fallback_names(
                confidence, sets.classes, coarse, min_confidence, self._own_labels(min_confidence)
            )
            columns["fallback"] = np.where(pooled.signed, columns["label"], columns["fallback"])
        if (self._whole or self).pooled.answers.given.any():
            columns["answered"] = pooled.answers.given
        if pooled.given.signed:
            columns["signed_off"] = pooled.signed
        return result_table(self.data, columns)

    def _least(self, min_confidence: float) -> FloatArray:
        """The confidence that each row needs for a label. With nothing known, none gets one."""
        blank = self._pooled.fit.from_nothing and not np.ptp(self.confidence, axis=1).any()
        return np.where(self._pooled.signed, 0, 2.0 if blank else min_confidence)

    def _own_labels(self, min_confidence: float) -> BoolArray:
        """Each row's set, if its label stays within it. Votes must also be sure enough."""
        sets = self._pooled.answers.applied(self.data.y)
        stays = sets.mask[np.arange(len(sets)), self.confidence.argmax(axis=1)]
        if not sets.holds_truth:
            stays &= (self.confidence * sets.mask).sum(axis=1).round(6) >= min_confidence
        return np.asarray(sets.mask | ~stays[:, None])

    def outside(self) -> IntArray | None:
        """The label, if it is no candidate; or else a class to which the features point firmly."""
        if (pointed := self._pooled.fit.outside) is None:
            return None
        best = self._pooled.labels
        pointed = np.where(self._pooled.answers.given, -1, pointed)
        return np.where(self.data.y.mask[np.arange(len(best)), best], pointed, best)

    @cached_property
    def _set_scores(self) -> FloatArray:
        scores, held_out = self._pooled.cross_fitted, self._pooled.fit.held_out
        # The second term ranks the classes with no confidence.
        return scores if held_out is None else scores + 1e-7 * held_out

    @cached_property
    def thresholds(self) -> Thresholds:
        """Those of the prediction sets."""
        pooled, answers, scores = self._pooled, self._pooled.answers, self._set_scores
        odds = pooled.cross_fitted
        if (held_out := pooled.fit.held_out) is not None:
            odds = truth_odds(held_out, odds > 0, odds)
        open_rows = ~answers.given | pooled.audited | answers.given.all()
        audited = pooled.audited & answers.settled & answers.audits_all
        return Thresholds.estimate(scores[open_rows], odds[open_rows]).with_audit(
            scores[audited], answers.allowed[audited].argmax(axis=1)
        )

    def _sets(self, coverage: float) -> BoolArray:
        check_coverage(coverage)
        pooled, thresholds = self._pooled, (self._whole or self).thresholds
        tell(thresholds.basis(coverage), Notice)
        members = thresholds.members(self._set_scores, coverage) & pooled.answers.allowed
        members[np.arange(len(members)), pooled.labels] = True
        return np.asarray(members)

    def audit(self, min_confidence: float = 0.0) -> dict[str, Any] | None:
        """The accuracy of the labels, answers included, from the audited rows alone.

        Returns `rows`, `accuracy`, its 95% interval from `low` to `high`, and in `of` the number
        of rows that the audit could have drawn. It speaks for those alone. Returns None if no
        row was audited. Rows that `min_confidence` leaves without a label do not count.
        """
        return audit_of(self._pooled, min_confidence)

    def prevalence(self, by: Any = None) -> Any:
        """Each class's share of the rows, as a data frame.

        `counted` is its share of the labels. `share` corrects that by the audit, with a 95%
        interval from `low` to `high`; without an audit those three are NaN.

        Parameters
        ----------
        by : str or array-like of shape (n,), optional
            A column of the data, or a value for each row. Each value then has its own shares, and
            stands in a first column `group`.
        """
        return prevalence_table(self._pooled, None if by is None else group_values(self.data, by))

    def voter_report(self) -> Any:
        """`voter_report` by these labels. An aggregator's `skills_` add a column `skill`."""
        fit = self._pooled.fit
        skills = fit.voters.skills(fit.held_out) if fit.voters else None
        return rate_voters(require_voters(self.data.y), self.confidence, skills)

    def review(self, audit: int = 0, random_state: int = 0, **columns: Any) -> Any:
        """The unanswered rows as a data frame, with the most rewarding first and a blank `answer`.

        Parameters
        ----------
        audit : int
            Put this many random rows on top, marked in `audit`, and with the model's guess blank.
        random_state : int
            The seed of that draw.
        **columns
            The arguments of `table`.
        """
        return self._sheet(self._queue(audit, random_state), columns)

    def _queue(self, audit: int, seed: int) -> Queue:
        queue = make_queue(self._pooled, audit, seed, any_frame=bool(self._link))
        if self._link and audit:
            self._link.add_draw(queue.frame, queue.rows[queue.audit])
        return queue

    def _sheet(self, queue: Queue, columns: dict[str, Any]) -> Any:
        return sheets.review_table(
            self.data, self.table(**columns), queue, self._pooled.fit.original
        )

    def write_review(
        self,
        path: str | os.PathLike[str],
        audit: int = 0,
        random_state: int = 0,
        *,
        escape_formulas: bool = True,
        **columns: Any,
    ) -> None:
        """Write `review` as a table, for `.html` as a page, or for `.json` as Label Studio tasks.

        A file that holds answers is never overwritten.
        """
        sheets.check_review(path := Path(path), audit)
        self.write_queue(self._queue(audit, random_state), path, escape_formulas, columns)

    def write_queue(
        self, queue: Queue, path: Path, escape_formulas: bool, columns: dict[str, Any]
    ) -> None:
        if sheets.is_page(path):
            sheets.write_page(
                page_content(self.data, self._pooled, queue, self.outside(), bool(self._link)), path
            )
        elif is_tasks(path):
            write_tasks(self._sheet(queue, columns), self.data, queue, path)
        else:
            sheets.write_sheet(
                self._sheet(queue, columns), path, self.data.y.classes, escape_formulas
            )
