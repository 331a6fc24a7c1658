"""Label propagation over the weights that rebuild each row from its neighbours.

Zhang & Yu (2015). Solving the Partial Label Learning Problem: An Instance-based Approach. IJCAI.
"""

from typing import Annotated, Literal

import numpy as np
from scipy import sparse

from plframe import FloatArray, IntArray, Range, Space, parallel_map, progress, row_blocks
from plframe_builtins._confidence import mass_ratio


class IPAL:
    """Instance-based partial label learning (Zhang & Yu, 2015), Eq. 1 to 5.

    Parameters
    ----------
    n_neighbors : int
        k, the neighbours of each row.
    alpha : float
        α, the share of each update that comes from the neighbours and not from the prior.
    max_iter : int
        T, the most steps of propagation.
    tol : float
        Stop once no confidence moves by more than this.
    class_mass : bool
        Whether to pull each class's total confidence back to its total in the prior (Eq. 5).
    weights : {"reconstruction", "gaussian", "mutual"}
        The graph's edges. "reconstruction" is the paper's Eq. 1. "gaussian" is exp(−d²/σ²), where σ
        is the row's mean distance to its neighbours. "mutual" keeps those of the Gaussian edges
        whose ends are each other's neighbours, or all for a row that has none such.

    Attributes
    ----------
    loss_curve_ : ndarray of shape (steps,)
        ‖F⁽ᵗ⁾ − F⁽ᵗ⁻¹⁾‖ at each step, as in the paper's Figure 5(c).

    Examples
    --------
    >>> space = Space(np.array([[1.0, 0.1], [1.0, 0.2], [0.1, 1.0]]), "euclidean")
    >>> prior = np.array([[1.0, 0.0], [0.5, 0.5], [0.0, 1.0]])
    >>> IPAL(n_neighbors=1).disambiguate(space, prior).argmax(axis=1).tolist()
    [0, 0, 1]
    """

    loss_label = "change in confidence"

    def __init__(
        self,
        n_neighbors: Annotated[int, Range(1)] = 10,
        alpha: Annotated[float, Range(0, 1, exclusive=True)] = 0.95,
        max_iter: Annotated[int, Range(1)] = 100,
        tol: Annotated[float, Range(0)] = 1e-5,
        class_mass: bool = True,
        weights: Literal["reconstruction", "gaussian", "mutual"] = "reconstruction",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.class_mass = class_mass
        self.weights = weights

    def disambiguate(self, space: Space, prior: FloatArray) -> FloatArray:
        # Eq. 4 zeroes all but the candidates, so the state is the vector of candidate entries.
        n, q = prior.shape
        cells = np.flatnonzero(prior > 0)
        rows, classes = np.divmod(cells, q)
        start = values = prior.take(cells)  # Eq. 2
        spread = self.alpha * self._transition(space, prior.shape, rows, classes)
        anchor = (1 - self.alpha) * start
        totals = sparse.csr_array(
            (np.ones(len(rows)), (rows, np.arange(len(rows)))), (n, len(rows))
        )
        changes = []
        for _ in progress(range(self.max_iter), "Propagating labels"):
            update = spread @ values + anchor  # Eq. 3
            update /= (totals @ update).take(rows)  # Eq. 4
            change, values = update - values, update
            changes.append(np.linalg.norm(change))
            if max(change.max(), -change.min()) <= self.tol:
                break
        self.loss_curve_ = np.array(changes)
        if self.class_mass:  # Eq. 5
            ratio = mass_ratio(np.bincount(classes, start, q), np.bincount(classes, values, q))
            values = values * ratio[classes]
            values /= (totals @ values).take(rows)
        confidence = np.zeros((n, q))
        confidence.put(cells, values)
        return confidence

    def _edges(self, space: Space) -> tuple[IntArray, FloatArray]:
        if self.weights == "reconstruction":
            return space.weights(self.n_neighbors)  # Eq. 1
        neighbours, distances = space.neighbors(self.n_neighbors)
        scale = distances.sum(axis=1, keepdims=True) / max(distances.shape[1], 1)
        weights = np.exp(-((distances / np.where(scale > 0, scale, 1.0)) ** 2))
        if self.weights == "mutual":
            n, own = len(neighbours), np.arange(len(neighbours))[:, None]
            mutual = np.isin(neighbours * n + own, own * n + neighbours)
            weights *= mutual | ~mutual.any(axis=1, keepdims=True)
        return neighbours, weights

    def _transition(
        self, space: Space, shape: tuple[int, ...], rows: IntArray, classes: IntArray
    ) -> sparse.csr_array:
        """Hᵀ between candidate entries: entry (i, c) hears from (j, c) for each neighbour j."""
        neighbours, weights = self._edges(space)
        sums = weights.sum(axis=1, keepdims=True)
        weights = weights / np.where(sums > 0, sums, 1.0)
        entry = np.full(shape, -1, dtype=np.int32 if len(rows) < 2**31 else np.int64)
        entry[rows, classes] = np.arange(len(rows))
        undecided = np.bincount(rows) > 1  # A lone candidate stays at 1 whatever it hears.

        def part(block: slice) -> sparse.csr_array:
            own = rows[block]
            sources = entry.take(neighbours[own] * shape[1] + classes[block, None])
            shares = weights[own]
            heard = (sources >= 0) & (shares > 0) & undecided[own, None]
            ends = np.append(0, heard.sum(axis=1).cumsum()).astype(entry.dtype)
            return sparse.csr_array((shares[heard], sources[heard], ends), (len(own), len(rows)))

        return sparse.vstack(list(parallel_map(part, row_blocks(len(rows), 2**14))), format="csr")
