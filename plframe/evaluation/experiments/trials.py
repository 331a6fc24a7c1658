"""The unit of evaluation: fit on one fold's training rows, then score."""

import time
import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from multiprocessing import parent_process
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from plframe.arrays import FloatArray, LabelArray
from plframe.data import CandidateSets, Dataset, class_indices, take_rows
from plframe.errors import Notice, holding_warnings
from plframe.evaluation.experiments.protocol import Fold
from plframe.evaluation.experiments.scoring import Wanted
from plframe.evaluation.tuning import at_point, tune
from plframe.model import Training
from plframe.model.foreign import Foreign
from plframe.registry import STAGES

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
    join_copies: bool = True


def run_trial(
    data: Dataset,
    fold: Fold,
    system: System,
    point: Mapping[str, Any],
    seed: int,
    cache: Any,
    scores: list[Wanted],
) -> dict[str, Any]:
    """One cell of an experiment, as plain values that JSON can hold."""
    train = data.take(fold.train)
    known = Training(_features(train, system), train.y, train.groups, cache=cache)
    test = data.test if fold.test is None else data.take(fold.test)
    assert test is not None

    def clock() -> float:  # Shared stages count for every fit.
        return time.perf_counter() + (cache.seconds_saved if cache else 0)

    # Warnings travel with the result. A process of our own can catch other libraries' as well.
    catching: Any = warnings.catch_warnings(record=True) if parent_process() else nullcontext([])
    with catching as others, holding_warnings() as ours:
        start = clock()
        model, chosen = _fit(system, point, known, seed, fold.repeat)
        seconds = clock() - start
        proba = model.predict_proba(_features(test, system))
    predicted = model.classes_[proba.argmax(axis=1)]
    accuracy = _agreement(predicted, test.truth)
    caught = [*ours, *(each.message for each in others if issubclass(each.category, UserWarning))]
    result = {
        "accuracy": accuracy,
        # Test rows with a true label and no candidates have that label as their only candidate.
        "covering_rate": _covering(test.y, predicted) if test.candidates else accuracy,
        "disambiguation_accuracy": _agreement(model.transduction_, train.truth),
        "scores": {each.name: each.of(test, model.classes_, proba) for each in scores},
        "fit_seconds": seconds,
        "n_train": len(train.y),
        "n_test": len(predicted),
        "chosen": chosen,
        "solver_used": any(part.space_.solver_used for part in model.parts()),
        "warnings": {str(each): isinstance(each, Notice) for each in caught},
    }
    result["predicted"] = proba.argmax(axis=1).tolist()
    result["confidence"] = proba.max(axis=1).round(4).tolist()
    if fold.number == 0 and model.parts():
        result["pictures"] = _pictures(model, train)
    return result


def _features(data: Dataset, system: System) -> Any:
    """A user's estimator gets X as the user gave it."""
    is_given = isinstance(system.model, Foreign) and data.given_X is not None
    return data.given_X if is_given else data.X


def _fit(
    system: System, point: Mapping[str, Any], known: Training, seed: int, repeat: int
) -> tuple[Any, Any]:
    """Everything that learns. It is not given the true labels."""
    model, chosen = at_point(system.model, point), None
    if repeat:
        own = model.random_state
        model.set_params(random_state=((own if isinstance(own, int) else seed) + repeat) % 2**32)
    if system.tune:
        how: Any = {"scoring": system.tune_by, "folds": system.tune_folds, "groups": known.groups}
        how["join_copies"] = system.join_copies
        # Bad points are expected; the chosen one will warn.
        with holding_warnings(Warning):
            chosen = tune(model, system.tune, known.X, known.y, random_state=seed, **how)
        model = at_point(model, chosen)
    choice = known.fit(model).choice()
    return model, choice.fields["flags"] if choice else chosen


def _covering(sets: CandidateSets, predicted: LabelArray) -> float | None:
    covered = sets.contains(predicted)[sets.voted]  # An item with no vote would cover anything.
    return float(covered.mean()) if len(covered) else None


def _agreement(labels: Any, truth: Any) -> float | None:
    if truth is None or not (known := pd.notna(truth)).any():
        return None
    return float((labels[known].astype(object) == truth[known].astype(object)).mean())


def _pictures(model: Any, train: Dataset) -> dict[str, Any]:
    """What a report draws of a fit: its loss curves, and some rows before and after the metric."""
    rows = np.sort(np.random.default_rng(0).permutation(len(train.y))[:_POINTS_DRAWN])
    labels = model.transduction_ if train.truth is None else train.truth
    part = model.parts()[0]
    before = part.scaler_.transform(model.encoded(take_rows(train.X, rows)))
    after, stages = part.points_of(before), {k: getattr(part, f"{k}_") for k in STAGES}
    return {
        "curves": {
            kind: [str(getattr(stage, "loss_label", "loss")), curve]
            for kind, stage in stages.items()
            if (curve := _curve(stage))
        },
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
    centred = points - points.mean(axis=0, dtype=np.float64)
    left, values, _ = randomized_svd(centred / (np.abs(centred).max() or 1), 2, random_state=0)
    plane = np.zeros((len(points), 2))
    plane[:, : len(values)] = left * values
    rounded: list[list[float]] = (plane / (np.abs(plane).max() or 1)).round(3).tolist()
    return rounded
