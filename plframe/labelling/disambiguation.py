"""Resolving the labels of the rows that a model is fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plframe.arrays import FloatArray, LabelArray
from plframe.data import Dataset, Votes
from plframe.io.tables import cell_text
from plframe.labelling.results import check_min_confidence, result_table
from plframe.labelling.voters import tell_voter_doubts
from plframe.model import (
    AutoPartialLabelClassifier,
    Model,
    Poll,
    Training,
    as_resolver,
    best_outsider,
)
from plframe.runtime import using_threads
from plframe.runtime.executors import on_cluster

# The features point firmly outside if one other class is likelier than not, and this many times
# likelier than all the candidates together.
_FIRM = 5.0


@dataclass(frozen=True, eq=False)
class Resolution:
    """Every row's confidence, and, if asked for, the class outside its set that it points to."""

    data: Dataset
    confidence: FloatArray
    outside: LabelArray | None
    as_evidence: bool
    """Whether the labels were votes that a row could leave."""

    def table(self, min_confidence: float = 0.0, all_classes: bool = False) -> Any:
        sets = self.data.y
        names = np.array([str(name) for name in sets.classes], dtype=object)
        write = cell_text if any("|" in name or name[:1] in "[{(" for name in names) else "|".join
        packed = np.packbits(sets.mask, axis=1)
        _, first, same = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
        extra = {
            "candidates": np.array(
                [write(names[sets.mask[row]].tolist()) for row in first], dtype=object
            )[same]
        }
        extra |= {} if self.outside is None else {"outside": self.outside}
        return result_table(
            self.data, sets.classes, self.confidence, min_confidence, all_classes, extra
        )


def disambiguate(
    data: Dataset | Votes,
    model: Any = None,
    *,
    min_confidence: float = 0.0,
    all_classes: bool = False,
    check_outside: bool = True,
    scheduler: str | None = None,
) -> Any:
    """Resolve every row's label, and return a data frame.

    The columns are the id, if any, `label`, `confidence`, `runner_up`, `runner_up_confidence`,
    `candidates` and `outside`. The last names a class that is not a candidate, where the
    features, judged out of fold, point firmly to it, or to which the row has moved.

    Parameters
    ----------
    data : Dataset or Votes
        The rows to resolve. Votes with no features need only the model's aggregator.
    model : classifier, optional
        One of ours, or a pipeline that ends in one. It is fitted in place. By default, `auto`.
    min_confidence : float
        Leave the label empty below this confidence.
    all_classes : bool
        Add a column `confidence:CLASS` for every class.
    check_outside : bool
        Whether to add `outside`. For any model but `auto` it costs five more fits.
    scheduler : str, optional
        The address of a Dask scheduler on which to encode text and pictures.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> data = Dataset([[0.0], [0.1], [5.0], [5.1]], [{"a"}, {"a", "b"}, {"b"}, {"a", "b"}])
    >>> disambiguate(data, PartialLabelClassifier())["label"].tolist()
    ['a', 'a', 'b', 'b']
    """
    check_min_confidence(min_confidence)
    if isinstance(data, Votes):
        data = Dataset(None, data, ids=data.items, id_name="item")
    model = AutoPartialLabelClassifier(impute=True) if model is None else model
    with on_cluster(scheduler):
        return resolve(data, as_resolver(model), check_outside).table(min_confidence, all_classes)


def resolve(data: Dataset, model: Model, check_outside: bool) -> Resolution:
    sets, has_features = data.y, bool(data.X.shape[1])
    if isinstance(sets, Votes) and not has_features:
        with using_threads(model.n_jobs):
            confidence = (model.poll(sets) or Poll(sets, model.aggregator)).posterior()
    else:
        confidence = model.fit_dataset(data).confidence_
    tell_voter_doubts(data, confidence)
    as_evidence, outside = bool(model.poll(sets)) and not model.fence, None
    if check_outside:
        best = confidence.argmax(axis=1)
        flagged = ~sets.mask[np.arange(len(sets)), best]
        if has_features and not as_evidence:
            proba = model.held_out_proba(Training(data.X, sets, data.groups))
            outsider, share = best_outsider(proba, sets.mask)
            firm = (share > 0.5) & (share > _FIRM * (proba * sets.mask).sum(axis=1))
            flagged, best = flagged | firm, np.where(flagged, best, outsider)
        outside = np.where(flagged, sets.classes.astype(object)[best], np.array(None))
    return Resolution(data, confidence, outside, as_evidence)
