"""A store beside a data set: from keys and names to rows and classes, and back."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from plframe.arrays import BoolArray, IntArray
from plframe.data import Answers, Dataset
from plframe.data.answers import DrawnRow, Signed
from plframe.data.identity import Identity
from plframe.errors import note, warn
from plframe.io.answers.audits import with_audits
from plframe.io.answers.draws import frame_of, tell_lost_frame
from plframe.io.answers.matching import ABSENT
from plframe.io.answers.reading import tell_questioned
from plframe.store.class_changes import with_aliases
from plframe.store.ledger import Ledger
from plframe.store.opening import open_for
from plframe.store.records import (
    Answer,
    Record,
    Signature,
    StoredDraw,
    agreed,
    in_force,
    login_name,
    now,
    verdict,
)
from plframe.store.store import Store
from plframe.store.stored_audits import drawn_rows
from plframe.store.stored_classes import UNNAMED_CLASS, classes_of
from plframe.store.stored_rows import StoredRows


@dataclass(frozen=True, eq=False)
class DatasetStore:
    store: Store
    given_data: Dataset
    data: Dataset
    """With any class that only the store names."""
    rows: StoredRows
    is_live: bool

    @classmethod
    def open(cls, store: Store | str | os.PathLike[str], data: Dataset, live: bool = False) -> Self:
        """Data with no labels may have no classes yet. For a `live` review, two are filled in."""
        store = store if isinstance(store, Store) else Store(store)
        return cls(store, data, *open_for(store, data, live), live)

    def refreshed(self) -> Self:
        """Itself, unless classes have since been named, taken back or renamed in the store."""
        with self.store.reading() as ledger:
            current, signatures = in_force(ledger.records()), ledger.signatures()
            own = classes_of(self.own_data(ledger))
        named = {
            n for key in current.keys() & self.rows.places.keys() for n in _named(current[key])
        }
        named |= {each.label for key, each in signatures.items() if key in self.rows.places}
        present = {name for name in self._classes if not name.startswith(UNNAMED_CLASS)}
        if named | own.keys() == present and [*own] == [*self._classes][: len(own)]:
            return self
        return self.open(self.store, self.given_data, self.is_live)

    def own_data(self, ledger: Ledger) -> Dataset:
        """Without the classes that only the store names."""
        return with_aliases(self.given_data, ledger.aliases())

    @property
    def identity(self) -> Identity:
        return self.rows.identity

    @cached_property
    def _classes(self) -> dict[str, int]:
        return {str(name): place for place, name in enumerate(self.data.y.classes.tolist())}

    def row_of(self, key: str) -> int:
        return self.rows.places.get(key, ABSENT)

    def said(self, allowed: BoolArray) -> Answer:
        """In the fewest names, so that "not a cat" also allows a class that comes later."""
        names = np.array([*self._classes], object)
        if allowed.sum() > max(1, len(allowed) / 2):
            return Answer((), tuple(names[~allowed])).sorted()
        return Answer(tuple(names[allowed])).sorted()

    @cached_property
    def allowed(self) -> Callable[[Answer], BoolArray]:
        @cache
        def allowed_by(said: Answer) -> BoolArray:
            named, denied = (
                [self._classes[n] for n in side if n in self._classes] for side in said
            )
            allowed = np.full(len(self._classes), not named)
            allowed[named], allowed[denied] = True, False
            return allowed if allowed.any() else ~allowed

        return allowed_by

    def is_stale(self, record: Record) -> bool:
        """Whether its row has been edited since."""
        if record.row not in self.rows.places:
            return False
        return self.rows.is_edited(
            record.row, record.fingerprint, self.allowed(record.said or Answer())
        )

    def standing(self, records: Sequence[Record]) -> dict[str, list[Record]]:
        """The answers in force for this data's rows, less those from before a row was edited."""
        fresh = (
            (key, [each for each in current if not self.is_stale(each)])
            for key, current in in_force(records).items()
            if key in self.rows.places
        )
        return {key: current for key, current in fresh if current}

    def _standing_signatures(self, signatures: Mapping[str, Signature]) -> dict[str, Signature]:
        return {
            key: each
            for key, each in signatures.items()
            if key in self.rows.places
            and not self.rows.is_edited(key, each.fingerprint, self.allowed(Answer((each.label,))))
        }

    def drawn(self, ledger: Ledger, records: Sequence[Record] | None = None) -> list[DrawnRow]:
        """All that audits drew, in order."""
        records = ledger.records() if records is None else records
        return [line for _, line in drawn_rows(ledger.draws(), records, self.rows.places)]

    def answers(self) -> Answers:
        """Those in force, with the audits and the signed labels."""
        with self.store.reading() as ledger:
            records, signatures = ledger.records(), ledger.signatures()
            drawn = self.drawn(ledger, records)
            names = {line.population for line in drawn if line.is_answered_blind}
            populations = {name: ledger.population(name) for name in names}
        current, signed = self.standing(records), self._standing_signatures(signatures)
        allowed = np.ones(self.data.y.shape, bool)
        for key, each in current.items():
            allowed[self.rows.places[key]] = self.allowed(verdict(each))
        answered = in_force(records).keys()
        if absent := len(answered - self.rows.places.keys()):
            wording = "{store} keeps {n:#answer} for rows that are not in {name}."
            note("absent-rows", wording, store=self.store.path.name, n=absent, name=self.data.name)
        if absent := len(signatures.keys() - self.rows.places.keys()):
            wording = "{store} keeps {n:#signed label} for rows that are not in {name}."
            note("absent-rows", wording, store=self.store.path.name, n=absent, name=self.data.name)
        if disputed := self._disputed(current):
            wording = "Reviewers disagree on {n:#row}, which stay open: {ids:*5}."
            warn("disputed", wording, n=len(disputed), ids=disputed)
        questioned = self.rows.mask(
            (answered | (signatures.keys() - signed.keys())) - current.keys()
        )
        tell_questioned(questioned, self.rows.own_keys)

        def frame(name: str, rows: BoolArray) -> BoolArray | None:
            if (population := populations.get(name)) is None:
                return frame_of(name, rows, self.identity)
            if (found := self.rows.frame(population)) is None:
                tell_lost_frame(rows)
            return None if found is None else found | rows

        answers = with_audits(allowed, drawn, self.data.y, self.identity, frame)
        return replace(
            answers,
            signed=self._signed(signed),
            questioned=questioned,
            disputed=self.rows.mask(key for key, each in current.items() if not agreed(each)),
        )

    def disputed(self) -> list[str]:
        """The ids or numbers of this data's rows on which reviewers disagree."""
        with self.store.reading() as ledger:
            return self._disputed(self.standing(ledger.records()))

    def _disputed(self, current: Mapping[str, list[Record]]) -> list[str]:
        return [self.rows.moved.get(key, key) for key, each in current.items() if not agreed(each)]

    def reviewers(self) -> Counter[str]:
        """How many of this data's rows each person has an answer in force for."""
        with self.store.reading() as ledger:
            rows = self.standing(ledger.records()).values()
        return Counter(who for each in rows for who in {record.reviewer for record in each})

    def _signed(self, signatures: Mapping[str, Signature]) -> Signed | None:
        places = np.full((2, len(self.rows.places)), -1)
        for key, each in signatures.items():
            names = each.label, each.guess
            places[:, self.rows.places[key]] = [self._classes.get(name, -1) for name in names]
        return Signed(*places) if (places[0] >= 0).any() else None

    def sign(
        self, rows: IntArray, labels: IntArray, guesses: IntArray, reviewer: str | None
    ) -> None:
        names, at, who = [*self._classes], now(), reviewer or login_name()

        def signatures(before: Mapping[str, Signature]) -> Iterator[Signature]:
            for row in rows.tolist():
                key, label = self.identity.keys[row], names[labels[row]]
                if key not in before or before[key].label != label:
                    guess = before[key].guess if key in before else names[guesses[row]]
                    yield Signature(key, label, guess, who, at, self.identity.fingerprint(row))

        with self.store.writing() as ledger:
            ledger.sign([*signatures(self._standing_signatures(ledger.signatures()))])

    def add_draw(self, frame: BoolArray, lines: Sequence[DrawnRow]) -> None:
        keys = [self.identity.keys[line.row] for line in lines]
        with self.store.writing() as ledger:
            self.add_population(ledger, frame)
            ledger.add_draw(StoredDraw(lines[0].population, keys, [line.check for line in lines]))

    def add_population(self, ledger: Ledger, frame: BoolArray) -> str:
        """Gives its name."""
        name = self.identity.name_of(frame)
        if name not in ledger.population_names():
            ledger.add_population(name, self.rows.population(frame))
        return name


def _named(records: Sequence[Record]) -> set[str]:
    return {name for each in records if each.said for name in each.said.named}
