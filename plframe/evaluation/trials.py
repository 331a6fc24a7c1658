"""The unit of evaluation: fit on one fold's training rows, then score."""

import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from plframe.auto import AutoPartialLabelClassifier
from plframe.base import fit_with_groups
from plframe.candidates import CandidateSets, class_indices
from plframe.composition import flags
from plframe.errors import InputError, Notice, counted, listing, warn
from plframe.evaluation.tuning import at_point, tune
from plframe.features import take_rows
from plframe.folds import ShuffledKFold
from plframe.io import Dataset
from plframe.protocols import FloatArray, IntArray
from plframe.runtime import row_blocks
from plframe.sharing import SharedWork

SCORES = ("accuracy", "covering_rate", "disambiguation_accuracy")
_POINTS_DRAWN = 500


@dataclass(frozen=True)
class System:
    """A composition, and how to tune it inside each fold."""

    name: str
    model: Any
    grid: Mapping[str, Any] = field(default_factory=dict)
    tune: Mapping[str, Any] = field(default_factory=dict)
    tune_by: str = "covering_rate"
    tune_folds: int = 3


@dataclass(frozen=True, eq=False)
class Fold:
    number: int
    train: IntArray
    test: IntArray | None
    """None stands for the file's own test rows."""


def make_folds(data: Dataset, folds: int, repeats: int, seed: int) -> list[Fold]:
    splitter = ShuffledKFold(folds, repeats, seed)
    labels = set() if data.truth is None else set(data.truth.tolist()) - {None}
    if labels and labels.isdisjoint(data.y.classes.tolist()):
        raise InputError(
            f"No true label of {data.name} is among its classes, {listing(data.y.classes)}. "
            f"They are {listing(labels)}: is one side text and the other numbers?"
        )
    if data.test is not None:
        if data.test.truth is None and data.test.candidates is None:
            raise InputError(f"The test rows of {data.name} have no labels to score against.")
        return [Fold(0, np.arange(len(data.y)), None)]
    splits = list(splitter.split(data.y, groups=data.groups))
    # With few groups or rows, a shuffle can give the same folds again. Counted twice, they would
    # make any difference look significant.
    distinct: dict[frozenset[bytes], list[tuple[IntArray, IntArray]]] = {}
    for block in row_blocks(len(splits), folds):
        distinct.setdefault(frozenset(test.tobytes() for _, test in splits[block]), splits[block])
    if len(distinct) < repeats:
        warn(
            f"{data.name}: the {repeats} repeats gave only {counted(len(distinct), 'way')} of "
            f"splitting it into {folds} folds. Each is run and counted once."
        )
    return [Fold(i, *rows) for i, rows in enumerate(chain.from_iterable(distinct.values()))]


def subset(data: Dataset, rows: IntArray) -> Dataset:
    def part(values: Any) -> Any:
        return None if values is None else values[rows]

    X = take_rows(data.X, rows)
    return Dataset(X, part(data.candidates), part(data.truth), data.name, groups=part(data.groups))


def run_trial(
    data: Dataset, fold: Fold, system: System, point: Mapping[str, Any], seed: int, work: SharedWork
) -> dict[str, Any]:
    """One cell of an experiment, as plain values that JSON can hold."""
    train = subset(data, fold.train)
    test = data.test if fold.test is None else subset(data, fold.test)
    assert test is not None
    with _collecting_warnings() as messages:
        start = time.perf_counter() + work.seconds_saved  # Shared stages count for every fit.
        model, chosen = _fit(system, point, train.X, train.y, train.groups, seed)
        seconds = time.perf_counter() + work.seconds_saved - start
        proba = model.predict_proba(test.X)
    predicted = model.classes_[proba.argmax(axis=1)]
    accuracy = _agreement(predicted, test.truth)
    result = {
        "accuracy": accuracy,
        # Test rows with a true label and no candidates have that label as their only candidate.
        "covering_rate": accuracy
        if test.candidates is None
        else float(test.candidates.contains(predicted).mean()),
        "disambiguation_accuracy": _agreement(model.transduction_, train.truth),
        "fit_seconds": seconds,
        "n_train": len(train.y),
        "n_test": len(predicted),
        "chosen": chosen,
        "solver_used": _solver_used(model),
        "warnings": messages,
    }
    if test.truth is not None:
        known = _is_known(test.truth)
        result["outcomes"] = {
            "truth": class_indices(test.truth[known], model.classes_).tolist(),
            "predicted": proba.argmax(axis=1)[known].tolist(),
            "confidence": proba.max(axis=1)[known].round(4).tolist(),
        }
    if fold.number == 0:
        result["pictures"] = _pictures(model, train)
    return result


