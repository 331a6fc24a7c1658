"""Telling text and pictures from categories, and naming the block of columns that each becomes."""

import os
import re
from collections.abc import Iterable
from typing import Any

from plframe.runtime import sounds
from plframe.runtime.pictures import SUFFIXES

_BLOCK = re.compile(r"(.*) ⟨\d+⟩|(embedding) \d+", re.DOTALL)
# Scripts without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(r"[^\W\d_]{2,}\S*")


def block_names(name: str, width: int) -> list[str]:
    return [f"{name} ⟨{index}⟩" for index in range(width)]


def block_of(column: Any) -> str | None:
    """The encoded column, or the embeddings, that this column is a part of."""
    found = _BLOCK.fullmatch(column) if isinstance(column, str) else None
    return found and (found[1] or found[2])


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
