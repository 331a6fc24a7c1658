"""The training points, their geometry and their neighbour graph, shared by all stages."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from plframe.arrays import FloatArray, IntArray
from plframe.errors import InputError, note, unknown
from plframe.registry import build
from plframe.registry.contracts import blaming, checked_weights, read_only
from plframe.runtime import parallel_map, row_blocks
from plframe.space.approximate import ApproximateSearch, require_faiss
from plframe.space.exact import ExactSearch
from plframe.space.geometry import GEOMETRIES, Coordinates

SEARCHES = ("auto", "exact", "approximate")
APPROXIMATE_FROM = 200_000
# Large enough to make the weights unique when neighbours repeat or d < k. At 1e-6 it would
# already move them visibly.
RIDGE = 1e-10


class Neighbors(NamedTuple):
    """Each row's neighbours, nearest first. Both arrays have shape (rows, k)."""

    indices: IntArray
    distances: FloatArray


class Weights(NamedTuple):
    """Each row's neighbours and their non-negative weights. Both have shape (rows, k)."""

    indices: IntArray
    weights: FloatArray


def choose_search(search: str, n_rows: int) -> str:
    """Settle "auto". That needs no library yet, since many methods never search."""
    if search not in SEARCHES:
        raise unknown("search", search, SEARCHES)
    if search == "approximate":
        require_faiss()
    large = search == "auto" and n_rows >= APPROXIMATE_FROM
    return "approximate" if large else "exact" if search == "auto" else search


