"""Which sets are likely to miss the truth.

A model that did not see a row often points outside its set, and is then usually wrong itself. So
its word is weighed against how often sets really miss, which shows in the rows where it and the
row's neighbours are surest.
"""

from typing import Any

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.similarity import Similarity
from plframe.confidence.widening import best_outsider

_NEIGHBOURS = 10
_LEAST_MISS_RATE = 0.01
_FIRM = 5.0  # One other class is likelier than not, and this many times likelier than the set.


def misses(
    similarity: Similarity, mask: BoolArray, confidence: FloatArray, held_out: FloatArray
) -> tuple[FloatArray, IntArray]:
    """Each row's chance of a wrong label because its set misses the truth; and a class if the set
    firmly does, else -1."""
    rows = np.arange(len(mask))
    neighbours = similarity.nearest(rows, rows, _NEIGHBOURS)
    nearby: Any = sum(confidence[column] for column in neighbours.T) / max(neighbours.shape[1], 1)
    nearby = nearby if neighbours.size else held_out
    best = held_out.argmax(axis=1)
    sureness = held_out[rows, best] * nearby[rows, best]
    rate, usual = _miss_rate(mask, best, sureness), mask.mean(axis=0).clip(1e-9, 1 - 1e-9)
    # Both views learnt from the sets that miss, and leave room for them. That is taken back.
    shares = confidence.mean(axis=0)
    proba = ((held_out + nearby) / 2 - 2 * rate * shares).clip(0) + 0.02 * shares
    # A set that misses is taken to be like any other row's.
    holds = (1 - rate) * (proba * mask) @ (1 / usual)
    lacks = rate * (proba * ~mask) @ (1 / (1 - usual))
    chance = lacks / (holds + lacks).clip(1e-300)
    outsider, share = best_outsider(held_out, mask)
    inside, support = (held_out * mask).sum(axis=1), (nearby * mask).sum(axis=1)
    firm = (share > 0.5) & (share > _FIRM * inside)
    # Where the classes lie well apart, the model's word needs no more support.
    apart, firm = np.quantile(sureness, 0.25) > 0.6, firm & (nearby[rows, outsider] > 0.7)
    flagged = firm & ((chance > 0.6) | (apart and rate > 2 * _LEAST_MISS_RATE))
    # A lone mistake does not raise the rate, so the starkest few are flagged in any case.
    stark = np.flatnonzero(firm & (apart | ((inside < 0.02) & (support < 0.02))))
    flagged[stark[np.argsort(-chance[stark], kind="stable")[: len(rows) // 200 + 1]]] = True
    chance = np.where(chance > 0.2, chance, 1e-7 * chance)  # A small one only breaks ties.
    chance = np.where(flagged, np.maximum(chance, 0.6), chance)
    return chance * mask[rows, confidence.argmax(axis=1)], np.where(flagged, outsider, -1)


def _miss_rate(mask: BoolArray, best: IntArray, sureness: FloatArray) -> float:
    """How often the surest predictions fall outside, less a standard error."""
    if not len(rows := np.flatnonzero(~mask.all(axis=1))):
        return _LEAST_MISS_RATE
    best, sureness = best[rows], sureness[rows]
    # With some slack, since a set that misses makes its own neighbours a little less sure.
    surest = np.flatnonzero(sureness >= 0.85 * np.quantile(sureness, 0.9))
    rate = 1 - mask[rows, best][surest].mean()
    return float(np.clip(rate - np.sqrt(rate * (1 - rate) / len(surest)), _LEAST_MISS_RATE, 0.5))
