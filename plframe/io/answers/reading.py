"""From files, frames and mappings of answers to `Answers`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plframe.arrays import BoolArray
from plframe.data import Answers, Dataset
from plframe.data.answers import BY_HAND, DrawnRow
from plframe.data.fingerprints import Fingerprint, short_hash
from plframe.data.identity import Identity
from plframe.errors import InputError, note, warn
from plframe.io.answers.audits import with_audits
from plframe.io.answers.cells import Classes
from plframe.io.answers.draws import frame_of
from plframe.io.answers.keys import answers_frame
from plframe.io.answers.matching import ABSENT, match_rows
from plframe.io.answers.moved_rows import check_candidates, check_contents
from plframe.io.answers.rows import Rows, column_of
from plframe.io.exports.label_studio import answers_in
from plframe.io.readers import read_plain
from plframe.io.tables import Table, cell_text, from_rows
from plframe.io.tables.numbers import plain_truth
from plframe.options import ReadOptions

REVIEW_COLUMNS = ("input_row", "copy_of", "answer", "audit", "row_check", "drawn_from")
_MARKS = dict.fromkeys(["true", "1", "1.0", "yes", "y", "x"], True)
_MARKS |= dict.fromkeys(["false", "0", "0.0", "no", "n", ""], False)


class Entry(NamedTuple):
    """One answer as it stands in its source, or a row of an audit that has none."""

    row: int
    id: str
    text: str
    allowed: BoolArray | None
    """None if there is no answer, or if the row is absent and so is the class that it names."""
    drawn: DrawnRow | None
    check: str
    is_edited: bool
    """Whether the row has been edited since."""
    reviewer: str
    at: datetime | None
    place: str


def id_column(data: Dataset) -> str | None:
    """Its name in a review."""
    if data.ids is None:
        return None
    return f"id:{data.id_name}" if data.id_name in REVIEW_COLUMNS else data.id_name


def listed(sources: Any) -> list[Any]:
    return [] if sources is None else [*sources] if isinstance(sources, list | tuple) else [sources]


def read_answers(sources: Any, data: Dataset, earlier: Answers | None = None) -> Answers:
    """Those of `sources`, added to the `earlier` ones."""
    earlier = earlier or Answers.none(data.y.shape)
    if not listed(sources):
        return earlier
    allowed, identity, drawn = earlier.allowed.copy(), Identity(data), [*earlier.drawn]
    questioned = (
        np.zeros(len(allowed), bool) if earlier.questioned is None else earlier.questioned.copy()
    )
    places = dict.fromkeys(np.flatnonzero(earlier.given).tolist(), "an earlier answer for that row")
    entries = [each for source in listed(sources) for each in read_entries(source, data, identity)]
    superseded, n_absent = _superseded(entries), 0
    for line, entry in enumerate(entries):
        if entry.row == ABSENT and not entry.check and entry.text:
            raise InputError(
                f"{entry.place}: {data.name} has no row with the id {entry.id!r}. If it is in "
                "another batch, give that too, or keep the answers in a --store."
            )
        if entry.drawn:  # Whoever answers a row for the second time has seen it before.
            is_blind = entry.drawn.is_answered_blind and entry.row not in places
            drawn.append(entry.drawn._replace(is_answered_blind=is_blind))
        if not entry.text or line in superseded:
            continue
        if entry.row == ABSENT:
            n_absent += 1
        elif entry.is_edited:
            questioned[entry.row] = True
        else:
            narrow(allowed[entry.row], entry, places)
    if n_absent:
        wording = "{n:#answer} left aside, for rows that are not in {name}."
        (note if len(places) else warn)("absent-rows", wording, n=n_absent, name=data.name)
    known = {name: draw.frame for name, draw in earlier.draws.items() if name != BY_HAND}

    def frame(name: str, rows: BoolArray) -> BoolArray | None:
        return known[name] if name in known else frame_of(name, rows, identity)

    answers = with_audits(allowed, drawn, data.y, identity, frame)
    questioned &= ~answers.given
    tell_questioned(questioned, identity.keys)
    return replace(answers, signed=earlier.signed, questioned=questioned)


def tell_questioned(rows: BoolArray, names: list[str]) -> None:
    if rows.any():
        wording = (
            "Edited since they were answered or signed off: {n:#row}, such as {keys:*3}. That "
            "decision is set aside, and they come first in the next review."
        )
        keys = [names[row] for row in np.flatnonzero(rows)]
        warn("edited-rows", wording, n=len(keys), keys=keys)


def _superseded(entries: list[Entry]) -> set[int]:
    """The lines whose answer a later one contradicts, where both say when they were given."""
    timed = [
        (each.at, line) for line, each in enumerate(entries) if each.at and each.allowed is not None
    ]
    later: dict[int, Any] = {}
    found = set()
    for at, line in sorted(timed, reverse=True):
        entry = entries[line]
        latest, allowed = later.setdefault(entry.row, (at, entry.allowed))
        if entry.row != ABSENT and at < latest and not (allowed & entry.allowed).any():
            found.add(line)
    return found


def narrow(allowed: BoolArray, entry: Entry, places: dict[Any, str]) -> None:
    """Keep of a row's classes what the entry allows. `places` has where each row was answered."""
    assert entry.allowed is not None
    allowed &= entry.allowed
    if not allowed.any():
        clash = f"conflicts with {places[entry.row]}" if entry.row in places else "leaves no class"
        raise InputError(f"{entry.place}: the answer {entry.text!r} {clash}.")
    places[entry.row] = f"{entry.text!r} for the same row in {entry.place}"


