"""A table as it was written: named columns of text, and where each row stands in the file."""

import fnmatch
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from plframe.arrays import IntArray, LabelArray
from plframe.errors import Finding, InputError, listing, unknown
from plframe.runtime import row_blocks

TEXT = np.dtypes.StringDType()
Record: TypeAlias = tuple[int, list[str]]
"""A row's number in the file, and its cells."""

CANDIDATE_NAMES = ("candidates", "candidate", "candidatelabels", "candidateset", "partiallabels")
LABEL_NAMES = ("labels", "label", "class", "classes", "target", "y")
TRUTH_NAMES = ("truth", "truelabel", "truelabels", "trueclass", "groundtruth", "gold", "goldlabel")
LABELLED_NAMES = (*CANDIDATE_NAMES, *LABEL_NAMES)
UNNAMED = "unnamed column"


def tidy(text: str) -> str:
    """Surrounding spaces, no-break spaces and Unicode composition make no new name."""
    bare = text.strip().strip("\ufeff\u200b").strip()
    return unicodedata.normalize("NFC", bare).replace("\xa0", " ")


def name_key(name: str) -> str:
    """What is left of a header once case and spacing are set aside."""
    return re.sub(r"[\s_-]+", "", tidy(name).casefold())


class Matrix(NamedTuple):
    """Features that come with a table, a row for each of its rows."""

    name: str
    values: Any
    variables: list[str]


class ClipColumns(NamedTuple):
    """What a table of sound knows of its clips, besides --start and --end."""

    in_file: Mapping[str, str] = {}
    """For a column of times that run on through several files, the one that counts within each."""
    channel: str | None = None


