"""What people decided, by rows' keys and classes' names."""

import getpass
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

PAGE = "the page"
"""The source of an answer that was given in a live review."""
UNDO = "undo"
"""The source of a record that cancels another, so that what that had replaced is in force again."""


class Answer(NamedTuple):
    """An answer: one of the `named` classes, or if there are none any class, but none `denied`."""

    named: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()

    def and_(self, other: "Answer") -> "Answer | None":
        """What both allow, or None if they disagree."""
        denied = {*self.denied, *other.denied}
        if not (self.named or other.named):
            return Answer((), tuple(sorted(denied)))
        named = {*(self.named or other.named)} & {*(other.named or self.named)} - denied
        return Answer(tuple(sorted(named))) if named else None

    def sorted(self) -> "Answer":
        return Answer(tuple(sorted(self.named)), tuple(sorted(self.denied)))


class Record(NamedTuple):
    """One thing that a person did. Records are only ever added."""

    row: str
    said: Answer | None
    """None takes back what it replaces."""
    replaces: tuple[int, ...] = ()
    """Its own number is among these if it arrived after a later answer."""
    reviewer: str = ""
    at: str = ""
    drawn_from: str | None = None
    """For an audited answer. Any other was given with the guess in view."""
    fingerprint: str = ""
    source: str = ""
    receipt: str | None = None
    """A record that is sent twice with the same receipt is kept once."""
    number: int = 0

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.at)


class Signature(NamedTuple):
    row: str
    label: str
    guess: str
    reviewer: str
    at: str
    fingerprint: str


class StoredDraw(NamedTuple):
    population: str
    rows: list[str]
    """In the order in which they were drawn."""
    checks: list[str] | None
    """Their fingerprints at that time. Format 1 kept none."""


class Population(NamedTuple):
    """The rows that an audit was drawn from."""

    rows: list[str]
    contents: list[str] | None
    """The marks of what each one held, by which to find them if their keys change."""


class Import(NamedTuple):
    """A file of answers, as it was when it was last added."""

    path: str
    digest: str
    modified: int | None
    """In nanoseconds. Format 1 kept no time, and of the path only the name."""
    lines: dict[str, str]
    """Each id's answer, both as they were written."""


class Rename(NamedTuple):
    """It applies to what was stored before it."""

    names: dict[str, str]
    merged: list[str]
    """The new names that were classes already."""
    reviewer: str
    at: str
    last_answer: int
    last_signature: int

    def of(self, name: str) -> str:
        return self.names.get(name, name)

    def applied(self, said: Answer | None) -> Answer | None:
        """To rule out one of two classes that were merged is to rule out nothing."""
        if said is None:
            return None
        named = tuple(dict.fromkeys(map(self.of, said.named)))
        denied = dict.fromkeys(map(self.of, said.denied))
        kept = tuple(name for name in denied if self._parts_of(name) <= {*said.denied})
        return Answer(named, kept) if named or kept else None

    def _parts_of(self, name: str) -> set[str]:
        return {old for old, new in self.names.items() if new == name} | ({name} & {*self.merged})


def present_names(renames: Iterable[Rename]) -> dict[str, str]:
    """What each class that was ever renamed is called now."""
    found: dict[str, str] = {}
    for each in renames:
        found = each.names | {old: each.of(new) for old, new in found.items()}
    return found


def in_force(records: Iterable[Record]) -> dict[str, list[Record]]:
    """For each row, the answers that nothing has replaced."""
    records = list(records)
    undone = {number for each in records if each.source == UNDO for number in each.replaces}
    replaced = {n for each in records if each.number not in undone for n in each.replaces}
    found = defaultdict(list)
    for each in records:
        if each.said and each.number not in replaced:
            found[each.row].append(each)
    return dict(found)


def first_answers(records: Iterable[Record]) -> dict[str, Record]:
    """A row is audited if its first answer was. A later correction does not undo that."""
    found: dict[str, Record] = {}
    for each in records:
        found.setdefault(each.row, each)
    return found


def agreed(records: Sequence[Record]) -> Answer | None:
    """What a row's answers in force say together, or None if they disagree."""
    said: Answer | None = Answer()
    for each in records:
        said = said and each.said and said.and_(each.said)
    return said


def verdict(records: Sequence[Record]) -> Answer:
    """The same; but a row on which people disagree stays open between what they named."""
    sides = [each.said for each in records if each.said]
    either = sorted({name for said in sides for name in said.named})
    return agreed(records) or Answer(tuple(either) if all(said.named for said in sides) else ())


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may have a user with no name.
        return "unknown"


def time_text(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return time_text(datetime.now(UTC))
