"""Browse: all the rows of a live review, filtered, searched and sorted.

A row that waits for an audit shows nothing of its guess, and no filter or order gives that away.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from plframe.arrays import BoolArray, IntArray
from plframe.confidence.pooled import PooledConfidence
from plframe.data import Dataset
from plframe.review.rows import RowView
from plframe.review.text_index import TextIndex
from plframe.store.records import Record

MOST_SELECTED = 5_000
_MOST_SHOWN = 200
_MOST_IN_MATRIX = 40  # classes

State = Literal[
    "open", "answered", "narrowed", "skipped", "disputed", "signed", "changed", "edited"
]


class Query(BaseModel):
    model_config = ConfigDict(strict=True)

    label: str | None = None
    given: str | None = None
    least: float = 0
    most: float = 1
    """Of the confidence."""
    batch: str | None = None
    state: State | None = None
    reviewer: str | None = None
    text: str = Field("", max_length=200)
    order: Literal["doubt", "file", "likeness"] = "doubt"
    like: int = Field(1, ge=1)
    """The number of the row to which the others are likened."""
    passed: list[int] = []
    """The numbers of the rows that this tab has skipped."""
    start: int = Field(0, ge=0)
    size: int = Field(0, ge=0, le=_MOST_SHOWN)
    end: int | None = Field(None, ge=0)
    """Of a selection."""


class Browser:
    """For the labels and the answers of one moment."""

    def __init__(
        self,
        data: Dataset,
        pooled: PooledConfidence,
        answers: Mapping[int, Sequence[Record]],
        blind: Sequence[int],
        view: RowView,
        index: TextIndex,
    ) -> None:
        """`answers` has those in force for each row, and `blind` the rows that an audit awaits."""
        self._data, self._pooled, self._answers = data, pooled, answers
        self._view, self._index = view, index
        self._names = [str(name) for name in data.y.classes.tolist()]
        self._is_blind = np.zeros(len(pooled.labels), bool)
        self._is_blind[[*blind]] = True
        self._alike: tuple[int, IntArray] | None = None

    @cached_property
    def _confidence(self) -> Any:
        pooled = self._pooled
        return pooled.confidence[np.arange(len(pooled.labels)), pooled.labels]

    @cached_property
    def _has_guess(self) -> BoolArray:
        knows_nothing = self._pooled.fit.from_nothing & ~np.ptp(self._pooled.confidence, 1).astype(
            bool
        )
        return np.asarray(~self._is_blind & ~knows_nothing)

    @cached_property
    def _has_label(self) -> BoolArray:
        return np.asarray(~self._data.y.mask.all(axis=1) & ~self._is_blind)

    @cached_property
    def _states(self) -> dict[str, BoolArray]:
        pooled, given = self._pooled, self._pooled.given
        none = np.zeros(len(pooled.labels), bool)
        disputed = none if given.disputed is None else given.disputed
        is_given = self._data.y.mask[np.arange(len(none)), pooled.labels]
        return {
            "disputed": disputed,
            "edited": none if given.questioned is None else given.questioned,
            "answered": pooled.answers.settled,
            "narrowed": pooled.answers.given & ~pooled.answers.settled & ~disputed,
            "skipped": given.skipped,
            "signed": pooled.signed,
            "changed": ~is_given & self._has_guess,
            "open": ~pooled.answers.settled,
        }

    @cached_property
    def _by_reviewer(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for row, records in self._answers.items():
            for each in records:
                found[each.reviewer].append(row)
        return dict(found)

    @cached_property
    def _batches(self) -> tuple[IntArray, list[str]]:
        if self._data.batches is None:
            return np.zeros(len(self._is_blind), np.intp), []
        codes, names = pd.factorize(self._data.batches)
        return codes, [*names]

    @cached_property
    def _by_doubt(self) -> IntArray:
        doubt = np.where(self._is_blind, -1, self._pooled.priority)
        return np.argsort(-doubt, kind="stable")

    def _order(self, query: Query) -> IntArray:
        similarity, n = self._pooled.fit.similarity, len(self._is_blind)
        if query.order == "doubt":
            return self._by_doubt
        if query.order == "file" or similarity is None or query.like > n:
            return np.arange(n)
        alike = self._alike
        if alike is None or alike[0] != query.like:
            alike = self._alike = query.like, similarity.by_likeness(query.like - 1)
        return alike[1]

    def _chosen(self, query: Query) -> BoolArray:
        chosen, n = self._index.holding(query.text), len(self._is_blind)
        if query.label is not None:
            chosen &= (self._pooled.labels == _place(self._names, query.label)) & self._has_guess
        if query.given is not None:
            place = _place(self._names, query.given)
            chosen &= self._data.y.mask[:, place] & self._has_label & (place >= 0)
        if (query.least, query.most) != (0, 1):
            sure = self._confidence
            chosen &= (sure >= query.least) & (sure <= query.most + 1e-9) & self._has_guess
        if query.batch is not None:
            chosen &= self._batches[0] == _place(self._batches[1], query.batch)
        if query.state == "skipped":
            passed = _mask([row - 1 for row in query.passed if 0 < row <= n], n)
            chosen &= self._states["skipped"] | (passed & self._states["open"])
        elif query.state:
            chosen &= self._states[query.state]
        if query.reviewer is not None:
            chosen &= _mask(self._by_reviewer.get(query.reviewer, []), n)
        return chosen

    def _rows(self, query: Query) -> IntArray:
        order = self._order(query)
        return np.asarray(order[self._chosen(query)[order]])

    def page(self, query: Query) -> dict[str, Any]:
        rows = self._rows(query)
        shown = rows[query.start : query.start + query.size].tolist()
        return {"total": len(rows), "rows": [*map(self._line, shown)]}

    def selection(self, query: Query) -> dict[str, Any]:
        """The first rows that match and can be answered here, each with its label."""
        rows = self._rows(query)[query.start : query.end]
        rows = rows[~self._is_blind[rows]][:MOST_SELECTED].tolist()
        return {"rows": [[row + 1, self._label(row)] for row in rows]}

    def _label(self, row: int) -> str | None:
        return self._names[self._pooled.labels[row]] if self._has_guess[row] else None

    def _line(self, row: int) -> dict[str, Any]:
        given = np.flatnonzero(self._data.y.mask[row])[:6] if self._has_label[row] else ()
        states = [name for name, rows in self._states.items() if rows[row] and name != "open"]
        return self._view.brief(row) | {
            "label": self._label(row),
            "confidence": round(float(self._confidence[row]), 3) if self._has_guess[row] else None,
            "given": [self._names[each] for each in given],
            "states": states,
            "isBlind": bool(self._is_blind[row]),
            "reviewers": [*dict.fromkeys(each.reviewer for each in self._answers.get(row, ()))],
        }

    @cached_property
    def overview(self) -> dict[str, Any]:
        """What the filters can choose from, and the matrix of given against resolved classes."""
        labels, q = self._pooled.labels, len(self._names)
        rows, matrix = self._has_label & self._has_guess, None
        if q <= _MOST_IN_MATRIX and rows.any():
            cells = (np.bincount(labels[rows & held], minlength=q) for held in self._data.y.mask.T)
            matrix = [each.tolist() for each in cells]
        return {
            "classes": self._names,
            "counts": np.bincount(labels[self._has_guess], minlength=q).tolist(),
            "matrix": matrix,
            "batches": self._batches[1],
            "reviewers": sorted(self._by_reviewer),
            "canLiken": self._pooled.fit.similarity is not None,
            "isGrid": self._view.has_files,
        }


def _place(names: list[str], name: str) -> int:
    return names.index(name) if name in names else -1


def _mask(rows: Sequence[int], n: int) -> BoolArray:
    mask = np.zeros(n, bool)
    mask[[*rows]] = True
    return mask