def _fit(
    system: System, point: Mapping[str, Any], X: Any, y: CandidateSets, groups: Any, seed: int
) -> tuple[Any, Any]:
    """Everything that learns. It is not given the true labels."""
    model, chosen = at_point(system.model, point), None
    if system.tune:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Bad points are expected; the chosen one will warn.
            chosen = tune(
                model,
                system.tune,
                X,
                y,
                scoring=system.tune_by,
                folds=system.tune_folds,
                groups=groups,
                random_state=seed,
            )
        model = at_point(model, chosen)
    fit_with_groups(model, X, y, groups)
    return model, flags(model) if isinstance(model, AutoPartialLabelClassifier) else chosen


def _solver_used(model: Any) -> bool:
    return not hasattr(model, "space_") or bool(model.space_._solver_used)


@contextmanager
def _collecting_warnings() -> Iterator[list[list[Any]]]:
    """Workers cannot show warnings, so they travel with the result: [is a notice, text]."""
    messages: list[list[Any]] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield messages
    unique = {str(item.message): issubclass(item.category, Notice) for item in caught}
    messages.extend([notice, text] for text, notice in unique.items())


def _is_known(truth: Any) -> Any:
    return np.array([label is not None for label in truth], dtype=bool)


def _agreement(labels: Any, truth: Any) -> float | None:
    if truth is None or not (known := _is_known(truth)).any():
        return None
    return float((labels[known].astype(object) == truth[known].astype(object)).mean())


def _pictures(model: Any, train: Dataset) -> dict[str, Any]:
    """What a report draws of a fit: its loss curves, and some rows before and after the metric."""
    if isinstance(model, AutoPartialLabelClassifier):
        model = model.members_[max(model.weights_, key=model.weights_.__getitem__)]
    rows = np.sort(np.random.default_rng(0).permutation(len(train.y))[:_POINTS_DRAWN])
    labels = model.transduction_ if train.truth is None else train.truth
    stages = {kind: getattr(model, f"{kind}_") for kind in ("metric", "disambiguator", "predictor")}
    before = model._encoder.transform(take_rows(train.X, rows))
    after = model.space_.points[rows]
    return {
        "curves": {kind: curve for kind, stage in stages.items() if (curve := _curve(stage))},
        "before": _plane(before),
        "after": None if np.array_equal(before, after) else _plane(after),
        "labels": class_indices(labels[rows], model.classes_).tolist(),
    }


def _curve(stage: object) -> list[float]:
    curve = getattr(stage, "loss_curve_", ())
    plain = isinstance(curve, list | tuple | np.ndarray) and all(isinstance(v, Real) for v in curve)
    return [float(value) for value in curve] if plain and len(curve) > 1 else []


def _plane(points: FloatArray) -> list[list[float]]:
    """The first two principal components, scaled into the unit square."""
    from sklearn.utils.extmath import randomized_svd

    centred = points - points.mean(axis=0, dtype=np.float64)
    left, values, _ = randomized_svd(centred / (np.abs(centred).max() or 1), 2, random_state=0)
    plane = np.zeros((len(points), 2))
    plane[:, : len(values)] = left * values
    rounded: list[list[float]] = (plane / (np.abs(plane).max() or 1)).round(3).tolist()
    return rounded
