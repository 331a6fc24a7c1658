"""Candidate sets, and the forms in which users hold them."""

from __future__ import annotations

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray
from plframe.data.ballots import Ballots
from plframe.data.rows import as_pandas, is_frame, take_rows
from plframe.errors import InputError, listing, warn
from plframe.runtime import limits

_COLLECTIONS = (set, frozenset, list, tuple, np.ndarray)


class CandidateSets:
    """For each row, the classes that may be its true label.

    It can be indexed by rows and keeps all its classes when it is, so it passes through
    scikit-learn's cross-validation as `y`.

    Parameters
    ----------
    y : array-like
        A list of sets; an (n, q) array, sparse matrix or data frame of 0/1 or booleans; or
        ordinary 1-D labels. A nested list of nothing but 0 and 1 is refused as ambiguous.
    classes : sequence, optional
        The classes, in order. By default: the sorted labels, a data frame's column names, or
        the column numbers.

    Examples
    --------
    >>> sets = CandidateSets([{"cat", "lynx"}, {"dog"}])
    >>> sets.classes.tolist(), sets.prior.tolist()
    (['cat', 'dog', 'lynx'], [[0.5, 0.0, 0.5], [0.0, 1.0, 0.0]])
    """

    mask: BoolArray
    """Read-only booleans (n, q): whether each class is a candidate of each row."""
    classes: LabelArray
    """The class of each column, (q,)."""
    votes: FloatArray | None
    """Votes (n, q) for each class, if the sets were made from votes."""

    blank: BoolArray | None = None
    """For sets from a file: the rows whose cell was empty, as opposed to listing every class."""

    # What `Votes` answer otherwise, so that no caller need ask which it holds.
    ballots: Ballots | None = None
    voters: LabelArray = np.array([])
    holds_truth = True
    """Whether a row's set is a fact about its class, and not only an opinion."""

    def __init__(self, y: Any, classes: Sequence[Any] | LabelArray | None = None) -> None:
        if isinstance(y, CandidateSets) and classes is None:
            self.mask, self.classes, self.votes = y.mask, y.classes, y.votes
            return
        mask, names = _interpret(as_pandas(y), None if classes is None else _class_array(classes))
        empty = np.flatnonzero(~mask.any(axis=1))
        if len(empty):
            raise InputError(
                f"The candidate set of row {empty[0]} (counting from 0) is empty; "
                f"{len(empty)} of {len(mask)} are. If a row's class is unknown, list every class."
            )
        mask.flags.writeable = False
        self.mask, self.classes, self.votes = mask, names, None
        if isinstance(y, CandidateSets) and y.votes is not None:
            places = class_indices(names, y.classes)
            self.votes = y.votes[:, places] * (places >= 0)

    @classmethod
    def from_votes(
        cls, votes: Any, classes: Sequence[Any] | LabelArray | None = None
    ) -> CandidateSets:
        """Make sets from vote counts. Each row's vote shares become its prior.

        Parameters
        ----------
        votes : array-like of shape (n, q)
            The votes for each class.
        classes : sequence, optional
            By default a data frame's column names, or the column numbers.

        Examples
        --------
        >>> CandidateSets.from_votes([[3, 1, 0]], ["cat", "dog", "lynx"]).prior.tolist()
        [[0.75, 0.25, 0.0]]
        """
        votes = as_pandas(votes)
        counts = np.array(votes, dtype=np.float64)
        if counts.ndim != 2:
            raise InputError(f"Votes must have shape (rows, classes), not {counts.shape}.")
        _refuse_cells(counts, ~np.isfinite(counts) | (counts < 0), "a count of 0 or more")
        sets = cls(counts > 0, getattr(votes, "columns", None) if classes is None else classes)
        sets.votes = counts
        return sets

    @property
    def prior(self) -> FloatArray:
        """Confidence (n, q) before any learning: uniform on the candidates, or the vote shares."""
        weights = self.mask if (votes := self.votes) is None else votes
        shares: FloatArray = weights / weights.sum(axis=1, keepdims=True)
        return shares

    @property
    def shape(self) -> tuple[int, ...]:
        """(rows, classes)."""
        return tuple(self.mask.shape)

    @property
    def voted(self) -> BoolArray:
        """Whether anyone has labelled each row. Only among votes is a row with none told apart."""
        return np.ones(len(self), bool)

    @property
    def say_nothing(self) -> bool:
        """Whether every row allows every class alike."""
        return bool(self.mask.all() and self.shape[1] > 1 and not np.ptp(self.prior, axis=1).any())

    @property
    def possible(self) -> BoolArray:
        """The classes (n, q) that are not ruled out."""
        return self.mask

    def within(self, allowed: BoolArray) -> CandidateSets:
        """The same labels, with `allowed` (n, q) as what is not ruled out."""
        if self.votes is None:
            return CandidateSets(allowed, self.classes)
        return self.from_votes(np.where(self.mask, self.votes, 1.0) * allowed, self.classes)

    def with_classes(self, names: Sequence[Any]) -> CandidateSets:
        """With these classes at the end. A row with no label allows them too."""
        classes = self._classes_with(names)
        if self.votes is None:
            allow_all = self.mask.all(axis=1) if self.blank is None else self.blank
            sets = CandidateSets(widened(self.mask, len(names), allow_all), classes)
            sets.blank = self.blank
            return sets
        return self.from_votes(widened(self.votes, len(names), 0), classes)

    def renamed(self, names: Sequence[str | None]) -> CandidateSets:
        """Each class under its new name. Equal names merge, and None leaves a class out."""
        classes, into = merging_matrix(names)
        if self.votes is not None:
            return self.from_votes(self.votes @ into, classes)
        sets = CandidateSets(self.mask @ into, classes)
        sets.blank = self.blank
        return sets

    def _classes_with(self, names: Sequence[Any]) -> LabelArray:
        numbers = self.classes.dtype.kind in "iu" and all(str(n).isdecimal() for n in names)
        return _class_array([*self.classes.tolist(), *(map(int, names) if numbers else names)])

    def tally(self) -> dict[str, Any] | None:
        """For votes: their number, that of the voters if known, and of the items with a vote."""
        return None

    def check_order(self, X: Any) -> None:
        """Raise or warn if the rows of X may be in another order. Sets cannot tell."""

    def contains(self, labels: Any) -> BoolArray:
        """Whether each row's label in `labels` is among its candidates."""
        if len(labels) != len(self):
            raise InputError(f"There are {len(labels)} labels for {len(self)} candidate sets.")
        columns = class_indices(labels, self.classes)
        found: BoolArray = (columns >= 0) & self.mask[np.arange(len(self)), columns]
        return found

    def __len__(self) -> int:
        return len(self.mask)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> BoolArray:
        return np.array(self.mask, dtype=dtype, copy=copy)

    def __iter__(self) -> Iterator[set[Any]]:
        return (set(self.classes[row].tolist()) for row in self.mask)

    def __getitem__(self, rows: Any) -> Any:
        """One row as a set, or several rows as `CandidateSets`."""
        if isinstance(rows, tuple):
            if len(rows) != 2 or not (rows[1] is Ellipsis or str(rows[1]) == str(slice(None))):
                raise IndexError("CandidateSets is indexed by rows only; use .mask for columns.")
            rows = rows[0]
        if isinstance(rows, int | np.integer):
            return set(self.classes[self.mask[rows]].tolist())
        return self._rows(rows)

    def _rows(self, rows: Any) -> CandidateSets:
        part = copy(self)
        part.mask, part.votes = self.mask[rows], take_rows(self.votes, rows)
        part.mask.flags.writeable = False
        part.blank = take_rows(self.blank, rows)
        return part

    def __repr__(self) -> str:
        return f"<CandidateSets: {len(self)} rows, {len(self.classes)} classes>"


