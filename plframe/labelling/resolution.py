"""The finished labels of one fit, and all that can be made of them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.prediction_sets import Thresholds, check_coverage, truth_odds
from plframe.confidence.teaching import Taught
from plframe.data import Dataset
from plframe.errors import Notice, tell
from plframe.io.answers import read_answers
from plframe.io.set_cells import set_cells
from plframe.labelling.fallback import fallback_names
from plframe.labelling.prevalence import group_values, prevalence_table
from plframe.labelling.results import (
    check_min_confidence,
    class_columns,
    label_columns,
    result_table,
)
from plframe.labelling.voters import rate_voters, require_voters
from plframe.review import sheets
from plframe.review.audit import audit_of
from plframe.review.page import page_content
from plframe.review.queue import make_queue
from plframe.runtime import using_threads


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
    _taught: Taught

    def update(self, answers: Any) -> "Resolution":
        """A new `Resolution` with these answers too, and with no refit. This one stays as it is.

        The answers settle their rows, and teach about similar rows and about the voters.

        Parameters
        ----------
        answers : path, data frame, mapping, or a list of them
            As for `resolve`. One that conflicts with an earlier one is an error.

        Examples
        --------
        >>> from plframe import PartialLabelClassifier, labelling
        >>> data = Dataset([[0.0], [0.1], [5.0], [5.1]], [{"a"}, {"a", "b"}, {"b"}, {"a", "b"}])
        >>> first = labelling.resolve(data, PartialLabelClassifier())
        >>> first.update({1: "b"}).table()["label"][1], first.table()["label"][1]
        ('b', 'a')
        """
        taught = replace(self._taught, given=read_answers(answers, self.data, self._taught.given))
        with using_threads(None):
            return Resolution(self.data, taught.confidence, taught)

    def table(
        self,
        min_confidence: float = 0.0,
        all_classes: bool = False,
        coverage: float | None = None,
    ) -> Any:
        """The data frame that `disambiguate` returns for the same arguments."""
        check_min_confidence(min_confidence)
        sets, confidence = self.data.y, self.confidence
        columns = label_columns(sets.classes, confidence, min_confidence)
        columns["candidates"] = set_cells(sets.mask, sets.classes)
        if (outside := self._outside()) is not None:
            columns["outside"] = np.append(sets.classes.astype(object), [None])[outside]
        columns |= class_columns(sets.classes, confidence) if all_classes else {}
        if coverage is not None:
            columns["set"] = set_cells(self._sets(coverage), sets.classes, confidence)
        if self.data.taxonomy and min_confidence:
            coarse = self.data.taxonomy.groups(sets.classes)
            columns["fallback"] = fallback_names(
                confidence, sets.classes, coarse, min_confidence, self._own_labels(min_confidence)
            )
        if (answered := self._taught.answers.given).any():
            columns["answered"] = answered
        return result_table(self.data, columns)

    def _own_labels(self, min_confidence: float) -> BoolArray:
        """Each row's set, if its label stays within it. Votes must also be sure enough."""
        sets = self._taught.answers.applied(self.data.y)
        stays = sets.mask[np.arange(len(sets)), self.confidence.argmax(axis=1)]
        if not sets.holds_truth:
            stays &= (self.confidence * sets.mask).sum(axis=1).round(6) >= min_confidence
        return np.asarray(sets.mask | ~stays[:, None])

    def _outside(self) -> IntArray | None:
        """The label, if it is no candidate; or else a class to which the features point firmly."""
        if (pointed := self._taught.views.outside) is None:
            return None
        best = self.confidence.argmax(axis=1)
        pointed = np.where(self._taught.answers.given, -1, pointed)
        return np.where(self.data.y.mask[np.arange(len(best)), best], pointed, best)

    def _sets(self, coverage: float) -> BoolArray:
        check_coverage(coverage)
        taught, answers = self._taught, self._taught.answers
        scores = odds = taught.cross_fitted
        if (held_out := taught.views.held_out) is not None:
            odds = truth_odds(held_out, scores > 0, scores)
            scores = scores + 1e-7 * held_out  # This ranks the classes with no confidence.
        open_rows = ~answers.given | taught.audited | answers.given.all()
        audited = taught.audited & answers.settled
        thresholds = Thresholds.estimate(scores[open_rows], odds[open_rows]).with_audit(
            scores[audited], answers.allowed[audited].argmax(axis=1)
        )
        tell(thresholds.basis(coverage), Notice)
        members = thresholds.members(scores, coverage) & answers.allowed
        members[np.arange(len(members)), self.confidence.argmax(axis=1)] = True
        return np.asarray(members)

    def audit(self, min_confidence: float = 0.0) -> dict[str, Any] | None:
        """The accuracy of the labels, answers included, from the audited rows alone.

        Returns `rows`, `accuracy`, and its 95% interval from `low` to `high`; or None if no row
        was audited. Rows that `min_confidence` leaves without a label do not count.
        """
        return audit_of(self._taught, min_confidence)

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
        return prevalence_table(self._taught, None if by is None else group_values(self.data, by))

    def voter_report(self) -> Any:
        """`voter_report` by these labels. An aggregator's `skills_` add a column `skill`."""
        views = self._taught.views
        skills = views.voters.skills(views.held_out) if views.voters else None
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
        queue = make_queue(self._taught, audit, random_state)
        return sheets.review_table(self.data, self.table(**columns), queue, self._taught.original)

    def write_review(
        self,
        path: str | os.PathLike[str],
        audit: int = 0,
        random_state: int = 0,
        *,
        escape_formulas: bool = True,
        **columns: Any,
    ) -> None:
        """Write `review` as a table, or for `.html` as a page to answer in.

        A file that holds answers is never overwritten.
        """
        sheets.check_review(path := Path(path), audit)
        if not sheets.is_page(path):
            table = self.review(audit, random_state, **columns)
            return sheets.write_sheet(table, path, self.data.y.classes, escape_formulas)
        queue = make_queue(self._taught, audit, random_state)
        return sheets.write_page(
            page_content(self.data, self._taught, queue, self._outside()), path
        )
