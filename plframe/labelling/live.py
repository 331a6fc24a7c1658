"""The model behind a live review. In a thread of its own, it learns from each answer."""

import tempfile
from collections import Counter
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from pathlib import Path
from threading import RLock, Thread
from typing import TYPE_CHECKING, Any

import numpy as np

from plframe.arrays import IntArray
from plframe.data import Answers, Dataset
from plframe.data.answers import DrawnRow
from plframe.errors import InputError, PlframeError, holding_warnings
from plframe.io import write_table
from plframe.io.answers import id_column
from plframe.labelling.editor import Editor, answers_on_card
from plframe.reports.page import check_report
from plframe.review.cards import Cards, class_list
from plframe.review.exploring import knows_enough
from plframe.review.goal import FIRST_AUDIT, Goal, progress_to
from plframe.review.queue import check_audit, draw, make_queue, new_lines, offered_again
from plframe.review.rows import RowView, served
from plframe.review.session import CardBatch, ReviewSession
from plframe.runtime import reporting, using_threads
from plframe.store.dataset_store import DatasetStore
from plframe.store.records import Record, agreed, in_force
from plframe.store.stored_classes import UNNAMED_CLASS

if TYPE_CHECKING:
    from plframe.labelling.resolution import Resolution

_CARDS = 40
_DRAW = 10
_MOST_DISPUTES = 3

Fit = Callable[[DatasetStore, Answers], "Resolution"]


