"""Exact neighbours at float32 speed.

A float32 matrix product gives a *lower bound* on every distance. Whatever that bound cannot rule
out is measured again in float64, from differences, so the answer is the float64 one.
"""

import math
from functools import cached_property

import numpy as np

from plframe.arrays import FloatArray, IntArray
from plframe.runtime import row_blocks
from plframe.space.geometry import Coordinates, squared_lengths

_FAR = np.float32(1e38)


class ExactSearch:
    def __init__(self, coordinates: Coordinates) -> None:
        self._coordinates = coordinates
        n, d = coordinates.n_rows, coordinates.width
        # Scores of up to 32 MB are recycled by the allocator; larger ones are mapped afresh.
        self.block_size = int(np.clip(8_000_000 // n, 48, 256))
        self.order = np.arange(n)
        self._thinned: dict[int, tuple[IntArray, IntArray, ExactSearch] | None] = {}
        # Centring keeps a large offset from using up float32's digits.
        self._centre = np.median(coordinates[:: max(n // 256, 1)], axis=0)
        reach = max(np.abs(coordinates[b] - self._centre).max() for b in coordinates.blocks())
        self._unit = 2.0 ** np.frexp(reach)[1]
        # The product's rounding error is at most this share of |query|² + |point|².
        self._error = (d + 4) * float(np.finfo(np.float32).eps)
        # Columns [y, |y|²], padded so that they fall into groups of any power of two up to 64.
        self._table = np.zeros((d + 1, math.ceil(n / 64) * 64), dtype=np.float32)
        self._table[d, n:] = _FAR
        for block in coordinates.blocks():
            rows = (coordinates[block] - self._centre) / self._unit
            self._table[:d, block] = rows.T
            self._table[d, block] = squared_lengths(rows) * (1 - self._error)

    def query(
        self, queries: FloatArray, k: int, own: IntArray | None
    ) -> tuple[IntArray, FloatArray]:
        """The k nearest rows to each query, leaving out the row that `own` names for it."""
        if not (thinned := self._thinned.get(k)):
            owners, others = self._shortlist(queries, k, own)
            if len(others) <= 8 * (k + 8) * len(queries):
                return nearest_among(self._coordinates, queries, owners, others, k)
            if k not in self._thinned:
                self._thinned[k] = self._without_ties(k)
        if thinned := self._thinned[k]:
            rows, places, search = thinned
            found, distances = search.query(queries, k, None if own is None else places[own])
            return rows[found], distances
        useful = self._earlier_copies[others] <= k
        owners, others = owners[useful], others[useful]
        return nearest_among(self._coordinates, queries, owners, others, k)

    def _without_ties(self, k: int) -> tuple[IntArray, IntArray, "ExactSearch"] | None:
        """The rows that can be neighbours, each row's place among them or -1, and their search."""
        rows, n = np.flatnonzero(self._earlier_copies <= k), self._coordinates.n_rows
        if len(rows) > 0.9 * n:
            return None
        places = np.full(n, -1)
        places[rows] = np.arange(len(rows))
        return rows, places, ExactSearch(Coordinates(self._coordinates[rows], "euclidean"))

    def _shortlist(
        self, queries: FloatArray, k: int, own: IntArray | None
    ) -> tuple[IntArray, IntArray]:
        m, n = len(queries), self._coordinates.n_rows
        rows = (queries - self._centre) / self._unit
        remote = np.abs(rows).max(axis=1) > 1e12  # float32 would overflow: rule nothing out
        rows[remote] = 0
        left = np.ones((m, rows.shape[1] + 1), dtype=np.float32)
        left[:, :-1] = -2 * rows
        scores = left @ self._table  # distance² less |query|²
        if own is not None:
            scores[np.flatnonzero(own >= 0), own[own >= 0]] = _FAR

        # The k-th least of the group minima is at least the k-th least score, and far cheaper.
        size = 2 ** int(np.clip(np.log2(n / k) // 2, 0, 6))
        n_groups = scores.shape[1] // size
        minima = scores.reshape(m, size, n_groups).min(axis=1)
        kth = np.partition(minima, k - 1, axis=1)[:, k - 1]
        lengths, error = squared_lengths(rows), self._error
        radius = (kth + lengths * (1 + 5 * error)) / (1 - 4 * error)
        bound = np.where(remote, _FAR / 2, radius - lengths * (1 - error) + 1e-30)
        bound = np.nextafter(bound.astype(np.float32), _FAR)

        owners, groups = np.divmod(np.flatnonzero(minima <= bound[:, None]), n_groups)
        cells = (owners * scores.shape[1] + groups)[:, None] + np.arange(size) * n_groups
        return np.divmod(cells[scores.take(cells) <= bound[owners, None]], scores.shape[1])

    @cached_property
    def _earlier_copies(self) -> IntArray:
        """For each row, a lower bound on the number of identical rows before it.

        Ties go to the lower index, so a row with more than k of them is nobody's neighbour.
        """
        coordinates = self._coordinates
        direction = np.random.default_rng(0).normal(size=coordinates.width)
        keys = [(coordinates[block] * direction).sum(axis=1) for block in coordinates.blocks()]
        order = np.argsort(np.concatenate(keys), kind="stable")
        starts = np.ones(len(order), dtype=bool)
        for block in row_blocks(len(order) - 1, 4096):
            differ = coordinates[order[1:][block]] != coordinates[order[block]]
            starts[1:][block] = differ.any(axis=1)
        places = np.arange(len(order))
        copies = np.empty_like(order)
        copies[order] = places - np.maximum.accumulate(places * starts)
        return copies


def nearest_among(
    coordinates: Coordinates, queries: FloatArray, owners: IntArray, others: IntArray, k: int
) -> tuple[IntArray, FloatArray]:
    """Rank (query, row) pairs, sorted by query, on their float64 distance and then on index."""
    squares = np.empty(len(owners))
    for block in row_blocks(len(owners), 2**16 // coordinates.width):
        differences = coordinates[others[block]]
        differences -= queries.take(owners[block], axis=0)
        squares[block] = squared_lengths(differences)
    counts = np.bincount(owners, minlength=len(queries))
    places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    # Complex numbers sort by real part and then by imaginary part: distance, then index.
    table = np.full((len(queries), counts.max()), np.inf, dtype=np.complex128)
    table[owners, places] = squares + 1j * others
    table.sort(axis=1)
    return table[:, :k].imag.astype(np.intp), np.sqrt(table[:, :k].real)
