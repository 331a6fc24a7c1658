"""Rows that are the same thing twice, exactly or nearly. In different folds they would vouch for
each other."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import HashingVectorizer

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.data import media_in, take_rows
from plframe.data.copies import BY_CHANCE, originals
from plframe.data.rows import flat
from plframe.errors import InputError, note
from plframe.model.scaling import FeatureScaler
from plframe.model.training import Training
from plframe.space import Space

MOST_ROWS = 20_000
"""Past this many distinct rows, only exact copies are looked for."""
_MOST_COPIES = 8
_GAP = 0.3  # A near copy is at most this share as far away as the next other row.
_FEW_COLUMNS, _MOST_COLUMNS = 10, 64


def copy_groups(X: Any) -> IntArray | None:
    """A number for each row, shared by its copies. None if there are none."""
    X = flat(X)
    original = originals(X)
    rows, n = np.flatnonzero(original == np.arange(len(original))), len(original)
    pairs = np.zeros((2, 0), np.intp)
    if 20 <= len(rows) <= MOST_ROWS and X.shape[1] and not sparse.issparse(X):
        pairs = rows[_near_pairs(take_rows(X, rows))]
    if len(rows) == n and not pairs.size:
        return None
    return _components(np.hstack([pairs, [np.arange(n), original]]), n)


def fold_units(X: Any, groups: Any, n_folds: int) -> Any:
    """The user's groups and the copies, joined; or just those groups, if that leaves too few."""
    if (copies := copy_groups(X)) is None:
        return groups
    units = copies if groups is None else joined(copies, groups)
    if units.max() + 1 < n_folds:
        return groups
    wording = (
        "Exact or near repeats of other rows: {n:#row}. Each stays in one fold with its copies."
    )
    note("copies", wording, n=int(len(copies) - copies.max() - 1))
    return units


def without_copies(training: Training) -> tuple[Training, Any]:
    """Each row once, and each given row's place among those.

    Even within a fold, a copy with the same label would pass for a second witness. Copies with
    other labels do tell something, and stay, in one group.
    """
    if (copies := copy_groups(training.X)) is None:
        return training, slice(None)
    units = copies if training.groups is None else joined(copies, training.groups)
    if units.max() < 4:
        return training, slice(None)
    rows, places = _distinct_rows(copies, training.y.prior)
    wording = (
        "Exact or near repeats of other rows: {n:#row}. Copies count once, and stay in one fold."
    )
    note("copies", wording, n=int(len(copies) - copies.max() - 1))
    weights = training.sample_weight
    if weights is not None:
        weights = np.bincount(places, weights) / np.bincount(places)
    alone = training.groups is None and len(rows) == units.max() + 1
    return replace(
        training.take(rows), groups=None if alone else units[rows], sample_weight=weights
    ), places


def joined(first: Any, second: Any) -> IntArray:
    """Groups that keep the rows of both groupings together."""
    codes = [
        np.unique(each, return_index=True, return_inverse=True)[1:] for each in (first, second)
    ]
    rows = np.arange(len(first))
    return _components(np.hstack([[rows, firsts[same]] for firsts, same in codes]), len(rows))


def _components(pairs: IntArray, n: int) -> IntArray:
    graph = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (n, n))
    return np.asarray(connected_components(graph, directed=False)[1])


def _near_pairs(X: Any) -> IntArray:
    """Rows that are far nearer to each other than to the rest, and not by chance."""
    if (points := _points(X)) is None:
        return np.zeros((2, 0), np.intp)
    others, distances = Space(points, "euclidean", search="exact").neighbors(_MOST_COPIES)
    gaps = distances[:, :-1] < _GAP * distances[:, 1:]
    rows, places = np.nonzero(np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1])
    pairs = np.array([rows, others[rows, places]])
    if not pairs.size:
        return pairs
    least = np.log(BY_CHANCE * len(np.unique(rows)) / len(points) ** 2)
    pairs = pairs[:, _are_unlikely(points, pairs, least)]
    # Among few features, a few rows do fall that close by chance.
    stray = points.shape[1] < _FEW_COLUMNS and len(np.unique(pairs)) < 0.03 * len(points)
    return pairs[:, :0] if stray else pairs


def _are_unlikely(points: FloatArray, pairs: IntArray, least: float) -> BoolArray:
    """By the chance that another row would be as near in each column, were they independent."""
    chance, step = np.zeros(pairs.shape[1]), math.ceil(points.shape[1] / _MOST_COLUMNS)
    for column in points.T[::step]:
        ordered, (own, other) = np.sort(column), column[pairs]
        reach = np.abs(own - other)
        within = np.searchsorted(ordered, own + reach, "right") - np.searchsorted(
            ordered, own - reach
        )
        # Where no third row is as near, the distance itself says how unlikely that is.
        crowd = np.maximum(within - 2, np.clip(0.8 * reach * len(column), 1e-3, 1))
        chance += step * np.log(crowd / len(column))
    # Rows that lack their features are all filled in alike.
    blank = (points == np.median(points, axis=0)).mean(axis=1) > 0.999
    return np.asarray((chance < least) & ~blank[pairs[0]] & points[pairs[0]].any(axis=1))


def _points(X: Any) -> FloatArray | None:
    """Standardised features, with the words of any text. None if pictures are among them."""
    if any(medium.in_files for medium in media_in(X).values()):
        return None
    if isinstance(X, np.ndarray):
        if X.dtype == object:
            return None
        X = X if X.dtype.kind == "f" else X.astype(np.float32)
    texts = list(media_in(X))
    plain, parts = X.drop(columns=texts) if texts else X, []
    try:
        if plain.shape[1]:
            parts.append(FeatureScaler("standard", impute=True).fit(plain).transform(plain))
    except InputError:  # The fit will report it, or an encoder is to take it.
        return None
    words = HashingVectorizer(n_features=128, token_pattern=r"\w+", dtype=np.float32)
    weight = max(plain.shape[1], 1) ** 0.5
    parts += [weight * words.transform(X[name].fillna("").astype(str)).toarray() for name in texts]
    return np.hstack(parts)


def _distinct_rows(copies: IntArray, labels: FloatArray) -> tuple[IntArray, IntArray]:
    """One of each set of copies with the same label, and each row's place among those."""
    keys = pd.DataFrame(
        {"copy": copies, "label": labels @ np.random.default_rng(0).random(labels.shape[1])}
    )
    places = keys.round(12).groupby(["copy", "label"], sort=False).ngroup().to_numpy()
    return np.unique(places, return_index=True)[1], places
