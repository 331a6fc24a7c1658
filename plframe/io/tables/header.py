"""Finding the header among a file's first rows, and the rows below it that are not data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import chain, islice

import numpy as np

from plframe.errors import InputError, NoRows
from plframe.io.tables.rows import from_rows
from plframe.io.tables.table import (
    LABELLED_NAMES,
    TEXT,
    TRUTH_NAMES,
    Record,
    Table,
    cell_text,
    is_blank,
    name_key,
)

SAMPLE = 200

_NUMBER = re.compile(r"\s*[-+−]?[\d.,]*\d\.?([eE][-+]?\d+)?\s*")
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|average|mean):?\s*", re.IGNORECASE)
# Less the two that are as likely to be a value as a column's name.
_USUAL_NAMES = {*LABELLED_NAMES, *TRUTH_NAMES, "id"} - {"y", "gold"}


def find_header(sample: list[list[str]], hints: Iterable[str]) -> int | None:
    """Which of a file's first non-empty rows is the header. Titles may stand above it."""
    wanted = {name_key(hint) for hint in hints} - {""}
    patterns = [hint for hint in wanted if "*" in hint and hint != "*"]

    def naming(cell: str) -> int:
        key = name_key(cell)
        asked = key in wanted or any(fnmatchcase(key, pattern) for pattern in patterns)
        return 2 if asked else key in _USUAL_NAMES

    filled = [sum(1 for cell in row if cell.strip()) for row in sample]
    numbers = [{i for i, cell in enumerate(row) if _NUMBER.fullmatch(cell)} for row in sample]
    counts = Counter(chain.from_iterable(numbers))
    numeric = {column for column, count in counts.items() if 2 * count >= len(sample) - 1}
    usual = sorted(filled)[len(filled) // 2]
    best: tuple[int, bool, int, int] | None = None
    for index, row in enumerate(sample[:30]):
        named = sum(map(naming, set(row)))
        if 2 * filled[index] <= usual:
            continue
        is_data = 2 * len(numbers[index] & numeric) > len(numeric)
        # A header can be mostly numbers, such as wavelengths, if it names a column we look for.
        if not is_data or (best is None and (named or name_key(row[-1]) == "y")):
            width = min(filled[index] + (not row[0].strip()), usual)
            rank = named, not numbers[index], width, -index
            best = max(best or rank, rank)
        if is_data and not (named and index == 0 and any(map(naming, chain(*sample[1:2])))):
            break
    return None if best is None else -best[3]


def assemble_table(
    source: str, records: Iterator[Record], hints: Iterable[str], unit: str, ragged: bool = False
) -> Table:
    """Make a table of a file's non-empty rows. With `ragged`, short rows are filled with blanks."""
    sample = list(islice(records, SAMPLE))
    if not sample:
        raise NoRows(f"{source} is empty.")
    start = find_header([cells for _, cells in sample], hints)
    if start is None:
        raise InputError(
            f"{source} seems to have no header: {unit} {sample[0][0]} holds data. Add a first row "
            "of column names. If it is one, name any of its columns in an option, such as --id."
        )
    header, below = sample[start][1], sample[start + 1 :]
    # R writes row numbers with no header cell above them.
    rows, width = (cells for _, cells in below), len(header) + 1
    numbered = (r[0] == str(i) and len(r) == width and r[-1] for i, r in enumerate(rows, 1))
    if below and all(numbered) and "id" not in header[0].lower():
        header = ["", *header]
    table = from_rows(source, header, chain(below, records), unit, ragged)
    if start:
        table.note("title", "Skipped {n:#{unit}} above the header.", n=start, unit=unit)
    refuse_other_rows(table)
    return table


def refuse_other_rows(table: Table) -> None:
    columns = list(table.columns.items())
    last, cells = columns[-1]
    repeats = np.flatnonzero(cells == last).tolist() if cells.dtype == TEXT else []
    for row in repeats if len(columns) > 1 else ():
        if sum(str(values[row]) == name for name, values in columns) > len(columns) / 2:
            raise InputError(f"{table.where(row)} repeats the header. Remove it.")
    for row in range(max(len(table) - 5, 2), len(table)):
        for name, values in columns[:2]:
            if _TOTAL.fullmatch(str(values[row])) and (values == values[row]).sum() == 1:
                raise InputError(
                    f"{table.where(row, name)} says {values[row]!r}, so this looks like a row of "
                    "totals and not of data. Remove it."
                )
    first, *rest = (cell_text(values[-1]) for _, values in columns)
    if len(rest) > 1 and is_blank(rest) and " " in first.strip():
        raise InputError(f"{table.where(-1)} holds only {first!r}, like a footer. Remove it.")
