"""What the live page talks to: it hands out cards that are ready, and stores answers.

It never waits for the model, and loads none of the numerics. So a review that is started again can
show the cards of its last sitting at once, while the data is read and fitted behind it.
"""

from collections.abc import Callable
from threading import Event, Lock
from typing import Any

from plframe.errors import InputError
from plframe.review import leases
from plframe.review.requests import FromTab, SentAnswer, Undo
from plframe.store.ledger import Ledger
from plframe.store.records import PAGE, UNDO, Record, in_force
from plframe.store.store import Store

CardBatch = dict[str, Any]
"""`rows` and `examples`, as `Cards` makes them; the `paths` of their pictures; and the `state`."""

_MOST_CARDS = 10


class ReviewSession:
    def __init__(self, store: Store, reviewer: str, key: str = "") -> None:
        self.key, self.is_closed = key, False
        self.store, self.reviewer, self.leases = store, reviewer, leases.Leases(store.path)
        self.stale, self.ready = Event(), Event()
        """Set when there is reason to make a new batch of cards; and once there is a model."""
        self.trouble: str | None = None
        self.jobs: dict[str, Callable[..., Any]] = {}
        """What only the model can do: each download by its name, `sign`, and all of Browse."""
        self.card_batch: CardBatch = {}
        self.paths: dict[str, str] = {}
        """Of the pictures and clips that the page has been told of."""
        self._lock = Lock()

    def close(self) -> None:
        self.is_closed = True
        self.leases.close()
        self.stale.set()

    def publish(self, card_batch: CardBatch) -> None:
        self.paths |= card_batch["paths"]
        self.card_batch = card_batch

    def state(self, sent: FromTab | None = None) -> dict[str, Any]:
        if sent:
            self.leases.renew(sent.tab, sent.idle)
        return {**self.card_batch["state"], "trouble": self.trouble, "lease": leases.LEASE}

    def next(self, tab: str, n: int) -> dict[str, Any]:
        card_batch = self.card_batch
        with self._lock, self.store.reading() as ledger:
            cards = {card["key"]: card for card in card_batch["rows"] if not card.get("handed")}
            # A card can be older than an answer, most of all one kept from the last sitting.
            current = (
                key
                for key, card in cards.items()
                if [each.number for each in in_force(ledger.records(row=key)).get(key, [])]
                == sorted([*card["outdated"], *(each["number"] for each in card["answers"])])
            )
            taken = [cards[key] for key in self.leases.take(tab, current, min(n, _MOST_CARDS))]
            for card in taken:
                card["handed"] = True
        if len(taken) < n or len(cards) < 2 * _MOST_CARDS:
            self.stale.set()
        similar = {str(row) for card in taken for row in card["similar"]}
        examples = {row: card_batch["examples"][row] for row in similar}
        return {"rows": taken, "examples": examples, "available": card_batch["state"]["available"]}

    def leave(self, tab: str) -> None:
        self.leases.release(tab)
        self.stale.set()

    def path_of(self, picture: str) -> str | None:
        return self.paths.get(picture)

    def answer(self, sent: SentAnswer) -> None:
        """Sending it twice changes nothing."""
        with self.store.writing() as ledger:
            earlier = ledger.records_as_given(row=sent.key)
            renamed = self.new_names(ledger, sent.adds)
            seen = (each for each in earlier if {each.number, each.receipt} & {*sent.replaces})
            record = Record(
                sent.key,
                sent.said.as_answer(renamed) if sent.said else None,
                replaces=tuple(each.number for each in seen),
                reviewer=sent.reviewer,
                drawn_from=sent.drawn_from,
                fingerprint=sent.check,
                source=PAGE,
                receipt=sent.receipt,
            )
            ledger.add(record)
        self.stale.set()

    def new_names(self, ledger: Ledger, added: list[str]) -> dict[str, str]:
        """A tab may still use a class's old name. Those that it has `added` are meant as such."""
        current = {*self.card_batch.get("state", {}).get("classes", ()), *added}
        return {old: new for old, new in ledger.aliases().items() if new and old not in current}

    def undo(self, sent: Undo) -> None:
        """What the step had replaced is in force again."""
        with self.store.writing() as ledger:
            for number, key, check in ledger.with_receipt(sent.undoes):
                record = Record(key, None, (number,), sent.reviewer, fingerprint=check, source=UNDO)
                ledger.add(record._replace(receipt=f"undo {number}"))
        self.stale.set()

    def reset(self, reviewer: str) -> None:
        """Take back this reviewer's answers."""
        with self.store.writing() as ledger:
            for key, current in in_force(ledger.records()).items():
                if own := tuple(each.number for each in current if each.reviewer == reviewer):
                    check = current[0].fingerprint
                    ledger.add(Record(key, None, own, reviewer, fingerprint=check, source=PAGE))
        self.stale.set()

    def job(self, name: str, *arguments: Any) -> Any:
        self.ready.wait()
        if name not in self.jobs:
            raise InputError(self.trouble or f"There is no {name!r}.")
        return self.jobs[name](*arguments)


def answers_shown(records: list[Record]) -> list[dict[str, Any]]:
    return [
        {
            "number": each.number,
            "reviewer": each.reviewer,
            "said": each.said and each.said._asdict(),
        }
        for each in records
    ]
