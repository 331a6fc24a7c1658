"""The store's tables, within one transaction."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from plframe.errors import InputError
from plframe.store.migrations import packed
from plframe.store.records import (
    Answer,
    Import,
    Population,
    Record,
    Rename,
    Signature,
    StoredDraw,
    login_name,
    now,
)


class Ledger:
    """What it reads has each class under its present name."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._run, self._many, self._path = connection.execute, connection.executemany, path

    def _parsed(self, stored: str | bytes | None) -> Any:
        if stored is None:
            return None
        try:
            return json.loads(zlib.decompress(stored) if isinstance(stored, bytes) else stored)
        except (ValueError, zlib.error) as error:
            raise InputError(f"The store {self._path.name} is damaged: {error}.") from error

    def setting(self, name: str) -> Any:
        found = self._run("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return found and self._parsed(found[0])

    def set(self, name: str, value: Any) -> None:
        if self.setting(name) != value:
            self._run("REPLACE INTO settings VALUES (?, ?)", [name, json.dumps(value)])

    def _last(self, table: str) -> int:
        return int(self._run(f"SELECT max(number) FROM {table}").fetchone()[0] or 0)

    def last_answer(self) -> int:
        return self._last("answers")

    def last_change(self) -> int:
        """A number that grows with each answer, audit, sign-off and new name."""
        n_removed = len(self.setting("removed_classes") or ())
        return n_removed + sum(map(self._last, ("answers", "draws", "signed", "renames")))

    def records_as_given(self, row: str | None = None) -> list[Record]:
        columns = "row, answer, replaces, reviewer, at, drawn_from, fingerprint, source, receipt"
        where, values = ("", []) if row is None else ("WHERE row = ?", [row])
        found = self._run(f"SELECT {columns}, number FROM answers {where} ORDER BY number", values)
        return [
            Record(row, said and _said(self._parsed(said)), tuple(self._parsed(replaces)), *rest)
            for row, said, replaces, *rest in found
        ]

    def records(self, row: str | None = None) -> list[Record]:
        records = self.records_as_given(row)
        for rename in self.renames():
            for place, each in enumerate(records):
                if each.number <= rename.last_answer:
                    records[place] = each._replace(said=rename.applied(each.said))
        return records

    def with_receipt(self, receipt: str) -> list[tuple[int, str, str]]:
        """The number, row and fingerprint of the records of one step on the page."""
        query = "SELECT number, row, fingerprint FROM answers WHERE receipt BETWEEN ? AND ?"
        return self._run(query, [receipt, receipt + "/~"]).fetchall()

    def add(self, record: Record, is_superseded: bool = False) -> None:
        """One that `is_superseded` goes into the history alone."""
        query = "SELECT number FROM answers WHERE receipt = ?"
        if record.receipt and self._run(query, [record.receipt]).fetchone():
            return
        replaces = [self._last("answers") + 1] if is_superseded else record.replaces
        values = (
            record.row,
            record.said and json.dumps(record.said),
            json.dumps(replaces),
            record.reviewer or login_name(),
            record.at or now(),
            record.drawn_from,
            record.fingerprint,
            record.source,
            record.receipt,
        )
        self._run("INSERT INTO answers VALUES (NULL,?,?,?,?,?,?,?,?,?)", values)

    def imports(self) -> list[Import]:
        found = self._run("SELECT path, digest, modified, lines FROM imports")
        return [
            Import(path, digest, time, self._parsed(lines)) for path, digest, time, lines in found
        ]

    def add_import(self, file: Import) -> None:
        self._run("REPLACE INTO imports VALUES (?, ?, ?, ?)", (*file[:3], packed(file.lines)))

    def population_names(self) -> list[str]:
        return [name for (name,) in self._run("SELECT name FROM populations")]

    def population(self, name: str) -> Population | None:
        query = "SELECT rows, contents FROM populations WHERE name = ?"
        found = self._run(query, [name]).fetchone()
        return Population(*map(self._parsed, found)) if found else None

    def add_population(self, name: str, population: Population) -> None:
        contents = population.contents and packed(population.contents)
        values = name, packed(population.rows), contents
        self._run("INSERT INTO populations VALUES (?, ?, ?)", values)

    def draws(self) -> list[StoredDraw]:
        found = self._run("SELECT population, rows, checks FROM draws ORDER BY number")
        return [StoredDraw(name, *map(self._parsed, rest)) for name, *rest in found]

    def add_draw(self, draw: StoredDraw) -> None:
        if draw not in self.draws():
            values = now(), draw.population, packed(draw.rows), packed(draw.checks)
            self._run("INSERT INTO draws VALUES (NULL, ?, ?, ?, ?)", values)

    def signatures(self) -> dict[str, Signature]:
        """Each signed row's latest."""
        columns = "number, row, label, guess, reviewer, at, fingerprint"
        found, renames = {}, self.renames()
        for number, row, label, guess, *rest in self._run(
            f"SELECT {columns} FROM signed ORDER BY number"
        ):
            for rename in (each for each in renames if number <= each.last_signature):
                label, guess = rename.of(label), rename.of(guess)
            found[row] = Signature(row, label, guess, *rest)
        return found

    def sign(self, signatures: Iterable[Signature]) -> None:
        self._many("INSERT INTO signed VALUES (NULL, ?, ?, ?, ?, ?, ?)", signatures)

    def renames_as_given(self) -> list[Rename]:
        columns = "names, merged, reviewer, at, last_answer, last_signature"
        found = self._run(f"SELECT {columns} FROM renames ORDER BY number")
        return [Rename(self._parsed(a), self._parsed(b), *rest) for a, b, *rest in found]

    def renames(self) -> list[Rename]:
        """To give a class its own name takes back its last renaming."""
        found: list[Rename] = []
        for each in self.renames_as_given():
            for name in (old for old, new in each.names.items() if old == new):
                for earlier in reversed(found):
                    if earlier.names.pop(name, None):
                        break
            found.append(each._replace(names={o: n for o, n in each.names.items() if o != n}))
        return found

    def aliases(self) -> dict[str, str | None]:
        """For each class that was changed on the page: its present name, or None if removed."""
        on_the_page, found = self.setting("renames_on_page") or (), dict[str, str]()
        for place, each in enumerate(self.renames()):
            found = {old: each.of(new) for old, new in found.items()}
            found = each.names | found if place in on_the_page else found
        removed = self.setting("removed_classes") or ()
        renamed = {old: None if new in removed else new for old, new in found.items() if old != new}
        return dict.fromkeys(removed) | renamed

    def class_names(self) -> list[str]:
        """Of the data's classes in earlier runs, and of all that people have named."""
        saids = (each.said for each in self.records() if each.said)
        names = {name for said in saids for name in (*said.named, *said.denied)}
        names |= {name for each in self.signatures().values() for name in (each.label, each.guess)}
        return sorted(names | {*(self.setting("classes") or ())})

    def rename(self, names: Mapping[str, str], reviewer: str | None = None) -> None:
        merged = sorted({*names.values()} & {*self.class_names()} - {*names})
        values = json.dumps(dict(names)), json.dumps(merged), reviewer or login_name(), now()
        lasts = self._last("answers"), self._last("signed")
        self._run("INSERT INTO renames VALUES (NULL, ?, ?, ?, ?, ?, ?)", (*values, *lasts))
        if (classes := self.setting("classes")) is not None:
            self.set("classes", {names.get(name, name): used for name, used in classes.items()})
        labels = self.setting("labels") or {}
        labels = {key: sorted({names.get(n, n) for n in each}) for key, each in labels.items()}
        is_undoing = any(old == new for old, new in names.items())
        self.set("labels", {} if is_undoing else labels)
        # The next run checks that the data has lost these names too.
        self.set(
            "renamed_away",
            sorted({*(self.setting("renamed_away") or ()), *names} - {*names.values()}),
        )


def _said(stored: list[list[str]]) -> Answer:
    return Answer(*map(tuple, stored))
