"""Telling whether a path still leads to the same picture or sound.

A file's name may pass to another file, as when photographs are numbered anew. Its bytes are too
strict a test, since a picture that is shrunk or saved again is still that picture. So a *sketch*
has both: a hash of the file's start, which settles the usual case without decoding it, and the
medium's coarse `outline`, one hexadecimal digit for each value.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from plframe.data.media import MEDIA
from plframe.errors import PlframeError
from plframe.runtime.sounds import file_of

_HASH_LENGTH = 6
_HASHED_BYTES = 2**16

Cell = tuple[str, str]
"""A medium's role, and a path."""


def sketch_of(cell: Cell) -> str | None:
    """None if the file cannot be read."""
    start = _hash(cell)
    outline = start and _outline(cell, start)
    return f"{start}{outline}" if outline else None


def is_among(sketch: str, cells: Sequence[Cell]) -> bool:
    """Whether one of these files may be the one that was sketched. Any that is unreadable may."""
    then = sketch[_HASH_LENGTH:]
    for cell in cells:
        start = _hash(cell)
        if start in (None, sketch[:_HASH_LENGTH]) or not (now := _outline(cell, start)):
            return True
        if all(abs(int(a, 16) - int(b, 16)) <= 1 for a, b in zip(then, now, strict=False)):
            return True
    return False


def _hash(cell: Cell) -> str | None:
    path = Path(file_of(cell[1]))
    if not path.is_file():
        return None
    try:
        with path.open("rb") as stream:
            content = stream.read(_HASHED_BYTES) + str(path.stat().st_size).encode()
    except OSError:
        return None
    return hashlib.blake2b(content).hexdigest()[:_HASH_LENGTH]


@lru_cache(2**16)
def _outline(cell: Cell, _: str) -> str | None:
    role, path = cell
    try:
        values = MEDIA[role].outline(path)
    except PlframeError:
        return None
    return "".join(f"{level:x}" for level in np.round(15 * values).astype(int).tolist())
