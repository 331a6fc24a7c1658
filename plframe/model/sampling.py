"""Choosing the rows to fit on, where there are too many."""

from numbers import Integral
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, IntArray
from plframe.data import CandidateSets
from plframe.errors import InputError, note

FEWEST_ROWS = 10
_ROWS_A_CLASS = 50


def checked_size(size: Any) -> int:
    if not isinstance(size, Integral) or int(size) < FEWEST_ROWS:
        raise InputError(f"The rows to fit on must be {FEWEST_ROWS} or more, not {size!r}.")
    return int(size)


class Sampler:
    """A random sample of rows that come in blocks. It is the same for any blocks.

    Labelled rows go first. So that no class is lost, the sample keeps up to 50 rows that name each
    class, as long as those take up no more than half of it.
    """

    def __init__(self, size: Any, seed: int) -> None:
        self.size, self.n_rows = checked_size(size), 0
        self._rng = np.random.default_rng([seed, 0xF17])
        self._drawn = np.empty(0, [("key", float), ("row", np.intp)])
        self._of_class: dict[Any, Any] = {}

    def add(self, classes: list[Any], named: BoolArray) -> None:
        """The next rows, by which of the `classes` each one names."""
        block = np.empty(len(named), self._drawn.dtype)
        block["key"] = self._rng.random(len(named)) + ~named.any(axis=1)
        block["row"] = self.n_rows + np.arange(len(named))
        self.n_rows += len(named)
        self._drawn = _first(np.r_[self._drawn, block], self.size)
        for name, rows in zip(classes, named.T, strict=True):
            earlier = self._of_class.get(name, block[:0])
            self._of_class[name] = _first(np.r_[earlier, block[rows]], _ROWS_A_CLASS)

    def rows(self) -> IntArray:
        each = max(self.size // (2 * len(self._of_class) or 1), 1)
        kept = (_first(rows, each) for rows in self._of_class.values())
        sure = np.unique(np.concatenate([self._drawn[:0], *kept])["row"])
        others = self._drawn[~np.isin(self._drawn["row"], sure)]
        return np.union1d(sure, _first(others, max(self.size - len(sure), 0))["row"])


def _first(drawn: Any, n: int) -> Any:
    return drawn if len(drawn) <= n else drawn[np.argpartition(drawn["key"], n)[:n]]


def sample_rows(sets: CandidateSets, size: int | None, seed: int) -> BoolArray | None:
    """Which rows to fit on, or None for all."""
    if size is None or (sampler := Sampler(size, seed)).size >= len(sets):
        return None
    named = sets.mask & ~sets.mask.all(axis=1, keepdims=True)
    sampler.add(sets.classes.tolist(), named)
    return np.isin(np.arange(len(sets)), sampler.rows())


def tell_sample(n: int, total: int) -> None:
    wording = "Fitted on a sample of {n:,} of the {total:,} rows, which keeps the rare classes."
    note("sampled", wording, n=n, total=total)
