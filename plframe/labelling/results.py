"""Result tables: one row for each input row, in input order."""

from typing import Any

import numpy as np
import pandas as pd

from plframe.arrays import FloatArray, LabelArray
from plframe.data import Dataset
from plframe.errors import InputError
from plframe.runtime import row_blocks
from plframe.runtime.executors import on_cluster


def predict(
    model: Any,
    data: Any,
    *,
    min_confidence: float = 0.0,
    all_classes: bool = False,
    scheduler: str | None = None,
) -> Any:
    """Classify new rows, and return a data frame like `disambiguate`'s, up to the runner-up.

    Parameters
    ----------
    model : classifier
        A fitted one.
    data : Dataset or array-like of shape (m, d)
        The new rows. A `Dataset`'s ids are carried into the result.
    min_confidence : float
        Leave the label empty below this confidence.
    all_classes : bool
        Add a column `confidence:CLASS` for every class.
    scheduler : str, optional
        The address of a Dask scheduler over which to spread the batches.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> model = PartialLabelClassifier().fit([[0.0], [0.1], [5.0], [5.1]], list("aabb"))
    >>> predict(model, [[4.8]])["label"].tolist()
    ['b']
    """
    check_min_confidence(min_confidence)
    data = data if isinstance(data, Dataset) else Dataset(data)
    with on_cluster(scheduler):
        proba = model.predict_proba(data.X)
    return result_table(data, model.classes_, proba, min_confidence, all_classes, {})


def review_list(table: Any) -> Any:
    """Rows flagged `outside` and then the rest, each least certain first, with their row number."""
    flagged = table["outside"].notna() if "outside" in table else np.zeros(len(table), dtype=bool)
    order = np.lexsort((table["confidence"], ~flagged))
    doubtful = order[((table["confidence"] < 1) | flagged).to_numpy()[order]]
    review = table.iloc[doubtful].copy()
    review["input_row"] = doubtful + 1
    return review


def check_min_confidence(value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"The least confidence must be from 0 to 1, not {value}.")


def result_table(
    data: Dataset,
    classes: LabelArray,
    proba: FloatArray,
    min_confidence: float,
    all_classes: bool,
    extra: dict[str, Any],
) -> Any:
    rows, names, nothing = np.arange(len(proba)), classes.astype(object), np.array(None)
    best, second = proba.argmax(axis=1), np.empty(len(proba), dtype=np.intp)
    for block in row_blocks(len(proba), 2**20 // proba.shape[1]):
        second[block] = np.where(
            np.arange(proba.shape[1]) == best[block, None], 0, proba[block]
        ).argmax(axis=1)
    confidence, runner_up = proba[rows, best].round(6), proba[rows, second] * (second != best)
    columns = {
        "label": np.where(confidence >= min_confidence, names[best], nothing),
        "confidence": confidence,
        "runner_up": np.where(runner_up > 0, names[second], nothing),
        "runner_up_confidence": runner_up.round(6),
        **extra,
    }
    if all_classes:
        columns |= {f"confidence:{name}": proba[:, i].round(6) for i, name in enumerate(names)}
    if data.ids is not None:
        taken = data.id_name in (*columns, "input_row")
        columns = {"id:" * taken + data.id_name: data.ids, **columns}
    return pd.DataFrame(columns)
