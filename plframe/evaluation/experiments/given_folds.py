"""Folds that the user supplies: by a column, a splitter, or row numbers."""

import re
from typing import Any

import numpy as np

from plframe.arrays import IntArray
from plframe.data import Dataset
from plframe.data.ids import id_key
from plframe.errors import InputError, listing, note, warn
from plframe.model.copies import copy_groups

_TRAINING = {"train", "training", "-1"}
_VALIDATION = {"val", "valid", "validation", "dev"}
_TEST = {"test", "testing"}
_YES_OR_NO = {"true", "false", "yes", "no"}
_MOST_FOLDS = 1_000

Folds = dict[Any, tuple[IntArray, IntArray]]
"""Training and test rows, by the fold's name."""


def given_folds(data: Dataset, supplied: Any, heed_copies: bool) -> Folds:
    """With nothing supplied, those of the data's own column."""
    rows = np.arange(len(data.y))
    if hasattr(supplied, "get_n_splits"):
        supplied = list(supplied.split(data.X, data.y.prior.argmax(axis=1), data.groups))
    if supplied is None:
        pairs = _from_marks(data.name, data.folds)
    elif len(supplied) == len(rows) and np.isscalar(supplied[0]):
        pairs = _from_marks(data.name, supplied)
    else:
        pairs = dict(enumerate(supplied, 1))
    try:
        found: dict[Any, tuple[IntArray, IntArray]] = {
            name: (rows[np.asarray(a)], rows[np.asarray(b)]) for name, (a, b) in pairs.items()
        }
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"A fold must be a pair of row numbers of {data.name}: {error}") from error
    if not found or not all(
        len(a) and len(b) and not np.isin(a, b).any() for a, b in found.values()
    ):
        raise InputError(
            f"Each fold of {data.name} needs training and test rows, and none in both."
        )
    _tell_doubts(data, found, heed_copies)
    return found


def _from_marks(source: str, given: Any) -> Folds:
    marks = np.array([id_key(each).lower() for each in np.asarray(given).tolist()])
    names = set(marks.tolist()) - _TRAINING
    if names and names <= _YES_OR_NO:
        raise InputError(
            f"{source}: true and false do not say which rows to test. Write train and test."
        )
    if names & _TEST:
        if others := names - _TEST - _VALIDATION:
            raise InputError(
                f"{source}: beside test, mark train or val, not {listing(sorted(others))}."
            )
        marks[np.isin(marks, [*_TEST])], names = "test", {"test"}
    if len(names) > _MOST_FOLDS:
        raise InputError(f"{source} has {len(names):,} folds; the limit is {_MOST_FOLDS:,}.")
    order = sorted(names, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(20), name))
    sizes = [f"{name} ({(marks == name).sum():,})" for name in order]
    wording = "{source}: the test rows are those marked {sizes:*}. Each time, all the others train."
    note("given-folds", wording, source=source, sizes=sizes)
    return {name: (np.flatnonzero(marks != name), np.flatnonzero(marks == name)) for name in order}


def _tell_doubts(data: Dataset, folds: Folds, heed_copies: bool) -> None:
    if all(data.y.mask[test].all() for _, test in folds.values()):
        wording = "The test rows of {name} rule out no class, so their covering rate says nothing."
        warn("open-test-sets", wording, name=data.name)
    if heed_copies and (copies := copy_groups(data.X)) is not None:
        parted = [test[np.isin(copies[test], copies[train])] for train, test in folds.values()]
        if n := len(np.unique(np.concatenate(parted))):
            wording = (
                "{name}: the given folds part {n:#row} from a copy, which flatters the scores."
            )
            warn("parted-copies", wording, name=data.name, n=n)
