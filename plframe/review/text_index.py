"""Searching the rows' text and ids. A word is sought among the distinct words, which are few."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from plframe.arrays import BoolArray
from plframe.data import Dataset
from plframe.data.dataset import contents
from plframe.data.media import TEXT

_SEARCHED = 10_000  # characters of each text, as many as the page shows


def _folded(text: str) -> str:
    return text.casefold().encode(errors="replace").decode()


class TextIndex:
    """It is built at the first search."""

    def __init__(self, data: Dataset) -> None:
        self._data = data

    @cached_property
    def _index(self) -> tuple[Any, Any]:
        """The distinct words, and for each the rows that have it."""
        data, n = self._data, self._data.X.shape[0]
        columns = [values for role, values in contents(data).values() if role == TEXT.role]
        columns += [data.columns[name] for name in data.kept if name in data.columns]
        columns.append(np.arange(1, n + 1) if data.ids is None else data.ids)
        cells = (["" if v is None else str(v)[:_SEARCHED] for v in each] for each in columns)
        texts = [_folded(" ".join(row)) for row in zip(*cells, strict=True)]
        split = pc.utf8_split_whitespace(pa.array(texts, pa.large_string()))
        words, rows = pc.list_flatten(split).dictionary_encode(), pc.list_parent_indices(split)
        places = words.indices.to_numpy(), rows.to_numpy()
        shape = len(words.dictionary), n
        return words.dictionary, sparse.csr_array((np.ones(len(rows), bool), places), shape)

    def holding(self, text: str) -> BoolArray:
        """The rows in which every word of the text is part of some word."""
        found = np.ones(self._data.X.shape[0], bool)
        for part in _folded(text).split():
            words, rows_of_word = self._index
            matching = pc.indices_nonzero(pc.match_substring(words, part)).to_numpy()
            has_it = np.zeros_like(found)
            has_it[rows_of_word[matching.astype(np.intp)].indices] = True
            found &= has_it
        return found
