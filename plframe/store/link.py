"""A store beside a data set: from keys and names to rows and classes, and back."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, IntArray
from plframe.data import NO_LABELS, Answers, CandidateSets, Dataset
from plframe.data.answers import BY_HAND, Draw, Signed
from plframe.data.identity import Identity
from plframe.data.ids import id_key
from plframe.errors import InputError, holding_warnings, listing, note, warn
from plframe.io.answers.draws import frame_of
from plframe.io.answers.moved_rows import same_rows
from plframe.io.answers.reading import Entry, listed, narrow, read_entries, with_draws
from plframe.io.answers.rows import ABSENT
from plframe.io.answers.spreadsheets import is_lossy
from plframe.store.store import (
    Ledger,
    Record,
    Said,
    Signature,
    Store,
    agreed,
    first_draws,
    in_force,
    login_name,
    now,
    verdict,
)

UNNAMED_CLASS = "\0"
_PADDING = [f"{UNNAMED_CLASS}1", f"{UNNAMED_CLASS}2"]
_MOST_CHECKED = 2_000  # signed rows; they are there to tell the data set, and a sample does that


class Link:
    """`data` is the data set, with any class that only the store names.

    Data with no labels may have no classes yet. For a `live` review, two are filled in.
    """

    def __init__(
        self, store: Store | str | os.PathLike[str], data: Dataset, live: bool = False
    ) -> None:
        self.store = store if isinstance(store, Store) else Store(store)
        with self.store.reading() as ledger:
            records, signatures = ledger.records(), ledger.signatures()
            id_name, used = ledger.setting("id_name"), bool(records or signatures or ledger.draws())
        self.is_live, self._given_data = live, data
        self._name, unlabelled = self.store.path.name, data.candidates is None
        if unlabelled:
            data = replace(
                data, candidates=CandidateSets(np.ones((data.X.shape[0], 2), bool), _PADDING)
            )
        if used and id_name and data.ids is None:
            raise InputError(
                f"{self._name} knows its rows by {id_name!r}. Name that column with --id."
            )
        # A store that began without ids goes on by the rows' numbers.
        self._by_id = bool(id_name) if used else data.ids is not None
        self.identity = Identity(data if self._by_id else replace(data, ids=None))
        self._rows = {key: row for row, key in enumerate(self.identity.keys)}
        step = -(-len(signatures) // _MOST_CHECKED) if self._by_id and signatures else 1
        self._match([*records, *[*signatures.values()][::step]], data.name)
        saids = [(row, verdict(each)) for row, each in in_force(records).items()]
        saids += [(row, Said((each.label,))) for row, each in signatures.items()]
        known = {str(name) for name in data.y.classes.tolist()}
        names = {name for _, said in saids for name in said.named}
        if len(names) > 1 and len(known) > 1 and not names & known and not data.y.mask.all():
            raise InputError(
                f"{self._name} is from another data set: its classes are "
                f"{listing(sorted(names), 5)}, "
                f"and {data.name} has none of them. Give each data set its own store."
            )
        needed = {name for row, said in saids if row in self._rows for name in said.named}
        if unlabelled:
            if len(needed) < 2 and not live:
                raise InputError(f"{data.name}: {NO_LABELS}")
            # In the order of their first use, so that each keeps its key on the page.
            used_first = (
                n for each in records if each.said for n in each.said.named if n in needed
            )
            classes = [*dict.fromkeys([*used_first, *sorted(needed)]), *_PADDING[len(needed) :]]
            data = replace(
                data, candidates=CandidateSets(np.ones((len(data.y), len(classes)), bool), classes)
            )
        elif new := sorted(needed - known):
            data = replace(data, candidates=data.y.with_classes(new))
        self.data = data
        if id_name != (own := data.id_name if self._by_id else None) and not used:
            with self.store.writing() as ledger:
                ledger.set("id_name", own)
        self._places = {str(name): place for place, name in enumerate(data.y.classes.tolist())}

    def refreshed(self) -> "Link":
        """Itself, unless the store has since gained an answer that names a new class."""
        with self.store.reading() as ledger:
            current = in_force(ledger.records())
        ours = (records for key, records in current.items() if key in self._rows)
        named = {name for records in ours for name in verdict(records).named}
        if named <= self._places.keys():
            return self
        return Link(self.store, self._given_data, self.is_live)

    def _match(self, stored: Sequence[Record | Signature], name: str) -> None:
        checks = {each.row: each.fingerprint for each in stored}
        rows = [self._rows.get(key, ABSENT) for key in checks]
        found = same_rows(self.identity, rows, [*checks.values()], self._name, name, self._by_id)
        if found != rows:  # Its keys are numbers, and new answers would take the same ones.
            raise InputError(
                f"The rows of {name} are not in the order that {self._name} knows. With no id "
                "column, keep the rows in place, and add new ones at the end."
            )

    def row_of(self, key: str) -> int:
        return self._rows.get(key, ABSENT)

    def said(self, allowed: BoolArray) -> Said:
        """In the fewest names, so that "not a cat" also allows a class that comes later."""
        names = np.array([*self._places], object)
        if allowed.sum() > max(1, len(allowed) / 2):
            return Said((), tuple(names[~allowed]))
        return Said(tuple(names[allowed]))

    def allowed(self, said: Said) -> BoolArray:
        named, denied = ([self._places[n] for n in side if n in self._places] for side in said)
        allowed = np.full(len(self._places), not named)
        allowed[named], allowed[denied] = True, False
        return allowed if allowed.any() else ~allowed

    def add(self, sources: Any) -> None:
        """Add files, frames or mappings of answers: all of them, or after an error none."""
        read = [(source, self._entries(source)) for source in listed(sources)]
        if not read:
            return
        with self.store.writing() as ledger:
            counts = sum(
                (self._add(ledger, source, entries) for source, entries in read), Counter[str]()
            )
        if counts["changed"]:
            wording = "{n:#answer} replaced earlier ones. `plframe answers --history` shows both."
            note("changed-answers", wording, n=counts["changed"])

    def _entries(self, source: Any) -> list[Entry]:
        entries = [*read_entries(source, self.data, Identity(self.data))]
        allowed: dict[int, BoolArray] = defaultdict(lambda: np.ones(len(self._places), bool))
        places: dict[int, str] = {}
        for entry in entries:
            if entry.row != ABSENT:
                narrow(allowed[entry.row], entry, places)
            elif is_lossy(entry.id) or not self._by_id:
                raise InputError(
                    f"{entry.place}: {self.data.name} has no row with the id {entry.id!r}."
                )
        return entries

    def _add(self, ledger: Ledger, source: Any, entries: list[Entry]) -> Counter[str]:
        name, counts = "", Counter[str]()
        if isinstance(source, str | os.PathLike):
            with Path(source).open("rb") as stream:
                digest, name = hashlib.file_digest(stream, "sha256").hexdigest(), Path(source).name
            if ledger.file_name(digest, name) not in (None, name):
                return counts
        records = ledger.records()
        current, draws = in_force(records), self._draws_of(ledger, entries, first_draws(records))
        # A file that is given again, perhaps with more in it, does not undo what came after it.
        last = {each.row: each.said for each in records if name and each.source == name}
        for key, (entry, said) in self._by_row(entries).items():
            heads = current.get(key, [])
            before = agreed(heads)
            if said in (last.get(key), before) or (
                heads and before and before.and_(said) == before
            ):
                continue
            changed = bool(heads) and not (before and before.and_(said))
            replaces = tuple(each.number for each in heads) if changed or key in last else ()
            check = entry.check if entry.row == ABSENT else self.identity.fingerprint(entry.row)
            ledger.add(Record(key, said, replaces, entry.reviewer, "", draws.get(key), check, name))
            counts["changed"] += changed
        return counts

    def _key(self, entry: Entry) -> str:
        return id_key(entry.id) if entry.row == ABSENT else self.identity.keys[entry.row]

    def _by_row(self, entries: Iterable[Entry]) -> dict[str, tuple[Entry, Said]]:
        found: dict[str, tuple[Entry, Said]] = {}
        for entry in entries:
            said = Said((entry.text,)) if entry.allowed is None else self.said(entry.allowed)
            first, before = found.get(key := self._key(entry), (entry, Said()))
            found[key] = first, before.and_(said) or said
        return found

    def _draws_of(
        self, ledger: Ledger, entries: list[Entry], known: Mapping[str, Any]
    ) -> dict[str, str]:
        """The population of each newly audited row. One that the store lacks is added to it."""
        drawn = {row: name for name, rows in ledger.draws() for row in rows}
        names = {self._key(e): e.draw for e in entries if e.draw and self._key(e) not in known}
        names = {
            row: drawn.get(row, name) if name == BY_HAND else name for row, name in names.items()
        }
        found = {name: name for name in names.values()}
        for name in found.keys() - ledger.population_names():
            rows = [row for row in names if names[row] == name]
            if (audited := self._mask(rows)).any() and (
                name != BY_HAND or audited.sum() == len(rows)
            ):
                with holding_warnings():  # `answers` warns in every run.
                    frame = frame_of(name, audited, self.identity)
                found[name] = name if frame is None else self._add_population(ledger, frame)
        return {row: found[name] for row, name in names.items()}

    def _add_population(self, ledger: Ledger, frame: BoolArray) -> str:
        name = self.identity.name_of(frame)
        ledger.add_population(name, [self.identity.keys[row] for row in np.flatnonzero(frame)])
        return name

    def add_draw(self, frame: BoolArray, rows: IntArray) -> str:
        """Gives the name of the population."""
        with self.store.writing() as ledger:
            name = self._add_population(ledger, frame)
            ledger.add_draw(name, [self.identity.keys[row] for row in rows])
        return name

    def _mask(self, keys: Iterable[str]) -> BoolArray:
        mask = np.zeros(len(self._rows), bool)
        mask[[self._rows[key] for key in keys if key in self._rows]] = True
        return mask

    def answers(self) -> Answers:
        """Those in force, with the audits and the signed labels."""
        with self.store.reading() as ledger:
            records, signatures = ledger.records(), ledger.signatures()
            current, first = in_force(records), first_draws(records)
            drawn = defaultdict(list)
            for row in (row for row in current if first[row] and row in self._rows):
                drawn[str(first[row])].append(row)
            populations = {name: ledger.population(name) for name in drawn}
        allowed, parse = np.ones(self.data.y.shape, bool), cache(self.allowed)
        for key in current.keys() & self._rows.keys():
            allowed[self._rows[key]] = parse(verdict(current[key]))
        if absent := len(current.keys() - self._rows.keys()):
            wording = "{store} keeps {n:#answer} for rows that are not in {name}."
            note("absent-rows", wording, store=self._name, n=absent, name=self.data.name)
        if disputed := self._disputed(current):
            wording = "Reviewers disagree on {n:#row}, which stay open: {ids:*5}."
            warn("disputed", wording, n=len(disputed), ids=disputed)
        draws = {name: self._draw(name, drawn[name], keys) for name, keys in populations.items()}
        return replace(with_draws(allowed, draws), signed=self._signed(signatures))

    def disputed(self) -> list[str]:
        """The keys of this data's rows on which reviewers disagree."""
        with self.store.reading() as ledger:
            return self._disputed(in_force(ledger.records()))

    def _disputed(self, current: Mapping[str, list[Record]]) -> list[str]:
        return [key for key, each in current.items() if key in self._rows and not agreed(each)]

    def _draw(self, name: str, rows: list[str], population: list[str] | None) -> Draw:
        if population is not None:
            return Draw(self._mask(rows), self._mask(population))
        return Draw(self._mask(rows), frame_of(name, self._mask(rows), self.identity))

    def _signed(self, signatures: Mapping[str, Signature]) -> Signed | None:
        places = np.full((2, len(self._rows)), -1)
        for key in signatures.keys() & self._rows.keys():
            names = signatures[key].label, signatures[key].guess
            places[:, self._rows[key]] = [self._places.get(name, -1) for name in names]
        return Signed(*places) if (places[0] >= 0).any() else None

    def sign(
        self, rows: IntArray, labels: IntArray, guesses: IntArray, reviewer: str | None
    ) -> None:
        names, at, who = [*self._places], now(), reviewer or login_name()

        def signatures(before: Mapping[str, Signature]) -> Iterator[Signature]:
            for row in rows.tolist():
                key, label = self.identity.keys[row], names[labels[row]]
                if key not in before or before[key].label != label:
                    guess = before[key].guess if key in before else names[guesses[row]]
                    yield Signature(key, label, guess, who, at, self.identity.fingerprint(row))

        with self.store.writing() as ledger:
            ledger.sign([*signatures(ledger.signatures())])

    def reviewers(self) -> Counter[str]:
        """How many of this data's rows each person has an answer in force for."""
        with self.store.reading() as ledger:
            rows = (each for key, each in in_force(ledger.records()).items() if key in self._rows)
            return Counter(who for each in rows for who in {record.reviewer for record in each})
