"""The way in for every data file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plframe.errors import InputError, PlframeError, counted, listing, warn
from plframe.io import formats
from plframe.io.columns import (
    choose_features,
    choose_id,
    expand_vectors,
    make_frame,
    one_row_an_item,
    spot_ids,
)
from plframe.io.dataset import Dataset
from plframe.io.delimited import read_delimited
from plframe.io.labels import read_candidates, read_truth
from plframe.io.matrices import read_matrices
from plframe.io.numbers import DECIMAL_COMMAS, read_column
from plframe.io.options import ReadOptions, make_options, refuse_others
from plframe.io.roles import Roles, guess_labels, item_numbers, stated_roles
from plframe.io.table import CANDIDATE_NAMES, LABEL_NAMES, TRUTH_NAMES, Table, name_key, tidy
from plframe.io.text import format_of
from plframe.io.variables import load_matrix

_READERS = {
    ".xlsx": formats.read_excel,
    ".xlsm": formats.read_excel,
    ".parquet": formats.read_parquet,
    ".pq": formats.read_parquet,
    ".jsonl": formats.read_json_lines,
    ".ndjson": formats.read_json_lines,
    ".json": formats.read_json_lines,
    ".arff": formats.read_arff,
}
_MATRICES = (".mat", ".npz")
_EMBEDDING = "embedding {}"


def read_data(path: str | os.PathLike[str], **options: Any) -> Dataset:
    """Read features and labels from a table or a matrix file.

    The keyword arguments are the fields of `ReadOptions`. What was assumed is in the result's
    `notes`; what looks wrong is a warning; what is ambiguous is an `InputError`.
    """
    return read_labelled(Path(path), make_options(options), truth_only=False)


def read_labelled(path: Path, options: ReadOptions, truth_only: bool) -> Dataset:
    """With `truth_only`, the caller will make candidate sets, and a lone label is the truth."""
    with opening(path):
        if format_of(path) in _MATRICES:
            return read_matrices(path, options, labelled=True, truth_only=truth_only)
        if format_of(path) == ".npy":
            raise InputError(f"{path.name} has no labels. Give a label table, and --embeddings.")
        table = _read_table(path, options, [])
    roles = stated_roles(table, options)
    guess_labels(table, roles, options, truth_only)
    items, first = item_numbers(table, roles.id if options.item else None)
    candidates = None
    if roles.label_cells or roles.class_columns or roles.exclusions:
        if options.taxonomy:
            require_file(Path(options.taxonomy))
        with opening(Path(options.taxonomy or path)):
            candidates = read_candidates(table, roles, options, items)
    if options.item:
        table = one_row_an_item(table, roles, items, first)
    X = _with_embeddings(choose_features(table, roles, options), options, items, first)
    if not X.shape[1]:
        found = listing(f"{column}: {role}" for column, role in roles.of.items())
        raise InputError(
            f"{path.name} has no feature columns: {found}. "
            "Add some, or give a .npy with --embeddings."
        )
    classes = None if candidates is None else candidates.classes
    truth = read_truth(table, roles.truth, options, classes) if roles.truth else None
    groups = None
    if roles.groups:
        groups = np.array([tidy(cell) for cell in table.text(roles.groups)])
        if (groups == "").any():
            raise InputError(f"{table.where(np.argmax(groups == ''), roles.groups)} has no group.")
    data = replace(_dataset(table, roles, X), candidates=candidates, truth=truth, groups=groups)
    if data.ids is not None and (repeats := len(data.ids) - len(set(data.ids.tolist()))):
        warn(
            f"The id column {roles.id!r} repeats itself in {counted(repeats, 'row')}. "
            "If rows with one id are votes on one item, name the column with --item."
        )
    return data


def read_features(path: str | os.PathLike[str], model: Any, **options: Any) -> Dataset:
    """Read the columns that a fitted model needs, by name and in any order, and any ids."""
    path, chosen = Path(path), make_options(options)
    names = list(getattr(model, "feature_names_in_", ()))
    with opening(path):
        if format_of(path) == ".npy":
            refuse_others(chosen, (), "a .npy file")
            return _by_position(Dataset(load_matrix(path), name=path.name), model, names)
        if format_of(path) in _MATRICES:
            return _by_position(read_matrices(path, chosen, False, False), model, names)
        table = _read_table(path, chosen, names[:50])
    training = getattr(model, "reading_", {})
    table = replace(table, commas_likely=table.commas_likely or training.get("decimal") == ",")
    vectors = (table.lookup(name[:-3]) for name in names if name.endswith("[0]"))
    expand_vectors(table, [name for name in vectors if name])
    roles = stated_roles(table, chosen)
    items, first = item_numbers(table, roles.id if chosen.item else None)
    if chosen.embeddings:
        names = [name for name in names if not name.startswith(_EMBEDDING.format(""))]
    columns = {name: table.lookup(name) for name in names}
    if missing := [name for name, column in columns.items() if column is None]:
        raise InputError(
            f"{path.name} lacks columns that the model needs: {listing(missing)}. "
            f"It has {listing(table.columns)}."
        )
    found = {name: column for name, column in columns.items() if column}
    if len(set(found.values())) < len(found):
        raise InputError(f"{path.name} has one column for two of the model's {listing(names)}.")
    roles.of = dict.fromkeys(found.values(), "feature") | roles.of
    remembered = training.get("id")
    if (
        not roles.id
        and remembered
        and (known := table.lookup(remembered))
        and known not in roles.of
    ):
        roles.id = roles.claim(known, "id")
    by_name = bool(names or chosen.embeddings)
    for column in table.columns:
        if name_key(column) in CANDIDATE_NAMES + LABEL_NAMES + TRUTH_NAMES:
            roles.of.setdefault(column, "not used")
    if by_name:
        spot_ids(table, roles)
        choose_id(table, roles)
    if chosen.item:
        table = one_row_an_item(table, roles, items, first)
    if by_name:
        encoder = model._encoder
        categories = dict(zip(encoder.names_ or (), encoder.categories_, strict=False))
        kinds = {
            c: None if categories[n] is not None else read_column(table, c)
            for n, c in found.items()
        }
        frame = make_frame(table, kinds, chosen.decimal).set_axis(list(found), axis=1)
        if blank := int(frame.isna().sum().sum()):
            table.notes.append(f"{counted(blank, 'missing value')}, imputed as in training.")
    else:
        frame = choose_features(table, roles, chosen)
    data = _dataset(table, roles, _with_embeddings(frame, chosen, items, first))
    return data if names else _by_position(data, model, [])


def remember_reading(model: Any, data: Dataset) -> None:
    """Keep with a model what helps `read_features` to read new files as this one was read."""
    model.reading_ = {
        "id": None if data.ids is None else data.id_name,
        "decimal": "," if DECIMAL_COMMAS in data.notes else ".",
    }


def _by_position(data: Dataset, model: Any, names: list[str]) -> Dataset:
    if data.X.shape[1] != model.n_features_in_:
        raise InputError(
            f"{data.name} has {counted(data.X.shape[1], 'feature')}, but the model was fitted on "
            f"{model.n_features_in_}."
        )
    if names or isinstance(data.X, pd.DataFrame):
        warn(f"Only one of {data.name} and the model has column names: matching by position.")
    return data


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Whatever a reading library raises becomes an error that names the file."""
    require_file(path)
    try:
        yield
    except (PlframeError, Warning):
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}") from error
    except Exception as error:
        raise InputError(
            f"{path.name} is damaged, or is not what its name says: {type(error).__name__}: {error}"
        ) from error


