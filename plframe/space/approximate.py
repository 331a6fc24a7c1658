"""Approximate neighbours from faiss's inverted file: search only the cells nearest to a query.

A query scans a fixed number of rows, so only the choice of cells costs more on larger data. Unlike
a graph index built on several threads, the index is the same on every run.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from plframe.arrays import FloatArray, IntArray
from plframe.errors import InputError, require
from plframe.runtime import parallel_map, row_blocks
from plframe.space.exact import ExactSearch, nearest_among
from plframe.space.geometry import Coordinates

ROWS_PER_CELL = 512
ROWS_SCANNED = 6144
MOST_CELLS_SCANNED = 16


def require_faiss(purpose: str = "Approximate neighbour search") -> Any:
    return require("faiss", "faiss-cpu", purpose)


def has_faiss() -> bool:
    try:
        return bool(require_faiss())
    except InputError:
        return False


@contextmanager
def _one_thread() -> Iterator[None]:
    """The caller spreads blocks over threads. OpenMP keeps this setting for each thread."""
    faiss = require_faiss()
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


class ApproximateSearch:
    block_size = 2048

    def __init__(self, coordinates: Coordinates, layout: dict[str, Any] | None = None) -> None:
        """Build the index, or rebuild it quickly from the `layout` of an earlier one."""
        faiss = require_faiss()
        self._coordinates = coordinates
        self._exact: ExactSearch | None = None
        n, d = coordinates.n_rows, coordinates.width
        sample = coordinates[:: max(n // 4096, 1)]
        self._centre = np.median(sample, axis=0)
        self._unit = float(np.abs(sample - self._centre).max()) or 1.0
        self.layout = layout or self._partition()
        centroids, cells = self.layout["centroids"], self.layout["cells"]
        # faiss trusts its input, and a layout can come from a file.
        if centroids.shape[1:] != (d,) or cells.shape != (n,) or not np.isfinite(centroids).all():
            raise ValueError("the neighbour index does not fit the training rows")
        if cells.min() < 0 or cells.max() >= len(centroids):
            raise ValueError("the neighbour index names a cell that it does not have")
        self._quantizer = faiss.IndexFlatL2(d)
        self._quantizer.add(centroids)
        self._index = faiss.IndexIVFFlat(self._quantizer, d, len(centroids))
        self._index.nprobe = min(MOST_CELLS_SCANNED, len(centroids))
        self._index.max_codes = ROWS_SCANNED
        # On thousands of cells this finds the nearest in under half of faiss's own time.
        self._cell_search = ExactSearch(Coordinates(centroids.astype(np.float64), "euclidean"))
        for block in coordinates.blocks():
            rows, homes = self._single(coordinates[block]), cells[block].astype(np.int64)
            self._index.add_core(len(rows), faiss.swig_ptr(rows), None, faiss.swig_ptr(homes))

    @cached_property
    def order(self) -> IntArray:
        """The rows cell by cell. Searched in this order, their nearby cells stay in the cache."""
        return np.argsort(self.layout["cells"], kind="stable")

    def _single(self, rows: FloatArray) -> FloatArray:
        scaled = np.clip((rows - self._centre) / self._unit, -1e12, 1e12)
        return np.ascontiguousarray(scaled, dtype=np.float32)

    def _partition(self) -> dict[str, Any]:
        """A few steps of k-means on a sample, then each row's nearest centroid."""
        n = self._coordinates.n_rows
        n_cells = max(n // ROWS_PER_CELL, 1)
        chosen = np.random.default_rng(0).permutation(n)[: 32 * n_cells]
        sample = self._single(self._coordinates[chosen])
        centroids = sample[:n_cells].copy()
        for _ in range(6):
            cells = _assign((sample[b] for b in row_blocks(len(sample), 4096)), centroids)
            sums = np.zeros_like(centroids)
            np.add.at(sums, cells, sample)
            counts = np.bincount(cells, minlength=n_cells)[:, None]
            np.divide(sums, counts, out=centroids, where=counts > 0, casting="unsafe")
        rows = (self._single(self._coordinates[block]) for block in self._coordinates.blocks())
        return {"centroids": centroids, "cells": _assign(rows, centroids).astype(np.int32)}

    def query(
        self, queries: FloatArray, k: int, own: IntArray | None
    ) -> tuple[IntArray, FloatArray]:
        """As `ExactSearch.query`. The distances are exact; a true neighbour may be missed."""
        rows = self._single(queries)
        nearby = [
            self._cell_search.query(rows[block].astype(np.float64), self._index.nprobe, None)[0]
            for block in row_blocks(len(rows), self._cell_search.block_size)
        ]
        cells = np.concatenate(nearby, dtype=np.int64)
        with _one_thread():
            _, found = self._index.search_preassigned(
                rows, k + 1, cells, np.zeros(cells.shape, "f4")
            )
        usable = found >= 0 if own is None else (found >= 0) & (found != own[:, None])
        indices, distances = nearest_among(
            self._coordinates, queries, np.nonzero(usable)[0], found[usable], k
        )
        short = np.flatnonzero(usable.sum(axis=1) < k)
        if len(short):  # The cells searched held fewer than k rows.
            self._exact = self._exact or ExactSearch(self._coordinates)
            if len(short) == len(queries):
                return self._exact.query(queries, k, own)
            rest = None if own is None else own[short]
            indices[short], distances[short] = self._exact.query(queries[short], k, rest)
        return indices, distances


def _assign(blocks: Iterable[FloatArray], centroids: FloatArray) -> IntArray:
    table = np.vstack([centroids.T, -0.5 * (centroids**2).sum(axis=1)])

    def nearest(rows: FloatArray) -> IntArray:
        left = np.column_stack([rows, np.ones(len(rows), np.float32)])
        parts = row_blocks(len(rows), 2**19 // len(centroids))  # The scores stay in the cache.
        return np.concatenate([(left[part] @ table).argmax(axis=1) for part in parts])

    return np.concatenate(list(parallel_map(nearest, blocks)))
