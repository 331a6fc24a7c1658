"""Result tables: one row for each input row, in input order."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from plframe.auto import AutoPartialLabelClassifier
from plframe.base import fit_with_groups
from plframe.errors import InputError
from plframe.folds import out_of_fold_proba
from plframe.io import Dataset
from plframe.io.formats import cell_text
from plframe.misses import best_outsider
from plframe.protocols import FloatArray, LabelArray

# The features point firmly outside if one other class is likelier than not, and this many times
# likelier than all the candidates together.
_FIRM = 5.0


def disambiguate(
    data: Dataset,
    model: Any = None,
    *,
    min_confidence: float = 0.0,
    all_classes: bool = False,
    check_outside: bool = True,
) -> Any:
    """Resolve every row's label, and return a data frame.

    The columns are the id, if any, `label`, `confidence`, `runner_up`, `runner_up_confidence`,
    `candidates` and `outside`. The last names a class that is not a candidate, where the
    features, judged out of fold, point firmly to it, or to which `miss_rate` let the row move.

    Parameters
    ----------
    data : Dataset
        The rows to resolve.
    model : classifier, optional
        It is fitted in place. By default, `auto`.
    min_confidence : float
        Leave the label empty below this confidence.
    all_classes : bool
        Add a column `confidence:CLASS` for every class.
    check_outside : bool
        Whether to add `outside`. For any model but `auto` it costs five more fits.
    """
    check_min_confidence(min_confidence)
    model = AutoPartialLabelClassifier(impute=True) if model is None else model
    candidates = data.y
    fit_with_groups(model, data.X, candidates, data.groups)
    names = np.array([str(name) for name in model.classes_], dtype=object)
    plain = not any("|" in name or name[:1] in "[{(" for name in names)
    sets = (names[row].tolist() for row in candidates.mask)
    extra: dict[str, Any] = {"candidates": ["|".join(s) if plain else cell_text(s) for s in sets]}
    if check_outside:
        proba = _held_out(model, data)
        outsider, outside = best_outsider(proba, candidates.mask)
        firm = (outside > 0.5) & (outside > _FIRM * (proba * candidates.mask).sum(axis=1))
        left = ~candidates.contains(model.transduction_)
        firm, outsider = firm | left, np.where(left, model.confidence_.argmax(axis=1), outsider)
        extra["outside"] = np.where(firm, model.classes_.astype(object)[outsider], np.array(None))
    return _table(data, model.classes_, model.confidence_, min_confidence, all_classes, extra)


def predict(
    model: Any, data: Dataset, *, min_confidence: float = 0.0, all_classes: bool = False
) -> Any:
    """Classify new rows, and return a data frame like `disambiguate`'s, up to the runner-up."""
    check_min_confidence(min_confidence)
    proba = model.predict_proba(data.X)
    return _table(data, model.classes_, proba, min_confidence, all_classes, {})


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


def _held_out(model: Any, data: Dataset) -> FloatArray:
    if hasattr(model, "out_of_fold_proba_"):
        proba: FloatArray = model.out_of_fold_proba_
        return proba
    folds = min(5, len(data.y) if data.groups is None else len(np.unique(data.groups)))
    if folds < 2:
        return data.y.prior
    strict = clone(model).set_params(miss_rate=0.0)
    return out_of_fold_proba(
        strict, data.X, data.y, folds=folds, groups=data.groups, random_state=model.random_state
    )


def _table(
    data: Dataset,
    classes: LabelArray,
    proba: FloatArray,
    min_confidence: float,
    all_classes: bool,
    extra: dict[str, Any],
) -> Any:
    rows, names, nothing = np.arange(len(proba)), classes.astype(object), np.array(None)
    best, rest = proba.argmax(axis=1), proba.copy()
    rest[rows, best] = 0
    second = rest.argmax(axis=1)
    confidence, runner_up = proba[rows, best].round(6), rest[rows, second]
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
