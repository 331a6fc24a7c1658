"""The marks of a fingerprint that say what a row holds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.arrays import BoolArray
from plframe.data.blocks import block_of
from plframe.data.dataset import Dataset, contents
from plframe.data.fingerprints import EMBEDDED, NAME_LENGTH, NAMED, WHOLE, Fingerprint, short_hash
from plframe.data.media import MEDIA
from plframe.data.rows import flat
from plframe.data.sketches import Cell, is_among, sketch_of

_ANY = "*"
_MOST_COLUMNS = 64
_MOST_ALIKE = 2_000


def _plain(value: Any) -> str:
    """What stays of a value when its file is saved again."""
    try:
        return "" if pd.isna(value) else f"{float(value):.4g}"
    except ValueError:
        return "".join(filter(str.isalnum, value[:400]))


def _is_numeric(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "fiu"


class ContentMarks:
    """Of the rows' features, text and pictures."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._indexes: dict[str, dict[str, list[int]]] = {}

    def of(self, row: int) -> tuple[str, ...]:
        return tuple(name + self._values(name, row)[0] for name in self._chosen)

    def fits(self, row: int, marks: Fingerprint) -> bool | None:
        """None if there is nothing to compare."""
        compared = [
            m[NAME_LENGTH:] in self._values(name, row) for name, m in self._comparable(marks)
        ]
        if not compared:
            return None
        return all(compared) and self._holds_files(row, marks)

    def sketches(self, row: int) -> tuple[str, ...]:
        return tuple(filter(None, map(sketch_of, self._files_of(row))))

    def _holds_files(self, row: int, marks: Fingerprint) -> bool:
        files = self._files_of(row) if marks.sketches else []
        return not files or all(is_among(sketch, files) for sketch in marks.sketches)

    def _files_of(self, row: int) -> list[Cell]:
        cells = ((role, paths[row]) for role, paths in self._paths.values())
        return [(role, path) for role, path in cells if path and isinstance(path, str)]

    @cached_property
    def _paths(self) -> dict[str, tuple[str, Any]]:
        """The columns of pictures and of recordings, each with its role."""
        every = contents(self._data)
        return {name: each for name, each in every.items() if MEDIA[each[0]].in_files}

    def _comparable(self, marks: Fingerprint) -> list[tuple[str, str]]:
        """Each such mark, after the name of its column. If all the columns have other names now, a
        value may stand in any of them."""
        known = (
            m
            for m in marks.content
            if m[:NAME_LENGTH] in self._columns or m[:NAME_LENGTH] == self._whole_name
        )
        if found := [(mark[:NAME_LENGTH], mark) for mark in known]:
            return found
        return [(_ANY, mark) for mark in marks.content if mark[0] == NAMED and self._has_named]

    def _lists(self, marks: Fingerprint) -> list[Sequence[int]]:
        """For each mark, the rows that have it. A mark that many rows have is left out."""
        found = (
            self._rows_with(name).get(m[NAME_LENGTH:], ()) for name, m in self._comparable(marks)
        )
        return [rows for rows in found if len(rows) <= _MOST_ALIKE]

    def rows_fitting(self, marks: Fingerprint) -> list[int]:
        return [
            row for row in min(self._lists(marks), key=len, default=()) if self.fits(row, marks)
        ]

    def rows_sharing(self, marks: Fingerprint) -> Counter[int]:
        """The rows that have any of the marks, and how many."""
        return Counter(row for rows in self._lists(marks) for row in rows)

    def rows_holding(self, contents: list[list[str]]) -> BoolArray | None:
        """A row for each of these sets of marks, if there is one. None if none can be compared."""
        names = [mark[:NAME_LENGTH] for mark in contents[0] if self._values(mark[:NAME_LENGTH], 0)]
        if not names:
            return None
        wanted = Counter(
            tuple(m[NAME_LENGTH:] for m in each if m[:NAME_LENGTH] in names) for each in contents
        )
        found = np.zeros(self._data.X.shape[0], bool)
        for row in range(len(found)):
            own = tuple(self._values(name, row)[0] for name in names)
            found[row] = wanted[own] > 0
            wanted[own] -= 1
        return found

    def _rows_with(self, name: str) -> dict[str, list[int]]:
        if name not in self._indexes:
            self._indexes[name] = defaultdict(list)
            for row in range(self._data.X.shape[0]):
                for value in {*self._values(name, row)}:
                    self._indexes[name][value].append(row)
        return self._indexes[name]

    @cached_property
    def tells_rows_apart(self) -> bool:
        """False where there are no features, or only a few categories."""
        n = self._data.X.shape[0]
        rows = range(0, n, n // 200 + 1)
        return bool(self._chosen) and 2 * len({*map(self.of, rows)}) > len(rows)

    def _values(self, name: str, row: int) -> list[str]:
        if name == _ANY:
            columns = [*self._features.values()][:_MOST_COLUMNS]
            return [short_hash(_plain(values[row]), 5) for values in columns]
        if name == self._whole_name:
            numbers, others = self._whole
            texts = [_plain(values[row]) for values in others]
            rounded = ("%.4g," * numbers.shape[1]) % tuple(numbers[row].tolist())
            return [short_hash(rounded + ",".join(texts), 8)]
        return [short_hash(_plain(values[row]), 5) for values in self._columns.get(name, ())]

    @cached_property
    def _features(self) -> dict[str, Any]:
        """The named features and contents; or else a few columns of the embeddings."""
        data = self._data
        frame = (
            pd.DataFrame() if sparse.issparse(data.X) else pd.DataFrame(flat(data.X), copy=False)
        )
        named = [n for n in frame if isinstance(n, str) and not block_of(n)]
        columns = {n: frame[n].to_numpy() for n in named if not n.startswith("embedding ")}
        columns |= {name: values for name, (_, values) in data.context.items()}
        for name, (_, paths) in self._paths.items():
            columns[name] = [path and PurePath(path).name for path in paths]
        columns.pop(data.id_name, None)
        if columns or not frame.shape[1]:
            return {NAMED + name: values for name, values in columns.items()}
        places = {frame.shape[1] // 3, frame.shape[1] // 2, frame.shape[1] - 1}
        return {f"{EMBEDDED}{place}": frame.iloc[:, place].to_numpy() for place in places}

    @cached_property
    def _has_named(self) -> bool:
        return any(name.startswith(NAMED) for name in self._features)

    @cached_property
    def _columns(self) -> dict[str, list[Any]]:
        """By the start of their marks. One that is no longer a feature can still be compared."""
        others = {NAMED + name: values for name, values in self._data.columns.items()}
        found = defaultdict(list)
        for name, values in (*self._features.items(), *others.items()):
            found[name[0] + short_hash(name[1:], 3)].append(values)
        return found

    @cached_property
    def _whole_name(self) -> str:
        return WHOLE + short_hash("|".join(sorted(self._features)), 3)

    @cached_property
    def _whole(self) -> tuple[Any, list[Any]]:
        """The numbers as one matrix, which is quicker to write out; and the other columns."""
        columns = [self._features[name] for name in sorted(self._features)[:_MOST_COLUMNS]]
        numeric = [each for each in columns if _is_numeric(each)]
        numbers = np.empty((self._data.X.shape[0], len(numeric)))
        for place, values in enumerate(numeric):
            numbers[:, place] = values
        return numbers, [each for each in columns if not _is_numeric(each)]

    @cached_property
    def _chosen(self) -> list[str]:
        """The three columns that tell rows apart best; and the whole, if there is more."""
        some = [*self._features.items()][:200]
        variety = {name: len({*map(_plain, values[:200])}) for name, values in some}
        best = sorted(variety, key=lambda name: (-variety[name], name))[:3]
        whole = [self._whole_name] if len(self._features) > len(best) else []
        return [name[0] + short_hash(name[1:], 3) for name in best] + whole
