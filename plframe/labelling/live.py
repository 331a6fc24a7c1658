"""The model behind a live review. In a thread of its own, it learns from each answer."""

import tempfile
from collections.abc import Callable
from contextvars import copy_context
from pathlib import Path
from threading import RLock, Thread
from typing import TYPE_CHECKING, Any

import numpy as np

from plframe.arrays import IntArray
from plframe.data import Answers, Dataset
from plframe.errors import InputError, PlframeError, holding_warnings
from plframe.io import write_table
from plframe.io.answers import id_column
from plframe.reports.page import check_report
from plframe.review.cards import Cards, class_list
from plframe.review.desk import Deck, Desk, answers_shown
from plframe.review.exploring import knows_enough
from plframe.review.goal import Goal, progress_to
from plframe.review.queue import check_audit, draw, make_queue
from plframe.review.rows import RowView
from plframe.runtime import reporting, using_threads
from plframe.store.link import UNNAMED_CLASS, Link
from plframe.store.store import Record, agreed, in_force

if TYPE_CHECKING:
    from plframe.labelling.resolution import Resolution

_CARDS = 40
_DRAW = 10

Fit = Callable[[Link, Answers], "Resolution"]


class Learner:
    """`fit` gives the first labels, and `keep` is given each deck."""

    def __init__(
        self,
        desk: Desk,
        data: Dataset,
        fit: Fit,
        keep: Callable[[Deck, int], None] | None = None,
        target: float | None = None,
        seed: int = 0,
    ) -> None:
        self._desk, self._data, self._fit, self._keep = desk, data, fit, keep
        self._target, self._seed = target, seed
        self._lock = RLock()
        self._paths: dict[str, str] = {}
        self._last, self._held = -1, set[str]()
        self.link = Link(desk.store, data, live=True)
        self._view = RowView(data, self._address)

    def begin(self, audit: int = 0) -> None:
        """The first fit and the first deck. An audit that was left unfinished goes on."""
        answers = self.link.answers()
        unfinished = bool(self._pending(answers))
        check_audit(0 if unfinished else audit, int((~answers.given).sum()))
        self.resolved = self._fit(self.link, answers)
        if audit and not unfinished:
            self._draw(audit)
        self.refresh()
        self._desk.jobs = {
            "download labels.csv": lambda: _as_csv(self._finished().table()),
            "download answers.csv": lambda: _as_csv(self._desk.store.answers()),
            "download report.html": lambda: self._report(),
            "sign": self._sign,
            "labels": self._finished,
        }

    def start(self, audit: int) -> None:
        self.begin(audit)
        Thread(target=copy_context().run, args=[self._keep_learning], daemon=True).start()

    def _keep_learning(self) -> None:
        while not self._desk.is_closed:
            self._desk.stale.wait(1)  # Another reviewer's server may add answers too.
            self._desk.stale.clear()
            try:
                self.refresh()
            except Exception as error:
                cause = error if isinstance(error, PlframeError) else repr(error)
                self._desk.trouble = (
                    f"Your answers are stored, but learning from them failed: {cause}"
                )

    def refresh(self) -> None:
        """Learn from the answers that are new, and make a deck of the rows that no one holds."""
        with self._lock, holding_warnings(), using_threads(1), reporting(None):
            with self._desk.store.reading() as ledger:
                last = ledger.last_change()
            held = self._desk.leases.held()
            if (last, held) == (self._last, self._held):
                return
            with self._desk.store.reading() as ledger:
                current = in_force(ledger.records())
            if last != self._last:
                self._learn()
            deck = self._deck(current, held)
            self._last, self._held, self._desk.trouble = last, held, None
            self._desk.publish(deck)
            if self._keep:
                self._keep(deck, last)

    def _learn(self) -> None:
        self.link = self.link.refreshed()
        self.resolved = self.resolved.with_link(self.link, self.link.answers())

    def _pending(self, answers: Answers) -> dict[int, str]:
        """The rows that were drawn and have no answer yet, in order, each with its population."""
        return {row: name for row, name in self._drawn().items() if not answers.given[row]}

    def _drawn(self) -> dict[int, str]:
        with self._desk.store.reading() as ledger:
            rows = {self.link.row_of(key): name for name, keys in ledger.draws() for key in keys}
        return {row: name for row, name in rows.items() if row >= 0}

    def _draw(self, size: int) -> None:
        pooled, drawn = self.resolved.pooled, self._drawn()
        # A row that someone holds is shown with its guess.
        taken = [
            *drawn,
            *(row for key in self._desk.leases.held() if (row := self.link.row_of(key)) >= 0),
        ]
        free = ~pooled.answers.given
        free[taken] = False
        if size := min(size, int(free.sum())):
            rows, frame = draw(pooled, size, self._seed + len(drawn), any_frame=True, among=free)
            self.link.add_draw(frame, rows)

    def _order(
        self, disputed: list[int], held: IntArray, goal: Goal | None
    ) -> tuple[list[int], dict[int, str]]:
        """The rows to hand out, and the pending audit. Disputes come first."""
        pooled = self.resolved.pooled
        pending = self._pending(pooled.answers)
        share = goal.audit_share if goal and not goal.vouched else 0
        share = share if knows_enough(pooled) else 0
        if share and len(pending.keys() - {*held.tolist()}) < _DRAW / 2:
            self._draw(_DRAW)
            pending = self._pending(pooled.answers)
        queue = make_queue(pooled, 0, self._seed)
        rest = queue.rows[
            ~queue.is_copy & ~np.isin(queue.rows, [*held, *pending, *disputed])
        ].tolist()
        random = [row for row in pending if row not in held]
        every = 1 if len(random) > 1.5 * _DRAW or not share else round(1 / share)
        # The turns go by the rows handed out so far, as only the top of each deck is ever used.
        turn = int((pooled.given.given | np.isin(np.arange(len(pooled.confidence)), held)).sum())
        for place, row in enumerate(random):
            rest.insert(-turn % every + place * every, row)
        return [*(row for row in disputed if row not in held), *rest], pending

    def _deck(self, current: dict[str, list[Record]], held_keys: set[str]) -> Deck:
        resolved, link = self.resolved, self.link
        pooled, held = resolved.pooled, np.array([*map(link.row_of, held_keys)], np.intp)
        disputed = [link.row_of(key) for key, each in current.items() if not agreed(each)]
        disputed = [row for row in disputed if row >= 0]
        goal = progress_to(self._target, pooled) if self._target else None
        order, pending = self._order(disputed, held, goal)
        rows = np.array(order[:_CARDS], np.intp)
        cards = Cards(link.data, pooled, resolved.rows.outside(), self._view, link.identity)
        deck = cards.of(rows, [pending.get(row) for row in rows.tolist()])
        for card in deck["rows"]:
            card["answers"] = answers_shown(current.get(card["key"], []))
            card["disputed"] = card["row"] - 1 in disputed
        classes = class_list(link.data)
        classes["classes"] = [
            name for name in classes["classes"] if not name.startswith(UNNAMED_CLASS)
        ]
        state = {
            "rows": len(pooled.confidence),
            "answered": int(pooled.answers.decided(link.data.y).sum()),
            "available": len(order),
            "audit": resolved.audit(),
            "expected": float(1 - pooled.risk.mean()) if knows_enough(pooled) else None,
            "goal": goal and self._shown(goal, pending),
        }
        about = {"name": link.data.name, "idColumn": id_column(link.data)}
        paths, self._paths = self._paths, {}
        return deck | {"state": state | classes, "about": about, "paths": paths}

    def _shown(self, goal: Goal, pending: dict[int, str]) -> dict[str, Any]:
        """The rows that a reviewer skips are the hard ones, so an audit with gaps vouches for
        nothing."""
        waiting = [row in pending for row in self._drawn()]
        while waiting and waiting[-1]:
            waiting.pop()
        skipped = goal.vouched and any(waiting)
        return goal._asdict() | {"vouched": goal.vouched and not skipped, "skipped": skipped}

    def _address(self, row: int, place: int, path: str, form: str) -> str:
        self._paths[name := f"{form}/{row + 1}-{place}"] = path
        return f"files/{name}"

    def _finished(self) -> "Resolution":
        """With all that the store holds."""
        with self._lock:
            if self._desk.is_closed:
                self._learn()
            else:
                self.refresh()
            if any(str(name).startswith(UNNAMED_CLASS) for name in self.link.data.y.classes):
                raise InputError("There are no labels until answers have named two classes.")
            return self.resolved

    def _report(self) -> bytes:
        check_report(Path("report.html"))
        return self._finished().report_page().encode()

    def _sign(self, reviewer: str) -> dict[str, int]:
        with self._lock, holding_warnings():
            self.resolved = signed = self._finished().sign_off(reviewer=reviewer)
        self._desk.stale.set()
        return {"rows": int(signed.pooled.signed.sum())}


def _as_csv(table: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder, holding_warnings():
        write_table(table, path := Path(folder, "table.csv"))
        return path.read_bytes()