def read_sheet(path: Path) -> Table:
    return answers_in(read_plain(path, ReadOptions(), ["answer", "input_row"]))


def _as_table(source: Any, data: Dataset) -> Table:
    if isinstance(source, str | os.PathLike):
        return read_sheet(Path(source))
    frame = answers_frame(source, data, id_column(data))
    header = [str(name) for name in frame]
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    cells = [
        [
            cell_text([*map(str, v)] if isinstance(v, set | frozenset | tuple | np.ndarray) else v)
            for v in row
        ]
        for row in rows
    ]
    return from_rows("the answers", header, enumerate(cells or [[""] * len(header)], 1), "entry")


def read_entries(source: Any, data: Dataset, identity: Identity) -> Iterator[Entry]:
    table, classes, finder = (
        _as_table(source, data),
        Classes(data, identity.labels.renamed),
        Rows(data, identity),
    )
    table.find("answer")
    answered = np.array([*map(bool, column_of(table, "answer"))], bool)
    if not answered.any():
        warn("no-answers", "The column `answer` of {file} is empty.", file=table.source)
    populations = np.array(_populations(table, answered), object)
    wanted = np.flatnonzero(answered | populations.astype(bool))
    table, populations = table.take(wanted), populations[wanted]
    rows = finder.locate(table, isinstance(source, str | os.PathLike))
    column, checks = finder.id_column(table), column_of(table, "row_check")
    marks = [*map(Fingerprint.parse, checks)]
    matching = match_rows(identity, rows, marks, table.source, data.name, by_id=bool(column))
    if not column:
        unchecked = [ABSENT if check else row for row, check in zip(rows, checks, strict=True)]
        check_contents(table, unchecked, data)
        check_candidates(table, unchecked, data, classes.allowed_by)

    names = column or "input_row", "answer", "reviewer", "answered_at"
    lines = [*zip(*(column_of(table, name) for name in names), strict=True)]
    parse, n_unplaced = cache(classes.allowed_by), 0
    own_sequence = short_hash(repr([each[0] for each in lines[:1]]) + table.source, 12)
    for line, (name, text, reviewer, at) in enumerate(lines):
        row, check, allowed, drawn = matching.rows[line], checks[line], None, None
        try:
            allowed = parse(text) if text else None
        except InputError as error:
            if row != ABSENT:
                raise InputError(f"{table.where(line)}: {error}") from None
        if populations[line]:
            sequence, place = marks[line].draw or (own_sequence, n_unplaced)
            n_unplaced += not marks[line].draw
            was_right = marks[line].has_guessed(text)
            drawn = DrawnRow(row, populations[line], sequence, place, check, bool(text), was_right)
        is_edited = row != ABSENT and matching.is_edited(row, check, allowed)
        yield Entry(
            row,
            name,
            text,
            allowed,
            drawn,
            check,
            is_edited,
            reviewer,
            _time(at),
            table.where(line),
        )


def _time(cell: str) -> datetime | None:
    try:
        return datetime.fromisoformat(cell).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def audit_mark(cell: str) -> bool | None:
    return _MARKS.get(plain_truth(cell.lower()))


def _populations(table: Table, answered: BoolArray) -> list[str | None]:
    """For each line that an audit drew, the name of the rows that it was drawn from."""
    marks, column = column_of(table, "audit"), table.lookup("audit")
    for line, mark in enumerate(marks):
        if audit_mark(mark) is None:
            raise InputError(f"{table.where(line, column)}: {mark!r} is neither true nor false.")
    drawn = np.array([*map(audit_mark, marks)], bool)
    names, checks = column_of(table, "drawn_from"), column_of(table, "row_check")
    # In a review, a row that was drawn says so, and its guess is blank.
    guessed = column_of(table, "confidence") if table.lookup("runner_up") else [""] * len(table)
    seen = np.array(
        [bool(g or (c and not n)) for g, c, n in zip(guessed, checks, names, strict=True)]
    )
    if n := int((drawn & seen & answered).sum()):
        wording = (
            "{file} marks {n:#row} as audited that it did not draw at random, or whose guess was "
            "in view. Those are answers, but no part of the audit."
        )
        warn("unblind-audit", wording, file=table.source, n=n)
    return [
        (name or BY_HAND) if mark else None for name, mark in zip(names, drawn & ~seen, strict=True)
    ]
