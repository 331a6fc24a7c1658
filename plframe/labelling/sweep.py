"""`--fit-rows` on a file of any size.

The sample and the answered rows are held in memory, and resolved as any data is. A sweep then
resolves the others block by block. It keeps of each row only what the queue and the audit need.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plframe.arrays import FloatArray, IntArray
from plframe.confidence.teaching import Taught
from plframe.confidence.views import Views
from plframe.data import Answers, Dataset, Role, take_rows
from plframe.data.identity import Excerpt
from plframe.errors import Notice, holding_warnings, note, tell, warn
from plframe.io.answers import read_answers
from plframe.io.blocks import Block, NotInBlocks
from plframe.io.labels.columns import read_truth
from plframe.io.large import LargeTable
from plframe.io.reading import read_file
from plframe.labelling.disambiguation import resolution_of
from plframe.labelling.in_blocks import told_once
from plframe.labelling.prevalence import Totals, add_totals, group_values, prevalence_table
from plframe.labelling.resolution import Resolution
from plframe.labelling.summary import count_outside, summarise
from plframe.model.fitting import can_place_names, scaler_of, standardised
from plframe.model.sampling import Sampler, tell_sample, within_sets
from plframe.options import ReadOptions
from plframe.review.audit import audit_of
from plframe.review.queue import check_audit, queue_after, random_rows
from plframe.runtime import using_threads

FEWEST_ROWS = 200_000
"""Fewer are simply read whole."""
QUEUE_ROWS = 10_000
_COUNTED = "unlabelled", "gaps", "empty-content"
_OF_ANY_ROW = "merged-case", "foreign-truth", "rounded-ids"


class Sweep:
    """Making one reads `data`, the rows to hold. Call `fit`, then `frames`, then the others."""

    def __init__(
        self,
        files: list[Path],
        options: ReadOptions,
        fit_rows: int,
        seed: int,
        answers: list[Path],
        audit: int = 0,
        model: Any = None,
    ) -> None:
        self._table, sampler = LargeTable(files, options), Sampler(fit_rows, seed)
        for classes, named in self._table.labels():
            sampler.add(classes, named)
        self.n_rows, self._options, self._seed, self._name = sampler.n_rows, options, seed, ""
        if self.n_rows <= max(fit_rows, FEWEST_ROWS):
            raise NotInBlocks("There are few rows beyond the sample.")
        sample = sampler.rows()
        with holding_warnings() as warnings:
            data = self._read(sample)
        if data.y.say_nothing or data.y.ballots:
            raise NotInBlocks(f"{data.name} has no candidate sets.")
        if can_place_names(model, data):
            raise NotInBlocks("Without --no-class-names, the names need all the rows at once.")
        id_name = None if data.ids is None else data.id_name
        self._options = options = replace(options, id=id_name)
        answered, self._name = self._table.find(answers, id_name, bool(audit))
        places = np.union1d(sample, answered[(answered >= 0) & (answered < self.n_rows)])
        with holding_warnings():
            again = self._read(places) if len(places) > len(sample) else data
        self.data = replace(again, name_of_all=self._name)
        self.given = read_answers(answers or None, self.data)
        check_audit(audit, self.n_rows - int(self.given.given.sum()))
        self._model, self._in_sample = model, np.isin(places, sample)
        for each in warnings:
            tell(each.finding, type(each)) if each.finding else None
        for finding in data.findings:
            if finding.kind not in (*_COUNTED, "empty-rows"):
                tell(finding, Notice)

    def _read(self, rows: IntArray, block: Block | None = None) -> Excerpt:
        data = read_file(block or self._table.take(rows), self._options)
        if len(data.y) != len(rows):
            raise NotInBlocks(f"Some ids stand in several files of {data.name}.")
        return Excerpt(**vars(data), places=rows, n_rows=self.n_rows, name_of_all=self._name)

    def tell(self) -> None:
        tell_sample(int(self._in_sample.sum()), self.n_rows)

    def fit(self, check_outside: bool) -> None:
        self._held = resolution_of(
            self.data, self._model, self.given, None, check_outside, self._in_sample
        )

    @cached_property
    def _scaler(self) -> Any:
        fitted_on = np.flatnonzero(self._in_sample | self.given.unaudited().given)
        return scaler_of(self._model.encoded(take_rows(self.data.X, fitted_on)))

    @cached_property
    def _without_audit(self) -> Taught:
        return replace(self._held.taught, given=self.given.unaudited())

    def _rows_of(self, block: Block) -> Dataset:
        """With the columns and the classes of the sample."""
        schema, options, held = self._model.schema_, self._options, self.data
        marks = [each.fields["mark"] for each in held.findings if each.kind == "separator"]
        options = replace(
            options,
            classes=[json.dumps(held.y.classes.tolist())],
            label_separator=options.label_separator or next(iter(marks), None),
            decimal=options.decimal or schema.decimal,
        )
        with holding_warnings() as warnings:
            data = read_file(block, options, schema, use_labels=True)
            column = next((name for name, role in held.roles.items() if role == Role.TRUTH), None)
            if column and (column := block.table.lookup(column)):
                data = replace(data, truth=read_truth(block.table, column, options, data.y))
        for finding in (each.finding for each in warnings):
            tell(finding) if finding and finding.kind in _OF_ANY_ROW else None
        for finding in data.findings:
            tell(finding, Notice) if finding.kind in _COUNTED else None
        if data.ids is not None and held.ids is None:
            data = replace(data, ids=None)
        return data

    def _resolved(self, data: Dataset, places: IntArray) -> tuple[Resolution, FloatArray]:
        """Of any rows. Also gives their confidence by a pool that lacks the audit."""
        model, taught, sets = self._model, self._held.taught, data.y
        X = model.encoded(data.X)

        def points(rows: Any) -> FloatArray:
            return standardised(take_rows(X, rows), self._scaler)

        proba = model.predict_proba(X)
        fitted, chance = within_sets(model, proba, sets), np.zeros(len(sets))
        outside = None
        with using_threads(model.n_jobs):
            if misses := taught.views.misses:
                chance, outside = misses.of_others(points, sets.mask, fitted, proba)
            confidence = unaudited = taught.carried_to(fitted, points)
            if self.given.audit.any():
                unaudited = self._without_audit.carried_to(fitted, points)
        _, here, there = np.intersect1d(places, self.data.places, True, True)
        allowed, views = np.ones(sets.shape, bool), taught.views
        for ours, theirs in (
            (confidence, taught.confidence),
            (proba, views.held_out),
            (allowed, self.given.allowed),
            *[(chance, views.miss_chance), (outside, views.outside)] * (outside is not None),
        ):
            ours[here] = theirs[there]  # type: ignore[index]
        nobody = np.zeros(len(sets), bool)
        views = Views(sets, confidence, confidence, nobody, None, proba, chance, outside)
        part = Taught(views, Answers(allowed, nobody), np.arange(len(sets)))
        return Resolution(data, confidence, part, _whole=self._held), unaudited

    def frames(self, columns: dict[str, Any], by: str | None, check: Any) -> Iterator[Any]:
        """The result table, block by block. `check` gets each block's `Dataset` first."""
        self._kept = kept = _Kept(self.n_rows, columns["min_confidence"])
        self.n_outside = 0
        with told_once():
            for places, block in self._table.blocks("Resolving the other rows"):
                check(data := self._rows_of(block))
                resolved, unaudited = self._resolved(data, places)
                kept.add(places, resolved, unaudited, group_values(data, by) if by else None)
                yield (frame := resolved.table(**columns))
                self.n_outside += count_outside(frame)
        if kept.ids and (n := self.n_rows - len(pd.unique(np.concatenate(kept.ids)))):
            wording = "The id column {column!r} repeats itself in {n:#row}."
            warn("repeated-ids", wording, column=self.data.id_name, n=n)
        kept.ids.clear()

    def summary(self) -> dict[str, Any]:
        kept, taught = self._kept, self._held.taught
        right, rows = kept.scores
        accuracy = {"value": right / rows, "rows": int(rows)} if rows else None
        summary: dict[str, Any] = {"votes": None, "accuracy": accuracy}
        if self.given.audit.any():
            others = np.delete(kept.audit_risk, self.data.places)
            audit = audit_of(taught, kept.min_confidence, unheld=others)
            summary |= {"audit": audit} if audit else {}
        return summary

    def prevalence(self, by: str | None) -> Any:
        groups = group_values(self.data, by) if by else None
        return prevalence_table(self._held.taught, groups, self._kept.totals)

    def write_review(self, path: Path, audit: int, escape_formulas: bool, **columns: Any) -> None:
        """The audit is drawn from all the rows, and the queue holds the riskiest of all."""
        risk, answered = self._kept.risk, self.data.places[self.given.given]
        drawn = random_rows(np.delete(np.arange(self.n_rows), answered), self._seed)[:audit]
        risk[self.data.places[self.given.decided(self.data.y)]] = -1
        least = np.partition(risk, -(n := min(QUEUE_ROWS, len(risk))))[-n]
        riskiest = np.r_[np.flatnonzero(risk > least), np.flatnonzero(risk == least)][:n]
        places = np.unique(np.r_[drawn, riskiest, answered])
        block = self._table.take(places)
        with holding_warnings():
            rows = self._rows_of(
                replace(block, table=block.table.take(np.arange(len(places))))
            )  # Reading changes it.
            shown = replace(self._read(places, block), candidates=rows.y)
            resolved, _ = self._resolved(rows, places)
        given = self.given.take(np.searchsorted(self.data.places, answered))
        given = replace(resolved.taught.given, draws=_spread(given, np.isin(places, answered)))
        resolved = replace(resolved, data=shown, _taught=replace(resolved.taught, given=given))
        queue = queue_after(
            resolved.taught, np.searchsorted(places, drawn), np.ones(len(places), bool)
        )
        resolved.write_queue(queue, path, escape_formulas, columns)
        wording = "The queue is cut to the {n:,} most doubtful of all {total:,} rows."
        note("queue-limit", wording, n=n, total=self.n_rows)


