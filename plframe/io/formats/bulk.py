"""A large delimited file through Arrow's parser, if it is plain: a header, then a row a line.

The careful reader judges the first lines. It also gets every file with anything odd further down,
such as a short or an empty row, so that its errors, with their lines, are the only ones.
"""

import re
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from plframe.arrays import IntArray, LabelArray
from plframe.io.tables.numbers import proves_a_point
from plframe.io.tables.table import LABELLED_NAMES, TEXT, TRUTH_NAMES, Table, name_key
from plframe.options import ReadOptions

_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)?")
_FILLED = r"[!-~]|[\p{L}\p{N}]"
_SEEN = 1_000


def read_bulk(content: bytes, head: Table, delimiter: str, options: ReadOptions) -> Table | None:
    """From UTF-8, given the table of its first lines. None if it is not plain."""
    names = list(head.columns)
    if b'"' in content and (f'{delimiter} "'.encode() in content or content.count(b'"') % 2):
        return None
    if b"\r" in content and content.count(b"\r") != content.count(b"\r\n"):
        return None
    try:
        cells = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=names, skip_rows=1, block_size=2**22),
            csv.ParseOptions(delimiter=delimiter),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    tail = content[-64:]
    n = content.count(b"\n") - tail[len(tail.rstrip(b"\r\n")) :].count(b"\n")
    if cells.num_rows != n or _has_bare_rows(cells):
        return None
    named, columns, coded = _named_columns(options), {}, {}
    for name in names:
        free = options.decimal != "," and not any(fnmatchcase(name_key(name), p) for p in named)
        numbers = _numbers(cells[name]) if free else None
        if numbers is None:
            coded[name] = _text(cells[name])
        columns[name] = coded[name][0] if numbers is None else numbers
        cells = cells.drop_columns(name)
    pa.default_memory_pool().release_unused()
    pointed = frozenset(name for name, values in columns.items() if values.dtype == np.float64)
    return replace(head, columns=columns, lines=np.arange(2, n + 2), pointed=pointed, coded=coded)


def _has_bare_rows(cells: Any) -> bool:
    """Whether a row may be empty or a comment."""
    for name in reversed(cells.column_names[1:]):
        filled = compute.match_substring_regex(cells[name], _FILLED)
        if not (cells := cells.filter(compute.invert(filled))).num_rows:
            return False
    return any(not cell.strip() or "#" in cell for cell in cells[0].to_pylist())


def _named_columns(options: ReadOptions) -> set[str]:
    """Patterns of the columns that may be ids, labels or categories, whose spelling counts."""
    found = {*LABELLED_NAMES, *TRUTH_NAMES, "*id"}
    for option, value in vars(options).items():
        for each in value if isinstance(value, list | tuple) else [value]:
            if isinstance(each, str) and option != "features":
                parts = each, *each.split(",")
                found |= {name_key(part).replace("[", "[[]") for part in parts}
    return found


def _numbers(cells: Any) -> LabelArray | None:
    """Whole numbers that lose nothing as such, or measurements with a decimal point."""
    seen = cells[:_SEEN].to_pylist()
    if not all(map(_PLAIN_NUMBER.fullmatch, seen)):
        return None
    try:
        if not any(map(proves_a_point, seen)):
            whole = cells.cast(pa.int64())
            same = compute.all(compute.equal(whole.cast(pa.string()), cells)).as_py()
            values = np.array(whole)
            return values if same and max(values.max(), -int(values.min())) < 2**53 else None
        if len(set(seen)) < len(seen) / 4:  # A few values may be names, such as 1.1 and 1.10.
            return None
        if compute.min(compute.binary_length(cells)).as_py() == 0:
            cells = compute.if_else(compute.equal(cells, ""), None, cells)
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    values = np.array(numbers)
    return values if (np.abs(values) <= 1e100).sum() == len(values) - numbers.null_count else None


def _text(cells: Any) -> tuple[LabelArray, IntArray, list[str]]:
    """The column, and its `Table.codes`."""
    coded = cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
    pa.default_memory_pool().release_unused()
    codes, distinct = np.array(coded.indices), coded.dictionary.to_pylist()
    # Short ASCII, as ids and labels mostly are, is spread three times faster at a fixed width.
    short = compute.match_substring_regex(coded.dictionary, r"^[ -~]{0,15}$").false_count == 0
    column = np.array(distinct, dtype="S" if short else TEXT).take(codes)
    return column.astype(TEXT, copy=False), codes, distinct