class Learner:
    """`fit` gives the first labels, and `keep` is given each batch of cards."""

    def __init__(
        self,
        session: ReviewSession,
        data: Dataset,
        fit: Fit,
        keep: Callable[[CardBatch, int], None] | None = None,
        target: float | None = None,
        seed: int = 0,
    ) -> None:
        self._session, self._data, self._fit, self._keep = session, data, fit, keep
        self._target, self._seed = target, seed
        self._lock = RLock()
        self._paths: dict[str, str] = {}
        self._last, self._held = -1, set[str]()
        self.dataset_store = DatasetStore.open(session.store, data, live=True)
        self._view = RowView(data, partial(served, self._paths))
        self._editor = Editor(session, data, self.refresh)

    def begin(self, audit: int = 0) -> None:
        """The first fit and the first batch of cards. An audit that was left unfinished goes on."""
        answers = self.dataset_store.answers()
        unfinished = bool(self._pending(answers).keys() - {*np.flatnonzero(answers.skipped)})
        check_audit(0 if unfinished else audit, int((~answers.given).sum()))
        self.resolved = self._fit(self.dataset_store, answers)
        if audit and not unfinished:
            self._draw(audit)
        self.refresh()
        self._session.jobs = {
            "download labels.csv": lambda: _as_csv(self._finished().table()),
            "download answers.csv": lambda: _as_csv(self._session.store.answers()),
            "download report.html": lambda: self._report(),
            "sign": self._sign,
            "labels": self._finished,
            **self._editor.jobs,
        }

    def start(self, audit: int) -> None:
        self.begin(audit)
        Thread(target=copy_context().run, args=[self._keep_learning], daemon=True).start()

    def _keep_learning(self) -> None:
        while not self._session.is_closed:
            self._session.stale.wait(1)  # Another reviewer's server may add answers too.
            self._session.stale.clear()
            try:
                self.refresh()
            except Exception as error:
                cause = error if isinstance(error, PlframeError) else repr(error)
                self._session.trouble = (
                    f"Your answers are stored, but learning from them failed: {cause}"
                )

    def refresh(self) -> None:
        """Learn from the new answers, and make cards of the rows that no one holds."""
        with self._lock, holding_warnings(), using_threads(1), reporting(None):
            with self._session.store.reading() as ledger:
                last = ledger.last_change()
            held = self._session.leases.held()
            if (last, held) == (self._last, self._held):
                return
            with self._session.store.reading() as ledger:
                records = ledger.records()
            if last != self._last:
                self._learn()
            card_batch = self._card_batch(records, held)
            if last != self._last:
                pending = self._pending(self.resolved.pooled.answers)
                self._editor.show(self.dataset_store, self.resolved.pooled, records, pending)
            self._last, self._held, self._session.trouble = last, held, None
            self._session.publish(card_batch)
            if self._keep:
                self._keep(card_batch, last)

    def _learn(self) -> None:
        self.dataset_store = self.dataset_store.refreshed()
        self.resolved = self.resolved.with_store(self.dataset_store, self.dataset_store.answers())

    def _pending(self, answers: Answers) -> dict[int, DrawnRow]:
        """The rows that were drawn and wait for a clear answer, in order."""
        is_open = ~answers.given | (answers.skipped & ~answers.decided(self.dataset_store.data.y))
        return {each.row: each for each in self._drawn() if each.row >= 0 and is_open[each.row]}

    def _drawn(self) -> list[DrawnRow]:
        with self._session.store.reading() as ledger:
            return self.dataset_store.drawn(ledger)

    def _draw(self, size: int) -> None:
        pooled, dataset_store, drawn = self.resolved.pooled, self.dataset_store, self._drawn()
        # A row that someone holds is shown with its guess.
        taken = [
            *(each.row for each in drawn),
            *map(dataset_store.row_of, self._session.leases.held()),
        ]
        free = ~pooled.answers.given
        free[[row for row in taken if row >= 0]] = False
        if size := min(size, int(free.sum())):
            rows, frame = draw(pooled, size, self._seed + len(drawn), any_frame=True, among=free)
            # It goes on from the last draw, so that rows which are skipped at that one's end count.
            name, last = dataset_store.identity.name_of(frame), drawn[-1] if drawn else None
            dataset_store.add_draw(
                frame, new_lines(pooled, dataset_store.identity, rows, name, after=last)
            )

    def _order(
        self, disputed: list[int], held: IntArray, goal: Goal | None
    ) -> tuple[list[int], dict[int, DrawnRow]]:
        """The rows to hand out, and the pending audit."""
        pooled = self.resolved.pooled
        pending = self._pending(pooled.answers)
        share = goal.audit_share if goal and not goal.vouched else 0
        share = share if knows_enough(pooled) else 0
        if share and len(pending.keys() - {*held.tolist()}) < _DRAW / 2:
            self._draw(_DRAW)
            pending = self._pending(pooled.answers)
        queue = make_queue(pooled)
        rest = queue.rows[
            ~queue.is_copy & ~np.isin(queue.rows, [*held, *pending, *disputed])
        ].tolist()
        random = [row for row in pending if row not in held and row not in disputed]
        every = 1 if len(random) > 1.5 * _DRAW or not share else round(1 / share)
        # The turns go by the rows handed out so far, as only a batch's first cards are used.
        turn = int((pooled.given.given | np.isin(np.arange(len(pooled.confidence)), held)).sum())
        for place, row in enumerate(random):
            rest.insert(-turn % every + place * every, row)
        return rest, pending

    def _card_batch(self, records: list[Record], held_keys: set[str]) -> CardBatch:
        resolved, dataset_store = self.resolved, self.dataset_store
        pooled, held = resolved.pooled, np.array([*map(dataset_store.row_of, held_keys)], np.intp)
        current, all_in_force = dataset_store.standing(records), in_force(records)
        disputed = [dataset_store.row_of(key) for key, each in current.items() if not agreed(each)]
        goal = progress_to(self._target, pooled) if self._target else None
        order, pending = self._order(disputed, held, goal)
        # Every tab is shown the disputes, whoever holds their rows.
        shown = disputed[:_MOST_DISPUTES]
        rows = np.array([*shown, *order[:_CARDS]], np.intp)
        cards = Cards(
            dataset_store.data, pooled, resolved.rows.outside(), self._view, dataset_store.identity
        )
        lines = (pending[row] for row in order[:_CARDS] if row in pending)
        card_batch = cards.of(
            rows, {each.row: offered_again(each, dataset_store.identity) for each in lines}, pending
        )
        for card in card_batch["rows"]:
            card |= answers_on_card(dataset_store, all_in_force.get(card["key"], []))
        disputes = [card | {"similar": []} for card in card_batch["rows"][: len(shown)]]
        card_batch["rows"] = card_batch["rows"][len(shown) :]
        classes = class_list(dataset_store.data)
        classes["classes"] = [
            name for name in classes["classes"] if not name.startswith(UNNAMED_CLASS)
        ]
        state = {
            "rows": len(pooled.confidence),
            "answered": int(pooled.answers.decided(dataset_store.data.y).sum()),
            "available": len(order),
            "audit": resolved.audit(),
            "expected": float(1 - pooled.risk.mean()) if knows_enough(pooled) else None,
            "goal": goal and goal._asdict(),
            "randomRowsLeft": len(pending),
            "firstAudit": FIRST_AUDIT,
            "auditedBatches": _audited_batches(dataset_store.data, pooled.answers),
            "signed": int(pooled.signed.sum()),
            "disputed": len(disputed),
            "disputes": disputes,
            "reviewers": Counter(
                who for each in current.values() for who in {r.reviewer for r in each}
            ),
            "lastAnswer": records[-1].number if records else 0,
        }
        about = {"name": dataset_store.data.name, "idColumn": id_column(dataset_store.data)}
        paths = dict(self._paths)
        self._paths.clear()
        return card_batch | {"state": state | classes, "about": about, "paths": paths}

    def _finished(self) -> "Resolution":
        """With all that the store holds."""
        with self._lock:
            if self._session.is_closed:
                self._learn()
            else:
                self.refresh()
            if any(
                str(name).startswith(UNNAMED_CLASS) for name in self.dataset_store.data.y.classes
            ):
                raise InputError("There are no labels until answers have named two classes.")
            return self.resolved

    def _report(self) -> bytes:
        check_report(Path("report.html"))
        return self._finished().report_page().encode()

    def _sign(self, reviewer: str) -> dict[str, int]:
        with self._lock, holding_warnings():
            self.resolved = signed = self._finished().sign_off(reviewer=reviewer)
        self._session.stale.set()
        return {
            "rows": int(signed.pooled.signed.sum()),
            "disputed": len(self.dataset_store.disputed()),
        }


def _audited_batches(data: Dataset, answers: Answers) -> list[str]:
    """The files that an audit speaks for, unless that is all of them."""
    if data.batches is None or answers.audits_all:
        return []
    return [*dict.fromkeys(data.batches[answers.covered].tolist())]


def _as_csv(table: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder, holding_warnings():
        path = Path(folder, "table.csv")
        write_table(table, path)
        return path.read_bytes()
