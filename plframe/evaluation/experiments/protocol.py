"""How an experiment splits its data into training and test rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from plframe.arrays import IntArray
from plframe.data import Dataset
from plframe.data.ids import id_key
from plframe.errors import InputError, listing, warn
from plframe.model import ShuffledKFold
from plframe.model.copies import fold_units
from plframe.runtime import row_blocks

_NEVER_TESTED = ("train", "training", "-1")
_MOST_FOLDS = 1_000


class Fold(NamedTuple):
    number: int
    train: IntArray
    test: IntArray | None
    """None stands for the file's own test rows."""
    repeat: int = 0
    """Where the split is fixed, how far the models' seed is moved."""


@dataclass(frozen=True, eq=False)
class Protocol:
    folds: Any = 10
    """A number; or, in Python, a splitter or a list of (train, test) row numbers."""
    repeats: int = 1
    seed: int = 0
    holdout: float | None = None
    join_copies: bool = True

    def __post_init__(self) -> None:
        ShuffledKFold(2 if self._is_supplied else self.folds, self.repeats)
        if self.holdout is not None and not (
            isinstance(self.holdout, Real) and 0 < self.holdout < 1
        ):
            raise InputError(
                f"The hold-out share must be above 0 and below 1, not {self.holdout!r}."
            )
        if not isinstance(self.join_copies, bool):
            raise InputError(f"`join_copies` must be true or false, not {self.join_copies!r}.")
        if self._is_supplied and not hasattr(self.folds, "split"):
            object.__setattr__(self, "folds", list(self.folds))

    @property
    def _is_supplied(self) -> bool:
        splitter = hasattr(self.folds, "get_n_splits")
        return splitter or (isinstance(self.folds, Iterable) and not isinstance(self.folds, str))

    def kind(self, data: Dataset) -> str:
        if data.test is not None:
            return "file"
        if self._is_supplied or data.folds is not None:
            return "given folds"
        return "holdout" if self.holdout else "folds" if data.groups is None else "grouped folds"

    def in_words(self, data: Dataset) -> str:
        seeds = f", with {self.repeats} seeds" * (self.repeats > 1)
        return {
            "file": f"the file's own train/test split{seeds}",
            "given folds": f"the given folds{seeds}",
            "holdout": f"{self.repeats} × a random {self.holdout or 0:.0%} held out",
        }.get(kind := self.kind(data), f"{self.repeats} × {self.folds} shuffled {kind}")

    def split(self, data: Dataset) -> list[Fold]:
        _check_labels(data)
        kind, n = self.kind(data), len(data.y)
        if kind in ("file", "given folds"):
            if self.holdout:
                raise InputError(f"{data.name} has a split of its own, so leave out the hold-out.")
            pairs = [(np.arange(n), None)] if kind == "file" else self._given(data)
            runs = enumerate(product(range(self.repeats), pairs))
            return [Fold(i, train, test, repeat) for i, (repeat, (train, test)) in runs]
        splitter = ShuffledKFold(self.folds, self.repeats, self.seed, join_copies=self.join_copies)
        splits = (
            self._held_out(data) if self.holdout else [*splitter.split(data.X, groups=data.groups)]
        )
        # With few groups or rows, a shuffle can give the same folds again. Counted twice, they
        # would make any difference look significant.
        distinct: dict[frozenset[bytes], list[tuple[IntArray, IntArray]]] = {}
        for block in row_blocks(len(splits), len(splits) // self.repeats):
            distinct.setdefault(
                frozenset(test.tobytes() for _, test in splits[block]), splits[block]
            )
        if len(distinct) < self.repeats:
            wording = (
                "{name}: the {repeats} repeats gave only {n:#way} of splitting it. Each is run and "
                "counted once."
            )
            warn("same-folds", wording, name=data.name, repeats=self.repeats, n=len(distinct))
        return [Fold(i, *rows) for i, rows in enumerate(chain.from_iterable(distinct.values()))]

    def _held_out(self, data: Dataset) -> list[tuple[IntArray, IntArray]]:
        groups = fold_units(data.X, data.groups, 2) if self.join_copies else data.groups
        units = (
            np.arange(len(data.y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        )
        sizes, rng, splits = np.bincount(units), np.random.default_rng(self.seed), []
        if len(sizes) < 2:
            raise InputError(f"{data.name} has one row or group, so none can be held out.")
        for _ in range(self.repeats):
            order = rng.permutation(len(sizes))
            last = np.abs(sizes[order].cumsum()[:-1] - (self.holdout or 0) * len(units)).argmin()
            tested = np.isin(units, order[: last + 1])
            splits.append((np.flatnonzero(~tested), np.flatnonzero(tested)))
        return splits

    def _given(self, data: Dataset) -> list[tuple[IntArray, Any]]:
        rows = np.arange(len(data.y))
        if hasattr(self.folds, "get_n_splits"):
            pairs = self.folds.split(data.X, data.y.prior.argmax(axis=1), data.groups)
        elif self._is_supplied:
            pairs = self.folds
        else:
            assert data.folds is not None
            marks = np.array([id_key(each).lower() for each in data.folds.tolist()])
            names = [name for name in dict.fromkeys(sorted(marks)) if name not in _NEVER_TESTED]
            if len(names) > _MOST_FOLDS:
                raise InputError(
                    f"{data.name} has {len(names):,} folds; the limit is {_MOST_FOLDS:,}."
                )
            pairs = [(marks != name, marks == name) for name in names]
        try:
            found = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in pairs]
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"A fold must be a pair of row numbers of {data.name}: {error}"
            ) from error
        if not found or not all(len(a) and len(b) and not np.isin(a, b).any() for a, b in found):
            raise InputError(
                f"Each fold of {data.name} needs training and test rows, and none in both."
            )
        return found


def _check_labels(data: Dataset) -> None:
    labels = set() if data.truth is None else set(data.truth.tolist()) - {None}
    if labels and labels.isdisjoint(data.y.classes.tolist()):
        raise InputError(
            f"No true label of {data.name} is among its classes, {listing(data.y.classes)}. "
            f"They are {listing(labels)}: is one side text and the other numbers?"
        )
    if data.test is not None and data.test.truth is None and data.test.candidates is None:
        raise InputError(f"The test rows of {data.name} have no labels to score against.")
