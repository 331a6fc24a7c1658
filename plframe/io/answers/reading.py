"""From files, frames and mappings of answers to `Answers`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plframe.arrays import BoolArray
from plframe.data import Answers, Dataset
from plframe.data.answers import BY_HAND, Draw
from plframe.data.identity import Identity
from plframe.errors import InputError, note, warn
from plframe.io.answers.cells import Classes
from plframe.io.answers.draws import frame_of
from plframe.io.answers.keys import answers_frame
from plframe.io.answers.moved_rows import check_candidates, check_contents, same_rows
from plframe.io.answers.rows import ABSENT, Rows, column_of
from plframe.io.exports.label_studio import answers_in
from plframe.io.readers import read_plain
from plframe.io.tables import Table, cell_text, from_rows
from plframe.io.tables.numbers import plain_truth
from plframe.options import ReadOptions

REVIEW_COLUMNS = ("input_row", "copy_of", "answer", "audit", "row_check", "drawn_from")
_MARKS = dict.fromkeys(["true", "1", "1.0", "yes", "y", "x"], True)
_MARKS |= dict.fromkeys(["false", "0", "0.0", "no", "n", ""], False)


class Entry(NamedTuple):
    """One answer, as it stands in its source."""

    row: int
    id: str
    text: str
    allowed: BoolArray | None
    """None if the row is absent, and the answer names a class that is absent too."""
    draw: str | None
    """If it was audited: the name of the rows that it was drawn from."""
    check: str
    reviewer: str
    place: str


def id_column(data: Dataset) -> str | None:
    """Its name in a review."""
    taken = data.id_name in REVIEW_COLUMNS
    return None if data.ids is None else "id:" * taken + data.id_name


def listed(sources: Any) -> list[Any]:
    return [] if sources is None else [*sources] if isinstance(sources, list | tuple) else [sources]


def read_answers(sources: Any, data: Dataset, earlier: Answers | None = None) -> Answers:
    """Those of `sources`, added to the `earlier` ones."""
    earlier = earlier or Answers.none(data.y.shape)
    if not listed(sources):
        return earlier
    allowed, identity, absent = earlier.allowed.copy(), Identity(data), 0
    drawn = {name: draw.rows.copy() for name, draw in earlier.draws.items()}
    places = dict.fromkeys(np.flatnonzero(earlier.given).tolist(), "an earlier answer for that row")
    for source in listed(sources):
        for entry in read_entries(source, data, identity):
            if entry.row == ABSENT and not entry.check:
                raise InputError(
                    f"{entry.place}: {data.name} has no row with the id {entry.id!r}. If it is in "
                    "another batch, give that too, or keep the answers in a --store."
                )
            if entry.row == ABSENT:
                absent += 1
                continue
            # Whoever answers a row for the second time has seen it before.
            if entry.draw is not None and entry.row not in places:
                drawn.setdefault(entry.draw, np.zeros(len(allowed), bool))[entry.row] = True
            narrow(allowed[entry.row], entry, places)
    if absent:
        wording = "{n:#answer} left aside, for rows that are not in {name}."
        (note if len(places) else warn)("absent-rows", wording, n=absent, name=data.name)
    known = {name: draw.frame for name, draw in earlier.draws.items() if name != BY_HAND}
    draws = {
        name: Draw(rows, known[name] if name in known else frame_of(name, rows, identity))
        for name, rows in drawn.items()
    }
    return replace(with_draws(allowed, draws), signed=earlier.signed)


def narrow(allowed: BoolArray, entry: Entry, places: dict[Any, str]) -> None:
    """Keep of a row's classes what the entry allows. `places` has where each row was answered."""
    assert entry.allowed is not None
    allowed &= entry.allowed
    if not allowed.any():
        clash = f"conflicts with {places[entry.row]}" if entry.row in places else "leaves no class"
        raise InputError(f"{entry.place}: the answer {entry.text!r} {clash}.")
    places[entry.row] = f"{entry.text!r} for the same row in {entry.place}"


def with_draws(allowed: BoolArray, draws: Mapping[str, Draw]) -> Answers:
    audit = np.any([np.zeros(len(allowed), bool), *(draw.rows for draw in draws.values())], axis=0)
    if vague := int((audit & (allowed.sum(axis=1) > 1)).sum()):
        wording = "In {n:#audited row} the answer names no one class. That can bias the audit."
        warn("vague-audit", wording, n=vague)
    return Answers(allowed, audit & ~allowed.all(axis=1), draws)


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
    table, classes, finder = _as_table(source, data), Classes(data), Rows(data, identity)
    table.find("answer")
    answered = np.array([*map(bool, column_of(table, "answer"))], bool)
    draws = np.array(_draws(table, answered), object)[answered]
    table = table.take(np.flatnonzero(answered))
    rows, column = (
        finder.locate(table, isinstance(source, str | os.PathLike)),
        finder.id_column(table),
    )
    checks = column_of(table, "row_check")
    if not column:
        check_contents(table, rows, data)
    rows = same_rows(identity, rows, checks, table.source, data.name, by_id=bool(column))
    if not column:
        check_candidates(table, rows, data, classes.allowed_by)
    parse, names = cache(classes.allowed_by), (column or "input_row", "answer", "reviewer")
    for line, (name, text, reviewer) in enumerate(
        zip(*(column_of(table, n) for n in names), strict=True)
    ):
        try:
            allowed = parse(text)
        except InputError as error:
            if rows[line] != ABSENT:
                raise InputError(f"{table.where(line)}: {error}") from None
            allowed = None
        yield Entry(
            rows[line], name, text, allowed, draws[line], checks[line], reviewer, table.where(line)
        )


def _draws(table: Table, answered: BoolArray) -> list[str | None]:
    """For each line that was audited, the name of the rows that it was drawn from."""
    marks, column = column_of(table, "audit"), table.lookup("audit")
    for line, mark in enumerate(marks):
        if plain_truth(mark.lower()) not in _MARKS:
            raise InputError(f"{table.where(line, column)}: {mark!r} is neither true nor false.")
    drawn, names = (
        np.array([_MARKS[plain_truth(m.lower())] for m in marks], bool),
        column_of(table, "drawn_from"),
    )
    # In a review, a row that was drawn says so, and its guess is blank.
    guessed = column_of(table, "confidence") if table.lookup("runner_up") else [""] * len(table)
    checks = column_of(table, "row_check")
    seen = [bool(g or (c and not n)) for g, c, n in zip(guessed, checks, names, strict=True)]
    if n := int((drawn & seen & answered).sum()):
        wording = (
            "{file} marks {n:#row} as audited that it did not draw at random, or whose guess "
            "was in "
            "view. Those are answers, but no part of the audit."
        )
        warn("unblind-audit", wording, file=table.source, n=n)
    drawn &= ~np.array(seen, bool)
    if not answered.any():
        warn("no-answers", "The column `answer` of {file} is empty.", file=table.source)
    elif skipped := int(
        (drawn & ~answered)[: np.flatnonzero(drawn & answered).max(initial=0)].sum()
    ):
        wording = "{file} skips {n:#audit row}. If those were the hard ones, the audit is too kind."
        warn("skipped-audit", wording, file=table.source, n=skipped)
    return [(name or BY_HAND) if mark else None for name, mark in zip(names, drawn, strict=True)]
