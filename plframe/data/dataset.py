"""What every reader returns."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from plframe.arrays import LabelArray
from plframe.data.candidates import CandidateSets, as_sets
from plframe.data.media import media_in
from plframe.data.rows import as_rows, is_frame, is_own_index, is_shaped, take_rows
from plframe.data.schema import Schema
from plframe.data.showing import as_html, first_rows_of, lines_about, size_of
from plframe.data.taxonomy import Taxonomy
from plframe.errors import Finding, InputError, unknown
from plframe.options import GROUP_RULES

NO_CANDIDATES = (
    "There are true labels but no candidate sets, and true labels only score. Name the candidates "
    "with --candidates, --annotators or --indicators, or make some with --ambiguate p=0.3,r=1."
)
NO_LABELS = (
    "There are no labels at all, so there is nothing to learn from. `plframe review` starts from "
    "nothing: it asks you for labels, and learns from each."
)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Features, labels and ids, with an account of how they were read.

    Attributes
    ----------
    X : ndarray, DataFrame or sparse array
        The features. A table's are a data frame, with NaN for what is missing, and text and
        pictures' paths as they are. A matrix stays sparse if it is too large not to. Pictures keep
        their shape (n, channels, height, width). Votes need none: give None, which becomes a frame
        with no columns.
    candidates : CandidateSets or None
        `Votes`, where the labels are votes. None if the rows have true labels only, or none.
    truth : ndarray or None
        True labels, None where unknown. They only ever score.
    ids : ndarray or None
        Each row's id, exactly as written.
    groups : ndarray or None
        Rows with the same value stay in the same fold.
    test : Dataset or None
        The file's own test rows, if it has a train/test split.
    roles : dict
        What each column or variable was used as.
    notes : list of str
        What the reader found out or assumed.
    findings : list
        The same as values, each with a `kind` and `fields`.
    schema : object
        How the columns were read. A model keeps it, and reads new files alike.
    taxonomy : object or None
        The coarse names, if a taxonomy was given.
    folds : ndarray or None
        Each row's test fold, if they are given. A row marked "train" or -1 is never tested.
    context : dict
        Columns of text or pictures that are not features, for a reviewer to see: each one's role
        and values.
    columns : dict
        The table's columns as they were written. A large table's numeric features are left out.
    kept : sequence of str
        Those of `columns` that go to the end of result tables.
    batches : ndarray or None
        If it was read from several files: the name of each row's.
    group_rule : {"complete", "distinct", "same"} or None
        What the labels of each of the `groups` obey: each of its candidates is some row's label;
        no two rows share one; or all do.
    descriptions : dict or None
        Words to use in place of some classes' names. None means that names are not used.
    index : pandas.Index or None
        That of the frame which the rows came from. Every table of these rows has it.
    label_separator : str or None
        What the reader found between the labels of a cell.
    given_X : object or None
        X as it was given, if that was in another form. `compare` gives it to a user's estimator.

    Examples
    --------
    >>> data = Dataset([[0.0], [1.0]], [{"cat", "dog"}, {"dog"}], ids=["a", "b"])
    >>> data.X.shape, data.y.classes.tolist()
    ((2, 1), ['cat', 'dog'])
    """

    X: Any
    candidates: CandidateSets | None = None
    truth: LabelArray | None = None
    name: str = "data"
    ids: LabelArray | None = None
    id_name: str = "id"
    groups: LabelArray | None = None
    test: Dataset | None = None
    roles: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    schema: Schema | None = None
    taxonomy: Taxonomy | None = None
    folds: LabelArray | None = None
    context: dict[str, tuple[str, LabelArray]] = field(default_factory=dict)
    columns: dict[str, LabelArray] = field(default_factory=dict)
    kept: Sequence[str] = ()
    group_rule: str | None = None
    descriptions: dict[str, str] | None = field(default_factory=dict)
    index: pd.Index | None = None
    label_separator: str | None = None
    batches: LabelArray | None = None
    given_X: Any = None

    def __post_init__(self) -> None:
        if self.group_rule not in (None, *GROUP_RULES):
            raise unknown("group rule", self.group_rule, GROUP_RULES)
        if self.group_rule and self.groups is None:
            raise InputError("A rule needs groups. Name their column with --groups.")
        values: dict[str, Any] = {}
        if self.candidates is not None:
            values["candidates"] = as_sets(self.candidates)
        if self.X is None and values and values["candidates"].ballots:
            values["X"] = pd.DataFrame(index=range(len(values["candidates"])))
        else:
            values["X"] = _features(self.X)
            is_numbers = isinstance(self.X, list | tuple) and values["X"].ndim == 2
            is_numbers = is_numbers and not is_frame(values["X"]) and values["X"].dtype != object
            if values["X"] is not self.X and not is_numbers:
                vars(self)["given_X"] = self.X
        for name in ("truth", "ids", "groups", "folds"):
            if getattr(self, name) is not None:
                values[name] = np.asarray(getattr(self, name))
        if "truth" in values and (blank := pd.isna(values["truth"])).any():
            values["truth"] = np.where(blank, np.array(None), values["truth"])
        if self.index is None and self.schema is None:
            given = (getattr(each, "index", None) for each in (self.X, self.candidates))
            values["index"] = next(filter(is_own_index, given), None)
        for name, value in values.items():
            if value is not None and value.shape[0] != (n := values["X"].shape[0]):
                raise InputError(f"X has {n} rows but {name} has {len(value)}.")
        vars(self).update(values, notes=[*dict.fromkeys([*self.notes, *map(str, self.findings)])])

    def take(self, rows: Any) -> Dataset:
        names = ("X", "candidates", "truth", "ids", "groups", "folds", "index", "batches")
        part = copy(self)  # Not made anew, or a small part of a sparse X would become dense.
        vars(part).update({name: take_rows(getattr(self, name), rows) for name in names})
        vars(part)["given_X"] = take_rows(self.given_X, rows)
        vars(part)["context"] = {k: (role, v[rows]) for k, (role, v) in self.context.items()}
        vars(part)["columns"] = {name: values[rows] for name, values in self.columns.items()}
        return part

    def __repr__(self) -> str:
        return "\n".join([f"<Dataset {self.name!r}: {size_of(self)}>", *lines_about(self)])

    def _repr_html_(self) -> str:
        return as_html(f"{self.name}: {size_of(self)}", lines_about(self), first_rows_of(self))

    @property
    def y(self) -> CandidateSets:
        """The candidate sets, or an error if there are none."""
        if self.candidates is None:
            raise InputError(f"{self.name}: {NO_CANDIDATES}")
        return self.candidates


def _features(X: Any) -> Any:
    """Rows that are no numbers, such as graphs, are kept for an estimator that can take them."""
    if is_frame(X):
        return X
    if is_shaped(X):
        return np.asarray(X)
    is_listed = isinstance(X, list | tuple) or getattr(X, "shape", (0, 0))[1:] == ()
    rows = [*X] if is_listed else []
    try:
        return as_rows(X)
    except (InputError, TypeError):
        if not rows or np.isscalar(rows[0]):
            raise
    return np.fromiter(rows, object, len(rows))[:, None]


def contents(data: Dataset) -> dict[str, tuple[str, LabelArray]]:
    """The columns of text, pictures and sound, features or not, each with its role and values."""
    media = media_in(data.X).items()
    return {name: (medium.role, data.X[name].to_numpy()) for name, medium in media} | data.context
