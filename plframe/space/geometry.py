"""The coordinates in which distances are Euclidean."""

from typing import Any

import numpy as np

from plframe.arrays import FloatArray
from plframe.runtime import row_blocks

GEOMETRIES = ("cosine", "euclidean")


class Coordinates:
    """Training rows in float64 coordinates, without a float64 copy of many float32 points."""

    def __init__(self, points: FloatArray, geometry: str) -> None:
        self.n_rows, self.width = points.shape
        self._mean = points.mean(axis=0, dtype=np.float64) if geometry == "cosine" else None
        self._points = points
        self._ready = points.dtype == np.float64
        if (self._ready and self._mean is not None) or (not self._ready and points.size <= 2**22):
            self._points, self._ready = np.empty(points.shape), True
            for block in self.blocks():
                self._points[block] = self.embed(points[block])

    def blocks(self) -> list[slice]:
        return row_blocks(self.n_rows, 2**17 // self.width)

    def embed(self, rows: FloatArray) -> FloatArray:
        if self._mean is None:
            return np.asarray(rows, dtype=np.float64)
        centred: FloatArray = np.subtract(rows, self._mean, order="C")
        lengths = np.sqrt(squared_lengths(centred))
        # A row at the mean has no direction, and stays at the origin.
        centred /= np.where(lengths > 0, lengths, 1.0)[..., None]
        return centred

    def __getitem__(self, rows: Any) -> FloatArray:
        taken = self._points[rows] if isinstance(rows, slice) else self._points.take(rows, axis=0)
        return taken if self._ready else self.embed(taken)


def squared_lengths(vectors: FloatArray) -> FloatArray:
    lengths: FloatArray = np.einsum("...d,...d->...", vectors, vectors)
    return lengths
