"""Answers from Python: a mapping, a Series or a frame, and the rows that their keys mean."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from plframe.data import Dataset, is_frame
from plframe.data.fingerprints import Fingerprint
from plframe.data.identity import Identity
from plframe.data.ids import id_key
from plframe.data.rows import as_pandas, is_own_index
from plframe.errors import InputError
from plframe.io.tables import name_key

_BY_INDEX, _BY_ID, _BY_PLACE = "the frame's index", "its id", "its place, counting from 0"


def answers_frame(source: Any, data: Dataset, id_column: str | None) -> pd.DataFrame:
    """With a column of ids or `input_row`, as a file of answers has."""
    if isinstance(source, Mapping):
        keys = pd.Index([*source], dtype=object, tupleize_cols=False)
        frame = pd.DataFrame({"answer": pd.Series([*source.values()], keys, object)})
        return _with_keys(frame, data, id_column, _meanings_in_mapping(data))
    frame = source.to_frame("answer") if isinstance(source, pd.Series) else as_pandas(source)
    if not is_frame(frame):
        raise InputError(
            f"Answers must be a file, a data frame, a Series or a mapping, not {source!r:.60}."
        )
    names = {name_key(str(name)) for name in frame}
    if id_column and name_key(id_column) in names:
        return frame
    if "inputrow" in names:
        return _following_index(frame, data)
    if "answer" not in names or not (isinstance(source, pd.Series) or data.index is not None):
        return frame  # Reading it says what it lacks.
    frame = frame[frame[next(n for n in frame if name_key(str(n)) == "answer")].notna()]
    return _with_keys(frame, data, id_column, _meanings_in_index(frame.index, data))


def _meanings_in_mapping(data: Dataset) -> list[str]:
    meanings = [] if data.index is None else [_BY_INDEX]
    if data.ids is not None:
        return [*meanings, _BY_ID]
    was_read_from_frame = data.index is not None and data.schema is not None
    return meanings if was_read_from_frame else [*meanings, _BY_PLACE]


def _meanings_in_index(keys: pd.Index, data: Dataset) -> list[str]:
    by_id = [] if data.ids is None else [_BY_ID]
    if by_id and keys.name == data.id_name:
        return by_id
    if data.index is None:
        return [*by_id, _BY_PLACE]
    return [_BY_INDEX] if keys.isin(data.index).all() else [_BY_INDEX, *by_id]


def _with_keys(frame: Any, data: Dataset, id_column: str | None, meanings: list[str]) -> Any:
    if meanings == [_BY_ID]:
        return frame.assign(**{str(id_column): frame.index.tolist()})
    lookups = {meaning: _rows_by_key(data, meaning) for meaning in meanings}
    rows = [_row_of(key, lookups) for key in frame.index]
    if data.ids is None:
        return frame.assign(input_row=np.array(rows, int) + 1)
    # An id that no row has may be of another batch.
    ids = [key if row < 0 else data.ids[row] for key, row in zip(frame.index, rows, strict=True)]
    numbers = [str(row + 1) if row >= 0 else "" for row in rows]
    return frame.assign(**{str(id_column): ids, "input_row": numbers})


def _rows_by_key(data: Dataset, meaning: str) -> dict[Any, list[int]]:
    keys: Any = range(data.X.shape[0])
    if meaning == _BY_INDEX:
        keys = data.index
    elif meaning == _BY_ID and data.ids is not None:
        keys = map(id_key, data.ids.tolist())
    found: dict[Any, list[int]] = {}
    for row, key in enumerate(keys):
        found.setdefault(key, []).append(row)
    return found


def _row_of(key: Any, lookups: dict[str, dict[Any, list[int]]]) -> int:
    """-1 if it may be the id of a row that is absent."""
    found = {
        row: meaning
        for meaning, rows in lookups.items()
        for row in rows.get(id_key(key) if meaning == _BY_ID else key, ())
    }
    if len(found) > 1:
        ways = " or by ".join(dict.fromkeys(found.values()))
        raise InputError(
            f"The answer for {key!r} could be for {len(found)} rows, by {ways}. Give a Series with "
            "the frame's own index, which must not repeat; or fill in the table from `review()`."
        )
    if not found and _BY_ID not in lookups:
        raise InputError(
            f"There is an answer for {key!r}, but no such row by {' or by '.join(lookups)}."
        )
    return next(iter(found), -1)


def _following_index(review: Any, data: Dataset) -> Any:
    """If the frame was sorted since its review was made, the index still finds each row."""
    index = data.index
    if index is None or not (index.is_unique and is_own_index(review.index)):
        return review
    if not {"row_check", "input_row"} <= {*review} or not review.index.isin(index).all():
        return review
    rows, identity = index.get_indexer(review.index), Identity(data)

    def fits(places: Any) -> bool:
        pairs = zip(places, review["row_check"], strict=True)
        return all(
            row < len(index) and identity.fits(row, Fingerprint.parse(c)) is not False
            for row, c in pairs
        )

    numbered = review["input_row"].to_numpy(int) - 1
    if (rows == numbered).all() or fits(numbered) or not fits(rows):
        return review
    return review.assign(input_row=rows + 1)
