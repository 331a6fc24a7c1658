"""What the review page shows of each row, as plain values."""

import base64
import hashlib
import io
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.arrays import FloatArray, IntArray
from plframe.confidence.teaching import Taught
from plframe.data import Dataset
from plframe.data.blocks import block_of
from plframe.data.media import PICTURE, TEXT, Medium
from plframe.errors import InputError
from plframe.io.answers import id_column
from plframe.io.moved_rows import COMPARED_LENGTH, contents
from plframe.io.set_cells import set_cells
from plframe.review.queue import Queue
from plframe.review.sheets import PAGE_ROWS
from plframe.runtime import parallel_map
from plframe.runtime.pictures import Pictures

_KEYS = 9
_SIMILAR = 4
_MOST_FEATURES, _MOST_VOTES = 40, 60
_LENGTH, _EXCERPT = 10_000, 240
_PICTURE, _THUMBNAIL = 480, 128  # pixels on the longer side
_SURE = 0.9


def page_content(
    data: Dataset, taught: Taught, queue: Queue, outside: IntArray | None
) -> dict[str, Any]:
    """An audited row's entry holds nothing of the model's guess, or of the votes behind it."""
    rows, audit = queue.rows[~queue.spare][:PAGE_ROWS], queue.audit[~queue.spare][:PAGE_ROWS]
    confidence, answers, similarity = taught.confidence, taught.answers, taught.views.similarity
    risk = taught.risk(confidence.max(axis=1))
    guided, view = rows[~audit], _View(data)
    settled = answers.settled | (risk <= min(1 - _SURE, np.median(risk)))
    settled[queue.rows[queue.audit]] = False
    similar: dict[int, list[int]] = {}
    if similarity and len(guided) and settled.sum() > 1:
        nearest = similarity.nearest(guided, np.flatnonzero(settled), _SIMILAR)
        similar = dict(zip(guided.tolist(), nearest.tolist(), strict=True))

    def entry(place: int) -> dict[str, Any]:
        row = int(rows[place])
        shown = view.whole(row) | {"audit": bool(audit[place])}
        hidden = audit[place] and not data.y.holds_truth
        shown["checks"] = {} if data.ids is not None else view.checks(row, hidden)
        if audit[place]:
            return shown | {"options": [[c, None] for c in _blind_options(data, row)]}
        pointed = -1 if outside is None else int(outside[row])
        return shown | {
            "options": _options(confidence[row], data.y.mask[row], pointed),
            "outside": pointed,
            "votes": _votes(data.y, row),
            "similar": similar.get(row, []),
        }

    def example(row: int) -> tuple[int, dict[str, Any]]:
        label = {"label": int(confidence[row].argmax()), "answered": bool(answers.settled[row])}
        return row, view.brief(row) | label

    examples = sorted({row for each in similar.values() for row in each})
    return {
        "name": data.name,
        "key": _identity(data),
        "idColumn": id_column(data),
        "classes": [str(name) for name in data.y.classes.tolist()],
        "open": int((~queue.spare).sum()),
        "rows": list(parallel_map(entry, range(len(rows)), "Making the page")),
        "examples": dict(parallel_map(example, examples)),
    }


def _identity(data: Dataset) -> str:
    """Under it the browser keeps the answers, so it must differ between data sets."""
    digest = hashlib.sha256(np.packbits(data.y.mask).tobytes())
    ids = [] if data.ids is None else data.ids.tolist()
    digest.update(ascii([data.name, data.y.classes.tolist(), ids]).encode())
    return digest.hexdigest()[:24]


def _options(confidence: FloatArray, mask: Any, pointed: int) -> list[list[Any]]:
    """The likeliest classes, and then whatever else fits on the number keys."""
    q = len(mask)
    wanted = (confidence >= 0.005) | mask | (np.arange(q) == pointed) | (q <= _KEYS)
    order = np.lexsort(
        (~mask, -np.where(np.arange(q) == pointed, confidence.clip(0.1), confidence))
    )
    return [[int(c), round(float(confidence[c]), 3)] for c in order[wanted[order]][:_KEYS]]


