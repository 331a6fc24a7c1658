"""What the store holds, by rows' keys and classes' names. It knows no data set."""

import getpass
import json
import os
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from plframe.errors import InputError, counted
from plframe.keywords import FilePath
from plframe.store import database
from plframe.summary import Summary

if TYPE_CHECKING:
    import pandas as pd


class Said(NamedTuple):
    """An answer: one of the `named` classes, or if there are none any class, but none `denied`."""

    named: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()

    def and_(self, other: "Said") -> "Said | None":
        """What both allow, or None if they disagree."""
        denied = {*self.denied, *other.denied}
        if not (self.named or other.named):
            return Said((), tuple(sorted(denied)))
        named = {*(self.named or other.named)} & {*(other.named or self.named)} - denied
        return Said(tuple(sorted(named))) if named else None


class Record(NamedTuple):
    """One thing that a person did. Records are only ever added."""

    row: str
    said: Said | None
    """None takes back what it replaces."""
    replaces: tuple[int, ...] = ()
    reviewer: str = ""
    at: str = ""
    drawn_from: str | None = None
    """For an audited answer. Any other was given with the guess in view."""
    fingerprint: str = ""
    source: str = ""
    receipt: str | None = None
    """A record that is sent twice with the same receipt is kept once."""
    number: int = 0


class Signature(NamedTuple):
    row: str
    label: str
    guess: str
    reviewer: str
    at: str
    fingerprint: str


def in_force(records: Iterable[Record]) -> dict[str, list[Record]]:
    """For each row, the answers that nothing has replaced."""
    records = list(records)
    replaced, found = {number for each in records for number in each.replaces}, defaultdict(list)
    for each in records:
        if each.said and each.number not in replaced:
            found[each.row].append(each)
    return dict(found)


def agreed(records: Sequence[Record]) -> Said | None:
    """What a row's answers in force say together, or None if they disagree."""
    said: Said | None = Said()
    for each in records:
        said = said and each.said and said.and_(each.said)
    return said


def verdict(records: Sequence[Record]) -> Said:
    """The same; but a row on which people disagree stays open between what they named."""
    sides = [each.said for each in records if each.said]
    either = sorted({name for said in sides for name in said.named})
    return agreed(records) or Said(tuple(either) if all(said.named for said in sides) else ())


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may have a user with no name.
        return "unknown"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Store:
    """A file of people's decisions. Give it, or its path, to `resolve` or `fit` as `store`.

    Parameters
    ----------
    path : str or path
        The file. Several processes can use it at once.
    create : bool
        Whether to make it if it is missing.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier, io, labelling
    >>> data = io.Dataset([[0.0], [5.0]], [{"cat"}, {"dog"}], ids=["x", "y"])
    >>> _ = labelling.resolve(data, PartialLabelClassifier(), answers={"x": "cat"}, store="pets.db")
    >>> Store("pets.db").answers()[["id", "answer"]].to_numpy().tolist()
    [['x', 'cat']]
    """

    def __init__(self, path: str | os.PathLike[str], create: bool = True) -> None:
        self.path = Path(path).absolute()
        database.prepare(self.path, create)

    def answers(self, history: bool = False) -> "pd.DataFrame":
        """The answers in force, as a data frame that can be given as `answers` again.

        With `history`, every answer, in order. `in_force` is then false for one that was changed
        or taken back, and a blank `answer` takes one back.
        """
        # Imported here, so that a live review can store answers before the numerics have loaded.
        import pandas as pd

        from plframe.io.answers.cells import answer_cell

        with self.reading() as ledger:
            records, id_name = ledger.records(), ledger.setting("id_name")
        current = in_force(records)
        names = {n.lower() for r in records if r.said for n in (*r.said.named, *r.said.denied)}

        def line(record: Record, said: Said | None, who: str, draw: str | None) -> dict[str, Any]:
            return {
                id_name or "input_row": record.row,
                "answer": answer_cell(*said, names) if said else "",
                "audit": draw is not None,
                "reviewer": who,
                "answered_at": record.at,
                "row_check": record.fingerprint,
                "drawn_from": draw,
            }

        if history:
            kept = {each.number for row in current.values() for each in row}
            lines = [
                line(r, r.said, r.reviewer, r.drawn_from)
                | {"source": r.source, "in_force": r.number in kept}
                for r in records
            ]
        else:
            first = first_draws(records)
            lines = [
                line(
                    rs[-1],
                    verdict(rs),
                    ", ".join(dict.fromkeys(r.reviewer for r in rs)),
                    first[row],
                )
                for row, rs in current.items()
            ]
        return pd.DataFrame(
            lines, columns=None if lines else [*line(Record("", None), None, "", None)]
        )

    def write_answers(self, output: FilePath | TextIO, history: bool = False) -> Summary:
        """Write `answers` to a file, or as CSV to a stream, as `plframe answers` does."""
        from plframe.io.answers.protection import check_outputs
        from plframe.io.writing import write_table, write_to_stream

        table = self.answers(history)
        if not isinstance(output, str | os.PathLike):
            write_to_stream([table], output, escape_formulas=True)
            return Summary({"rows": len(table)})
        check_outputs([Path(output)], [self.path])
        write_table(table, output)
        text = f"Wrote {counted(len(table), 'answer')} to {output}."
        return Summary({"output": str(output), "rows": len(table)}, text)

    @contextmanager
    def reading(self) -> Iterator["Ledger"]:
        with database.transaction(self.path, write=False) as connection:
            yield Ledger(connection, self.path)

    @contextmanager
    def writing(self) -> Iterator["Ledger"]:
        """One transaction. Other writers wait for it."""
        with database.transaction(self.path) as connection:
            yield Ledger(connection, self.path)


