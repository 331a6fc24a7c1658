"""Telling a row again in a later run: by its key, and by a fingerprint of what it holds.

A fingerprint is a hash of the key, and then a few marks. A mark is a kind, a hash of a name and a
hash of its value. So it still fits when the data has since gained a column, or the row a vote.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.arrays import BoolArray, IntArray
from plframe.data.blocks import block_of
from plframe.data.dataset import Dataset
from plframe.data.ids import id_key
from plframe.data.media import MEDIA, media_in

NAMED, LABELS, UNNAMED = "f", "v", "e"
"""The kinds of mark: of a named column, of a vote or a candidate set, and of an embedding."""
_NAME = 4  # The length of a mark's kind and name.
_KEY = 11


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Excerpt(Dataset):
    """Some rows of a file that is too large to hold. They keep their numbers in it."""

    places: IntArray
    """Sorted, and counting from 0."""
    n_rows: int
    name_of_all: str
    """What `Identity.name_of` would call all the file's rows."""


def places_of(data: Dataset) -> tuple[IntArray, int]:
    """Each row's place in its file, and how many rows that has."""
    if isinstance(data, Excerpt):
        return data.places, data.n_rows
    return np.arange(n := data.X.shape[0]), n


def positions_in(places: IntArray, wanted: IntArray) -> IntArray:
    """Where each of `wanted` stands among the sorted `places`, or -1."""
    positions = np.searchsorted(places, wanted).clip(max=len(places) - 1)
    return np.where(places[positions] == wanted, positions, -1)


def name_of_keys(keys: Iterable[str]) -> str:
    """A name for a set of rows, whatever their order: their number, and a sum of hashes."""
    n = total = 0
    for key in keys:
        n, total = n + 1, total + _number(key)
    return f"n{n}x{total % 2**64:016x}"


def _number(key: str) -> int:
    return int.from_bytes(hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest())


def row_keys(data: Dataset) -> list[str]:
    """Each row's id, or else its number from 1. The second row with one id is `ID#2`."""
    if data.ids is None:
        return [str(place + 1) for place in places_of(data)[0].tolist()]
    keys = pd.Series([id_key(each) for each in data.ids.tolist()], dtype=object)
    times = keys.groupby(keys).cumcount() if keys.duplicated().any() else np.zeros(len(keys), int)
    return [f"{key}#{time + 1}" if time else key for key, time in zip(keys, times, strict=True)]


@lru_cache(2**12)
def _hash(text: str, length: int) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()[:length]


def _plain(value: Any) -> str:
    """What stays of a value when its file is saved again."""
    try:
        return "" if pd.isna(value) else f"{float(value):.4g}"
    except ValueError:
        return "".join(filter(str.isalnum, value[:400]))


