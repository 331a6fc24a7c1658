"""Rows that are alike, by their standardised features and with no label.

As a term of the pool, likeness carries an answer over to similar rows. That is Gaussian process
classification (Rasmussen & Williams, 2006, ch. 3), with the fit's confidence as its prior mean.
"""

from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import pdist

from plframe.arrays import FloatArray, IntArray
from plframe.confidence.pool import Features
from plframe.runtime import row_blocks
from plframe.space import Space

_MOST_REFERENCE_ROWS = 10_000
_MOST_LANDMARKS = 500
_WIDTH = 0.6  # of the kernel, over the mean distance between rows
_SPREAD = 2.0  # in log odds: how far wrong the fit may be throughout a neighbourhood


class Similarity:
    def __init__(self, points: FloatArray) -> None:
        self._points = points
        self._geometry = "cosine" if points.shape[1] > 10 else "euclidean"

    def nearest(self, rows: IntArray, among: IntArray, k: int) -> IntArray:
        """For each of `rows`, the k nearest of `among`, itself left out."""
        among, parts = _sample(among, _MOST_REFERENCE_ROWS), []
        space = Space(self._points[among], self._geometry, search="exact")
        for block in row_blocks(len(rows), 2**14):
            found = among[space.neighbors(k + 1, self._points[rows[block]]).indices]
            others_first = np.argsort(found == rows[block, None], axis=1, kind="stable")
            parts.append(np.take_along_axis(found, others_first, 1)[:, :-1])
        return np.concatenate(parts)

    def placed(self, rows: Any) -> FloatArray:
        points = self._points[rows]
        if self._geometry == "cosine":
            return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12))
        return np.asarray(points)

    def around(self, answered: IntArray) -> "KernelFeatures":
        usual = pdist(self.placed(_sample(np.arange(len(self._points)), 200)))
        bandwidth = _WIDTH * (float(usual.mean()) if usual.any() else 1.0)
        return KernelFeatures(self, _sample(answered, _MOST_LANDMARKS), bandwidth)


class KernelFeatures:
    """Nyström features of a Gaussian kernel, made for a few rows at a time."""

    def __init__(self, similarity: Similarity, landmarks: IntArray, bandwidth: float) -> None:
        self._similarity, self._bandwidth = similarity, bandwidth
        self._centres = similarity.placed(landmarks) / bandwidth
        gram = self._kernel(landmarks).astype(np.float64) + 1e-2 * np.eye(len(landmarks))
        self._whitener = linalg.lapack.dtrtri(linalg.cholesky(gram))[0].astype(np.float32)

    def _kernel(self, rows: Any) -> FloatArray:
        points, centres = self._similarity.placed(rows) / self._bandwidth, self._centres
        halves = (points**2).sum(axis=1)[:, None] / 2 + (centres**2).sum(axis=1) / 2
        return np.asarray(np.exp((points @ centres.T - halves).clip(-40, 0)))

    def take(self, rows: Any) -> Features:
        return Features((self._kernel(rows) @ self._whitener).astype(np.float64), _SPREAD)


def _sample(rows: IntArray, most: int) -> IntArray:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
