"""Which sets are likely to miss the truth.

A model that did not see a row often points outside its set, and is then usually wrong itself. So
its word is weighed against how often sets really miss, which shows in the rows where it and the
row's neighbours are surest.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.similarity import Similarity
from plframe.confidence.widening import best_outsider

_NEIGHBOURS = 10
_LEAST_MISS_RATE = 0.01
_FIRM = 5.0  # One other class is likelier than not, and this many times likelier than the set.


class Misses:
    """What the rows of a fit show of sets that miss. Each row then gets its chance of a wrong label
    because its set misses the truth; and a class if the set firmly does, else -1."""

    def __init__(
        self,
        similarity: Similarity,
        mask: BoolArray,
        confidence: FloatArray,
        held_out: FloatArray,
    ) -> None:
        rows = np.arange(len(mask))
        self._similarity, self._rows, self._confidence = similarity, rows, confidence
        nearby = self._mean_of(similarity.nearest(rows, rows, _NEIGHBOURS), held_out)
        places, best = np.arange(len(rows)), held_out.argmax(axis=1)
        sureness = held_out[places, best] * nearby[places, best]
        self._rate, self._shares = _miss_rate(mask, best, sureness), confidence.mean(axis=0)
        self._usual = mask.mean(axis=0).clip(1e-9, 1 - 1e-9)
        # Where the classes lie well apart, the model's word needs no more support.
        self._apart = np.quantile(sureness, 0.25) > 0.6
        chance, outsider, flagged, stark = self._weighed(mask, held_out, nearby)
        # A lone mistake does not raise the rate, so the starkest few are flagged in any case.
        most = len(rows) // 200 + 1
        starkest = places[stark][np.argsort(-chance[stark], kind="stable")[:most]]
        flagged[starkest] = True
        self._stark_chance = chance[starkest[-1]] if len(starkest) == most else 0.0
        self.of_fit = _verdict(chance, outsider, flagged, mask, confidence)

    def of_others(
        self,
        points: Callable[[IntArray], FloatArray],
        mask: BoolArray,
        confidence: FloatArray,
        proba: FloatArray,
    ) -> tuple[FloatArray, IntArray]:
        """For rows outside the fit. Neighbours are sought only where the model doubts the set."""
        chances, outside = np.zeros(len(mask)), np.full(len(mask), -1)
        if len(rows := np.flatnonzero((proba * mask).sum(axis=1) < 0.5)):
            neighbours = self._similarity.nearest_to(points(rows), self._rows, _NEIGHBOURS)
            nearby = self._mean_of(neighbours, proba[rows])
            chance, outsider, flagged, stark = self._weighed(mask[rows], proba[rows], nearby)
            flagged |= stark & (chance >= self._stark_chance)
            found = _verdict(chance, outsider, flagged, mask[rows], confidence[rows])
            chances[rows], outside[rows] = found
        return chances, outside

    def _mean_of(self, neighbours: IntArray, otherwise: FloatArray) -> FloatArray:
        columns = neighbours.T
        total: Any = sum(self._confidence[column] for column in columns)
        return total / len(columns) if neighbours.size else otherwise

    def _weighed(
        self, mask: BoolArray, held_out: FloatArray, nearby: FloatArray
    ) -> tuple[FloatArray, IntArray, BoolArray, BoolArray]:
        """The chance of a miss, the likeliest outsider, and whether the miss is sure, or stark."""
        rate, shares = self._rate, self._shares
        # Both views learnt from the sets that miss, and leave room for them. That is taken back.
        proba = ((held_out + nearby) / 2 - 2 * rate * shares).clip(0) + 0.02 * shares
        # A set that misses is taken to be like any other row's.
        holds = (1 - rate) * (proba * mask) @ (1 / self._usual)
        lacks = rate * (proba * ~mask) @ (1 / (1 - self._usual))
        chance = lacks / (holds + lacks).clip(1e-300)
        outsider, share = best_outsider(held_out, mask)
        inside, support = (held_out * mask).sum(axis=1), (nearby * mask).sum(axis=1)
        firm = (share > 0.5) & (share > _FIRM * inside)
        firm &= nearby[np.arange(len(mask)), outsider] > 0.7
        flagged = firm & ((chance > 0.6) | (self._apart and rate > 2 * _LEAST_MISS_RATE))
        stark = firm & (self._apart | ((inside < 0.02) & (support < 0.02)))
        return chance, outsider, flagged, stark


def _verdict(
    chance: FloatArray,
    outsider: IntArray,
    flagged: BoolArray,
    mask: BoolArray,
    confidence: FloatArray,
) -> tuple[FloatArray, IntArray]:
    chance = np.where(chance > 0.2, chance, 1e-7 * chance)  # A small one only breaks ties.
    chance = np.where(flagged, np.maximum(chance, 0.6), chance)
    stays = mask[np.arange(len(mask)), confidence.argmax(axis=1)]
    return chance * stays, np.where(flagged, outsider, -1)


def _miss_rate(mask: BoolArray, best: IntArray, sureness: FloatArray) -> float:
    """How often the surest predictions fall outside, less a standard error."""
    if not len(rows := np.flatnonzero(~mask.all(axis=1))):
        return _LEAST_MISS_RATE
    best, sureness = best[rows], sureness[rows]
    # With some slack, since a set that misses makes its own neighbours a little less sure.
    surest = np.flatnonzero(sureness >= 0.85 * np.quantile(sureness, 0.9))
    rate = 1 - mask[rows, best][surest].mean()
    return float(np.clip(rate - np.sqrt(rate * (1 - rate) / len(surest)), _LEAST_MISS_RATE, 0.5))
