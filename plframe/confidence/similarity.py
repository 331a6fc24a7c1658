"""Rows that are alike, by their standardised features and with no label.

As a term of the pool, likeness carries an answer over to similar rows. That is Gaussian process
classification (Rasmussen & Williams, 2006, ch. 3), with the fit's confidence as its prior mean.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances

from plframe.arrays import FloatArray, IntArray
from plframe.confidence.pool import Features
from plframe.runtime import row_blocks
from plframe.space import Space

_MOST_REFERENCE_ROWS = 10_000
_MOST_LANDMARKS = 500
_NEIGHBOURS, _CLUSTERS = 10, 20
_LINEAR_SPREAD = 1.5
_WIDTH = 0.6  # of the kernel, over the mean distance between rows
_SPREAD = 2.0  # in log odds: how far wrong the fit may be throughout a neighbourhood


class Similarity:
    def __init__(self, points: FloatArray) -> None:
        self._points = points
        self._geometry = "cosine" if points.shape[1] > 10 else "euclidean"

    def nearest(self, rows: IntArray, among: IntArray, k: int) -> IntArray:
        """For each of `rows`, the k nearest of `among`, itself left out."""
        found = self.nearest_to(self._points[rows], among, k + 1)
        others_first = np.argsort(found == rows[:, None], axis=1, kind="stable")
        return np.take_along_axis(found, others_first, 1)[:, :-1]

    def nearest_to(self, points: FloatArray, among: IntArray, k: int) -> IntArray:
        among = _sample(among, _MOST_REFERENCE_ROWS)
        space = Space(self._points[among], self._geometry, search="exact")
        blocks = row_blocks(len(points), 2**14)
        return np.concatenate([among[space.neighbors(k, points[b]).indices] for b in blocks])

    def points(self, rows: Any) -> FloatArray:
        return np.asarray(self._points[rows])

    def placed(self, rows: Any) -> FloatArray:
        return self.place(self._points[rows])

    def place(self, points: FloatArray) -> FloatArray:
        if self._geometry == "cosine":
            return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12))
        return np.asarray(points)

    @cached_property
    def smoothed(self) -> Features:
        """Each row with its neighbours' mean, which takes out much that is peculiar to it."""
        rows = np.arange(len(self._points))
        points = self.placed(rows).copy()
        if len(rows) > _NEIGHBOURS:
            points += (
                sum(self.placed(each) for each in self.nearest(rows, rows, _NEIGHBOURS).T)
                / _NEIGHBOURS
            )
        return Features(points / np.sqrt((points**2).sum(axis=1).mean() + 1e-12), _LINEAR_SPREAD)

    @cached_property
    def typical(self) -> IntArray:
        """The row at the centre of each of some clusters, the largest first."""
        rows = _sample(np.arange(len(self._points)), 3_000)
        points = self.placed(rows)
        k = min(_CLUSTERS, len(np.unique(points, axis=0)))
        clusters = KMeans(k, n_init=1, random_state=0).fit(points)
        sizes = np.bincount(clusters.labels_, minlength=k)
        return np.asarray(
            rows[clusters.transform(points).argmin(axis=0)][np.argsort(-sizes, kind="stable")]
        )

    def least_covered(self, rows: IntArray, answered: IntArray, n: int) -> IntArray:
        """Of `rows`, some that are far from the `answered` ones and from each other. Smoothing
        keeps lone outliers from being the farthest."""
        rows, points = rows[:: -(-len(rows) // 3_000)], self.smoothed.values
        own, chosen = points[rows], []
        others = points[_sample(answered, _MOST_LANDMARKS)] if len(answered) else 0 * own[:1]
        gaps = euclidean_distances(own, others).min(axis=1)
        for _ in range(min(n, len(rows))):
            chosen.append(farthest := gaps.argmax())
            gaps = np.minimum(gaps, np.linalg.norm(own - own[farthest], axis=1))
        return np.asarray(rows[chosen])

    def around(
        self, answered: IntArray, width: float = _WIDTH, most: int = _MOST_LANDMARKS
    ) -> "KernelFeatures":
        usual = pdist(self.placed(_sample(np.arange(len(self._points)), 200)))
        bandwidth = width * (float(usual.mean()) if usual.any() else 1.0)
        return KernelFeatures(self, _sample(answered, most), bandwidth)


class KernelFeatures:
    """Nyström features of a Gaussian kernel, made for a few rows at a time."""

    def __init__(self, similarity: Similarity, landmarks: IntArray, bandwidth: float) -> None:
        self._similarity, self._bandwidth = similarity, bandwidth
        self._centres = similarity.placed(landmarks) / bandwidth
        gram = self._kernel(similarity.points(landmarks)).astype(np.float64) + 1e-2 * np.eye(
            len(landmarks)
        )
        self._whitener = linalg.lapack.dtrtri(linalg.cholesky(gram))[0].astype(np.float32)

    def _kernel(self, points: FloatArray) -> FloatArray:
        points, centres = self._similarity.place(points) / self._bandwidth, self._centres
        halves = (points**2).sum(axis=1)[:, None] / 2 + (centres**2).sum(axis=1) / 2
        return np.asarray(np.exp((points @ centres.T - halves).clip(-40, 0)))

    def take(self, rows: Any) -> Features:
        return self.at(self._similarity.points(rows))

    def at(self, points: FloatArray) -> Features:
        return Features((self._kernel(points) @ self._whitener).astype(np.float64), _SPREAD)

    def values(self, rows: Any) -> FloatArray:
        return np.asarray(self._kernel(self._similarity.points(rows)) @ self._whitener)


def _sample(rows: IntArray, most: int) -> IntArray:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