class Batches(NamedTuple):
    """Where the rows of a table that was read from several files came from."""

    tables: Sequence["Table"]
    """The files' own, without their columns."""
    places: IntArray
    """Each row's place among the rows of all the files."""

    def of_rows(self, rows: Any = slice(None)) -> Any:
        return np.searchsorted(np.cumsum([*map(len, self.tables)]), self.places[rows], "right")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns hold text, or numbers where the format has typed columns."""

    source: str
    columns: dict[str, LabelArray]
    lines: IntArray
    unit: str = "line"
    commas_likely: bool = False
    """Whether there is reason to think that 1.234 may be a thousand and more."""
    nominal: frozenset[str] = frozenset()
    findings: list[Finding] = field(default_factory=list)
    folder: Path = field(default_factory=Path)
    """Where the paths in it start."""
    assumed: dict[str, Any] = field(default_factory=dict)
    """Reading options that its format implies."""
    bookkeeping: frozenset[str] | None = None
    """In a tool's export, the columns that are not about the item."""
    letters: dict[str, str] = field(default_factory=dict)
    """In a workbook, each column's letter."""
    ticks: bool = False
    """Whether a voter's answer on an item is meant to take several rows."""
    always_votes: bool = False
    """Whether even one voter's one answer an item is an opinion, and no candidate set."""
    own_ids: str | None = None
    """A column of ids that hold only within this file, as each of Raven's tables counts from 1."""
    is_whole: bool = False
    """Whether its `batches` are parts of one table, so that no row stands in two."""
    unpacked: frozenset[str] = frozenset()
    """Columns of paths in the cache, to which their cells' pictures or sound were written."""
    clips: ClipColumns = field(default_factory=ClipColumns)
    matrix: Matrix | None = None
    batches: Batches | None = None
    pointed: frozenset[str] = frozenset()
    """Columns of numbers that were written with a decimal point, beyond doubt."""
    index: Any = None
    """If it was a pandas frame: that one's index, in the order of `lines`' numbers."""
    detected: dict[str, str] = field(default_factory=dict)
    """The `decimal` mark and the `label_separator` that reading it has found."""
    coded: dict[str, tuple[LabelArray, IntArray, list[str]]] = field(default_factory=dict)
    """Columns, each with its `codes`, which are slow to find in a long one."""

    def __len__(self) -> int:
        return len(self.lines)

    def note(self, kind: str, wording: str, /, **fields: Any) -> None:
        self.findings.append(Finding(kind, wording, **fields))

    def where(self, row: Any, column: str | None = None) -> str:
        own = self.batches.tables[self.batches.of_rows(row)] if self.batches else self
        place = f"{own.source}, {own.unit} {self.lines[row]}"
        cell = f" (cell {self.letters[column]}{self.lines[row]})" if column in self.letters else ""
        return place if column is None else f"{place}, column {column!r}{cell}"

    def text(self, name: str, rows: Any = slice(None)) -> list[str]:
        values = self.columns[name][rows]
        cells: list[Any] = values.tolist()
        return cells if values.dtype == TEXT else [number_text(cell) for cell in cells]

    def codes(self, name: str) -> tuple[IntArray, list[str]]:
        """A column's distinct cells as they first appear, and each row's place among them."""
        if name not in self.coded or self.coded[name][0] is not self.columns[name]:
            self.coded[name] = self.columns[name], *self._codes(name)
        return self.coded[name][1:]

    def _codes(self, name: str) -> tuple[IntArray, list[str]]:
        codes = np.empty(len(self), dtype=np.int32)
        found: dict[str, int] = {}
        for block in row_blocks(len(self), 2**18):
            values = self.columns[name][block]
            if values.dtype == TEXT:
                coded = pa.array(values.tolist(), pa.large_string()).dictionary_encode()
                own, cells = coded.indices.to_numpy(), coded.dictionary.to_pylist()
            else:
                own, numbers = pd.factorize(values, use_na_sentinel=False)
                cells = map(number_text, numbers.tolist())
            codes[block] = np.array([found.setdefault(cell, len(found)) for cell in cells])[own]
        pa.default_memory_pool().release_unused()
        return codes, list(found)

    def take(self, rows: IntArray) -> Self:
        columns = {name: values[rows] for name, values in self.columns.items()}
        batches = self.batches and self.batches._replace(places=self.batches.places[rows])
        return replace(self, columns=columns, lines=self.lines[rows], batches=batches, coded={})

    def skips_rows(self) -> bool:
        """Whether the file has more between its rows than their cells' own line breaks."""
        gaps = np.diff(self.lines) - 1
        rows = np.flatnonzero(gaps > 0)
        gaps, before = gaps[rows], self.take(rows)
        if self.unit == "line":
            for cells in (cells for cells in before.columns.values() if cells.dtype == TEXT):
                lf, cr, both = (np.strings.count(cells, end) for end in ("\n", "\r", "\r\n"))
                gaps -= lf + cr - both
        return bool((gaps > 0).any())

    def lookup(self, name: str) -> str | None:
        """The column of this name; failing that, the one that differs in case or spacing."""
        if name in self.columns:
            return name
        found = [column for column in self.columns if name_key(column) == name_key(name)]
        if len(found) > 1:
            raise InputError(f"{self.source}: {name!r} could be any of {listing(found)}.")
        return found[0] if found else None

    def find(self, name: str) -> str:
        found = self.lookup(name)
        if found is None:
            raise InputError(f"{self.source}: {unknown('column', name, self.columns)}")
        return found

    def has(self, patterns: str | Sequence[str]) -> bool:
        """Whether there are patterns, and each selects a column."""
        try:
            return bool(self.find_all([patterns] if isinstance(patterns, str) else patterns))
        except InputError:
            return False

    def find_all(self, patterns: Sequence[str]) -> dict[str, str]:
        """The columns that names, comma lists and wildcards select, each with its `*` part."""
        found: dict[str, str] = {}
        for whole in patterns:
            for pattern in [whole] if self.lookup(whole) else map(str.strip, whole.split(",")):
                if "*" not in pattern or self.lookup(pattern):
                    found[self.find(pattern)] = self.find(pattern)
                    continue
                rule = fnmatch.translate(pattern.replace("[", "[[]"))
                matches = [name for name in self.columns if re.match(rule, name, re.IGNORECASE)]
                if not matches:
                    raise InputError(f"{self.source}: {unknown('column', pattern, self.columns)}")
                head, tail = pattern.index("*"), len(pattern) - pattern.rindex("*") - 1
                found |= {name: name[head : len(name) - tail] or name for name in matches}
        return found


def first_rows(codes: IntArray) -> IntArray:
    """Where each code first stands, if they count up as they first appear."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=np.int32(-1)))


def number_text(value: float) -> str:
    if value != value:
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    return "" if value is None else number_text(value)


def text_column(cells: Iterable[Any]) -> LabelArray:
    """JSON can hold half of a character, which no text can."""
    return np.array([cell_text(c).encode(errors="replace").decode() for c in cells], dtype=TEXT)


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))
