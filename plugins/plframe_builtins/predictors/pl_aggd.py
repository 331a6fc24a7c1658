"""PL-AGGD: a graph, the confidence and a kernel regression, trained together.

It minimises ‖H − F‖² + μ Σ‖fⱼ − Σᵢ sᵢⱼfᵢ‖² + γ Σ‖xⱼ − Σᵢ sᵢⱼxᵢ‖² + λ‖W‖² over the graph's weights
S, the confidence F and the model's outputs H = ΦW (Eq. 4), by turns.

The paper's text gives λ = 1 and γ = 0.05. The defaults here are the other way round, since only
that reproduces its tables. The model has an intercept, which the text leaves out.

Wang, Li & Zhang (2019). Adaptive graph guided disambiguation for partial label learning. KDD.
"""

from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse

from plframe import FloatArray, IntArray, Range, Space, parallel_map, progress, row_blocks
from plframe_builtins._confidence import Simplices, normalise_rows
from plframe_builtins._ridge import KernelRidge, Landmarks
from plframe_builtins.predictors.kernel import KernelModel

_MOST_STEPS, _TOLERANCE = 200, 1e-6


class PLAGGD(KernelModel):
    """Adaptive graph guided disambiguation (Wang, Li & Zhang, 2019), with its model.

    Parameters
    ----------
    n_neighbors : int
        k, the neighbours of each row.
    label_weight : float
        μ, the weight of rebuilding a row's confidence from its neighbours'.
    feature_weight : float
        γ, the weight of rebuilding its features.
    regularization : float
        λ, the ridge.
    max_iter : int
        T, the number of turns.
    width : float
        The Gaussian's σ, as a multiple of the mean distance between rows.
    n_landmarks : int, "auto" or None
        As for the `kernel` predictor. The default is exact up to 5,000 rows.
    random_state : int, optional
        Seed of the landmarks, and of the 500 rows from which the mean distance is taken.

    Attributes
    ----------
    centres_, bandwidth_, coefficients_, intercept_
        As for the `kernel` predictor.
    loss_curve_ : ndarray of shape (steps,)
        How far the confidence moved in each step.

    Examples
    --------
    >>> space = Space(np.array([[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]]), "euclidean")
    >>> prior = np.array([[1, 0], [0.5, 0.5], [1, 0], [0, 1], [0.5, 0.5], [0, 1]])
    >>> PLAGGD(2).fit(space, prior).training_confidence().argmax(axis=1).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    loss_label = "change in confidence"

    def __init__(
        self,
        n_neighbors: Annotated[int, Range(1)] = 10,
        label_weight: Annotated[float, Range(0)] = 1.0,
        feature_weight: Annotated[float, Range(0)] = 1.0,
        regularization: Annotated[float, Range(1e-6)] = 0.05,
        max_iter: Annotated[int, Range(1)] = 10,
        width: Annotated[float, Range(1e-3, 1e3)] = 1.0,
        n_landmarks: Landmarks = 5000,
        random_state: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.label_weight = label_weight
        self.feature_weight = feature_weight
        self.regularization = regularization
        self.max_iter = max_iter
        self.width = width
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def training_confidence(self) -> FloatArray:
        return self._confidence

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        ridge = KernelRidge(
            space, self.width, self.regularization, self.n_landmarks, self.random_state
        )
        neighbours, simplices = space.neighbors(self.n_neighbors).indices, Simplices(confidence > 0)
        of_features = _local_grams(space.embed(space.points), neighbours)
        misfit = _misfit(space, neighbours, of_features)  # Eq. 1
        labels, changes = _relax(misfit, simplices, confidence, confidence, 0.0, 1.0), []  # Eq. 2
        for _ in progress(range(self.max_iter), "PL-AGGD"):
            intercept = ridge.intercept(labels)
            outputs = ridge.smooth(labels - intercept) + intercept  # Eq. 17
            of_labels = _local_grams(labels, neighbours)
            grams = self.label_weight * of_labels + self.feature_weight * of_features
            misfit = _misfit(space, neighbours, grams)  # Eq. 7
            before, labels = (
                labels,
                _relax(misfit, simplices, labels, outputs, 1.0, self.label_weight),
            )
            changes.append(np.linalg.norm(labels - before))
        self._keep(ridge, labels, ridge.intercept(labels))  # Eq. 18
        self._confidence, self.loss_curve_ = labels, np.array(changes)
        return self


def _local_grams(rows: FloatArray, neighbours: IntArray) -> FloatArray:
    """DDᵀ, where D holds a row's differences from its neighbours."""

    def grams(block: slice) -> FloatArray:
        differences = rows[block, None] - rows[neighbours[block]]
        return np.asarray(differences @ differences.transpose(0, 2, 1))

    return np.concatenate(list(parallel_map(grams, row_blocks(len(rows), 256))))


def _misfit(space: Space, neighbours: IntArray, grams: FloatArray) -> Any:
    """I − Sᵀ, for the weights that minimise sᵀGs and sum to 1.

    Those are the w ≥ 0 that minimise ½wᵀGw − 1ᵀw, scaled.
    """
    n, k = neighbours.shape
    if not k:
        return sparse.csr_array((n, n))
    size = np.einsum("nkk->n", grams)[:, None, None] / k
    grams = np.where(size > 1e-290, grams / size.clip(1e-290), np.eye(k)) + 1e-8 * np.eye(k)
    parts = parallel_map(
        lambda b: space.solve(grams[b], np.ones(grams[b].shape[:2])), row_blocks(n, 2048)
    )
    weights = normalise_rows(np.concatenate(list(parts)))
    graph = sparse.csr_array((weights.ravel(), neighbours.ravel(), np.arange(n + 1) * k), (n, n))
    return sparse.eye_array(n, format="csr") - graph


def _relax(
    misfit: Any,
    simplices: Simplices,
    start: FloatArray,
    outputs: FloatArray,
    pull: float,
    weight: float,
) -> FloatArray:
    """Eq. 8: minimise pull·‖H − F‖² + weight·‖(I − Sᵀ)F‖², by accelerated projected gradient."""
    back = misfit.T.tocsr()
    # Each row takes its own step: Gershgorin's bound, which a row with many listeners raises.
    curvature = (pull + weight * (abs(back) @ abs(misfit).sum(axis=1)) + 1e-12)[:, None]
    labels = ahead = start
    for step in range(_MOST_STEPS):
        slope = pull * (ahead - outputs) + weight * (back @ (misfit @ ahead))
        before, labels = labels, simplices.project(ahead - slope / curvature)
        if np.abs(labels - before).max() <= _TOLERANCE:
            break
        ahead = labels + min(step / (step + 3), 0.5 if pull else 1) * (labels - before)
    return labels
