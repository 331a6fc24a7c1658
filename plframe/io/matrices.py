"""Matrix files as researchers save them: which variable is what, and which way round."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from plframe.arrays import BoolArray, FloatArray, LabelArray
from plframe.data import CandidateSets, Dataset, Role
from plframe.data.rows import stays_sparse
from plframe.errors import Finding, InputError, listing, unknown, warn
from plframe.io.formats.arrays import as_features, dense, load_variables
from plframe.options import ReadOptions, refuse_others
from plframe.runtime import limits

_ROLES = ("features", "candidates", "truth", "groups", "fold")
_SQUARE = "{place} is square. Taking each {side} as one example."
_SPELLINGS = {
    "features": r"data|x|features?|feats?|fea|instances?|inputs?|samples",
    "candidates": r"(partial|p|pl|candidate|cand)(targets?|labels?|y|sets?)|candidates?"
    r"|(targets?|labels?|y)(partial|p|pl|candidates?|cand)|partial",
    "truth": r"(true|gt|real)?(targets?|labels?|y)|(y|labels?)true|(ground)?truth|gt|gnd",
    "classes": r"classes|(class|label)names",
}


def read_matrices(path: Path, options: ReadOptions, labelled: bool, truth_only: bool) -> Dataset:
    refuse_others(options, _ROLES, "a matrix file")
    file = _File(path, options)
    parts = ("train", "test") if file.find("features", "train") else ("", "test")
    if not labelled:
        part = "test" if file.find("features", "test") else parts[0]
        if part == "test":
            file.notes.append(
                Finding("test-rows", "The file has its own split: using its test rows.")
            )
        return file.dataset(part, None, labelled=False)
    if not (file.find("candidates", parts[0]) or (truth_only and file.find("truth", parts[0]))):
        raise file.question("candidates")
    data = file.dataset(parts[0], None)
    if file.find("features", "test"):
        file.notes.append(
            Finding("split", "The file has its own train/test split, which is used as such.")
        )
        data = replace(data, test=file.dataset("test", data))
    unused = [name for name, role in file.roles.items() if role == Role.UNUSED]
    if unused:
        file.notes.append(Finding("unused", "Variables not used: {names:*6}.", names=unused))
    return replace(data, findings=file.notes)


class _File:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.source = path.name
        self.variables = load_variables(path)
        self.roles: dict[str, str] = dict.fromkeys(self.variables, Role.UNUSED)
        self.notes: list[Finding] = []
        self.first_class = 0 if path.suffix.lower() == ".npz" else 1
        stated = {role: getattr(options, role) for role in _ROLES}
        stated["features"] = ",".join(options.features)
        self.stated = {role: self._variable(name) for role, name in stated.items() if name}
        if len(set(self.stated.values())) < len(self.stated):
            raise InputError(f"{self.source}: one variable cannot have two roles.")

    def _variable(self, name: str) -> str:
        found = [v for v in self.variables if name in (v, v.rpartition(".")[2])]
        if len(found) != 1 and name not in found:
            raise InputError(f"{self.source}: {unknown('variable', name, self.variables)}")
        return name if name in found else found[0]

    def question(self, role: str) -> InputError:
        shapes = [f"{name} ({'×'.join(map(str, v.shape))})" for name, v in self.variables.items()]
        advice = " With true labels alone, use --ambiguate." if role == "candidates" else ""
        return InputError(
            f"{self.source}: which variable holds the {role}? Name it with --{role}. "
            f"The variables are {listing(shapes, 40)}.{advice}"
        )

    def find(self, role: str, part: str) -> str | None:
        if role in self.stated and part != "test":
            return self.stated[role] if _part(self.stated[role], part, role) else None
        free = (name for name in self.variables if name not in self.stated.values())
        found = [n for n in free if re.fullmatch(_SPELLINGS.get(role, role), _stem(n, part) or "")]
        if len(found) > 1:
            raise self.question(role)
        return found[0] if found else None

    def take(self, role: str, part: str) -> tuple[str, FloatArray | None]:
        name = self.find(role, part) or (self.stated.get(role) if part != "test" else None)
        if name is None:
            return "", None
        self.roles[name] = f"{part} {role}".strip()
        where = f"{self.source}, variable {name!r}"
        value = self.variables[name]
        if role == "features" and sparse.issparse(value) and stays_sparse(value):
            value.check_format(full_check=True)
            return where, value
        return where, dense(value, where)

    def dataset(self, part: str, train: Dataset | None, labelled: bool = True) -> Dataset:
        where_x, X = self.take("features", part)
        where_sets, sets = self.take("candidates", part)
        where_truth, truth = self.take("truth", part)
        if X is None:
            raise self.question("features")
        guide = sets if sets is not None else truth
        X = self._oriented(where_x, X, guide, where_sets or where_truth, train)
        data = Dataset(X, name=self.source, roles=self.roles, findings=self.notes)
        if not labelled:
            return data
        candidates = None
        classes = train.candidates.classes if train and train.candidates is not None else None
        if sets is not None:
            mask = self._mask(where_sets, sets, X.shape[0])
            classes = self._classes(mask.shape[1]) if classes is None else classes
            try:
                candidates = CandidateSets(mask, classes)
            except InputError as error:
                raise InputError(f"{where_sets}: {error}") from error
        if truth is not None:
            truth = self._truth(where_truth, truth, X.shape[0], classes, candidates)
        groups, folds = (self._vector(role, part, X.shape[0]) for role in ("groups", "fold"))
        return replace(data, candidates=candidates, truth=truth, groups=groups, folds=folds)

    def _vector(self, role: str, part: str, n: int) -> Any:
        where, values = (
            self.take(role, part) if role in self.stated or role == "groups" else ("", None)
        )
        if values is not None and values.size != n:
            raise InputError(f"{where} has {values.size} values for {n} rows.")
        return None if values is None else values.ravel()

    def _oriented(
        self, where: str, X: FloatArray, labels: Any, where_labels: str, train: Dataset | None
    ) -> Any:
        if X.ndim != 2:
            return as_features(X, where, or_pictures=not self.first_class)  # not MATLAB's order
        ways = [X, X.T]
        if train is not None:
            ways = [way for way in ways if way.shape[1] == train.X.shape[1]]
            if not ways:
                raise InputError(
                    f"{where} is {X.shape}, but training rows have {train.X.shape[1]}."
                )
        if labels is not None:
            ways = [way for way in ways if way.shape[0] in labels.shape]
            if not ways:
                raise InputError(
                    f"{where} has shape {X.shape} and {where_labels} has {labels.shape}: "
                    "they differ in their number of rows."
                )
            # With as many features as classes, the rows outnumber both.
            ways.sort(key=lambda way: -way.shape[0])
            if len(ways) > 1 and X.shape[0] == X.shape[1]:
                warn("square", _SQUARE, place=where, side="of its rows")
        return as_features(ways[0], where)

    def _mask(self, where: str, array: FloatArray, n: int) -> BoolArray:
        if array.ndim != 2 or array.dtype.kind not in "fiub" or n not in array.shape:
            raise InputError(f"{where} must be 0/1 with {n} rows or columns, not {array.shape}.")
        off = -1 if array.dtype.kind in "fi" and not (array == 0).any() else 0
        bad = (array != 1) & (array != off)
        if bad.any():
            row, column = np.argwhere(bad)[0]
            raise InputError(
                f"{where} must hold only 0 and 1, or only −1 and +1, but has {array[row, column]} "
                f"at row {row}, column {column} (counting from 0)."
            )
        ways = [array.T == 1, array == 1] if self.first_class else [array == 1, array.T == 1]
        ways = [way for way in ways if len(way) == n]
        whole = [way for way in ways if way.any(axis=1).all()]
        if len(whole) > 1:
            warn("square", _SQUARE, place=where, side="column" if self.first_class else "row")
        limits.check_classes(ways[0].shape[1], where)
        return np.ascontiguousarray((whole or ways)[0])

    def _classes(self, q: int) -> LabelArray:
        where, names = self.take("classes", "")
        if names is not None and names.size != q:
            raise InputError(f"{where} names {names.size} classes, but there are {q}.")
        return np.arange(q) + self.first_class if names is None else _plain(names)

    def _truth(
        self, where: str, truth: FloatArray, n: int, classes: Any, candidates: Any
    ) -> LabelArray:
        if truth.size != n:
            mask = self._mask(where, truth, n)
            wrong = np.flatnonzero(mask.sum(axis=1) != 1)
            if len(wrong):
                raise InputError(
                    f"{where} is taken for true labels, but row {wrong[0]} (counting from 0) has "
                    f"{mask[wrong[0]].sum()}. {self.question('candidates')}"
                )
            classes = self._classes(mask.shape[1]) if classes is None else classes
            if len(classes) != mask.shape[1]:
                raise InputError(f"{where} has {mask.shape[1]} classes, not {len(classes)}.")
            return np.asarray(classes[mask.argmax(axis=1)])
        labels = _plain(truth)
        if labels.dtype.kind in "fiub":
            if not np.isfinite(labels).all() or (labels % 1 != 0).any():
                raise InputError(f"{where} is taken for true labels, but is not whole numbers.")
            labels = labels.astype(np.int64)
        if classes is None:
            return labels
        # The labels themselves, or column numbers that count from 0 or from 1.
        readings = [labels] if set(labels.tolist()) <= set(classes.tolist()) else []
        for base in (0, 1) if labels.dtype.kind == "i" else ():
            if base <= labels.min() and labels.max() < len(classes) + base:
                readings.append(classes[labels - base])
        if not readings:
            raise InputError(f"{where} has labels outside the classes {listing(classes)}.")
        if candidates is None:
            return readings[0]
        return max(readings, key=lambda reading: int(candidates.contains(reading).sum()))


def _plain(values: LabelArray) -> LabelArray:
    """MATLAB pads names with spaces, and old NumPy files hold bytes."""
    text = np.char.decode(values) if values.dtype.kind == "S" else values
    return (np.char.strip(text) if text.dtype.kind == "U" else text).ravel()


def _stem(name: str, part: str) -> str | None:
    """A variable's name less punctuation, struct and part; None if it is not of that part."""
    *outer, last = name.lower().split(".")
    words = {"train": "training|train|tr", "test": "testing|test|te"}
    owner = next((p for p in words if outer and re.fullmatch(words[p], outer[-1])), "")
    stem = re.sub(r"[^a-z0-9]", "", last)
    if owner or not part:
        return stem if owner == part else None
    match = re.fullmatch(f"(?:{words[part]})(.+)|(.+?)(?:{words[part]})", stem)
    return match and (match[1] or match[2])


def _part(name: str, part: str, role: str) -> bool:
    """Whether a variable that the user named belongs to this part."""
    return role != "features" or (part == "train") == (_stem(name, "train") is not None)
