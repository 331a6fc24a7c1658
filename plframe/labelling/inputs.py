"""A job's data and answers, read before the fit so that a mistake in them costs no time."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from plframe.data import Answers, Dataset, Role
from plframe.data.identity import places_of
from plframe.data.showing import size_of
from plframe.datasets.loading import requested_data
from plframe.errors import InputError, note
from plframe.io.answers import read_answers
from plframe.io.answers.reading import listed
from plframe.io.blocks import NotInBlocks
from plframe.io.folders.listing import check_parquet_folders
from plframe.labelling.in_blocks import require_room
from plframe.labelling.large_data import LargeData, hold_sample
from plframe.labelling.method import Method
from plframe.labelling.outputs import as_path
from plframe.messages import on_command_line
from plframe.options import make_options, needing_all_rows, paths_of
from plframe.store import Store
from plframe.store.adding import add_answers
from plframe.store.dataset_store import DatasetStore
from plframe.store.runs import remember, stores_of

_WORTH_A_NOTE = 2**26  # bytes
_LABEL_ROLES = Role.CANDIDATES, Role.ANNOTATOR, Role.INDICATOR, Role.VOTES


class Inputs(NamedTuple):
    data: Dataset
    """With any class that only the store names."""
    given: Answers
    dataset_store: DatasetStore | None = None


def store_path(store: Any) -> Path | None:
    return store.path if isinstance(store, Store) else as_path(store)


def input_files(method: Method, answers: Any) -> list[Path]:
    return [*method.request.files, *filter(None, map(as_path, listed(answers)))]


def load_inputs(method: Method, answers: Any, store: Any) -> Inputs:
    path = store_path(store)
    data = requested_data(method.request, labels_are_optional=bool(path and path.exists()))
    if not (listed(answers) or (path and path.exists())):
        _tell_unused_stores(method)
    if store is None:
        return Inputs(data, read_answers(answers, data))
    dataset_store = DatasetStore.open(store, data)
    add_answers(dataset_store, answers)
    if not method.is_users_model:
        remember(dataset_store.store, method.request)
    return Inputs(dataset_store.data, dataset_store.answers(), dataset_store)


def _tell_unused_stores(method: Method) -> None:
    for store in sorted(stores_of(method.request)):
        wording = "The answers of an earlier review are not used. To use them, pass --store {path}."
        note("unused-store", wording, path=os.path.relpath(store))


def open_large_data(
    method: Method, answers: Any, others: dict[str, Any], audit: int = 0
) -> LargeData | None:
    """None unless the data can stay on disk. `others` has the job's own options."""
    request, answer_files = method.request, [*map(as_path, listed(answers))]
    files = paths_of(request.source)
    if method.fit_rows is None or not files or not all(path.is_file() for path in files):
        return None
    try:
        if flag := needing_all_rows(request.reading | others | {"ambiguate": request.ambiguate}):
            raise NotInBlocks(f"{flag} needs all the rows at once.")
        if not all(answer_files):
            raise NotInBlocks("Answers that are no files need all the rows at once.")
        options, paths = make_options(request.reading), [*filter(None, answer_files)]
        held = hold_sample(files, options, method.fit_rows, method.seed, paths, audit, method.model)
    except InputError as error:
        size = sum(path.stat().st_size for path in files)
        require_room(size, error)
        if isinstance(error, NotInBlocks) and size > _WORTH_A_NOTE:
            note("read-whole", "{reason} So the data is read whole.", reason=error)
        return None
    if held:
        check_parquet_folders(request.source)
    return held


def tell_what_was_read(data: Dataset) -> None:
    """In one line, with the columns that were taken for labels: a misread should show at once. In
    Python, the result shows that."""
    if not on_command_line():
        return
    columns = [name for name, role in data.roles.items() if role in _LABEL_ROLES]
    wording = "Read {name}: {size} in {columns:*3}." if columns else "Read {name}: {size}."
    note("read", wording, name=data.name, size=size_of(data, places_of(data)[1]), columns=columns)
