"""Shuffled folds, and out-of-fold probabilities whose columns always mean the same classes."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold

from plframe.arrays import FloatArray, IntArray
from plframe.data import CandidateSets, as_rows, take_rows
from plframe.errors import InputError
from plframe.model.copies import fold_units
from plframe.model.scaling import check_cells
from plframe.model.training import Training, seed_from
from plframe.runtime import progress


class ShuffledKFold:
    """K-fold splits that are always shuffled, for any form of `y`.

    Given candidate sets and an integer `cv`, scikit-learn falls back on unshuffled folds, which
    ruins every score on sorted data. Pass this instead. It never looks at `y`.

    Parameters
    ----------
    n_splits : int
        Folds in each repeat.
    n_repeats : int
        How often to shuffle and split anew.
    random_state : int or None
        Seed of the shuffles.
    join_copies : bool
        Keep rows that repeat each other, exactly or nearly, in one fold.

    Examples
    --------
    >>> [len(test) for _, test in ShuffledKFold(3).split(np.zeros((7, 1)))]
    [3, 2, 2]
    """

    def __init__(
        self,
        n_splits: int = 5,
        n_repeats: int = 1,
        random_state: Any = 0,
        *,
        join_copies: bool = True,
    ) -> None:
        for name, value, least in (("folds", n_splits, 2), ("repeats", n_repeats, 1)):
            if not isinstance(value, Integral) or value < least:
                raise InputError(f"The number of {name} must be {least} or more, not {value!r}.")
        self.n_splits = n_splits
        self.n_repeats = n_repeats
        self.random_state = random_state
        self.join_copies = join_copies

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of (train, test) pairs."""
        return self.n_splits * self.n_repeats

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield (train, test) row numbers. Rows of one group stay together."""
        n = X.shape[0] if hasattr(X, "shape") else len(X)
        if groups is not None and len(groups) != n:
            raise InputError(f"There are {len(groups)} groups for {n} rows.")
        if self.join_copies and (rows := _as_features(X)) is not None:
            groups = fold_units(rows, groups, self.n_splits)
        units = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
        sizes = np.bincount(units)
        if len(sizes) < self.n_splits:
            what = "rows" if groups is None else "groups"
            raise InputError(f"{self.n_splits} folds need as many {what}; there are {len(sizes)}.")
        rng = np.random.default_rng(seed_from(self.random_state))
        for _ in range(self.n_repeats):
            order, home = rng.permutation(len(sizes)), np.empty(len(sizes), dtype=np.intp)
            if groups is None:
                home[order] = np.arange(n) % self.n_splits
            else:
                filled = np.zeros(self.n_splits)
                for unit in order:
                    home[unit] = filled.argmin()
                    filled[home[unit]] += sizes[unit]
            for fold in range(self.n_splits):
                yield np.flatnonzero(home[units] != fold), np.flatnonzero(home[units] == fold)

    def get_metadata_routing(self) -> Any:
        """Ask for `groups`, where scikit-learn's metadata routing is switched on."""
        return GroupKFold().get_metadata_routing()

    def __repr__(self) -> str:
        return f"ShuffledKFold({self.n_splits}, {self.n_repeats}, {self.random_state!r})"


def _as_features(X: Any) -> Any:
    """None for the placeholders that splitters are also given."""
    try:
        return None if isinstance(X, CandidateSets) else as_rows(X, keep_sparse=True)
    except (InputError, TypeError):
        return None


def out_of_fold_proba(
    model: Any, X: Any, y: Any, *, folds: int = 5, groups: Any = None, random_state: Any = 0
) -> FloatArray:
    """Each row's class probabilities from a copy of `model` that did not see the row.

    Columns follow `CandidateSets(y).classes`. Use this in place of scikit-learn's
    `cross_val_predict(method="predict_proba")`, which misreads candidate sets.

    Parameters
    ----------
    model : classifier
        It is copied, and stays as it is.
    X, y : array-like
        Features (n, d) and candidate sets.
    folds : int
        The number of folds.
    groups : array-like of shape (n,), optional
        Rows of one group stay in one fold.
    random_state : int or None
        Seed of the folds.

    Returns
    -------
    ndarray of shape (n, q)

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> X, y = np.arange(12.0).reshape(6, 2), [{"a"}, {"a"}, {"a", "b"}, {"b"}, {"b"}, {"b"}]
    >>> out_of_fold_proba(PartialLabelClassifier(), X, y, folds=3).shape
    (6, 2)
    """
    return cross_fit(model, Training.checked(X, y, groups), folds, random_state)


def cross_fit(model: Any, training: Training, folds: int, random_state: Any) -> FloatArray:
    if hasattr(model, "impute"):
        check_cells(training.X, model.impute)
    proba = np.empty(training.y.shape)
    splits = ShuffledKFold(folds, 1, random_state).split(training.X, groups=training.groups)
    for train, test in progress(splits, "Out-of-fold predictions", folds):
        fitted = replace(training.take(train), resolve=False).fit(clone(model))
        proba[test] = fitted.predict_proba(take_rows(training.X, test))
    return proba
