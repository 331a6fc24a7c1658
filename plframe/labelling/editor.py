"""The jobs behind Browse and Classes in a live review.

They read the labels as the learner last showed them, and so never wait for it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from plframe.confidence.pooled import PooledConfidence
from plframe.data import Dataset
from plframe.data.answers import DrawnRow
from plframe.errors import InputError
from plframe.review.browsing import MOST_SELECTED, Browser, Query
from plframe.review.cards import Cards
from plframe.review.queue import offered_again
from plframe.review.requests import ClassChange, FromTab, ManyAnswers
from plframe.review.rows import RowView, served
from plframe.review.session import ReviewSession, answers_shown
from plframe.review.text_index import TextIndex
from plframe.store.class_changes import remove_class, rename_class
from plframe.store.dataset_store import DatasetStore
from plframe.store.records import PAGE, Answer, Record, agreed, in_force


class _Shown(NamedTuple):
    dataset_store: DatasetStore
    pooled: PooledConfidence
    pending: Mapping[int, DrawnRow]
    browser: Browser
    last_answer: int


class Editor:
    _shown: _Shown

    def __init__(self, session: ReviewSession, data: Dataset, refresh: Callable[[], None]) -> None:
        self._session, self._refresh = session, refresh
        self._view, self._index = RowView(data, partial(served, session.paths)), TextIndex(data)
        self.jobs: dict[str, Callable[[bytes], Any]] = {
            "rows": self._rows,
            "selection": lambda body: self._shown.browser.selection(
                Query.model_validate_json(body)
            ),
            "overview": lambda _: self._shown.browser.overview,
            "card": lambda body: self._card(FromTab.model_validate_json(body).n - 1),
            "answers": lambda body: self._answer(ManyAnswers.model_validate_json(body)),
            "class": lambda body: self._change(ClassChange.model_validate_json(body)),
        }

    def show(
        self,
        dataset_store: DatasetStore,
        pooled: PooledConfidence,
        records: Sequence[Record],
        pending: Mapping[int, DrawnRow],
    ) -> None:
        answers = {
            dataset_store.row_of(key): each for key, each in dataset_store.standing(records).items()
        }
        blind = [row for row in pending if agreed(answers.get(row, ()))]
        browser = Browser(dataset_store.data, pooled, answers, blind, self._view, self._index)
        pending = {row: pending[row] for row in blind}
        self._shown = _Shown(
            dataset_store, pooled, pending, browser, records[-1].number if records else 0
        )

    def _rows(self, body: bytes) -> dict[str, Any]:
        shown = self._shown
        return shown.browser.page(Query.model_validate_json(body)) | {"seen": shown.last_answer}

    def _card(self, row: int) -> dict[str, Any]:
        """One row, as the review would show it."""
        dataset_store, pooled, pending, *_ = self._shown
        if not 0 <= row < len(pooled.labels):
            raise InputError(f"There is no row {row + 1}.")
        drawn = {row: offered_again(pending[row], dataset_store.identity)} if row in pending else {}
        cards = Cards(
            dataset_store.data, pooled, pooled.outside, self._view, dataset_store.identity
        )
        card_batch = cards.of(np.array([row]), drawn, hidden=pending)
        (card,) = card_batch["rows"]
        with self._session.store.reading() as ledger:
            stored = in_force(ledger.records(row=card["key"])).get(card["key"], [])
        card |= answers_on_card(dataset_store, stored)
        return card_batch

    def _answer(self, sent: ManyAnswers) -> None:
        """Each replaces the answers that could be seen. None is part of an audit."""
        dataset_store, pooled, pending, *_ = self._shown
        labels = {number - 1: name for name, rows in sent.labels.items() for number in rows}
        if len(labels) > MOST_SELECTED or not all(0 <= row < len(pooled.labels) for row in labels):
            raise InputError(f"Choose up to {MOST_SELECTED:,} of the data's rows.")
        if labels.keys() & pending.keys():
            raise InputError("One of these rows has just been drawn for the audit. Choose again.")
        with self._session.store.writing() as ledger:
            current = in_force(ledger.records())
            renamed = self._session.new_names(ledger, sent.adds)
            for row, name in labels.items():
                key = dataset_store.identity.keys[row]
                record = Record(
                    key,
                    Answer((renamed.get(name, name),)),
                    replaces=tuple(e.number for e in current.get(key, ()) if e.number <= sent.seen),
                    reviewer=sent.reviewer,
                    fingerprint=dataset_store.identity.fingerprint(row),
                    source=PAGE,
                    receipt=f"{sent.receipt}/{row}",
                )
                ledger.add(record)
        self._refresh()

    def _change(self, sent: ClassChange) -> None:
        dataset_store = self._shown.dataset_store
        if sent.old not in map(str, dataset_store.data.y.classes.tolist()):
            raise InputError(f"There is no class {sent.old!r}.")
        with self._session.store.writing() as ledger:
            data = dataset_store.own_data(ledger)
            if sent.new is None:
                remove_class(ledger, data, sent.old, sent.reviewer)
            else:
                rename_class(ledger, data, sent.old, sent.new, sent.reviewer)
        self._refresh()


def answers_on_card(dataset_store: DatasetStore, stored: Sequence[Record]) -> dict[str, Any]:
    """From a row's answers in force. Those from before it was edited are replaced unseen."""
    fresh = [each for each in stored if not dataset_store.is_stale(each)]
    return {
        "answers": answers_shown(fresh),
        "outdated": [each.number for each in stored if each not in fresh],
        "disputed": not agreed(fresh),
    }
