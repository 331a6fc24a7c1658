"""From a header and rows of cells to a table."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from plframe.arrays import LabelArray
from plframe.errors import InputError, NoRows, counted, warn
from plframe.io.tables.table import TEXT, UNNAMED, Record, Table, is_blank, text_column, tidy
from plframe.runtime import limits, progress


def from_rows(
    source: str, header: list[str], records: Iterator[Record], unit: str, ragged: bool = False
) -> Table:
    width = len(header)
    limits.check_features(width, source)
    named = max((i + 1 for i, name in enumerate(header) if name.strip()), default=0)
    parts, lines, size, short = [], [], 0, _ShortRows(named)
    chunks = iter(lambda: list(islice(records, max(2**14 // max(width, 1), 16))), [])
    for chunk in progress(chunks, f"Reading {source}"):
        for line, cells in chunk:
            short.see(line, cells)
            if len(cells) == width:
                continue
            if not is_blank(cells[width:]):
                raise _misfit(f"{source}, {unit} {line}", len(cells), width, ragged)
            cells[:] = (cells + [""] * width)[:width]
        try:
            parts.append(np.array([cells for _, cells in chunk], dtype=TEXT))
        except (UnicodeError, TypeError):
            parts.append(np.array([text_column(cells) for _, cells in chunk]))
        lines.append(np.array([line for line, _ in chunk]))
        size += parts[-1].nbytes
        limits.check_memory(3 * size, f"Reading {source}", "Split it, or use Parquet or .npz.")
    if not parts:
        raise NoRows(f"{source} has a header but no rows.")
    if not ragged and (fault := short.fault()):
        raise _misfit(f"{source}, {unit} {fault[0]}", fault[1], width, ragged)
    columns: dict[str, LabelArray] = {}
    letters = {}
    for index, written in enumerate(header):
        values = np.concatenate([part[:, index] for part in parts])
        name = tidy(written)
        if not name or re.fullmatch(r"Unnamed: \d+", name):
            if is_blank(values.tolist()):
                continue
            name = f"{UNNAMED} {index + 1}"
        if name in columns:
            raise InputError(f"{source} has two columns named {name!r}. Rename one.")
        columns[name], letters[name] = values, _letter(index)
    table = Table(source, columns, np.concatenate(lines), unit, letters=letters if ragged else {})
    if short.count and not ragged:
        wording = "{n:#row} end early. Their last cells are taken to be empty."
        table.note("short-rows", wording, n=short.count)
        if short.cuts_off_numbers(table):
            wording = "In {file}, some rows lack a last number. If it is another, they are misread."
            warn("short-numbers", wording, file=source)
    return table


def _letter(index: int) -> str:
    return (_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _misfit(place: str, found: int, width: int, ragged: bool) -> InputError:
    advice = (
        "Name every column, or clear the cell."
        if ragged
        else "A cell that holds the column separator needs quotes, and a footer must go."
        if found > width
        else "A cell is missing, the file is cut short, or it has a footer."
    )
    return InputError(f"{place} has {counted(found, 'cell')}, but the header has {width}. {advice}")


class _ShortRows:
    """Some programs leave out a row's last cells if they are empty. That shows as a habit.

    A short row among rows that do write their empty cells has lost one, and no one can say which.
    """

    def __init__(self, width: int) -> None:
        self._width, self.count, self._padded = width, 0, False
        self._widths: Counter[int] = Counter()
        self._first: dict[int, int] = {}
        self._last = 0, 0

    def see(self, line: int, cells: list[str]) -> None:
        self._last = line, min(len(cells), self._width)
        self._widths[self._last[1]] += 1
        if len(cells) < self._width:
            self.count += 1
            self._first.setdefault(len(cells), line)
        elif cells and not cells[-1]:
            self._padded = True

    def cuts_off_numbers(self, table: Table) -> bool:
        """Among numbers, a cell that is missing in the middle would move the others unseen."""
        tail = [values.tolist() for values in table.columns.values()][
            max(min(self._widths) - 1, 0) :
        ]
        numeric = [
            {bool(re.fullmatch(r"[-+\d.,e ]+", c)) for c in cells[:200] if c} == {True}
            for cells in tail
        ]
        return len(tail) > 1 and all(numeric)

    def fault(self) -> tuple[int, int] | None:
        """The line and width of a row that no habit explains."""
        if not self.count:
            return None
        n, shortest = self._widths.total(), min(self._widths)
        if self.count < max(3, n / 2 if self._padded else n / 4):
            return min((line, width) for width, line in self._first.items())
        others = self._widths - Counter([shortest])
        lone = shortest not in others and (self._last[1] == shortest or len(others) == 1)
        return (self._first[shortest], shortest) if lone else None
