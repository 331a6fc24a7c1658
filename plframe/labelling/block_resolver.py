"""Resolving a large file block by block. Of each row it keeps what the queue and the audit need."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plframe.arrays import IntArray
from plframe.data import Dataset, Schema
from plframe.data.identity import Identity
from plframe.errors import note, warn
from plframe.labelling.in_blocks import told_once
from plframe.labelling.large_data import LargeData
from plframe.labelling.prevalence import Totals, add_totals, group_values, prevalence_table
from plframe.labelling.resolved_rows import ResolvedRows
from plframe.labelling.summary import of_errors, summarise
from plframe.review.audit import audit_of
from plframe.review.errors import ErrorCounts, error_risk
from plframe.review.queue import make_queue, new_lines, offered_again, random_rows, skipped_lines

QUEUE_ROWS = 10_000


class BlockResolver:
    """`held` is the rows in memory. Use up `tables` before the other methods."""

    def __init__(
        self,
        data: LargeData,
        held: ResolvedRows,
        schema: Schema,
        min_confidence: float,
        by: str | None,
    ) -> None:
        self._data, self._held, self._schema = data, held, schema
        self._min_confidence, self._by = min_confidence, by
        self._n_rows = data.held.n_rows
        self._risk = np.zeros(self._n_rows, np.float32)
        self._risk_before_audit = np.zeros(self._n_rows, np.float32)  # NaN if there is no label
        self._totals: dict[Any, Totals] = {}
        self._n_right = self._n_scored = 0
        self._errors, self._error_risk = ErrorCounts(), np.zeros(self._n_rows, np.float32)

    def tables(self, columns: dict[str, Any], check: Callable[[Dataset], None]) -> Iterator[Any]:
        """The result table, block by block. `check` gets each block's rows first."""
        id_hashes = []
        with told_once():
            for places, data in self._data.blocks(self._schema):
                check(data)
                resolved = self._held.of_block(data, places)
                self._keep(places, resolved)
                if data.ids is not None:
                    id_hashes.append(pd.util.hash_array(data.ids, categorize=False))
                yield resolved.table(**columns)
        if id_hashes and (n := self._n_rows - len(pd.unique(np.concatenate(id_hashes)))):
            wording = "The id column {column!r} repeats itself in {n:#row}."
            warn("repeated-ids", wording, column=self._data.held.id_name, n=n)

    def _keep(self, places: IntArray, resolved: ResolvedRows) -> None:
        pooled, data = resolved.pooled, resolved.data
        self._risk[places] = pooled.priority
        has_label = pooled.confidence.max(axis=1).round(6) >= self._min_confidence
        self._risk_before_audit[places] = np.where(has_label, pooled.risk_before_audit, np.nan)
        if accuracy := summarise(data, pooled.confidence, pooled.labels)["accuracy"]:
            self._n_right += round(accuracy["value"] * accuracy["rows"])
            self._n_scored += accuracy["rows"]
        if pooled.fit.errors:
            self._errors = self._errors.plus(ErrorCounts.of(pooled))
            self._error_risk[places] = error_risk(pooled)
        add_totals(self._totals, pooled, group_values(data, self._by) if self._by else None)

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {"votes": None, "accuracy": None}
        if self._n_scored:
            summary["accuracy"] = {"value": self._n_right / self._n_scored, "rows": self._n_scored}
        if self._held.pooled.fit.errors and self._held.pooled.fit.shows_outside:
            unheld = np.delete(self._error_risk, self._data.held.places)
            summary |= of_errors(self._held.pooled, self._errors, unheld)
        unheld = np.delete(self._risk_before_audit, self._data.held.places)
        if audit := audit_of(self._held.pooled, self._min_confidence, unheld=unheld):
            summary["audit"] = audit
        return summary

    def prevalence(self) -> Any:
        groups = group_values(self._data.held, self._by) if self._by else None
        return prevalence_table(self._held.pooled, groups, self._totals)

    def write_review(
        self, path: Path, audit: int, seed: int, escape_formulas: bool, columns: dict[str, Any]
    ) -> None:
        """The audit is drawn from all the rows, and the queue holds the riskiest of all."""
        held, given = self._data.held, self._data.given
        answered = held.places[given.given]
        skipped = skipped_lines(given, given.decided(held.y))
        taken = np.r_[answered, held.places[[each.row for each in skipped]]]
        drawn = random_rows(np.delete(np.arange(self._n_rows), taken), seed)[:audit]
        self._risk[held.places[given.decided(held.y)]] = -1
        riskiest = _largest(self._risk, QUEUE_ROWS)
        places = np.unique(np.r_[drawn, riskiest, taken])
        rows, shown = self._data.excerpt(places, self._schema)
        resolved, identity = replace(self._held.of_block(rows, places), data=shown), Identity(shown)
        in_excerpt = np.searchsorted(places, held.places)
        lines = [offered_again(e._replace(row=int(in_excerpt[e.row])), identity) for e in skipped]
        lines += new_lines(resolved.pooled, identity, places.searchsorted(drawn), held.name_of_all)
        queue = make_queue(resolved.pooled, lines)
        resolved.write_queue(queue, path, escape_formulas, columns, has_store=False)
        wording = "The queue is cut to the {n:,} most doubtful of all {total:,} rows."
        note("queue-limit", wording, n=len(riskiest), total=self._n_rows)


def _largest(values: Any, n: int) -> IntArray:
    """The places of the n largest. Of equal values, the first ones."""
    n = min(n, len(values))
    least = np.partition(values, -n)[-n]
    return np.asarray(np.r_[np.flatnonzero(values > least), np.flatnonzero(values == least)][:n])
