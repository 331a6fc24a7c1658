"""Ridge regression with a Gaussian kernel, factorised once and then applied to many targets.

Large data goes through the Nyström approximation: Williams & Seeger (2001). Using the Nyström
method to speed up kernel machines. NIPS.
"""

import math
import threading
import warnings
import weakref
from functools import cached_property
from typing import Annotated, Literal, TypeAlias

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.spatial.distance import pdist

from plframe import FloatArray, InputError, Notice, Range, Space, parallel_map, row_blocks

Landmarks: TypeAlias = Annotated[int, Range(1)] | Literal["auto"] | None

_EXACT_UP_TO = 1_200
_LANDMARKS = 800, 2_000
_MOST_ENTRIES = 300_000_000  # of the rows × landmarks array, in float32
_MOST_EXACT = 25_000
_MOST_KEPT = 20_000_000
_LAST = threading.local()


def gaussian(
    points: FloatArray, centres: FloatArray, bandwidth: float, dtype: type = np.float64
) -> FloatArray:
    origin = centres.mean(axis=0)
    left, right = (
        ((each - origin) / bandwidth).astype(dtype, copy=False) for each in (points, centres)
    )
    kernel: FloatArray = left @ right.T
    kernel -= 0.5 * (left**2).sum(axis=1)[:, None]
    kernel -= 0.5 * (right**2).sum(axis=1)
    return np.exp(kernel.clip(-60, 0, out=kernel), out=kernel)


class KernelRidge:
    """Targets are fitted about their mean."""

    def __init__(
        self, space: Space, width: float, ridge: float, n_landmarks: Landmarks, seed: int | None
    ) -> None:
        n = len(space.points)
        order = np.random.default_rng(seed).permutation(n)
        distances = pdist(space.embed(space.points[order[:500]]))
        self.bandwidth = width * (float(distances.mean()) if distances.any() else 1.0)
        self._ridge = ridge
        m = _landmark_count(n, n_landmarks)
        self.centres = space.embed(space.points[np.sort(order[:m])])
        gram = gaussian(self.centres, self.centres, self.bandwidth)
        self._exact = m == n
        if self._exact:
            gram.flat[:: n + 1] = 1 + ridge
            # (K + ridge·I)⁻¹ = RᵀR
            self._root = _inverse_factor(gram)
            self.leverage = 1 - ridge * np.einsum("ij,ij->j", self._root, self._root)
            return
        # Features Φ = K_nm·Wᵀ have ΦΦᵀ ≈ K. Whitening first is what lets float32 do the rest.
        gram.flat[:: m + 1] = 1 + 1e-5
        whiten = _inverse_factor(gram)
        self._blocks = row_blocks(n, 1024)
        self._features = np.empty((n, m), dtype=np.float32)
        single = whiten.T.astype(np.float32)

        def embed(block: slice) -> FloatArray:
            kernel = gaussian(
                space.embed(space.points[block]), self.centres, self.bandwidth, np.float32
            )
            features = self._features[block] = _times_upper(kernel, single)
            product: FloatArray = features.T @ features
            return product

        normal = np.diag(np.full(m, max(ridge, 1e-8 * n), dtype=np.float64))
        for product in parallel_map(embed, self._blocks, "Kernel features"):
            normal += product
        # Rotate Φ so that the fit is simply ΦΦᵀ·targets.
        rotate = _inverse_factor(normal)
        self._root, single = rotate @ whiten, rotate.T.astype(np.float32)

        def leverage(block: slice) -> FloatArray:
            _times_upper(self._features[block], single)
            lengths: FloatArray = (self._features[block] ** 2).sum(axis=1)
            return lengths

        self.leverage = np.concatenate(list(parallel_map(leverage, self._blocks)))

    def coefficients(self, centred: FloatArray) -> FloatArray:
        """The weight of each centre."""
        weights: FloatArray = self._root.T @ (
            self._root @ centred if self._exact else self._project(centred)
        )
        return weights

    def smooth(self, centred: FloatArray) -> FloatArray:
        """The fit at the training rows."""
        if self._exact:
            return np.asarray(centred - self._ridge * self.coefficients(centred))
        weights = self._project(centred).astype(np.float32)
        parts = parallel_map(lambda block: self._features[block] @ weights, self._blocks)
        return np.concatenate(list(parts))

    def intercept(self, targets: FloatArray) -> FloatArray:
        """The one that is best if it goes unpenalised: the targets' generalised mean."""
        return np.asarray(self._unexplained @ targets / self._unexplained.sum())

    @cached_property
    def _unexplained(self) -> FloatArray:
        ones = np.ones((len(self.leverage), 1))
        return np.asarray((ones - self.smooth(ones))[:, 0])

    def held_out(self, targets: FloatArray) -> FloatArray:
        """Each row's prediction from all the other rows."""
        mean = targets.mean(axis=0)
        centred = targets - mean
        fitted = self.smooth(centred)
        leverage = self.leverage[:, None].clip(0, 1 - 1e-9)
        predictions: FloatArray = (fitted - leverage * centred) / (1 - leverage) + mean
        return predictions

    def _project(self, centred: FloatArray) -> FloatArray:
        single = centred.astype(np.float32)
        total = np.zeros((self._features.shape[1], centred.shape[1]))
        for part in parallel_map(lambda b: self._features[b].T @ single[b], self._blocks):
            total += part
        return total


def shared_ridge(
    space: Space, width: float, ridge: float, n_landmarks: Landmarks, seed: int | None
) -> KernelRidge:
    """A predictor often wants the factorisation that its disambiguator has just made."""
    settings, last = (width, ridge, n_landmarks, seed), vars(_LAST).pop("made", None)
    if last and last[0]() is space and last[1] == settings and seed is not None:
        found: KernelRidge = last[2]
        return found
    del last
    made = KernelRidge(space, *settings)
    if len(space.points) * len(made.centres) <= _MOST_KEPT:
        _LAST.made = weakref.ref(space), settings, made
    return made


def _times_upper(rows: FloatArray, upper: FloatArray) -> FloatArray:
    """Overwrite `rows` with their product with an upper triangle, skipping most of its zeros.

    SciPy's `strmm` does the same, but gains little from a second thread.
    """
    for block in row_blocks(len(upper), math.ceil(len(upper) / 5))[::-1]:
        rows[:, block] = rows[:, : block.stop] @ upper[: block.stop, block]
    return rows


def _inverse_factor(matrix: FloatArray) -> FloatArray:
    """The lower-triangular R with RᵀR = matrix⁻¹. Overwrites the matrix."""
    factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    inverse: FloatArray = dtrtri(factor, lower=True, overwrite_c=True)[0]
    return inverse


def _landmark_count(n: int, n_landmarks: Landmarks) -> int:
    if n_landmarks == "auto":
        if n <= _EXACT_UP_TO:
            return n
        warnings.warn(
            f"The kernel uses the Nyström approximation above {_EXACT_UP_TO:,} rows. "
            "`kernel:n_landmarks=none` is exact.",
            Notice,
            stacklevel=2,
        )
        return min(int(np.clip(n // 6, *_LANDMARKS)), max(_MOST_ENTRIES // n, 100))
    count = min(n, n_landmarks or n)
    if count > _MOST_EXACT:
        raise InputError(
            f"A kernel on {count:,} landmarks needs {8e-9 * count**2:.0f} GB. The limit is "
            f"{_MOST_EXACT:,}: set n_landmarks lower, or to auto."
        )
    return count
