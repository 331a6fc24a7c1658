"""Telling text and pictures from categories, and naming the block of columns that each becomes."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from plframe.runtime import sounds
from plframe.runtime.pictures import SUFFIXES

_BLOCK = re.compile(r"(.*) ⟨\d+(?: of ([\d×]+))?⟩|(embedding) \d+", re.DOTALL)
ARRAY = "array"
"""The block that an X with more than two dimensions becomes."""
# Scripts without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(r"[^\W\d_]{2,}\S*")


def block_names(name: str, width: int, shape: tuple[int, ...] = ()) -> list[str]:
    """The columns of pixels also say which `shape` they make, so that no fold can lose it."""
    whole = " of " + "×".join(map(str, shape)) if shape else ""
    return [f"{name} ⟨{index}{whole}⟩" for index in range(width)]


def shape_of(columns: Sequence[Any] | None) -> tuple[int, ...] | None:
    """If these columns are one picture's pixels and no more, its shape."""
    first = columns[0] if columns is not None and len(columns) else None
    found = _BLOCK.fullmatch(first) if isinstance(first, str) else None
    if not (found and found[2] and columns is not None):
        return None
    shape = tuple(map(int, found[2].split("×")))
    return shape if math.prod(shape) == len(columns) else None


def block_of(column: Any) -> str | None:
    """The encoded column, or the embeddings, that this column is a part of."""
    found = _BLOCK.fullmatch(column) if isinstance(column, str) else None
    return found and (found[1] or found[3])


def is_prose(cells: Iterable[Any]) -> bool:
    """Whether the cells mostly differ, and hold three words or more on average."""
    texts = [cell for cell in cells if isinstance(cell, str) and cell.strip()]
    sample = texts[:: len(texts) // 1000 + 1]
    words = sum(len(_WORD.findall(text)) + len(_UNSPACED.findall(text)) / 2 for text in sample)
    varied = len(set(texts)) > min(len(texts) / 2, 200)
    return (
        varied
        and words >= 3 * len(sample) > 0
        and not (are_picture_paths(sample) or are_sound_paths(sample))
    )


def are_sound_paths(cells: Iterable[Any]) -> bool:
    return are_picture_paths(
        (sounds.file_of(c) if isinstance(c, str) else c for c in cells), sounds.SUFFIXES
    )


def are_picture_paths(cells: Iterable[Any], suffixes: tuple[str, ...] = SUFFIXES) -> bool:
    paths = [str(cell).strip().lower() for cell in cells if isinstance(cell, str | os.PathLike)]
    return 2 * sum(path.endswith(suffixes) for path in paths) > sum(map(bool, paths))
