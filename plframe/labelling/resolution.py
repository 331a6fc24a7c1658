"""The finished labels of one fit, and all that can be made of them."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.data import Answers, Dataset, Votes
from plframe.errors import Notice, tell
from plframe.labelling import reviews
from plframe.labelling.audit import estimate_accuracy
from plframe.labelling.cells import set_cells
from plframe.labelling.fallback import fallback_names
from plframe.labelling.queue import make_queue
from plframe.labelling.results import (
    check_min_confidence,
    class_columns,
    label_columns,
    result_table,
)
from plframe.labelling.review_page import page_content
from plframe.model.prediction_sets import Thresholds, check_coverage, truth_odds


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
    _model: Any
    _answers: Answers
    _unaided: FloatArray
    """The confidence before the audited rows got their answers."""
    _held_out: FloatArray | None
    _risk: FloatArray
    """The chance that the unaided label is wrong."""
    _outside: IntArray | None
    _original: IntArray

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
        if self._outside is not None:
            columns["outside"] = np.append(sets.classes.astype(object), [None])[self._outside]
        columns |= class_columns(sets.classes, confidence) if all_classes else {}
        if coverage is not None:
            columns["set"] = set_cells(self._sets(coverage), sets.classes, confidence)
        if self.data.taxonomy and min_confidence:
            coarse = self.data.taxonomy.groups(sets.classes)
            columns["fallback"] = fallback_names(
                confidence, sets.classes, coarse, min_confidence, self._own_labels(min_confidence)
            )
        if self._answers.given.any():
            columns["answered"] = self._answers.given
        return result_table(self.data, columns)

    def _own_labels(self, min_confidence: float) -> BoolArray:
        """Each row's set, if its label stays within it. Votes must also be sure enough."""
        sets = self._answers.applied(self.data.y)
        stays = sets.mask[np.arange(len(sets)), self.confidence.argmax(axis=1)]
        if isinstance(sets, Votes):
            stays &= (self.confidence * sets.mask).sum(axis=1).round(6) >= min_confidence
        return np.asarray(sets.mask | ~stays[:, None])

    def _sets(self, coverage: float) -> BoolArray:
        check_coverage(coverage)
        answers, scores, odds = self._answers, self._unaided, self._unaided
        if self._held_out is not None:
            odds = truth_odds(self._held_out, scores > 0, scores)
            scores = scores + 1e-7 * self._held_out  # This ranks the classes with no confidence.
        open_rows = ~answers.given | answers.audit | answers.given.all()
        audited = answers.audit & answers.settled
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
        answers, labels = self._answers, self._unaided.argmax(axis=1)
        right = answers.allowed[np.arange(len(labels)), labels]
        written = self._unaided.max(axis=1).round(6) >= min_confidence
        # An answer that leaves the label and other classes too does not say whether it is right.
        scored = answers.audit & (answers.settled | ~right)
        others = ~answers.settled & (self.confidence.max(axis=1).round(6) >= min_confidence)
        if not (scored := scored & written).any():
            return None
        n_settled = int(answers.settled.sum())
        if not (n_settled or others.any()):
            return None
        return estimate_accuracy(right[scored], self._risk[scored], self._risk[others], n_settled)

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
        queue = make_queue(
            self._risk, self._answers.decided(self.data.y), self._original, audit, random_state
        )
        return reviews.review_table(self.data, self.table(**columns), queue, self._original)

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
        reviews.check_review(path := Path(path), audit)
        if not reviews.is_page(path):
            table = self.review(audit, random_state, **columns)
            return reviews.write_sheet(table, path, self.data.y.classes, escape_formulas)
        queue = make_queue(
            self._risk, self._answers.decided(self.data.y), self._original, audit, random_state
        )
        X = self._model.encoded(self.data.X) if self.data.X.shape[1] else None
        content = page_content(
            self.data, X, queue, self.confidence, self._risk, self._answers, self._outside
        )
        return reviews.write_page(content, path)
