"""Which of a data set's rows the store's keys stand for.

A row's key is its id or its number when the store first met it. A row that has moved keeps that
key, and a row that has taken its place gets one of its own.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from plframe.arrays import BoolArray
from plframe.data import Dataset
from plframe.data.fingerprints import Fingerprint, short_hash
from plframe.data.identity import Identity
from plframe.io.answers.matching import ABSENT, Matching, match_rows
from plframe.store.records import Population

_SAMPLE = 200
_MOST_DESCRIBED = 100_000  # rows of a population with ids, which may yet be numbered anew


def key_by_content(content: tuple[str, ...]) -> str:
    return "r" + short_hash("-".join(content), 12)


@dataclass(frozen=True, eq=False)
class StoredRows:
    identity: Identity
    """With the store's keys."""
    own_keys: list[str]
    """The rows' ids or numbers in this data."""
    by_id: bool
    matching: Matching
    moved: dict[str, str]
    """The present id or number of each key that has another. It is blank if the row has gone."""
    _edited: dict[tuple[int, str], bool] = field(default_factory=dict)

    @classmethod
    def find(
        cls,
        data: Dataset,
        checks: Mapping[str, str],
        moved: Mapping[str, str],
        renamed: Mapping[str, str],
        store_name: str,
    ) -> Self:
        """`checks` has a fingerprint for each key in use, and `moved` is that of the last run."""
        own, by_id = Identity(data, renamed=renamed), data.ids is not None
        places = {key: row for row, key in enumerate(own.keys)}
        starts = [places.get(moved.get(key) or key, ABSENT) for key in checks]
        marks = [Fingerprint.parse(check)._replace(key=key) for key, check in checks.items()]
        matching = match_rows(own, starts, marks, store_name, data.name, by_id)
        claimed = dict(zip(matching.rows, checks, strict=True))
        keys, taken = [], {*checks}
        for row, key in enumerate(own.keys):
            if row in claimed:
                key = claimed[row]
            elif key in checks:
                key = key_by_content(own.content.of(row))
                while key in taken:
                    key += "+"
                taken.add(key)
            keys.append(key)
        moved = {key: now for key, now in zip(keys, own.keys, strict=True) if key != now}
        if moved:
            moved |= {key: "" for key in checks.keys() - {*keys} if key in places or not by_id}
        return cls(Identity(data, keys, renamed), own.keys, by_id, matching, moved)

    def for_data(self, data: Dataset, renamed: Mapping[str, str]) -> Self:
        """The same rows with more classes."""
        identity = Identity(data, self.identity.keys, renamed)
        return replace(self, identity=identity, matching=replace(self.matching, identity=identity))

    @cached_property
    def places(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.identity.keys)}

    def is_edited(self, key: str, fingerprint: str, answer: BoolArray) -> bool:
        """Whether the row has changed since a decision, which had this fingerprint."""
        row = self.places[key]
        if (row, fingerprint) not in self._edited:
            self._edited[row, fingerprint] = self.matching.is_edited(row, fingerprint, None)
        return self._edited[row, fingerprint] and self.matching.is_edited(row, fingerprint, answer)

    @property
    def sampled_rows(self) -> range:
        """Those that a store keeps in mind, to see in the next run what has changed."""
        return range(0, len(self.own_keys), len(self.own_keys) // _SAMPLE + 1)

    def sample(self) -> dict[str, str]:
        """With their fingerprints, edits to a few answered rows do not look like other data."""
        if not self.identity.content.tells_rows_apart:
            return {}
        return {
            self.identity.keys[row]: self.identity.fingerprint(row) for row in self.sampled_rows
        }

    def mask(self, keys: Iterable[str]) -> BoolArray:
        mask = np.zeros(len(self.own_keys), bool)
        mask[[self.places[key] for key in keys if key in self.places]] = True
        return mask

    def population(self, frame: BoolArray) -> Population:
        rows, content = np.flatnonzero(frame).tolist(), self.identity.content
        keys = [self.identity.keys[row] for row in rows]
        if (self.by_id and len(rows) > _MOST_DESCRIBED) or not content.tells_rows_apart:
            return Population(keys, None)
        return Population(keys, ["-".join(content.of(row)) for row in rows])

    def frame(self, population: Population) -> BoolArray | None:
        """Its rows in this data, if they can be told."""
        if not self.moved:
            return self.mask(population.rows)
        contents = [each.split("-") for each in population.contents or ()]
        if contents and (found := self.identity.content.rows_holding(contents)) is not None:
            return found
        is_only_sorted = len(population.rows) == len(self.own_keys) and all(self.moved.values())
        return np.ones(len(self.own_keys), bool) if is_only_sorted else None
