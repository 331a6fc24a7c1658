"""A row's own text, pictures and features, as a reviewer sees them."""

import base64
import re
from collections.abc import Callable
from itertools import islice
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.data import Dataset
from plframe.data.blocks import block_of
from plframe.data.dataset import contents
from plframe.data.identity import places_of
from plframe.data.media import PICTURE, SOUND, TEXT, Medium
from plframe.data.rows import flat
from plframe.io.tables import cell_text
from plframe.runtime.pictures import as_jpeg
from plframe.runtime.sounds import file_of, spectrogram, start_of, to_play

_MOST_FEATURES = 40
_EMBEDDED_SECONDS = 120
_LENGTH, _EXCERPT = 10_000, 240
_PICTURE, _THUMBNAIL = 480, 128  # pixels on the longer side

Address = Callable[[int, int, str, str], str | None]
"""Where a page finds a file: from its row, its place in the row, its path, and the form that is
wanted, which is "large", "small" or "sound"."""


def embedded(row: int, place: int, path: str, form: str) -> str | None:
    if form == "sound":
        kind, encoded = "audio/mpeg", to_play(path, _EMBEDDED_SECONDS)
    else:
        kind, encoded = "image/jpeg", as_jpeg(path, _THUMBNAIL if form == "small" else _PICTURE)
    return f"data:{kind};base64," + base64.b64encode(encoded).decode() if encoded else None


def served(paths: dict[str, str], row: int, place: int, path: str, form: str) -> str:
    """An address on the live page's server, which looks the file up in `paths`."""
    name = f"{form}/{row + 1}-{place}"
    paths[name] = path
    if form == "small":  # It can be enlarged.
        paths[f"large/{row + 1}-{place}"] = path
    return f"files/{name}"


class RowView:
    def __init__(self, data: Dataset, address: Address = embedded) -> None:
        self._ids, self._contents, self._address = data.ids, contents(data), address
        self._places, self._sets = places_of(data)[0], data.candidates
        frame = (
            pd.DataFrame() if sparse.issparse(data.X) else pd.DataFrame(flat(data.X), copy=False)
        )
        plain = [name for name in frame if name not in self._contents and not block_of(name)]
        if len(plain) > _MOST_FEATURES and not isinstance(plain[0], str):
            plain = []  # Embeddings tell a person nothing.
        names = dict.fromkeys(
            [*(n for n in data.kept if n not in self._contents), *plain[:_MOST_FEATURES]]
        )
        self._plain = {
            n: data.columns[n] if n in data.columns else frame[n].to_numpy() for n in names
        }

    def _content(self, row: int, wanted: Medium) -> list[tuple[str, str]]:
        cells = [
            (n, values[row]) for n, (role, values) in self._contents.items() if role == wanted.role
        ]
        present = [(name, cell) for name, cell in cells if isinstance(cell, str)]
        if wanted.in_files:  # A file that is also the row's id is shown once.
            return list({cell: (name, cell) for name, cell in present}.values())
        return present

    def _features(self, row: int, most: int | None = None) -> list[list[str]]:
        return [
            [str(name), _value(values[row])] for name, values in islice(self._plain.items(), most)
        ]

    @property
    def has_files(self) -> bool:
        return any(role != TEXT.role for role, _ in self._contents.values())

    def _name(self, row: int) -> dict[str, Any]:
        name = None if self._ids is None else str(self._ids[row])
        given = [] if self._sets is None else self._sets.classes[self._sets.mask[row]].tolist()
        tells = name is not None and len(given) == 1 and _holds_class(name, str(given[0]))
        return {"row": int(self._places[row]) + 1, "id": name, "idTellsLabel": tells}

    def _pictures(self, row: int, small: bool) -> list[dict[str, Any]]:
        paths = [path for _, path in self._content(row, PICTURE)][: 1 if small else None]
        return [
            {
                "name": PurePath(path).name,
                "src": self._address(row, place, path, "small" if small else "large"),
            }
            for place, path in enumerate(paths)
        ]

    def whole(self, row: int) -> dict[str, Any]:
        return self._name(row) | {
            "texts": [[name, _cut(text, _LENGTH)] for name, text in self._content(row, TEXT)],
            "pictures": self._pictures(row, small=False),
            "sounds": [
                {
                    "name": PurePath(file_of(cell)).name,
                    "src": self._address(row, place, cell, "sound"),
                    "start": start_of(cell),
                    "spectrogram": spectrogram(cell),
                }
                for place, (_, cell) in enumerate(self._content(row, SOUND))
            ],
            "features": self._features(row),
        }

    def brief(self, row: int) -> dict[str, Any]:
        texts, pictures = (
            [text for _, text in self._content(row, TEXT)],
            self._pictures(row, small=True),
        )
        clips = [cell for _, cell in self._content(row, SOUND)][:1]
        values = [] if pictures or texts else [" ".join(pair) for pair in self._features(row, 6)]
        return self._name(row) | {
            "text": _cut(" · ".join(texts or values), _EXCERPT),
            "pictures": pictures,
            "sounds": [
                {"name": PurePath(file_of(cell)).name, "src": self._address(row, 0, cell, "sound")}
                for cell in clips
            ],
        }


def _holds_class(row_id: str, name: str) -> bool:
    """As `cat/12.jpg` and `Cat_12` do. An audit must not show such an id."""
    if name.isdecimal():
        return name in row_id.split("/")[:-1]
    letter = r"[^\W\d_]"
    return bool(re.search(f"(?<!{letter}){re.escape(name)}(?!{letter})", row_id, re.IGNORECASE))


def _cut(text: str, length: int) -> str:
    return text[:length] + ("…" if len(text) > length else "")


def _value(value: Any) -> str:
    if isinstance(value, np.floating):
        value = float(str(value))  # A float32 has fewer digits than its float64 would show.
    return "–" if pd.isna(value) or value == "" else _cut(cell_text(value), _EXCERPT)
