"""A review as a file: a table with a column to fill in, or a page to answer in."""

from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import IntArray, LabelArray
from plframe.data import Dataset
from plframe.data.dataset import contents
from plframe.data.identity import Identity
from plframe.errors import InputError, note
from plframe.io.answers import REVIEW_COLUMNS, id_column
from plframe.io.answers.protection import protect_answers
from plframe.io.tables import name_key
from plframe.io.writing import check_table_format, write_frames
from plframe.review.page import render
from plframe.review.queue import Queue
from plframe.review.tasks import config_path, is_tasks
from plframe.runtime import check_output, write_text

PAGE_ROWS = 2_000
_CELL_LENGTH = 5_000


def is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm")


def check_review(path: Path, audit: int) -> None:
    if not is_page(path):
        check_table_format(path)
        protect_answers(path)
        if is_tasks(path):
            check_output(config_path(path))
    elif audit > PAGE_ROWS:
        raise InputError(f"A page holds {PAGE_ROWS:,} rows. For a larger audit, write CSV or xlsx.")


def review_table(data: Dataset, table: Any, queue: Queue, original: IntArray) -> Any:
    review = table.drop(columns="answered", errors="ignore").iloc[queue.rows].copy()
    if data.id_name in REVIEW_COLUMNS:
        review = review.rename(columns={data.id_name: id_column(data)})
    # A reviewer who sees the guess tends to agree with it, and that would flatter the audit.
    kept = ["candidates", *data.kept] if data.y.holds_truth else [*data.kept]
    guesses = [name for name in review.columns[int(data.ids is not None) :] if name not in kept]
    review[guesses] = review[guesses].mask(np.repeat(queue.audit[:, None], len(guesses), axis=1))
    is_single = data.y.mask[queue.rows].sum(axis=1) == 1  # Such a label is as good as the guess.
    review["candidates"] = review["candidates"].mask(queue.audit & is_single)
    identity = Identity(data)
    review["input_row"] = numbers = identity.places[queue.rows] + 1
    for name, (_, values) in contents(data).items():
        if (name != data.id_name or data.ids is None) and name not in data.kept:
            taken = name_key(name) in map(name_key, (*review, *REVIEW_COLUMNS))
            review[f"text:{name}" if taken else name] = [
                _excerpt(cell) for cell in values[queue.rows]
            ]
    if queue.is_copy.any():
        first = np.zeros(len(original), np.intp)
        first[original[queue.rows[::-1]]] = numbers[::-1]
        review["copy_of"] = np.where(queue.is_copy, first[original[queue.rows]], np.array(None))
    review["answer"] = None
    if queue.audit.any():
        review["audit"] = queue.audit
    rest = queue.rows[len(queue.lines) :].tolist()
    review["row_check"] = [*(each.check for each in queue.lines), *map(identity.fingerprint, rest)]
    if queue.lines:
        review["drawn_from"] = [*(each.population for each in queue.lines), *[None] * len(rest)]
    return review.reset_index(drop=True) if data.index is None else review


def _excerpt(cell: Any) -> str | None:
    if not isinstance(cell, str):
        return None
    shown = "".join(c if c.isprintable() else " " for c in cell[:_CELL_LENGTH])
    return shown + ("…" if len(cell) > _CELL_LENGTH else "")


def write_sheet(review: Any, path: Path, classes: LabelArray, escape_formulas: bool) -> None:
    write_frames([review], path, escape_formulas, choices={"answer": [*map(str, classes.tolist())]})


def write_page(content: dict[str, Any], path: Path) -> None:
    if (listed := len(content["rows"])) < content["open"]:
        wording = "The page holds the first {n:,} of {m:,} rows. Answer them, and write another."
        note("page-limit", wording, n=listed, m=content["open"])
    write_text(path, render(content, live=False)[0])
