"""Reading a reviewer's answers, from a review file as a spreadsheet has saved it or from Python."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import BoolArray
from plframe.data import Answers, Dataset, is_frame
from plframe.data.rows import as_pandas
from plframe.errors import InputError, holding_warnings, listing, unknown, warn
from plframe.io.labels.cells import parse_cell
from plframe.io.moved_rows import check_candidates, check_contents
from plframe.io.readers import read_plain
from plframe.io.tables import Table, cell_text, from_rows, tidy
from plframe.options import ReadOptions

REVIEW_COLUMNS = ("input_row", "copy_of", "answer", "audit")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?")
_MONTH = "(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_DATE = re.compile(rf"(\d{{1,4}}|{_MONTH})([-/.] ?(\d{{1,4}}|{_MONTH})){{1,2}}", re.IGNORECASE)
_NEGATION = re.compile(r"not\s+|!\s*", re.IGNORECASE)
# Spreadsheets save a logical cell in their own language.
_TRUE = "true 1 1.0 yes y x wahr vrai verdadero verdadeiro vero waar sant sand tosi prawda истина"
_FALSE = "false 0 0.0 no n falsch faux falso onwaar falskt falsk usann epätosi fałsz ложь"
_MARKS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(["", *_FALSE.split()], False)


def id_column(data: Dataset) -> str | None:
    """Its name in a review."""
    taken = data.id_name in REVIEW_COLUMNS
    return None if data.ids is None else "id:" * taken + data.id_name


def protect_answers(path: Path) -> None:
    """Refuse to replace a file in which someone has answered."""
    if not path.is_file():
        return
    try:
        with holding_warnings(Warning):
            table = _read(path)
        # Results whose ids are named `answer` are no review.
        column = table.lookup("answer")
        column = (
            None if column == next(iter(table.columns)) and "runner_up" in table.columns else column
        )
        filled = column is not None and any(map(tidy, table.text(column)))
    except InputError:  # A review with a stray quote in it still holds someone's work.
        with path.open("rb") as stream:
            head = stream.read(2**16).replace(b"\0", b"").strip().splitlines()
        filled = len(head) > 1 and b"input_row" in head[0] and b"answer" in head[0]
    if filled:
        raise InputError(
            f"{path} holds answers, so it is not overwritten. Pass it to --answers, and give the "
            "new file another name."
        )


def protect_review(path: Path) -> None:
    """For any other output: refuse if it would replace a filled review. A glance mostly tells."""
    if path.is_file():
        with path.open("rb") as stream:
            head = stream.read(2**12).replace(b"\0", b"")
        if head.startswith(b"PK") or re.search(rb"(?im)(^|[,;\t])\"?answer\"?\s*($|[,;\t])", head):
            protect_answers(path)


def read_answers(sources: Any, data: Dataset, earlier: Answers | None = None) -> Answers:
    """Those of `sources`, added to the `earlier` ones."""
    earlier = earlier or Answers.none(data.y.shape)
    if sources is None or isinstance(sources, Answers):
        return sources or earlier
    allowed, audit = earlier.allowed.copy(), np.zeros(len(data.y), bool)
    classes = _Classes(data)
    rows = _Rows(data, classes)
    places = dict.fromkeys(np.flatnonzero(earlier.given).tolist(), "an earlier answer for that row")
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        table = _as_table(source, data)
        for line, row, cell, drawn in _entries(table, rows):
            try:
                allowed[row] &= classes.allowed_by(cell)
            except InputError as error:
                raise InputError(f"{table.where(line)}: {error}") from None
            if not allowed[row].any():
                clash = f"conflicts with {places[row]}" if row in places else "leaves no class"
                raise InputError(f"{table.where(line)}: the answer {cell!r} {clash}.")
            places[row] = f"{cell!r} for the same row in {table.where(line)}"
            audit[row] |= drawn
    if vague := int((audit & (allowed.sum(axis=1) > 1)).sum()):
        wording = "In {n:#audited row} the answer names no one class. That can bias the audit."
        warn("vague-audit", wording, n=vague)
    # A row that had an answer was not there to be drawn.
    return Answers(allowed, earlier.audit | audit & ~earlier.given & ~allowed.all(axis=1))


def _read(path: Path) -> Table:
    return read_plain(path, ReadOptions(), ["answer", "input_row"])


def _as_table(source: Any, data: Dataset) -> Table:
    if isinstance(source, str | os.PathLike):
        return _read(Path(source))
    if isinstance(source, Mapping):
        header = [id_column(data) or "input_row", "answer"]
        by_place = data.ids is None
        rows = [
            (k + 1 if by_place and isinstance(k, int | np.integer) else k, v)
            for k, v in source.items()
        ]
    elif is_frame(frame := as_pandas(source)):
        header = [str(name) for name in frame]
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    else:
        raise InputError(f"Answers must be a file, a data frame or a mapping, not {source!r:.60}.")
    cells = [
        [
            cell_text([*map(str, v)] if isinstance(v, set | frozenset | tuple | np.ndarray) else v)
            for v in row
        ]
        for row in rows
    ]
    return from_rows("the answers", header, enumerate(cells or [[""] * len(header)], 1), "entry")


def _entries(table: Table, rows: "_Rows") -> Iterator[tuple[int, int, str, bool]]:
    """For each answer: its place in the table, its row in the data, its text, and its mark."""
    cells = [tidy(cell) for cell in table.text(table.find("answer"))]
    column = table.lookup("audit")
    marks = [tidy(cell) for cell in table.text(column)] if column else [""] * len(table)
    for line, mark in enumerate(marks):
        if mark.lower() not in _MARKS:
            raise InputError(f"{table.where(line, column)}: {mark!r} is neither true nor false.")
    drawn, answered = np.array([_MARKS[m.lower()] for m in marks]), np.array([*map(bool, cells)])
    if not answered.any():
        warn("no-answers", "The column `answer` of {file} is empty.", file=table.source)
    elif skipped := int(
        (drawn & ~answered)[: np.flatnonzero(drawn & answered).max(initial=0)].sum()
    ):
        wording = "{file} skips {n:#audit row}. If those were the hard ones, the audit is too kind."
        warn("skipped-audit", wording, file=table.source, n=skipped)
    lines = np.flatnonzero(answered)
    for line, row in zip(lines.tolist(), rows.locate(table.take(lines)), strict=True):
        yield line, row, cells[line], bool(drawn[line])


def _as_saved(text: str) -> str:
    """One spelling for all that a spreadsheet makes of a text: `007` and `7`, `'=a` and `=a`."""
    text = tidy(text).removeprefix("'")
    if _NUMBER.fullmatch(text):
        return f"{Decimal(text.replace(',', '.')).normalize():.15g}"
    return text.casefold()


def _may_become(own: str, saved: str) -> bool:
    """Whether a spreadsheet could have shown, and so saved, `own` as `saved`."""
    own, saved = tidy(own), tidy(saved)
    if _NUMBER.fullmatch(own) and _NUMBER.fullmatch(saved):
        exact, shown = (Decimal(text.replace(",", ".")) for text in (own, saved))
        digits = len(shown.as_tuple().digits) if "e" in saved.lower() else 15
        return abs(exact - shown) <= abs(exact).scaleb(1 - digits) / 2
    if _DATE.fullmatch(own) and _DATE.fullmatch(saved):
        # Its numbers stay, in some order. A year may be added or shortened, and a month named.
        before, after = (_date_parts(text) for text in (own, saved))
        return before <= after and not _is_formed_alike(own, saved)
    return _as_saved(own) == _as_saved(saved)


def _date_parts(text: str) -> Counter[int]:
    months = re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec")
    numbers = dict(zip(months, range(1, 13), strict=True)) | {
        "mär": 3,
        "mai": 5,
        "okt": 10,
        "dez": 12,
    }
    parts = re.findall(r"\d+|[^\W\d]+", text.lower())
    return Counter(
        int(part) % 100 if part.isdecimal() else numbers.get(part[:3], 0) for part in parts
    )


def _is_formed_alike(own: str, saved: str) -> bool:
    """Then it was not rewritten, and is just another id."""
    return re.sub(r"\d", "0", own) == re.sub(r"\d", "0", saved)


class _Rows:
    """Finds rows by id. `input_row` helps where ids repeat, or a spreadsheet has changed them."""

    def __init__(self, data: Dataset, classes: "_Classes") -> None:
        self._data, self._classes = data, classes
        self._exact, self._loose = defaultdict(list), defaultdict(list)
        self._ids = [] if data.ids is None else [cell_text(each) for each in data.ids.tolist()]
        for row, name in enumerate(self._ids):
            self._exact[tidy(name)].append(row)
            self._loose[_as_saved(name)].append(row)

    def locate(self, table: Table) -> list[int]:
        name, numbers = self._data.id_name, table.lookup("input_row")
        ids = (table.lookup(f"id:{name}") or table.lookup(name)) if self._ids else None
        if not (ids or numbers):
            wanted = f"{name!r} or 'input_row'" if self._ids else "'input_row', counting from 1,"
            raise InputError(
                f"{table.source} needs a column {wanted} to say which row each answer is for. "
                f"It has {listing(table.columns)}."
            )
        cells = [table.text(column) if column else [""] * len(table) for column in (ids, numbers)]
        rows = []
        for line, (written, number) in enumerate(zip(*cells, strict=True)):
            place = (
                int(found[1]) - 1
                if (found := re.fullmatch(r"\s*(\d{1,12})(\.0*)?\s*", number))
                else -1
            )
            place = place if place < len(self._data.y) else -1
            if ids:
                place = self._by_id(tidy(written), place, table.where(line))
            elif place < 0:
                last = f"from 1 to {len(self._data.y):,}"
                raise InputError(f"{table.where(line)}: {number!r} is no row number {last}.")
            rows.append(place)
        if not ids:
            check_contents(table, rows, self._data)
            check_candidates(table, rows, self._data, self._classes.allowed_by)
        return rows

    def _by_id(self, written: str, place: int, where: str) -> int:
        exact, loose = self._exact.get(written, []), self._loose.get(_as_saved(written), [])
        if place in loose or (place >= 0 and not exact and _may_become(self._ids[place], written)):
            return place
        # `1.2E+17` has lost the digits that would say which id it was.
        found = exact or ([] if re.search(r"\d[eE]\+\d", written) else loose)
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{where}: the id {written!r} could be any of {len(found)} rows. Keep the review's "
                "column `input_row`, which tells them apart."
            )
        raise InputError(f"{where}: {self._data.name} has no row with the id {written!r}.")


class _Classes:
    """Reads `cat`, `cat|lynx`, `not cat` and a taxonomy's names."""

    def __init__(self, data: Dataset) -> None:
        classes = data.y.classes
        self._names = (data.taxonomy.groups(classes) if data.taxonomy else {}) | {
            tidy(str(name)): [place] for place, name in enumerate(classes.tolist())
        }
        self._q, self._loose = len(classes), defaultdict(list)
        for name in self._names:
            self._loose[_as_saved(name)].append(name)

    def _find(self, text: str) -> list[int] | None:
        found = [text] if text in self._names else self._loose.get(_as_saved(text), [])
        if len(found) > 1:
            raise InputError(f"{text!r} could be any of the classes {listing(found)}.")
        return self._names[found[0]] if found else None

    def allowed_by(self, cell: str) -> BoolArray:
        sides = np.zeros((2, self._q), bool)
        denied = False
        for part in [cell] if self._find(cell) else self._split(cell):
            # In `not cat|dog`, it is unclear whether the dog is denied too.
            negation = None if self._find(part) else _NEGATION.match(part)
            if denied and not negation:
                raise InputError(f"{cell!r} is ambiguous. Put `not` before each class to rule out.")
            denied = bool(negation)
            name = part[negation.end() :] if negation else part
            if (places := self._find(name)) is None:
                raise unknown("class", name, self._names)
            sides[int(denied), places] = True
        return np.asarray((sides[0] | ~sides[0].any()) & ~sides[1])

    def _split(self, cell: str) -> list[str]:
        ways = [parse_cell(cell, mark) for mark in "|;,"]
        return next((parts for parts in ways if len(parts) > 1), ways[0])