def _blind_options(data: Dataset, row: int) -> list[int]:
    mask = data.y.mask[row]
    if len(mask) <= _KEYS:
        return list(range(len(mask)))
    shown = data.y.holds_truth and 1 < mask.sum() <= _KEYS
    return np.flatnonzero(mask).tolist() if shown else []


def _votes(sets: Any, row: int) -> list[list[Any]]:
    """Each vote's voter, or else its count, and its classes."""
    if not sets.ballots:
        return []
    ballots, cast = sets.ballots, sets.ballots.counts[[row]]
    votes = []
    for ballot, count in list(zip(cast.indices, cast.data, strict=True))[:_MOST_VOTES]:
        who = str(sets.voters[ballots.voter[ballot]]) if len(sets.voters) else f"{count:g} ×"
        answer = ballots.answer[ballot]
        denies = len(answer) > 2 and 2 * answer.sum() > len(answer) + 1
        votes.append([who, np.flatnonzero(answer ^ denies).tolist(), bool(denies)])
    return votes


class _View:
    """A row's own text, pictures and features."""

    def __init__(self, data: Dataset) -> None:
        self._ids, self._contents, self._sets = data.ids, contents(data), data.y
        frame = pd.DataFrame() if sparse.issparse(data.X) else pd.DataFrame(data.X, copy=False)
        plain = [name for name in frame if name not in self._contents and not block_of(name)]
        if len(plain) > _MOST_FEATURES and not isinstance(plain[0], str):
            plain = []  # Embeddings tell a person nothing.
        self._plain = {name: frame[name].to_numpy() for name in plain[:_MOST_FEATURES]}

    def _content(self, row: int, wanted: Medium) -> list[tuple[str, str]]:
        cells = [
            (n, values[row]) for n, (role, values) in self._contents.items() if role == wanted.role
        ]
        return [(name, cell) for name, cell in cells if isinstance(cell, str)]

    def _features(self, row: int) -> list[list[str]]:
        return [[str(name), _value(values[row])] for name, values in self._plain.items()]

    def _name(self, row: int) -> dict[str, Any]:
        return {"row": row + 1, "id": None if self._ids is None else str(self._ids[row])}

    def whole(self, row: int) -> dict[str, Any]:
        return self._name(row) | {
            "texts": [[name, _cut(text, _LENGTH)] for name, text in self._content(row, TEXT)],
            "pictures": _pictures(self._content(row, PICTURE), _PICTURE),
            "features": self._features(row),
        }

    def checks(self, row: int, hide_set: bool) -> dict[str, str]:
        """Cells for the file of answers, by which it shows whether the rows have since moved."""
        own = set_cells(self._sets.mask[[row]], self._sets.classes)[0]
        cells = {name: values[row] for name, (_, values) in self._contents.items()}
        return {"candidates": "" if hide_set else own} | {
            f"text:{name}": cell[: 2 * COMPARED_LENGTH] if isinstance(cell, str) else ""
            for name, cell in cells.items()
        }

    def brief(self, row: int) -> dict[str, Any]:
        texts = [text for _, text in self._content(row, TEXT)]
        pictures = _pictures(self._content(row, PICTURE)[:1], _THUMBNAIL)
        values = [] if pictures else [" ".join(pair) for pair in self._features(row)[:6]]
        return self._name(row) | {
            "text": _cut(" · ".join(texts or values), _EXCERPT),
            "pictures": pictures,
        }


def _cut(text: str, length: int) -> str:
    return text[:length] + "…" * (len(text) > length)


def _value(value: Any) -> str:
    if pd.isna(value):
        return "–"
    return f"{value:.6g}" if isinstance(value, float | np.floating) else _cut(str(value), _EXCERPT)


def _pictures(cells: list[tuple[str, str]], side: int) -> list[str]:
    """As data addresses. Each is encoded anew, so nothing of the file but its pixels gets in."""
    found = []
    for _, path in cells:
        try:
            picture = Pictures([path])[0]
        except (
            OSError,
            OverflowError,
            InputError,
        ):  # Beside embeddings, no one has needed it to be there.
            continue
        picture.thumbnail((side, side))
        picture.save(buffer := io.BytesIO(), "JPEG", quality=78)
        found.append("data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode())
    return found
