"""Result tables: one row for each input row, in input order."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray
from plframe.data import Dataset, take_rows
from plframe.errors import InputError, Notice, note, tell
from plframe.io.answers import REVIEW_COLUMNS
from plframe.io.set_cells import set_cells
from plframe.io.tables import name_key
from plframe.labelling.fallback import fallback_names
from plframe.model import Model, as_model, check_cells
from plframe.model.pipelines import last_step
from plframe.model.training_votes import with_labels
from plframe.model.uncertainty import uncertainty_of
from plframe.runtime import progress, row_blocks

_BLOCK_CELLS = 2**22


def prediction_table(
    model: Any,
    data: Dataset,
    *,
    min_confidence: float,
    all_classes: bool,
    coverage: float | None,
    unfamiliar: bool,
    use_labels: bool = False,
) -> pd.DataFrame:
    """What `predict` returns for these rows."""
    thresholds, coarse = None, getattr(last_step(model), "coarse_", None)
    if coverage is not None and use_labels:
        note(
            "sets-by-confidence", "With the rows' own labels, the coverage rests on the confidence."
        )
    elif coverage is not None:
        thresholds = uncertainty_of(last_step(as_model(model))).thresholds
        tell(thresholds.basis(coverage), Notice)

    def columns_of(classes: LabelArray, proba: FloatArray) -> dict[str, Any]:
        columns = label_columns(classes, proba, min_confidence)
        columns |= class_columns(classes, proba) if all_classes else {}
        if thresholds and coverage:
            columns["set"] = set_cells(thresholds.members(proba, coverage), classes, proba)
        elif coverage:
            columns["set"] = set_cells(_likeliest(proba, coverage), classes, proba)
        if coarse is not None and min_confidence:
            columns["fallback"] = fallback_names(proba, classes, coarse, min_confidence)
        return columns

    flags = {"unfamiliar": as_model(model).unfamiliar(data.X)} if unfamiliar else {}
    blocks = _probabilities(model, data.X)
    if use_labels:
        parts = [columns_of(*with_labels(last_step(model), np.vstack([*blocks]), data.y))]
    else:
        parts = [columns_of(model.classes_, proba) for proba in blocks]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if n := int(flags.get("unfamiliar", np.zeros(0)).sum()):
        wording = "{n:#row} of {m:,} are unlike the training rows: their confidence means little."
        note("unfamiliar", wording, n=n, m=data.X.shape[0])
    return result_table(data, columns | flags)


def _likeliest(proba: FloatArray, coverage: float) -> BoolArray:
    """The fewest classes whose probabilities add up to `coverage`."""
    ranked = -np.sort(-proba, axis=1)
    last = (ranked.cumsum(axis=1) < coverage).sum(axis=1).clip(0, proba.shape[1] - 1)
    return np.asarray(proba >= ranked[np.arange(len(proba)), last, None])


def _probabilities(model: Any, X: Any) -> Iterator[FloatArray]:
    """In blocks, so that many classes do not cost rows × classes of memory."""
    blocks = row_blocks(X.shape[0], _BLOCK_CELLS // len(model.classes_))
    if len(blocks) == 1:
        yield model.predict_proba(X)
        return
    if isinstance(model, Model):  # A bad value is named by its row in the whole.
        X = model.encoded(X)
        check_cells(X, model.impute)
    for block in progress(blocks, "Predicting"):
        yield model.predict_proba(take_rows(X, block))


def check_min_confidence(value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"The least confidence must be from 0 to 1, not {value}.")


def label_columns(
    classes: LabelArray, proba: FloatArray, min_confidence: Any, labels: IntArray | None = None
) -> dict[str, Any]:
    """`labels` are by default the likeliest. `min_confidence` can be a number for each row."""
    rows, names, nothing = np.arange(len(proba)), classes.astype(object), np.array(None)
    best, second = (
        proba.argmax(axis=1) if labels is None else labels,
        np.empty(len(proba), dtype=np.intp),
    )
    for block in row_blocks(len(proba), 2**20 // proba.shape[1]):
        second[block] = np.where(
            np.arange(proba.shape[1]) == best[block, None], 0, proba[block]
        ).argmax(axis=1)
    confidence, runner_up = proba[rows, best].round(6), proba[rows, second] * (second != best)
    return {
        "label": np.where(confidence >= min_confidence, names[best], nothing),
        "confidence": confidence,
        "runner_up": np.where(runner_up > 0, names[second], nothing),
        "runner_up_confidence": runner_up.round(6),
    }


def class_columns(classes: LabelArray, proba: FloatArray) -> dict[str, Any]:
    return {f"confidence:{name}": proba[:, i].round(6) for i, name in enumerate(classes.tolist())}


def result_table(data: Dataset, columns: dict[str, Any]) -> pd.DataFrame:
    """The ids first and the kept columns last, under names that no result can have."""
    if data.ids is not None:
        taken = data.id_name in (*columns, "input_row")
        columns = {f"id:{data.id_name}" if taken else data.id_name: data.ids, **columns}
    for name in (name for name in data.kept if name != data.id_name or data.ids is None):
        taken = name in columns or name_key(name) in map(name_key, REVIEW_COLUMNS)
        columns[f"kept:{name}" if taken else name] = np.array(data.columns[name].tolist(), object)
    return pd.DataFrame(columns, index=data.index)
