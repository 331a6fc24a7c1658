"""Rows with their confidence, and the tables that are made of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.fit_result import FitResult
from plframe.confidence.label_noise import mended
from plframe.confidence.pooled import PooledConfidence
from plframe.confidence.prediction_sets import Thresholds, check_coverage, truth_odds
from plframe.confidence.steps import carry_over, pool_answers
from plframe.data import Answers, Dataset
from plframe.data.identity import places_of, positions_in
from plframe.errors import Notice, tell
from plframe.io.set_cells import set_cells
from plframe.labelling.doubts import tell_doubts
from plframe.labelling.fallback import fallback_names
from plframe.labelling.method import Method
from plframe.labelling.results import (
    check_min_confidence,
    class_columns,
    label_columns,
    result_table,
)
from plframe.model.fitting import FittedModel, run_slow_steps
from plframe.model.pipelines import last_step
from plframe.model.uncertainty import take_audit
from plframe.review import sheets
from plframe.review.cards import page_content
from plframe.review.queue import Queue
from plframe.review.tasks import is_tasks, write_tasks
from plframe.runtime import using_threads


@dataclass(frozen=True, eq=False)
class ResolvedRows:
    data: Dataset
    pooled: PooledConfidence
    result: FitResult
    given: Answers
    """What `pooled` was made from."""
    fitted: FittedModel | None = None
    whole: "ResolvedRows | None" = None
    """For a block of a large file: the rows that are held, which decide what all blocks share."""

    def with_answers(self, given: Answers) -> Self:
        """The fast steps again, with these answers in place of the earlier ones."""
        with using_threads(None):
            return replace(self, pooled=pool_answers(self.result, given), given=given)

    def of_block(self, data: Dataset, places: IntArray) -> "ResolvedRows":
        """For the rows at these places of a large file, of which these are an excerpt."""
        assert self.fitted is not None
        answers = self.pooled.answers.moved(positions_in(places_of(self.data)[0], places))
        with using_threads(self.fitted.model.n_jobs):
            result = self.fitted.result_for(data, places)
            result = replace(result, shows_outside=self.result.shows_outside)
            pooled = carry_over(self.pooled.lessons, result, answers)
        return ResolvedRows(data, pooled, result, answers, whole=self)

    def labelled(self, min_confidence: float) -> IntArray:
        """The rows that get a label."""
        sure = self.pooled.confidence[np.arange(len(self.pooled.labels)), self.pooled.labels]
        return np.flatnonzero(sure.round(6) >= self._least(min_confidence))

    def table(
        self,
        min_confidence: float = 0.0,
        all_classes: bool = False,
        coverage: float | None = None,
    ) -> pd.DataFrame:
        check_min_confidence(min_confidence)
        sets, confidence, pooled = self.data.y, self.pooled.confidence, self.pooled
        least = self._least(min_confidence)
        columns = label_columns(sets.classes, confidence, least, pooled.labels)
        columns["candidates"] = set_cells(sets.mask, sets.classes)
        names = np.append(sets.classes.astype(object), [None])  # The place -1 is none.
        if (outside := self.outside()) is not None:
            columns["outside"] = names[outside]
        columns |= class_columns(sets.classes, confidence) if all_classes else {}
        if coverage is not None:
            columns["set"] = set_cells(self._sets(coverage), sets.classes, confidence)
        if self.data.taxonomy and min_confidence:
            coarse = self.data.taxonomy.groups(sets.classes)
            columns["fallback"] = fallback_names(
                confidence, sets.classes, coarse, min_confidence, self._own_labels(min_confidence)
            )
            columns["fallback"] = np.where(pooled.signed, columns["label"], columns["fallback"])
        if (self.whole or self).pooled.answers.given.any():
            columns["answered"] = pooled.answers.settled
        if pooled.given.signed:
            columns["signed_off"] = pooled.signed
        if pooled.fit.errors and pooled.fit.shows_outside:
            columns["error_probability"] = pooled.error_probability.round(6)
            columns["suggested_label"] = names[pooled.suggestions]
        held = (self.whole or self).pooled.answers
        if (held.given & ~held.settled).any():
            columns["narrowed"] = pooled.answers.given & ~pooled.answers.settled
        if pooled.given.disputed is not None and pooled.given.disputed.any():
            columns["disputed"] = pooled.given.disputed
        return result_table(self.data, columns)

    def _least(self, min_confidence: float) -> FloatArray:
        """The confidence that each row needs for a label. With nothing known, none gets one."""
        blank = self.pooled.fit.from_nothing and not np.ptp(self.pooled.confidence, axis=1).any()
        return np.where(self.pooled.signed, 0, 2.0 if blank else min_confidence)

    def _own_labels(self, min_confidence: float) -> BoolArray:
        """Each row's set, if its label stays within it. Votes must also be sure enough."""
        sets = self.pooled.answers.applied(self.data.y)
        stays = sets.mask[np.arange(len(sets)), self.pooled.confidence.argmax(axis=1)]
        if not sets.holds_truth:
            stays &= (self.pooled.confidence * sets.mask).sum(axis=1).round(6) >= min_confidence
        return np.asarray(sets.mask | ~stays[:, None])

    def outside(self) -> IntArray | None:
        return self.pooled.outside if self.pooled.fit.shows_outside else None

    @cached_property
    def _set_scores(self) -> FloatArray:
        scores, held_out = self.pooled.cross_fitted, self.pooled.fit.held_out
        # The second term ranks the classes with no confidence.
        return scores if held_out is None else scores + 1e-7 * held_out

    @cached_property
    def thresholds(self) -> Thresholds:
        """Those of the prediction sets."""
        pooled, answers, scores = self.pooled, self.pooled.answers, self._set_scores
        odds = pooled.cross_fitted
        if (held_out := pooled.fit.held_out) is not None:
            possible = mended(self.data.y.mask, odds) if pooled.fit.may_leave_labels else odds > 0
            odds = truth_odds(held_out, possible, odds)
        open_rows = ~answers.given | pooled.audited | answers.given.all()
        audited = pooled.audited & answers.settled & answers.audits_all
        return Thresholds.estimate(scores[open_rows], odds[open_rows]).with_audit(
            scores[audited], answers.allowed[audited].argmax(axis=1)
        )

    def _sets(self, coverage: float) -> BoolArray:
        check_coverage(coverage)
        pooled, thresholds = self.pooled, (self.whole or self).thresholds
        tell(thresholds.basis(coverage), Notice)
        members = thresholds.members(self._set_scores, coverage) & pooled.answers.allowed
        members[np.arange(len(members)), pooled.labels] = True
        return np.asarray(members)

    def sheet(self, queue: Queue, columns: dict[str, Any]) -> pd.DataFrame:
        return sheets.review_table(
            self.data, self.table(**columns), queue, self.pooled.fit.original
        )

    def write_queue(
        self,
        queue: Queue,
        path: Path,
        escape_formulas: bool,
        columns: dict[str, Any],
        has_store: bool,
    ) -> None:
        if sheets.is_page(path):
            sheets.write_page(
                page_content(self.data, self.pooled, queue, self.outside(), has_store), path
            )
        elif is_tasks(path):
            write_tasks(self.sheet(queue, columns), self.data, queue, path)
        else:
            sheets.write_sheet(
                self.sheet(queue, columns), path, self.data.y.classes, escape_formulas
            )


def resolve_rows(
    method: Method, data: Dataset, given: Answers, sample: BoolArray | None, is_live: bool = False
) -> ResolvedRows:
    """The slow steps and then the fast ones. `sample` is the rows to fit on."""
    model, for_audit = method.model, bool(given.audit.any())
    with using_threads(model.n_jobs):
        fitted, result = run_slow_steps(
            model, data, sample, method.check_outside, for_audit, method.is_users_model
        )
        pooled = pool_answers(result, given)
    if result.held_out is not None:
        take_audit(last_step(model), result.held_out, given)
    tell_doubts(data, pooled, is_live)
    method.explain(data)
    return ResolvedRows(data, pooled, result, given, fitted)
