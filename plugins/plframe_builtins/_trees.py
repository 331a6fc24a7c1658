"""Extremely randomised trees on confidence, kept as plain arrays.

Geurts, Ernst & Wehenkel (2006). Extremely randomized trees. Machine Learning 63(1).

Each tree draws one label for each row from the row's confidence. Over a forest that equals
training on the confidence itself, at the cost of ordinary classification trees.
"""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier

from plframe import FloatArray, IntArray, row_blocks

_ROWS_FOR_FULL_DEPTH = 25_000


class Grower:
    def __init__(
        self, points: FloatArray, confidence: FloatArray, share: float, limit: int | None
    ) -> None:
        d = points.shape[1]
        self.points, self._max_features = points, min(max(int(share * d), 1), limit or d)
        self._cells = np.flatnonzero(confidence > 0)
        self._q = confidence.shape[1]
        self._running = confidence.take(self._cells).cumsum()
        self._ends = np.count_nonzero(confidence, axis=1).cumsum()

    def grow(self, seed: Any, share: float = 1.0) -> tuple[Any, FloatArray, IntArray]:
        """A tree on a random share of the rows, each node's class, and the rows left out."""
        rng, n = np.random.default_rng(seed), len(self.points)
        drawn = np.searchsorted(self._running, np.arange(n) + rng.random(n))
        drawn = drawn.clip(np.append(0, self._ends[:-1]), self._ends - 1)
        labels = self._cells[drawn] % self._q
        order, cut = rng.permutation(n), max(round(share * n), 1)
        used = np.sort(order[:cut])
        tree = ExtraTreeClassifier(
            max_features=self._max_features,
            # On large data, leaves grow with the rows, which keeps the model's size bounded.
            min_samples_split=max(2, 2 * cut // _ROWS_FOR_FULL_DEPTH),
            random_state=int(rng.integers(2**31)),
        )
        points, labels = self.points if cut == n else self.points[used], labels[used]
        # scikit-learn warns of a regression problem if there are under two rows a class.
        # Each row twice grows the same tree.
        rows = np.arange(cut).repeat(2) if cut < 2 * self._q else slice(None)
        with config_context(skip_parameter_validation=True):
            tree.fit(points[rows], labels[rows], check_input=False)
        # A leaf votes for the label of one of its rows, at random if they differ.
        shuffled = rng.permutation(cut)
        votes = np.zeros(tree.tree_.node_count, dtype=np.int16)
        votes[tree.tree_.apply(points)[shuffled]] = labels[shuffled]
        return tree.tree_, votes, order[cut:]


def tree_frame(points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each feature's least value and range. The trees use float32 and ignore gaps below 1e-7."""
    low = points.min(axis=0).astype(np.float64)
    span = points.max(axis=0) - low
    return low, np.where(span > 1e-200, span, 1.0)


def in_frame(points: FloatArray, low: FloatArray, span: FloatArray) -> FloatArray:
    framed = np.empty(points.shape, dtype=np.float32)
    for block in row_blocks(len(points), 4096):
        framed[block] = ((points[block] - low) / span).clip(-1, 2)
    return framed
