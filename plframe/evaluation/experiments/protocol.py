"""How an experiment splits its data into training and test rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from plframe.arrays import IntArray
from plframe.data import Dataset
from plframe.errors import InputError, listing, warn
from plframe.evaluation.experiments.given_folds import given_folds
from plframe.model import ShuffledKFold
from plframe.model.copies import fold_units
from plframe.runtime import row_blocks

USUAL_FOLDS = 10
_FEWEST_ROWS = 5


class Fold(NamedTuple):
    number: int
    train: IntArray
    test: IntArray | None
    """None stands for the file's own test rows."""
    repeat: int = 0
    """Where the split is fixed, how far the models' seed is moved."""
    name: Any = None
    """The user's own."""


@dataclass(frozen=True, eq=False)
class Protocol:
    folds: Any = USUAL_FOLDS
    """A number; or, in Python, a splitter each row's fold, or (train, test) row numbers."""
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
        if self.holdout and self._sets_folds:
            raise InputError("`holdout` and `folds` are two ways to split. Give one.")
        if not isinstance(self.join_copies, bool):
            raise InputError(f"`join_copies` must be true or false, not {self.join_copies!r}.")
        if self._is_supplied and not hasattr(self.folds, "split"):
            object.__setattr__(self, "folds", list(self.folds))

    @property
    def _is_supplied(self) -> bool:
        splitter = hasattr(self.folds, "get_n_splits")
        return splitter or (isinstance(self.folds, Iterable) and not isinstance(self.folds, str))

    @property
    def _sets_folds(self) -> bool:
        return self._is_supplied or self.folds != USUAL_FOLDS

    def kind(self, data: Dataset) -> str:
        if data.test is not None:
            return "file"
        if self._is_supplied or data.folds is not None:
            return "given folds"
        return "holdout" if self.holdout else "folds" if data.groups is None else "grouped folds"

    def in_words(self, data: Dataset) -> str:
        seeds = f", with {self.repeats} seeds" if self.repeats > 1 else ""
        kind = self.kind(data)
        return {
            "file": f"the file's own train/test split{seeds}",
            "given folds": f"the given folds{seeds}",
            "holdout": f"{self.repeats} × a random {100 * (self.holdout or 0):g}% held out",
        }.get(kind, f"{self.repeats} × {self.folds} shuffled {kind}")

    def split(self, data: Dataset) -> list[Fold]:
        _check_labels(data)
        kind, n = self.kind(data), len(data.y)
        if kind in ("file", "given folds"):
            if self.holdout:
                raise InputError(f"{data.name} has a split of its own, so leave out the hold-out.")
            if self._sets_folds and (kind == "file" or not self._is_supplied):
                wording = "{name} has a split of its own, which is used in place of `folds`."
                warn("own-split", wording, name=data.name)
            supplied = self.folds if self._is_supplied else None
            pairs: Any = (
                {None: (np.arange(n), None)}
                if kind == "file"
                else given_folds(data, supplied, self.join_copies)
            )
            runs = enumerate(product(range(self.repeats), pairs.items()))
            return [Fold(i, a, b, repeat, name) for i, (repeat, (name, (a, b))) in runs]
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
        sizes, rng = np.bincount(units), np.random.default_rng(self.seed)
        splits: list[tuple[IntArray, IntArray]] = []
        if len(sizes) < 2:
            raise InputError(f"{data.name} has one row or group, so none can be held out.")
        for _ in range(self.repeats):
            order = rng.permutation(len(sizes))
            last = np.abs(sizes[order].cumsum()[:-1] - (self.holdout or 0) * len(units)).argmin()
            tested = np.isin(units, order[: last + 1])
            splits.append((np.flatnonzero(~tested), np.flatnonzero(tested)))
        if (fewest := min(map(len, splits[0]))) < _FEWEST_ROWS:
            wording = "{name}: the hold-out leaves only {n:#row} on one side."
            warn("few-rows", wording, name=data.name, n=fewest)
        return splits


def _check_labels(data: Dataset) -> None:
    labels = set() if data.truth is None else set(data.truth.tolist()) - {None}
    if labels and labels.isdisjoint(data.y.classes.tolist()):
        raise InputError(
            f"No true label of {data.name} is among its classes, {listing(data.y.classes)}. "
            f"They are {listing(labels)}: is one side text and the other numbers?"
        )
    if data.test is not None and data.test.truth is None and data.test.candidates is None:
        raise InputError(f"The test rows of {data.name} have no labels to score against.")