def first_draws(records: Iterable[Record]) -> dict[str, str | None]:
    """A row is audited if its first answer was. A later correction does not undo that."""
    found: dict[str, str | None] = {}
    for each in records:
        found.setdefault(each.row, each.drawn_from)
    return found


class Ledger:
    """The store's tables, within one transaction."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._run, self._many, self._path = connection.execute, connection.executemany, path

    def _parsed(self, stored: str | bytes) -> Any:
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

    def last_change(self) -> int:
        """A number that grows with each answer, audit and sign-off."""
        tables = "answers", "draws", "signed"
        return sum(
            self._run(f"SELECT max(number) FROM {name}").fetchone()[0] or 0 for name in tables
        )

    def records(self, row: str | None = None) -> list[Record]:
        found = self._run(
            f"""SELECT row, answer, replaces, reviewer, at, drawn_from, fingerprint, source,
            receipt, number FROM answers {"" if row is None else "WHERE row = ?"} ORDER BY
            number""",
            [] if row is None else [row],
        )
        return [
            Record(
                row,
                said and Said(*map(tuple, self._parsed(said))),
                tuple(self._parsed(replaces)),
                *rest,
            )
            for row, said, replaces, *rest in found
        ]

    def add(self, record: Record) -> int:
        """Gives its number."""
        query = "SELECT number FROM answers WHERE receipt = ?"
        if record.receipt and (sent := self._run(query, [record.receipt]).fetchone()):
            return int(sent[0])
        said, who = record.said and json.dumps(record.said), record.reviewer or login_name()
        values = record.row, said, json.dumps(record.replaces), who, now(), *record[5:9]
        return (
            self._run("INSERT INTO answers VALUES (NULL,?,?,?,?,?,?,?,?,?)", values).lastrowid or 0
        )

    def file_name(self, digest: str, name: str) -> str | None:
        """The name under which a file with these bytes was added before. If none, it is added."""
        found = self._run("SELECT name FROM files WHERE digest = ?", [digest]).fetchone()
        if not found:
            self._run("INSERT INTO files VALUES (?, ?)", [digest, name])
        return found[0] if found else None

    def population_names(self) -> list[str]:
        return [name for (name,) in self._run("SELECT name FROM populations")]

    def population(self, name: str) -> list[str] | None:
        found = self._run("SELECT rows FROM populations WHERE name = ?", [name]).fetchone()
        return self._parsed(found[0]) if found else None

    def add_population(self, name: str, rows: Sequence[str]) -> None:
        if name not in self.population_names():
            self._run("INSERT INTO populations VALUES (?, ?)", [name, _packed(rows)])

    def draws(self) -> list[tuple[str, list[str]]]:
        """For each audit, in order: the name of its population, and its rows as they were drawn."""
        found = self._run("SELECT population, rows FROM draws ORDER BY number")
        return [(name, self._parsed(rows)) for name, rows in found]

    def add_draw(self, population: str, rows: list[str]) -> None:
        if (population, rows) not in self.draws():
            self._run(
                "INSERT INTO draws VALUES (NULL, ?, ?, ?)", [now(), population, _packed(rows)]
            )

    def signatures(self) -> Mapping[str, Signature]:
        """Each signed row's latest."""
        query = "SELECT row, label, guess, reviewer, at, fingerprint FROM signed ORDER BY number"
        return {each[0]: Signature(*each) for each in self._run(query)}

    def sign(self, signatures: Iterable[Signature]) -> None:
        self._many("INSERT INTO signed VALUES (NULL, ?, ?, ?, ?, ?, ?)", signatures)


def _packed(rows: Sequence[str]) -> bytes:
    return zlib.compress(json.dumps([*rows]).encode())
