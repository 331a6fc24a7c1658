"""Resolving the labels of the rows that a model is fitted on."""

from typing import Any

import numpy as np

from plframe.data import Dataset
from plframe.io.tables import cell_text
from plframe.labelling.results import check_min_confidence, result_table
from plframe.model import AutoPartialLabelClassifier, Training, as_model, best_outsider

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
        One of ours, or a pipeline that ends in one. It is fitted in place. By default, `auto`.
    min_confidence : float
        Leave the label empty below this confidence.
    all_classes : bool
        Add a column `confidence:CLASS` for every class.
    check_outside : bool
        Whether to add `outside`. For any model but `auto` it costs five more fits.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> data = Dataset([[0.0], [0.1], [5.0], [5.1]], [{"a"}, {"a", "b"}, {"b"}, {"a", "b"}])
    >>> disambiguate(data, PartialLabelClassifier())["label"].tolist()
    ['a', 'a', 'b', 'b']
    """
    check_min_confidence(min_confidence)
    model = as_model(AutoPartialLabelClassifier(impute=True) if model is None else model)
    candidates = data.y
    model.fit_dataset(data)
    names = np.array([str(name) for name in model.classes_], dtype=object)
    plain = not any("|" in name or name[:1] in "[{(" for name in names)
    sets = (names[row].tolist() for row in candidates.mask)
    extra: dict[str, Any] = {"candidates": ["|".join(s) if plain else cell_text(s) for s in sets]}
    if check_outside:
        proba = model.held_out_proba(Training(data.X, data.y, data.groups))
        outsider, outside = best_outsider(proba, candidates.mask)
        firm = (outside > 0.5) & (outside > _FIRM * (proba * candidates.mask).sum(axis=1))
        left = ~candidates.contains(model.transduction_)
        firm, outsider = firm | left, np.where(left, model.confidence_.argmax(axis=1), outsider)
        extra["outside"] = np.where(firm, model.classes_.astype(object)[outsider], np.array(None))
    return result_table(data, model.classes_, model.confidence_, min_confidence, all_classes, extra)
