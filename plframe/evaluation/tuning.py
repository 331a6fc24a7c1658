"""Choosing parameters by inner cross-validation on candidate sets alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from plframe.errors import InputError, unknown
from plframe.evaluation.scores import SCORERS
from plframe.model import ShuffledKFold, StageCache, Training, as_system, check_cells
from plframe.runtime import progress


def grid_points(grid: Mapping[str, Any]) -> list[dict[str, Any]]:
    for key, values in grid.items():
        listed = isinstance(values, Sequence | np.ndarray) and not isinstance(values, str)
        if not (listed and len(values)):
            raise InputError(f"The grid for {key!r} must be a list of values, not {values!r}.")
        if len({repr(value) for value in values}) < len(values):
            raise InputError(f"The grid for {key!r} repeats a value.")
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def at_point(model: Any, point: Mapping[str, Any]) -> Any:
    """A copy with a point's values. `a.b` means `a__b`, and `x+y` sets two parameters alike."""
    values = {n.strip().replace(".", "__"): v for key, v in point.items() for n in key.split("+")}
    try:
        changed = clone(as_system(model)).set_params(**values)
    except ValueError as error:
        raise InputError(str(error)) from error
    changed.check()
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
    join_copies: bool = True,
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
    join_copies : bool
        Keep rows that repeat each other in one fold.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> X, y = np.arange(60.0)[:, None], ["a"] * 40 + ["b"] * 20
    >>> model = PartialLabelClassifier(predictor="knn", geometry="euclidean")
    >>> tune(model, {"predictor__n_neighbors": [40, 3]}, X, y)
    {'predictor__n_neighbors': 3}
    """
    if scoring not in SCORERS:
        raise unknown("score", scoring, SCORERS)
    training = Training.checked(X, y, groups)
    check_cells(training.X, as_system(model).impute)
    points, score = grid_points(grid), SCORERS[scoring]
    models, totals = [at_point(model, point) for point in points], np.zeros(len(points))
    splits = ShuffledKFold(folds, random_state=random_state, join_copies=join_copies).split(
        training.X, groups=groups
    )
    for train, test in progress(splits, "Tuning", folds):
        known, unseen = (
            replace(training.take(train), cache=StageCache(), resolve=False),
            training.take(test),
        )
        for index, each in enumerate(models):
            totals[index] += len(test) * score(known.fit(clone(each)), unseen.X, unseen.y)
    return points[int(totals.argmax())]