def _read_table(path: Path, options: ReadOptions, expected: list[str]) -> Table:
    if format_of(path) in (".xls", ".ods", ".numbers", ".zip"):
        raise InputError(f"{path.name} is in a format that plframe does not read. Use xlsx or CSV.")
    lists = (*options.annotators, *options.indicators, *options.votes, *options.features)
    named = (options.candidates, options.truth, options.id, options.item, options.exclusions)
    hints = [*filter(None, named), *(n for text in lists for n in text.split(",")), *expected]
    return _READERS.get(format_of(path), read_delimited)(path, options, hints)


def _with_embeddings(frame: Any, options: ReadOptions, items: Any, first: Any) -> Any:
    if not options.embeddings:
        return frame
    path = Path(options.embeddings)
    with opening(path):
        matrix = load_matrix(path)
    if len(matrix) == len(items) != len(first) and (matrix == matrix[first][items]).all():
        matrix = matrix[first]
    if len(matrix) != len(first):
        unit = "item" if options.item else "row"
        raise InputError(
            f"{path.name} has {len(matrix):,} rows, but the table has {counted(len(first), unit)}. "
            "They are matched by position, and the table's wholly empty rows do not count."
        )
    if not frame.shape[1]:
        return matrix
    names = [_EMBEDDING.format(index) for index in range(matrix.shape[1])]
    return pd.concat([frame, pd.DataFrame(matrix, columns=names)], axis=1)


def _dataset(table: Table, roles: Roles, X: Any) -> Dataset:
    if not roles.id and (np.diff(table.lines) > 1).any():
        table.notes.append("Empty rows are skipped, so results will not line up with the file.")
    return Dataset(
        X,
        name=table.source,
        ids=np.array(table.text(roles.id), dtype=object) if roles.id else None,
        id_name=roles.id or "id",
        roles={name: roles.of.get(name, "not used") for name in table.columns},
        notes=table.notes,
    )
