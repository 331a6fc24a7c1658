"""Merging new answers into a store, so that the later answer stands.

An answer with no time of its own counts from when it is added. So a file that comes again must be
known again, or its old answers would undo the corrections that were made since.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from plframe.errors import note
from plframe.store.dataset_store import DatasetStore
from plframe.store.ledger import Ledger
from plframe.store.records import Answer, Import, Record, agreed, in_force, login_name, verdict

_MOST_TYPED_AGAIN = 3


class Incoming(NamedTuple):
    record: Record
    """Its `at` is blank if the source gave no time."""
    is_edited: bool
    """Whether its row has been edited since it was given."""
    is_repeated: bool
    """Whether its file had this line when it was added before."""
    is_revised: bool
    """Whether that had another answer for the row."""


@dataclass
class Outcome:
    changed: list[str] = field(default_factory=list)
    """The rows whose answer was replaced."""
    outdated: list[str] = field(default_factory=list)
    """Those for which the store had a later one."""

    def tell(self, names: Mapping[str, str]) -> None:
        """`names` has the present id or number of each key that has another."""
        if self.changed:
            wording = (
                "{n:#answer} replaced earlier ones, for {rows:*3}. `plframe answers --history` "
                "shows both."
            )
            rows = [names.get(key) or key for key in self.changed]
            note("changed-answers", wording, n=len(rows), rows=rows)
        if self.outdated:
            wording = (
                "Corrected since, and so passed over: {n:#answer}, for {rows:*3}. To go back to "
                "one, answer its row again, or give it in a new file of its own."
            )
            rows = [names.get(key) or key for key in self.outdated]
            note("outdated-answers", wording, n=len(rows), rows=rows)


def as_import(file: Path, store: Path, lines: dict[str, str]) -> Import:
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    file = file.absolute()
    path = os.path.relpath(file, store.parent) if file.drive == store.drive else str(file)
    return Import(path, digest, file.stat().st_mtime_ns, lines)


def earlier_lines(file: Import, imports: Sequence[Import], is_review: bool) -> dict[str, str]:
    """What the file said when it was added before, under this name or another.

    A review is long, and is filled in bit by bit, so one that repeats most of another is that one.
    So is a typed file in the same place, unless it is a few lines that were typed again.
    """
    found: dict[str, str] = {}
    for each in imports:
        if each.digest == file.digest and each.modified == file.modified:
            return file.lines
        is_here = each.path == (Path(file.path).name if each.modified is None else file.path)
        n_same = sum(file.lines.get(key) == text for key, text in each.lines.items())
        repeats_most = 2 * n_same > len(each.lines)
        if is_here and each.modified is None and each.digest == file.digest:
            return file.lines
        if is_here and (is_review or each.modified is None):
            found |= each.lines
        elif is_here and (each.lines != file.lines or n_same > _MOST_TYPED_AGAIN):
            was_edited = repeats_most or each.lines.keys() == file.lines.keys()
            found |= each.lines if was_edited else {}
        elif is_review and repeats_most and n_same > 1:
            found = each.lines | found
    return found


def merge(
    dataset_store: DatasetStore,
    ledger: Ledger,
    incoming: Sequence[Incoming],
    outcome: Outcome,
) -> None:
    records = ledger.records()
    current, history = in_force(records), defaultdict(list)
    for each in records:
        history[each.row].append(each)
    for record, is_edited, is_repeated, is_revised in incoming:
        key, said = record.row, record.said or Answer()
        heads = current.get(key, [])
        fresh = [each for each in heads if not dataset_store.is_stale(each)]
        standing = agreed(fresh)
        contradicts = bool(fresh) and not (standing and standing.and_(said))

        then = _said_at_its_time(record, history[key])
        is_known = any(
            (dataset_store.allowed(each) == dataset_store.allowed(said)).all() for each in then
        )
        if then and not is_known:  # Its cell was changed by hand, which left its time as it was.
            record, is_revised = record._replace(at=""), True
        is_known = is_known or (is_repeated and not record.at)
        is_late = bool(record.at and fresh) and record.time < max(each.time for each in fresh)
        if is_known or (is_late and contradicts) or (is_edited and fresh):
            if contradicts and not is_edited:
                outcome.outdated.append(key)
            if not is_known:
                ledger.add(record, is_superseded=True)
            continue

        is_revised = is_revised and not record.at and standing != said
        # On a page in a file, a reviewer can take back what they ruled out in an earlier round.
        if record.at and not is_late and fresh and not said.named:
            who = record.reviewer or login_name()
            is_revised = all(e.reviewer == who and e.said and not e.said.named for e in fresh)
        adds_nothing = bool(fresh and standing and standing.and_(said) == standing)
        # With a time it is kept even so, or an older answer that comes later would replace it.
        if adds_nothing and not (is_revised or record.at):
            continue
        if record.at and record.time > datetime.now(UTC):  # That machine's clock was ahead.
            record = record._replace(at="", receipt=_receipt(record))
        replaced = heads if contradicts or is_revised else [e for e in heads if e not in fresh]
        record = record._replace(said=None) if said == Answer() else record
        ledger.add(record._replace(replaces=tuple(each.number for each in replaced)))
        if contradicts:
            outcome.changed.append(key)


def _receipt(record: Record) -> str:
    return f"{record.row} {record.at}"


def _said_at_its_time(record: Record, history: Sequence[Record]) -> list[Answer]:
    """If its row has an answer of the very same time: that, and all that were then in force."""
    if not record.at:
        return []
    same = [e for e in history if e.time == record.time or e.receipt == _receipt(record)]
    if not same:
        return []
    then = in_force(each for each in history if each.time <= same[-1].time).get(record.row, [])
    return [*(each.said for each in same if each.said), verdict(then)]