def widened(values: Any, more: int, fill: Any) -> Any:
    """With `more` columns, which hold `fill`: one value, or one a row."""
    column = np.broadcast_to(fill, len(values)).astype(values.dtype)[:, None]
    return np.hstack([values, column.repeat(more, axis=1)])


def as_sets(y: Any) -> CandidateSets:
    """Unlike `CandidateSets(y)`, this leaves `Votes` their voters."""
    return y if isinstance(y, CandidateSets) else CandidateSets(y)


def class_indices(labels: Any, classes: LabelArray) -> IntArray:
    """The position of each label in `classes`, or -1."""
    position = {name: index for index, name in enumerate(classes.tolist())}
    values = labels.tolist() if hasattr(labels, "tolist") else labels
    return np.array([position.get(label, -1) for label in values], dtype=np.intp)


def candidates_for(classes: LabelArray, y: Any) -> CandidateSets:
    """Read `y` for scoring, taking bare indicator columns to stand for the fitted classes."""
    unnamed = isinstance(y, np.ndarray) or sparse.issparse(y)
    numbered = is_frame(y) and list(y.columns) == list(range(len(classes)))
    bare = (unnamed or numbered) and y.shape[1:] == (len(classes),)
    sets = CandidateSets(y, classes if bare and len(classes) > 1 else None)
    if (
        isinstance(sets.classes[0], str) != isinstance(classes[0], str)
        and (class_indices(sets.classes, classes) < 0).all()
    ):
        raise InputError(
            f"y has the classes {listing(sets.classes)}, but the model has {listing(classes)}: "
            "one side is text and the other numbers."
        )
    return sets


def twins(sets: CandidateSets) -> list[list[int]]:
    """Groups of classes that every row treats alike, so that nothing can tell them apart."""
    groups = _alike(sets.mask, None)
    return groups and _alike(sets.mask, sets.votes)  # Counting many votes is slow.


def _alike(mask: BoolArray, counts: FloatArray | None) -> list[list[int]]:
    groups = defaultdict(list)
    for index, rows in enumerate(np.ascontiguousarray(mask.T)):
        votes = b"" if counts is None else counts[rows, index].tobytes()
        if rows.any():
            groups[np.packbits(rows).tobytes(), votes].append(index)
    return [group for group in groups.values() if len(group) > 1]


