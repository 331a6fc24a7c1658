"""The queue where there are no labels: varied rows first, then doubtful ones and rare classes."""

import numpy as np

from plframe.arrays import IntArray
from plframe.confidence.pooled import PooledConfidence

_FIRST_ANSWERS = 20
_FEW = 5  # answers. While a class has fewer, it is sought out, and so are classes not yet seen.
_MOST_SOUGHT = 12


def knows_enough(pooled: PooledConfidence) -> bool:
    """False while the labels rest on nothing but a few answers."""
    return not pooled.fit.from_nothing or pooled.given.given.sum() >= _FIRST_ANSWERS


def exploring_order(pooled: PooledConfidence, rows: IntArray) -> IntArray:
    """Of these open rows."""
    similarity, answered = pooled.fit.similarity, np.flatnonzero(pooled.answers.given)
    confidence = pooled.confidence[rows]
    if similarity is None or not len(rows) or confidence.shape[1] < 2:
        return rows
    top = np.partition(confidence, -2, axis=1)[:, -2:]
    # With nothing known the margins are all 0, and the order is then a random one.
    chance = np.random.default_rng(0).random(len(pooled.confidence))[rows]
    order = rows[np.lexsort((chance, top[:, 1] - top[:, 0]))].tolist()
    counts = pooled.confidence[pooled.answers.settled].sum(axis=0)
    sought = [*similarity.least_covered(rows, answered, _MOST_SOUGHT)]
    if rare := np.flatnonzero((counts > 0) & (counts < _FEW)).tolist():
        likeliest = np.argsort(-confidence[:, rare], axis=0)[:_MOST_SOUGHT].ravel()
        sought = [row for pair in zip(rows[likeliest], sought, strict=False) for row in pair]
    every = 1 if np.count_nonzero(counts) < 2 else 3 if counts.min() < _FEW else 25
    for place, row in enumerate(sought):
        order.insert(-len(answered) % every + place * every, int(row))
    if len(answered) < _FIRST_ANSWERS:
        order[:0] = similarity.typical[np.isin(similarity.typical, rows)].tolist()
    return np.array([*dict.fromkeys(order)], np.intp)
