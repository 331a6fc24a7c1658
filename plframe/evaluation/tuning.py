"""Choosing parameters by inner cross-validation on candidate sets alone."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from plframe.auto import AutoPartialLabelClassifier
from plframe.base import checked_data, fit_with_groups
from plframe.composition import require_ours
from plframe.errors import InputError, listing, unknown
from plframe.evaluation.scores import SCORERS
from plframe.features import check_values, take_rows
from plframe.folds import ShuffledKFold
from plframe.runtime import progress
from plframe.sharing import sharing_work


def grid_points(grid: Mapping[str, Any]) -> list[dict[str, Any]]:
    for key, values in grid.items():
        if (
            isinstance(values, str)
            or not isinstance(values, Sequence | np.ndarray)
            or not len(values)
        ):
            raise InputError(f"The grid for {key!r} must be a list of values, not {values!r}.")
        if len({repr(value) for value in values}) < len(values):
            raise InputError(f"The grid for {key!r} repeats a value.")
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def at_point(model: Any, point: Mapping[str, Any]) -> Any:
    """A copy with a point's values. `a.b` means `a__b`, and `x+y` sets two parameters alike."""
    values = {
        name.strip().replace(".", "__"): value
        for key, value in point.items()
        for name in key.split("+")
    }
    if isinstance(model, AutoPartialLabelClassifier) and (foreign := values.keys() - vars(model)):
        raise InputError(
            f"`auto` chooses its own stages, and has no {listing(foreign).replace('__', '.')}. "
            "Vary that in another preset."
        )
    try:
        changed = clone(require_ours(model)).set_params(**values)
    except ValueError as error:
        raise InputError(str(error)) from error
    changed._check()
    return changed


def tune(
    model: Any,
    grid: Mapping[str, Sequence[Any]],
    X: Any,
    y: Any,
    *,
    scoring: str = "covering_rate",
    folds: int = 3,
    groups: Any = None,
    random_state: int = 0,
) -> dict[str, Any]:
    """The point of `grid` with the best cross-validated score; the first, if several tie.

    Unlike `GridSearchCV`, it fits a stage once for all the points that agree up to that stage.

    Parameters
    ----------
    model : PartialLabelClassifier
        The composition to tune.
    grid : mapping
        Values to try, under names such as "predictor__n_neighbors" or "rounds".
    X, y : array-like
        Features and candidate sets.
    scoring : {"covering_rate", "approximated_accuracy", "log_likelihood"}
        The score to maximise.
    folds : int
        The number of inner folds.
    groups : array-like, optional
        Rows of one group stay in one fold.
    random_state : int
        Seed of the folds.
    """
    if scoring not in SCORERS:
        raise unknown("score", scoring, SCORERS)
    X, candidates = checked_data(X, y)
    check_values(X, require_ours(model).impute)
    points = grid_points(grid)
    models, totals = [at_point(model, point) for point in points], np.zeros(len(points))
    splits = ShuffledKFold(folds, random_state=random_state).split(X, groups=groups)
    for train, test in progress(splits, "Tuning", folds):
        known, unseen = take_rows(X, train), take_rows(X, test)
        with sharing_work():
            for index, each in enumerate(models):
                fitted = fit_with_groups(clone(each), known, candidates[train], groups, train)
                totals[index] += SCORERS[scoring](fitted, unseen, candidates[test]) * len(test)
    return points[int(totals.argmax())]