def _interpret(y: Any, classes: LabelArray | None) -> tuple[BoolArray, LabelArray]:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple | CandidateSets):
        _refuse_ambiguous_nesting(y)
        return _from_rows(list(y), classes)
    array = y.toarray() if sparse.issparse(y) else np.asarray(y)
    if array.ndim == 2 and array.shape[1] == 1 and (classes is None or len(classes) > 1):
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. Reading it as labels."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        array = array[:, 0]
    if array.ndim == 1:
        _refuse_ambiguous_nesting(array)
        mask, names = _from_rows(array.tolist(), classes)
        return mask, names.astype(array.dtype) if classes is None and array.dtype != "O" else names
    if array.ndim != 2:
        raise InputError(f"y must hold one label or candidate set a row, not {type(y).__name__}.")
    if classes is None:
        classes = _class_array(y.columns if hasattr(y, "columns") else range(array.shape[1]))
    if len(classes) != array.shape[1]:
        raise InputError(f"y has {array.shape[1]} columns, but {len(classes)} classes are named.")
    if array.dtype == bool:
        return array.copy(), classes
    valid = np.vectorize(_is_zero_or_one, [bool])(array) if array.dtype.kind not in "iuf" else None
    _refuse_cells(array, ~((array == 0) | (array == 1) if valid is None else valid), "0 or 1")
    return array == 1, classes


def _is_zero_or_one(value: Any) -> bool:
    return isinstance(value, Real | np.bool_) and value in (0, 1)


def _refuse_cells(array: FloatArray, bad: BoolArray, expected: str) -> None:
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise InputError(
            f"y holds {array[row, column]} at row {row}, column {column} (counting from 0), where "
            f"{expected} belongs. Pass indicators, a list of sets, or CandidateSets.from_votes()."
        )


def _refuse_ambiguous_nesting(rows: Any) -> None:
    if (
        len(rows)
        and all(isinstance(row, list | tuple | np.ndarray) for row in rows)
        and all(len(row) == len(rows[0]) > 1 for row in rows)
        and all(_is_zero_or_one(value) for row in rows for value in row)
    ):
        raise InputError(
            "y is a nested list of 0 and 1, which is ambiguous: rows of indicators, or lists of "
            "the classes 0 and 1? Pass numpy.array(y) for indicators, or a list of sets."
        )


def _from_rows(rows: list[Any], classes: LabelArray | None) -> tuple[BoolArray, LabelArray]:
    owners: list[int] = []
    labels: list[Any] = []
    for index, row in enumerate(rows):
        members = row if isinstance(row, _COLLECTIONS) else (row,)
        owners.extend([index] * len(members))
        labels.extend(members)
    try:
        distinct = dict.fromkeys(labels)
    except TypeError:
        raise InputError("y is nested too deeply: a label must be text or a number.") from None
    for label in distinct:
        if problem := _label_problem(label):
            row = next(o for o, v in zip(owners, labels, strict=True) if v is label)
            raise InputError(f"{problem} y holds {label!r} in row {row} (counting from 0).")
    if classes is None:
        if len({isinstance(label, str) for label in distinct}) > 1:
            raise InputError(f"y mixes text and numbers as labels: {listing(distinct)}.")
        classes = _class_array(sorted(distinct))
        if not any(isinstance(row, _COLLECTIONS) for row in rows):
            _warn_of_unsplit_cells([label for label in distinct if isinstance(label, str)])
    columns = class_indices(labels, classes)
    if (columns < 0).any():
        first = int(np.argmin(columns))
        raise InputError(
            f"Row {owners[first]} (counting from 0) has the label {labels[first]!r}, which is not "
            f"among the classes {listing(classes)}."
        )
    mask = np.zeros((len(rows), len(classes)), dtype=bool)
    mask[owners, columns] = True
    return mask, classes


def _warn_of_unsplit_cells(labels: list[str]) -> None:
    parts = {label: {part.strip() for part in re.split("[|;,]", label)} for label in labels}
    known = set(labels)
    for label, names in parts.items():
        if len(names) > 1 and ("|" in label or names <= known):
            wording = (
                "The label {label!r} is taken as one class. If it lists candidates, pass a set "
                "for each row, or read the file with plframe.io.read_data."
            )
            return warn("unsplit-label", wording, label=label)


def _label_problem(label: Any) -> str | None:
    if isinstance(label, float | np.floating):
        if not np.isfinite(label):
            return "A label cannot be NaN or infinity:"
        return None if label == int(label) else "Unknown label type: continuous."
    known = isinstance(label, str | int | np.integer | np.bool_)
    return None if known else "Unknown label type: a label must be text or a whole number."


def _class_array(classes: Any) -> LabelArray:
    names = list(classes)
    limits.check_classes(len(names), "y")
    if len(set(names)) != len(names):
        raise InputError(f"The class names repeat: {listing(names)}.")
    mixed = len({isinstance(name, str) for name in names}) > 1
    return np.array(names, dtype=object if mixed else None)


def merging_matrix(names: Sequence[str | None]) -> tuple[list[str], BoolArray]:
    """The distinct names, and which of them each of the given ones is."""
    classes = [name for name in dict.fromkeys(names) if name is not None]
    return classes, np.array([[name == each for each in classes] for name in names], bool)