def _spread(given: Answers, rows: Any) -> Any:
    """Its draws, with `rows` as the places of its own rows among more."""
    draws = {}
    for name, draw in given.draws.items():
        (drawn := np.zeros(len(rows), bool))[rows] = draw.rows
        draws[name] = draw._replace(rows=drawn, frame=None)
    return draws


@dataclass
class _Kept:
    """What stays of the blocks: a few bytes a row, and sums."""

    n_rows: int
    min_confidence: float
    totals: dict[Any, Totals] = field(default_factory=dict)
    ids: list[Any] = field(default_factory=list)
    """Their hashes."""

    def __post_init__(self) -> None:
        self.risk, self.audit_risk = np.zeros((2, self.n_rows), np.float32)
        self.scores = np.zeros(2)

    def add(
        self, places: IntArray, resolved: Resolution, unaudited: FloatArray, groups: Any
    ) -> None:
        taught, data, confidence = resolved.taught, resolved.data, resolved.confidence
        labels, rows = taught.labels, np.arange(len(places))
        self.risk[places] = taught.risk(labels)
        risk = 1 - unaudited[rows, labels] * (1 - taught.views.miss_chance)
        written = confidence[rows, labels].round(6) >= self.min_confidence
        self.audit_risk[places] = np.where(written, risk, np.nan)
        if accuracy := summarise(data, confidence, labels)["accuracy"]:
            self.scores += round(accuracy["value"] * accuracy["rows"]), accuracy["rows"]
        if data.ids is not None:
            self.ids.append(pd.util.hash_array(data.ids, categorize=False))
        add_totals(self.totals, taught, groups)
