"""Telling a row again in a later run: by its key, and by a fingerprint of what it holds."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from plframe.arrays import BoolArray, IntArray
from plframe.data.content_marks import ContentMarks
from plframe.data.dataset import Dataset
from plframe.data.fingerprints import Fingerprint, key_hash
from plframe.data.ids import id_key
from plframe.data.label_marks import LabelMarks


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
    n = data.X.shape[0]
    return np.arange(n), n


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


class Identity:
    """`renamed` has the present name of each class that had another in older fingerprints."""

    def __init__(
        self, data: Dataset, keys: list[str] | None = None, renamed: Mapping[str, str] | None = None
    ) -> None:
        self._data, self._keys, self.has_ids = data, keys, data.ids is not None
        self.places, self.n_rows = places_of(data)
        self._name_of_all = data.name_of_all if isinstance(data, Excerpt) else None
        self.content, self.labels = ContentMarks(data), LabelMarks(data.y, renamed or {})

    @cached_property
    def keys(self) -> list[str]:
        return self._keys or row_keys(self._data)

    @cached_property
    def _by_hash(self) -> dict[str, int]:
        return {key_hash(key): row for row, key in enumerate(self.keys)}

    def row_of(self, fingerprint: str) -> int:
        """The row whose key the fingerprint was made with, or -1."""
        return self.row_of_hash(Fingerprint.parse(fingerprint).key)

    def row_of_hash(self, hashed_key: str) -> int:
        return self._by_hash.get(hashed_key, -1)

    def marks(self, row: int) -> Fingerprint:
        key, witness, n_rows = self.keys[row], None, None
        if not self.content.tells_rows_apart:
            n_rows = self.n_rows if self._data.ids is None else None
            if len(unusual := self.labels.unusual_rows):
                other = int(unusual[_number(key) % len(unusual)])
                witness = key_hash(self.keys[other]), self.labels.of(other)
        content, tally = self.content.of(row), self.labels.of(row)
        sketches = self.content.sketches(row)
        return Fingerprint(
            key_hash(key), content, tally, witness=witness, n_rows=n_rows, sketches=sketches
        )

    def fingerprint(self, row: int) -> str:
        return str(self.marks(row))

    def fits(self, row: int, marks: Fingerprint, by_labels: bool = False) -> bool | None:
        """By the row's content if that tells rows apart, and else by its labels too. None if there
        is nothing to compare."""
        content = None if by_labels else self.content.fits(row, marks)
        if content is False or (content and self.content.tells_rows_apart):
            return content
        labels = self.labels.fit(row, marks)
        return content if labels is None else labels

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
