"""Geometric mean metric learning for partial labels.

Near rows with overlapping candidates count as similar, and near rows with disjoint candidates as
dissimilar. The metric lies on the geodesic from the inverse of the first scatter to the second.

This is a reconstruction from the account in Li et al. (2022), not from the original: Zhou & Gu
(2018). Geometric mean metric learning for partial label data. Neurocomputing 275.
"""

import warnings
from typing import Annotated, Literal

import numpy as np

from plframe import FloatArray, Notice, Range, Space, parallel_map, row_blocks
from plframe_builtins.metrics._linear import LinearMetric, factor, shrunk

_ALL_PAIRS, _SAMPLE = 10_000, 512
_SHORTLIST = "GMML takes its pairs from neighbours and a sample. `gmml:search=exact` weighs all."


class GMML(LinearMetric):
    """Geometric mean metric learning, reconstructed from the SPFML paper's account of it.

    Parameters
    ----------
    n_neighbors : int
        Similar pairs a row, and as many dissimilar ones.
    balance : float
        The place t on the geodesic: 0 heeds only similar pairs, 1 only dissimilar ones.
    regularization : float
        Ridge on each scatter matrix, as a share of its mean eigenvalue.
    n_components : int, optional
        Keep only this many directions, those of most weight.
    search : {"auto", "exact", "approximate"}, optional
        By default the classifier's. "exact" weighs all pairs, as "auto" does up to 10,000 rows.
        Otherwise the pairs come from each row's neighbours by that search, and from 512 other rows.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, d)
        L, where the learned matrix is A = LᵀL. The longest row comes first.
    mean_ : ndarray of shape (d,)
        The training rows' mean. `transform` does not subtract it.

    Examples
    --------
    >>> X = [[0.0, 3.0], [0.1, -3.0], [1.0, 2.0], [1.1, -2.0]]
    >>> GMML().fit_transform(X, [{"a"}, {"a"}, {"a", "b"}, {"b"}]).shape
    (4, 2)
    """

    def __init__(
        self,
        n_neighbors: Annotated[int, Range(1)] = 10,
        balance: Annotated[float, Range(0, 1)] = 0.3,
        regularization: Annotated[float, Range(0, exclusive=True)] = 0.01,
        n_components: Annotated[int, Range(1)] | None = None,
        search: Literal["auto", "exact", "approximate"] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.balance = balance
        self.regularization = regularization
        self.n_components = n_components
        self.search = search

    def _components(self, X: FloatArray, confidence: FloatArray) -> FloatArray:
        similar, dissimilar = (
            shrunk(scatter, self.regularization) for scatter in self._scatters(X, confidence)
        )
        # Only the matrix's scale depends on theirs, and products of huge scatters overflow.
        similar, dissimilar = (s * len(s) / np.trace(s) for s in (similar, dissimilar))
        root, inverse_root = _power(similar, 0.5), _power(similar, -0.5)
        # A = S^−½ (S^½ D S^½)^t S^−½
        return factor(inverse_root @ _power(root @ dissimilar @ root, self.balance) @ inverse_root)

    def _scatters(self, X: FloatArray, confidence: FloatArray) -> FloatArray:
        n, k = len(X), min(self.n_neighbors, len(X))
        centred = X - self.mean_.astype(X.dtype)
        centred /= np.abs(centred).max() or 1
        half_lengths = 0.5 * np.einsum("nd,nd->n", centred, centred)
        shares = confidence.astype(np.float32)

        everyone = self.search == "exact" or (self.search != "approximate" and n <= _ALL_PAIRS)
        if not (everyone := everyone or n <= _SAMPLE):
            warnings.warn(_SHORTLIST, Notice, stacklevel=2)
            space = Space(centred, "euclidean", search=self.search or "auto")
            near, lengths = space.neighbors(3 * k)
        # The nearest row of another class may be far beyond the neighbours.
        among = np.arange(n) if everyone else np.arange(n)[:: n // _SAMPLE]
        points, known = centred[among].T.copy(), shares[among].T.copy()

        def block_scatters(block: slice) -> list[FloatArray]:
            distances = half_lengths[among] - centred[block] @ points
            distances[np.arange(block.start, block.stop)[:, None] == among] = np.inf
            overlap = shares[block] @ known  # p₀
            others = np.broadcast_to(among, distances.shape)
            if not everyone:
                distances[distances + half_lengths[block, None] <= lengths[block, -1:] ** 2 / 2] = (
                    np.inf
                )
                nearer = lengths[block] ** 2 / 2 - half_lengths[block, None]
                shared = np.einsum("nq,nkq->nk", shares[block], shares[near[block]])
                distances, overlap = np.hstack([nearer, distances]), np.hstack([shared, overlap])
                others = np.hstack([near[block], others])
            scatters = []
            for weights in (overlap, overlap == 0):
                allowed = np.where(weights > 0, distances, np.inf)
                nearest = np.argpartition(allowed, k - 1, axis=1)[:, :k]
                found = np.isfinite(np.take_along_axis(allowed, nearest, axis=1))
                weight = (np.take_along_axis(weights, nearest, axis=1) * found).ravel()
                partners = centred[np.take_along_axis(others, nearest, axis=1)]
                steps = (centred[block, None] - partners).reshape(len(weight), -1)
                scatters.append((steps.T * weight.astype(np.float64)) @ steps)
            return scatters

        total = np.zeros((2, X.shape[1], X.shape[1]))
        for part in parallel_map(
            block_scatters, row_blocks(n, max(2**18 // len(among), 16)), "GMML"
        ):
            total += part
        return total


def _power(matrix: FloatArray, exponent: float) -> FloatArray:
    values, vectors = np.linalg.eigh(matrix)
    result: FloatArray = (vectors * values.clip(values[-1] * 1e-15) ** exponent) @ vectors.T
    return result
