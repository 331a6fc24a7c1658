"""Rows that are alike, by their standardised features and with no label.

As a term of the pool, likeness carries an answer over to similar rows. That is Gaussian process
classification (Rasmussen & Williams, 2006, ch. 3), with the fit's confidence as its prior mean.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import linalg

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.pool import FeatureTerm
from plframe.runtime import row_blocks
from plframe.space import Space

_MOST_REFERENCE_ROWS = 10_000
_MOST_EXPLORED_ROWS = 3_000
_MOST_LANDMARKS = 500
_MOST_EUCLIDEAN_FEATURES = 10
_NEIGHBOURS, _CLUSTERS = 10, 20
_LINEAR_SPREAD = 1.5
_WIDTH = 0.6  # of the kernel, over the usual distance between rows
_SPREAD = 2.0  # in log odds: how far wrong the fit may be throughout a neighbourhood


class Similarity:
    """`make_points` gives the standardised features. It is called when they are first needed."""

    def __init__(self, make_points: Callable[[], FloatArray]) -> None:
        self._make_points = make_points

    @cached_property
    def points(self) -> FloatArray:
        return self._make_points()

    def nearest(self, rows: IntArray, among: IntArray, k: int) -> IntArray:
        """For each of `rows`, the k nearest of `among`, itself left out."""
        found = self.nearest_to(self.points[rows], among, k + 1)
        others_first = np.argsort(found == rows[:, None], axis=1, kind="stable")
        return np.take_along_axis(found, others_first, 1)[:, :-1]

    def nearest_to(self, points: FloatArray, among: IntArray, k: int) -> IntArray:
        among = _sample(among, _MOST_REFERENCE_ROWS)
        geometry = "cosine" if _is_wide(points) else "euclidean"
        space = Space(self.points[among], geometry, search="exact")
        blocks = row_blocks(len(points), 2**14)
        return np.concatenate([among[space.neighbors(k, points[b]).indices] for b in blocks])

    def by_likeness(self, row: int) -> IntArray:
        """All the rows, from this one to the one that is least like it."""
        products = self.points @ self.points[row]
        if _is_wide(self.points):
            return np.argsort(-products / self._lengths.clip(1e-12))
        return np.argsort(self._lengths**2 - 2 * products)

    @cached_property
    def _lengths(self) -> FloatArray:
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", self.points, self.points)))

    @cached_property
    def smoothed(self) -> FeatureTerm:
        """Each row with its neighbours' mean, which takes out much that is peculiar to it."""
        rows = np.arange(len(self.points))
        own = _placed(self.points)
        points = own.copy()
        if len(rows) > _NEIGHBOURS:
            points += (
                sum(own[each] for each in self.nearest(rows, rows, _NEIGHBOURS).T) / _NEIGHBOURS
            )
        return FeatureTerm(points / np.sqrt((points**2).sum(axis=1).mean() + 1e-12), _LINEAR_SPREAD)

    @cached_property
    def typical(self) -> IntArray:
        """The row at the centre of each of some clusters, the largest first."""
        from sklearn.cluster import KMeans

        rows = _sample(np.arange(len(self.points)), _MOST_EXPLORED_ROWS)
        points = _placed(self.points[rows])
        k = min(_CLUSTERS, len(np.unique(points, axis=0)))
        clusters = KMeans(k, n_init=1, random_state=0).fit(points)
        centres = rows[clusters.transform(points).argmin(axis=0)]
        sizes = np.bincount(clusters.labels_, minlength=k)
        return np.asarray(centres[np.argsort(-sizes, kind="stable")])

    def least_covered(self, rows: IntArray, answered: IntArray, n: int) -> IntArray:
        """Of `rows`, some that are far from the `answered` ones and from each other. Smoothing
        keeps lone outliers from being the farthest."""
        from sklearn.metrics import euclidean_distances

        rows, points = rows[:: math.ceil(len(rows) / _MOST_EXPLORED_ROWS)], self.smoothed.values
        own, chosen = points[rows], []
        others = points[_sample(answered, _MOST_LANDMARKS)] if len(answered) else 0 * own[:1]
        gaps = euclidean_distances(own, others).min(axis=1)
        for _ in range(min(n, len(rows))):
            farthest = gaps.argmax()
            chosen.append(farthest)
            gaps = np.minimum(gaps, np.linalg.norm(own - own[farthest], axis=1))
        return np.asarray(rows[chosen])

    def kernel_around(
        self, rows: IntArray, among: BoolArray, width: float = _WIDTH, most: int = _MOST_LANDMARKS
    ) -> "GaussianKernel":
        """With up to `most` of `rows` as landmarks. The rows `among` set the usual distance."""
        some = np.flatnonzero(among)
        usual = _placed(self.points[some[:: math.ceil(len(some) / _MOST_EXPLORED_ROWS)]])
        distance = math.sqrt(2) * float(np.linalg.norm(usual - usual.mean(axis=0), axis=1).mean())
        return GaussianKernel(self.points[_sample(rows, most)], width * (distance or 1.0))


class GaussianKernel:
    """Its Nyström features, made for a few rows at a time."""

    def __init__(self, landmarks: FloatArray, bandwidth: float) -> None:
        self._bandwidth = bandwidth
        self._centres = _placed(landmarks) / bandwidth
        gram = self._kernel(landmarks).astype(np.float64) + 1e-2 * np.eye(len(landmarks))
        self._whitener = linalg.lapack.dtrtri(linalg.cholesky(gram))[0].astype(np.float32)

    def _kernel(self, points: FloatArray) -> FloatArray:
        points, centres = _placed(points) / self._bandwidth, self._centres
        halves = (points**2).sum(axis=1)[:, None] / 2 + (centres**2).sum(axis=1) / 2
        return np.asarray(np.exp((points @ centres.T - halves).clip(-40, 0)))

    def features(self, points: FloatArray) -> FloatArray:
        return np.asarray(self._kernel(points) @ self._whitener)

    def term(self, points: FloatArray) -> FeatureTerm:
        return FeatureTerm(self.features(points).astype(np.float64), _SPREAD)


def _is_wide(points: FloatArray) -> bool:
    """Many features are compared by their angle, and few by their distance."""
    return bool(points.shape[1] > _MOST_EUCLIDEAN_FEATURES)


def _placed(points: FloatArray) -> FloatArray:
    """Where plain distances compare them rightly."""
    if _is_wide(points):
        return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12))
    return points


def _sample(rows: IntArray, most: int) -> IntArray:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