class Space:
    """The training points after the metric. Read-only.

    The framework makes one for each round; make your own to try a component by hand.

    Parameters
    ----------
    points : ndarray of shape (n, d)
        The training points.
    geometry : {"cosine", "euclidean"}
        "cosine" centres on the training mean and scales each row to unit length.
    solver : str or Solver
        What `weights` calls.
    search : {"auto", "exact", "approximate"}
        "auto" is approximate from 200,000 rows.
    shape : tuple of int, optional
        That of a point, if it is a picture laid flat. The attribute is (d,) otherwise.

    Examples
    --------
    >>> space = Space(np.array([[0.0], [1.0], [5.0]]), "euclidean")
    >>> space.neighbors(1).indices.tolist()
    [[1], [0], [1]]
    """

    def __init__(
        self,
        points: FloatArray,
        geometry: str = "cosine",
        solver: Any = "nnls",
        search: str = "auto",
        shape: tuple[int, ...] | None = None,
    ) -> None:
        if geometry not in GEOMETRIES:
            raise unknown("geometry", geometry, GEOMETRIES)
        points = np.asarray(points)
        points = np.ascontiguousarray(points, None if points.dtype == np.float32 else np.float64)
        if points.ndim != 2 or 0 in points.shape or not np.isfinite(points).all():
            raise InputError("A Space needs finite points, of shape (rows, features).")
        self._points = read_only(points)
        self._geometry = geometry
        self.shape = shape or points.shape[1:]
        self.solver = build("solver", solver) if isinstance(solver, str) else solver
        self.search = choose_search(search, len(points))
        self.layout: dict[str, Any] | None = None
        self._graph: Neighbors | None = None
        self._weights: dict[int, Weights] = {}
        self.solver_used = self.searched = self._announced = False

    @property
    def points(self) -> FloatArray:
        """The training points (n, d), as the metric gave them: not centred or normalised."""
        return self._points

    @property
    def geometry(self) -> str:
        """Either "cosine" or "euclidean"."""
        return self._geometry

    def embed(self, points: FloatArray) -> FloatArray:
        """Map points (..., d) to the float64 coordinates in which this geometry is Euclidean."""
        return self._coordinates.embed(points)

    def neighbors(self, k: int, queries: FloatArray | None = None) -> Neighbors:
        """The k nearest training rows to each query, as `(indices, distances)`.

        Without `queries`: to each training row, itself left out. That graph is cached. Ties go
        to the lower index. `k` is cut to the number of rows on offer, which is 0 for a lone row.
        """
        k, self.searched = self._clamp(k, queries), True
        if queries is not None:
            queries = self._checked(queries)
            found = self._find(k, queries)
            # A method with no graph searches only now.
            if self.search == "approximate" and self._graph is None and not self._announced:
                self._report_recall(found, queries)
            return found
        if self._graph is None or self._graph.indices.shape[1] < k:
            self._graph = self._find(k, None)
            if self.search == "approximate" and k:
                self._report_recall(self._graph)
        return Neighbors(self._graph.indices[:, :k], self._graph.distances[:, :k])

    def weights(self, k: int, queries: FloatArray | None = None) -> Weights:
        """The weights w ≥ 0 that best rebuild each row from its neighbours (IPAL's Eq. 1).

        Returns `(indices, weights)`. The weights are not normalised and can all be zero.
        """
        indices = self.neighbors(k, queries).indices
        k = indices.shape[1]
        if queries is None and k in self._weights:
            return self._weights[k]
        rows = self._rows(queries)
        weights = np.zeros(indices.shape)

        def solve(block: slice) -> None:
            gram, rhs = self.problems(rows(block), indices[block])
            weights[block] = self.solve(gram, rhs)

        if k:
            self.solver_used = True
            size = min(2560, 2**22 // k**2, 2**23 // self._coordinates.width)
            list(parallel_map(solve, row_blocks(len(indices), size), "Solving weights"))
        result = Weights(indices, read_only(weights))
        if queries is None:
            self._weights[k] = result
        return result

    def solve(self, gram: FloatArray, rhs: FloatArray) -> FloatArray:
        """Give problems of your own to the composition's solver. `Solver.solve` has the terms."""
        self.solver_used = True
        with blaming("solver", self.solver):
            return checked_weights(self.solver.solve(gram, rhs), rhs.shape)

    def problems(self, targets: FloatArray, indices: IntArray) -> tuple[FloatArray, FloatArray]:
        b, k = indices.shape
        gram, rhs = np.empty((b, k, k)), np.empty((b, k, 1))
        for block in row_blocks(b, 2**17 // (k * self._coordinates.width)):
            neighbours = self._coordinates[indices[block]]
            # Against a copy NumPy calls gemm, which at this size is much faster than its syrk.
            np.matmul(neighbours, neighbours.transpose(0, 2, 1).copy(), out=gram[block])
            np.matmul(neighbours, targets[block, :, None], out=rhs[block])
        # Dividing through changes no solution, and spares solvers the features' units.
        size = np.einsum("bkk->b", gram) / k
        empty = size < 1e-290
        size[empty], rhs[empty], gram[empty] = 1, 0, np.eye(k)
        gram /= size[:, None, None]
        gram.reshape(b, -1)[:, :: k + 1] += RIDGE
        return gram, rhs[:, :, 0] / size[:, None]

    @contextmanager
    def unannounced(self) -> Iterator[None]:
        """For made-up queries, whose recall would say nothing."""
        before, self._announced = self._announced, True
        try:
            yield
        finally:
            self._announced = before

    def _clamp(self, k: int, queries: FloatArray | None) -> int:
        if k < 1:
            raise InputError(f"The number of neighbours must be at least 1, not {k}.")
        return min(k, len(self._points) - (queries is None))

    def _checked(self, queries: FloatArray) -> FloatArray:
        queries, width = np.asarray(queries), self._points.shape[1]
        if queries.ndim != 2 or queries.shape[1] != width or not np.isfinite(queries).all():
            raise InputError(f"Queries must be finite, of shape (rows, {width}).")
        return queries

    def _rows(self, queries: FloatArray | None) -> Callable[[slice], FloatArray]:
        coordinates = self._coordinates
        if queries is None:
            return coordinates.__getitem__
        given = np.asarray(queries)
        return lambda block: coordinates.embed(given[block])

    def _find(self, k: int, queries: FloatArray | None) -> Neighbors:
        count = len(self._points if queries is None else queries)
        indices, distances = np.empty((count, k), dtype=np.intp), np.empty((count, k))
        index, rows = self._index, self._rows(queries)

        def search(block: slice) -> None:
            if queries is None:
                own = index.order[block]
                indices[own], distances[own] = index.query(self._coordinates[own], k, own)
            else:
                indices[block], distances[block] = index.query(rows(block), k, None)

        if k:
            list(parallel_map(search, row_blocks(count, index.block_size), "Finding neighbours"))
        return Neighbors(read_only(indices), read_only(distances))

    def _report_recall(self, graph: Neighbors, queries: FloatArray | None = None) -> None:
        n, k = graph.indices.shape
        if not n:
            return
        self._announced = True
        exact = ExactSearch(self._coordinates)
        sample = np.arange(n)[:: math.ceil(n / 256)]

        def hits(block: slice) -> int:
            rows = sample[block]
            if queries is None:
                radius = exact.query(self._coordinates[rows], k, rows)[1][:, -1:]
            else:
                radius = exact.query(self.embed(queries[rows]), k, None)[1][:, -1:]
            return int((graph.distances[rows] <= radius).sum())

        recall = sum(parallel_map(hits, row_blocks(len(sample), 32))) / (len(sample) * k)
        wording = (
            "Neighbours are approximate (faiss): recall {recall:.2f} on a sample of {n} rows. "
            "`--search exact` switches this off."
        )
        note("approximate-search", wording, recall=recall, n=len(sample))

    @cached_property
    def _coordinates(self) -> Coordinates:
        return Coordinates(self._points, self._geometry)

    @cached_property
    def _index(self) -> ExactSearch | ApproximateSearch:
        if self.search == "exact":
            return ExactSearch(self._coordinates)
        index = ApproximateSearch(self._coordinates, self.layout)
        self.layout = index.layout
        return index

    def __getstate__(self) -> dict[str, Any]:
        state = {key: value for key, value in vars(self).items() if key not in _DERIVED}
        return state | {"_graph": None, "_weights": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _points=read_only(state["_points"]))


_DERIVED = ("_coordinates", "_index")