class Identity:
    def __init__(self, data: Dataset) -> None:
        self._data = data
        self.places, self.n_rows = places_of(data)
        self._name_of_all = data.name_of_all if isinstance(data, Excerpt) else None

    @cached_property
    def keys(self) -> list[str]:
        return row_keys(self._data)

    @cached_property
    def _by_hash(self) -> dict[str, int]:
        return {_hash(key, _KEY - 1): row for row, key in enumerate(self.keys)}

    def row_of(self, fingerprint: str) -> int:
        """The row whose key the fingerprint was made with, or -1."""
        return self._by_hash.get(fingerprint[1:_KEY], -1)

    def fingerprint(self, row: int) -> str:
        marks = [name + self._values(name, row)[0] for name in self._chosen]
        labels = sorted(self._labels(row).items())[:3]
        return "-".join(["k" + _hash(self.keys[row], _KEY - 1), *marks, *map("".join, labels)])

    def fits(self, row: int, fingerprint: str) -> dict[str, bool]:
        """For each kind of mark that can be compared, whether the row has them all."""
        labels, marks = self._labels(row), fingerprint.split("-")[1:]
        found: dict[str, bool] = {}
        for name, value in ((mark[:_NAME], mark[_NAME:]) for mark in marks):
            if own := [labels[name]] if name in labels else self._values(name, row):
                found[name[0]] = found.get(name[0], True) and value in own
        # Other columns altogether, or other voters, are a difference too.
        for kind, has_own in ((NAMED, self._has_named), (LABELS, bool(labels))):
            if has_own and any(mark.startswith(kind) for mark in marks):
                found.setdefault(kind, False)
        return found

    def moved_to(self, fingerprint: str) -> list[int]:
        """The rows whose features fit it."""
        marks = (mark for mark in fingerprint.split("-")[1:] if not mark.startswith(LABELS))
        return self._by_features.get(tuple(marks), [])

    @cached_property
    def _by_features(self) -> dict[tuple[str, ...], list[int]]:
        found = defaultdict(list)
        for row in range(len(self.keys)) if self._chosen else ():
            found[tuple(name + self._values(name, row)[0] for name in self._chosen)].append(row)
        return found

    def _values(self, name: str, row: int) -> list[str]:
        return [_hash(_plain(values[row]), 5) for values in self._columns.get(name, ())]

    def _labels(self, row: int) -> dict[str, str]:
        sets = self._data.y
        if not (ballots := sets.ballots) or not len(sets.voters):
            return (
                {} if sets.mask[row].all() else {LABELS + _hash("", 3): self._spelt(sets.mask[row])}
            )
        cast = ballots.counts.indices[ballots.counts.indptr[row] : ballots.counts.indptr[row + 1]]
        return dict(filter(None, (self._ballots[each] for each in cast.tolist())))

    def _spelt(self, classes: BoolArray) -> str:
        return _hash("|".join(sorted(map(str, self._data.y.classes[classes].tolist()))), 4)

    @cached_property
    def _ballots(self) -> list[tuple[str, str] | None]:
        """Each one's mark. "Not a cat" has none: it would change with every new class."""
        sets, ballots = self._data.y, self._data.y.ballots
        assert ballots is not None
        voters = map(str, sets.voters[ballots.voter].tolist())
        return [
            (LABELS + _hash(voter, 3), self._spelt(said)) if said.sum() == 1 else None
            for voter, said in zip(voters, ballots.answer, strict=True)
        ]

    @cached_property
    def _features(self) -> dict[str, Any]:
        """The named features and contents; or if there are none, two columns of the embeddings."""
        data = self._data
        frame = pd.DataFrame() if sparse.issparse(data.X) else pd.DataFrame(data.X, copy=False)
        named = [n for n in frame if isinstance(n, str) and not block_of(n)]
        columns = {n: frame[n].to_numpy() for n in named if not n.startswith("embedding ")}
        roles: dict[str, Any] = {name: medium.role for name, medium in media_in(data.X).items()}
        for name, (role, values) in data.context.items():
            columns[name], roles[name] = values, role
        for name in (name for name, role in roles.items() if MEDIA[role].in_files):
            columns[name] = [path and PurePath(path).name for path in columns[name]]
        columns.pop(data.id_name, None)
        if columns or not frame.shape[1]:
            return {NAMED + name: values for name, values in columns.items()}
        places = {frame.shape[1] // 3, frame.shape[1] // 2, frame.shape[1] - 1}
        return {f"{UNNAMED}{place}": frame.iloc[:, place].to_numpy() for place in places}

    @cached_property
    def _has_named(self) -> bool:
        return any(name.startswith(NAMED) for name in self._chosen)

    @cached_property
    def _columns(self) -> dict[str, list[Any]]:
        """By the start of their marks. A column that is no longer a feature can still be
        compared."""
        others = {NAMED + name: values for name, values in self._data.columns.items()}
        found = defaultdict(list)
        for name, values in (*self._features.items(), *others.items()):
            found[name[0] + _hash(name[1:], 3)].append(values)
        return found

    @cached_property
    def _chosen(self) -> list[str]:
        """The three columns that tell rows apart best."""
        some = [*self._features.items()][:200]
        variety = {name: len({*map(_plain, values[:200])}) for name, values in some}
        best = sorted(variety, key=lambda name: (-variety[name], name))[:3]
        return [name[0] + _hash(name[1:], 3) for name in best]

    @cached_property
    def _numbers(self) -> IntArray:
        return np.array([*map(_number, self.keys)], np.uint64)

    def name_of(self, rows: BoolArray) -> str:
        if self._name_of_all is not None and rows.all():
            return self._name_of_all
        return name_of_keys(compress(self.keys, rows))

    def rows_named(self, name: str) -> BoolArray | None:
        """The rows of that name, if they stand together in the data."""
        if name == self._name_of_all:
            return np.ones(len(self.keys), bool)
        size, _, total = name[1:].partition("x")
        if not (size.isdecimal() and len(size) < 13 and len(total) == 16):
            return None
        sums, n = np.r_[np.uint64(0), self._numbers.cumsum()], int(size)
        if not 0 < n < len(sums) or set(total) - set("0123456789abcdef"):
            return None
        starts, places = (
            np.flatnonzero(sums[n:] - sums[:-n] == int(total, 16)),
            np.arange(len(sums) - 1),
        )
        return np.asarray((places >= starts[0]) & (places < starts[0] + n)) if len(starts) else None
