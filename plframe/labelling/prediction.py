"""The job `predict`: new rows in memory, in files of any size, or in a folder on a cluster."""

import hashlib
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, TextIO, Unpack, overload

import joblib
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from plframe.data import Dataset, Schema, is_frame
from plframe.data.media import medium_like
from plframe.data.rows import as_pandas
from plframe.datasets.loading import is_named, requested_data
from plframe.errors import InputError, tell_notes
from plframe.io import load_model, read_features
from plframe.io.answers.protection import check_outputs
from plframe.io.folders.listing import check_parquet_folders
from plframe.keywords import DataSource, FilePath, ReadKeywords, Request
from plframe.labelling.folders import predict_folder
from plframe.labelling.in_blocks import through_blocks
from plframe.labelling.outputs import (
    as_path,
    check_columns,
    check_contents,
    check_result_format,
    deliver,
    written,
)
from plframe.labelling.results import prediction_table
from plframe.options import needing_all_rows, paths_of
from plframe.runtime.executors import on_cluster
from plframe.summary import Summary


class _PredictKeywords(ReadKeywords, total=False):
    min_confidence: float
    all_classes: bool
    coverage: float | None
    unfamiliar: bool
    scheduler: str | None
    use_labels: bool
    escape_formulas: bool
    n_jobs: int | None


@overload
def predict(
    model: BaseEstimator | FilePath,
    data: "DataSource | ArrayLike",
    *,
    output: None = None,
    **options: Unpack[_PredictKeywords],
) -> pd.DataFrame: ...
@overload
def predict(
    model: BaseEstimator | FilePath,
    data: "DataSource | ArrayLike",
    *,
    output: FilePath | TextIO,
    **options: Unpack[_PredictKeywords],
) -> Summary: ...
def predict(
    model: BaseEstimator | FilePath,
    data: "DataSource | ArrayLike",
    *,
    output: FilePath | TextIO | None = None,
    min_confidence: float = 0.0,
    all_classes: bool = False,
    coverage: float | None = None,
    unfamiliar: bool = False,
    scheduler: str | None = None,
    use_labels: bool = False,
    escape_formulas: bool = True,
    n_jobs: int | None = None,
    **options: Unpack[ReadKeywords],
) -> pd.DataFrame | Summary:
    """Classify new rows, and return a data frame like `disambiguate`'s, up to the runner-up.

    Parameters
    ----------
    model : classifier or path
        A fitted one, or its file.
    data : data frame, path, Dataset, or array-like of shape (m, d)
        The new rows. Their ids and a frame's index are carried into the result. A list of strings
        is so many texts; for several files, give a list of `Path`s.
    output : path or stream, optional
        Write the table there, and return a `Summary` in its place. A large file is then never held.
    min_confidence : float
        Leave the label empty below this confidence. A model that was fitted with a taxonomy then
        adds a column `fallback`: the most specific name that is sure enough.
    all_classes : bool
        Add a column `confidence:CLASS` for every class.
    coverage : float, optional
        Add a column `set`: classes that hold the truth this often.
    unfamiliar : bool
        Add a column `unfamiliar`: whether the row is far from all the training rows.
    scheduler : str, optional
        The address of a Dask scheduler over which to spread the batches, or a folder's files.
    use_labels : bool
        Let the rows' own votes or candidates count too, with the voters trusted as the model
        learned.
    escape_formulas : bool
        As for `write_table`.
    n_jobs : int, optional
        Threads, for a model that is given as a file.
    **options
        The fields of `ReadOptions`.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> model = PartialLabelClassifier().fit([[0.0], [0.1], [5.0], [5.1]], list("aabb"))
    >>> predict(model, [[4.8]])["label"].tolist()
    ['b']
    """
    check_columns(min_confidence, coverage)
    columns: dict[str, Any] = {
        "min_confidence": min_confidence,
        "all_classes": all_classes,
        "coverage": coverage,
        "unfamiliar": unfamiliar,
    }
    source = _table_files(data)
    request, model_file, path = Request.of(source, options), as_path(model), as_path(output)
    files, reading = paths_of(source), request.reading
    is_one = len(source) == 1 and str(source[0]) != "-" and not is_named(source)
    by_file = is_one and not needing_all_rows(reading | {"use_labels": use_labels})
    if by_file:
        check_parquet_folders(source)
    if by_file and scheduler and files != source:
        if not path or path.suffix:
            raise InputError("Each file gets its own result. Name a folder for them with -o.")
        loaded = load_model(model_file) if model_file else model
        version = _digest(model_file) if model_file else joblib.hash(model)
        n = predict_folder(files, path, loaded, version, reading, columns, scheduler)
        return written(path, {"rows": n})

    inputs = [*request.files, *filter(None, [model_file])]
    check_outputs([path], inputs)
    check_result_format(path, inputs)
    if model_file:
        model = load_model(model_file).set_params(n_jobs=n_jobs)

    def classify(rows: Dataset) -> pd.DataFrame:
        check_contents([path], rows)
        with on_cluster(scheduler):
            return prediction_table(model, rows, use_labels=use_labels, **columns)

    write: Any = _joined
    if output is not None:
        write = partial(
            deliver,
            output=Path(output) if isinstance(output, str | os.PathLike) else output,
            inputs=inputs,
            escape_formulas=escape_formulas,
            min_confidence=min_confidence,
        )
    if by_file:
        return through_blocks(files, model, reading, classify, write)
    return write([classify(_new_rows(model, source or data, reading, use_labels))])


def _table_files(data: Any) -> list[Path]:
    """None of them if `data` holds the rows themselves, which may be paths of pictures."""
    if path := as_path(data):
        return [path]
    is_paths = isinstance(data, list | tuple) and all(isinstance(each, Path) for each in data)
    return list(data) if is_paths and not medium_like(data) else []


def _new_rows(model: Any, data: Any, reading: dict[str, Any], use_labels: bool) -> Dataset:
    if isinstance(data, Dataset):
        return requested_data(Request(data, reading))
    files = _table_files(data)
    if files and is_named(files):
        return requested_data(Request(files, reading))
    # A frame is read as the training rows were: as a file, or else as it stands.
    was_read = bool(getattr(model, "schema_", Schema()).labels)
    if files or (is_frame(as_pandas(data)) and (was_read or reading or use_labels)):
        source = "-" if files == [Path("-")] else data
        rows = read_features(source, model, use_labels=use_labels, **reading)
        tell_notes(rows.findings)
        return rows
    return Dataset(data)


def _joined(tables: Iterator[pd.DataFrame]) -> pd.DataFrame:
    first, *others = tables
    return pd.concat([first, *others], ignore_index=True) if others else first


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
