"""Similar pair-free metric learning: match neighbour probabilities to candidate-set overlap.

Two rows share a class with probability p₀ᵢⱼ = |Yᵢ∩Yⱼ| / (|Yᵢ||Yⱼ|) by their candidate sets, and
with probability pᵢⱼ ∝ exp(−d²ᵢⱼ) by their distance. SPFML learns the distance that brings the two
together, so it never has to decide which pairs are similar.

Li, Yang, Zhou, Zheng, Liu & He (2022). Similar Pair-free Partial Label Metric Learning.
"""

import math
import warnings
from typing import Annotated, Any, Literal

import numpy as np
from scipy.optimize import minimize

from plframe import FloatArray, Notice, PlframeWarning, Range, parallel_map, progress, row_blocks
from plframe_builtins.metrics._linear import LinearMetric, factor

_SAMPLED_FROM = 10_000
_AUTO_BATCH = 512
_AUTO_ROWS = 65_536


class SPFML(LinearMetric):
    """Similar pair-free partial label metric learning (Li et al., 2022).

    Parameters
    ----------
    regularization : float
        λ of Eq. 6, the pull of the matrix towards the identity.
    optimizer : {"lbfgs", "descent"}
        "lbfgs" works on a factor of the matrix and needs no step size. "descent" is the
        paper's projected gradient descent.
    learning_rate : float
        ρ of Eq. 10, for "descent". 0 leaves the identity.
    decay : float
        The decay of Eq. 10, for "descent".
    max_iter : int
        The most steps to take.
    tol : float
        "lbfgs" stops once a step gains less than this in loss per unit of pair weight.
    n_components : int, optional
        Keep only this many directions, those of most weight.
    batch_size : int, "auto" or None
        Compare rows only within random batches of this size. None compares all pairs. "auto"
        does so below 10,000 rows, and from there takes batches of 512 from at most 65,536 rows.
    precision : {"auto", "double"}
        "auto" computes in float32 from 500 rows, where the distances are small enough for it.
    random_state : int, optional
        Seed of the batches.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, d)
        L, where the paper's matrix is A = LᵀL.
    mean_ : ndarray of shape (d,)
        The training rows' mean. `transform` does not subtract it.
    loss_curve_ : ndarray of shape (steps + 1,)
        Eq. 8 at the start and after each step, less its constant term Σ p₀ log p₀.
    n_iter_ : int
        The steps taken, or 1 if there were none.

    Examples
    --------
    >>> X = [[0.0, 3.0], [0.1, -3.0], [1.0, 2.0], [1.1, -2.0]]
    >>> SPFML(n_components=1).fit_transform(X, [{"a"}, {"a"}, {"a", "b"}, {"b"}]).shape
    (4, 1)
    """

    def __init__(
        self,
        regularization: Annotated[float, Range(0)] = 100.0,
        optimizer: Literal["lbfgs", "descent"] = "lbfgs",
        learning_rate: Annotated[float, Range(0)] = 1e-6,
        decay: Annotated[float, Range(0)] = 0.01,
        max_iter: Annotated[int, Range(1)] = 50,
        tol: Annotated[float, Range(0)] = 1e-5,
        n_components: Annotated[int, Range(1)] | None = None,
        batch_size: Annotated[int, Range(4)] | Literal["auto"] | None = "auto",
        precision: Literal["auto", "double"] = "auto",
        random_state: int | None = None,
    ) -> None:
        self.regularization = regularization
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.decay = decay
        self.max_iter = max_iter
        self.tol = tol
        self.n_components = n_components
        self.batch_size = batch_size
        self.precision = precision
        self.random_state = random_state

    def _components(self, X: FloatArray, confidence: FloatArray) -> FloatArray:
        single = self.precision == "auto" and len(X) >= 500
        objective = Objective(X, confidence, self.regularization, self._batches(len(X)), single)
        matrix, losses = (self._lbfgs if self.optimizer == "lbfgs" else self._descend)(objective)
        self.loss_curve_ = np.array(losses)
        self.n_iter_ = max(len(losses) - 1, 1)
        return factor(matrix)

    def _batches(self, n: int) -> list[Any] | None:
        size, used = self.batch_size, n
        if size == "auto":
            size, used = (_AUTO_BATCH if n >= _SAMPLED_FROM else None), min(n, _AUTO_ROWS)
            if size:
                warnings.warn(
                    f"SPFML compares rows within random batches of {size} on data this large. "
                    "`spfml:batch_size=none` compares all pairs.",
                    Notice,
                    stacklevel=2,
                )
        if size is None or size >= n:
            return None
        order = np.random.default_rng(self.random_state).permutation(n)[:used]
        return np.array_split(order, math.ceil(used / size))

    def _descend(self, objective: "Objective") -> tuple[FloatArray, list[float]]:
        matrix = np.eye(objective.width)
        loss, gradient = objective(matrix)
        losses = [loss]
        for step in progress(range(self.max_iter if self.learning_rate else 0), "SPFML"):
            rate = self.learning_rate / (1 + self.decay * step)  # Eq. 10
            root = factor(matrix - rate * gradient)  # Eq. 9, less its negative eigenvalues
            if np.abs(root).max() > 1e25:
                break
            matrix = root.T @ root
            loss, gradient = objective(matrix)
            losses.append(loss)
        start, best = losses[0], min(losses)
        if losses[-1] - best > 0.5 * (start - best) + 1e-4 * abs(start) or (
            self.learning_rate and len(losses) <= self.max_iter
        ):
            warnings.warn(
                f"SPFML's descent diverged at learning_rate={self.learning_rate:g}: its loss ended "
                "well above its lowest. Lower the rate, or use optimizer=lbfgs.",
                PlframeWarning,
                stacklevel=2,
            )
        return matrix, losses

    def _lbfgs(self, objective: "Objective") -> tuple[FloatArray, list[float]]:
        d, weight = objective.width, objective.total_weight
        if weight <= 1e-12 or objective.spread <= 1e-290:
            return np.eye(d), [objective(np.eye(d))[0]]
        # The optimum has squared distances of order 1, whatever the features' units.
        unit = 1 / np.sqrt(objective.spread)
        losses: list[float] = []
        steps = progress(range(self.max_iter), "SPFML")

        def evaluate(flat: FloatArray) -> tuple[float, FloatArray]:
            root = unit * flat.reshape(d, d)
            loss, gradient = objective(root.T @ root)
            if not losses:
                losses.append(loss)
            return loss / weight, (2 * unit / weight) * (root @ gradient).ravel()

        def record(intermediate_result: Any) -> None:
            losses.append(float(intermediate_result.fun) * weight)
            next(steps, None)
            if len(losses) > 3 and losses[-4] - losses[-1] < 3 * self.tol * weight:
                raise StopIteration

        options = {"maxiter": self.max_iter, "ftol": 1e-12, "gtol": 1e-9}
        result = minimize(
            evaluate,
            np.eye(d).ravel(),
            jac=True,
            method="L-BFGS-B",
            callback=record,
            options=options,
        )
        root = unit * result.x.reshape(d, d)
        return root.T @ root, losses


class Objective:
    """Eq. 8 and its gradient, Eq. 11, in row blocks: O(n²d) time and no n×n array.

    With rᵢ = Σⱼ p₀ᵢⱼ, the loss is ⟨A, Σ p₀ᵢⱼ δᵢⱼδᵢⱼᵀ⟩ + Σ rᵢ log Zᵢ + λ‖A − I‖², where δᵢⱼ is
    xᵢ − xⱼ. The first sum does not depend on A and is made once.
    """

    def __init__(
        self,
        X: FloatArray,
        confidence: FloatArray,
        regularization: float,
        batches: list[Any] | None = None,
        single: bool = True,
    ) -> None:
        n, self.width = X.shape
        self._regularization = regularization
        self._batches: list[tuple[FloatArray, FloatArray]] = []
        self._single = single
        self._attraction = np.zeros((self.width, self.width))
        # Batches see a share of the pairs. Scaling up to all of them keeps λ's meaning.
        gain = n * (n - 1) / sum(len(b) * (len(b) - 1) for b in batches) if batches else 1.0
        for rows in batches or [slice(None)]:
            points, shares = X[rows] - X[rows].mean(axis=0, dtype=np.float64), confidence[rows]
            # p₀ = CCᵀ. Its diagonal adds nothing to the scatter, as δᵢᵢ = 0.
            overlap = shares @ shares.sum(axis=0)
            sums = shares.T @ points
            self._attraction += 2 * gain * ((points.T * overlap) @ points - sums.T @ sums)
            weights = gain * (overlap - (shares**2).sum(axis=1)).clip(0)
            self._batches.append((points, weights))
        self.total_weight = sum(float(weights.sum()) for _, weights in self._batches)
        self.spread = float(np.mean([(points**2).sum(1).mean() for points, _ in self._batches]))

    def __call__(self, matrix: FloatArray) -> tuple[float, FloatArray]:
        offset = matrix - np.eye(self.width)
        loss = float(np.vdot(matrix, self._attraction) + self._regularization * (offset**2).sum())
        gradient = self._attraction + 2 * self._regularization * offset
        for log_sum, scatter in parallel_map(lambda b: self._repulsion(matrix, *b), self._batches):
            loss += log_sum
            gradient -= scatter
        return loss, gradient

    def _repulsion(
        self, matrix: FloatArray, X: FloatArray, weights: FloatArray
    ) -> tuple[float, FloatArray]:
        """Σ rᵢ log Zᵢ, and Σ Wᵢⱼ δᵢⱼδᵢⱼᵀ with Wᵢⱼ = rᵢ pᵢⱼ (Eq. 3)."""
        n, d = X.shape
        if n < 2:
            return 0.0, np.zeros((d, d))
        mapped = X @ matrix
        lengths = np.einsum("nd,nd->n", mapped, X)
        safe = lengths.mean() < 1e3 and 1e-12 < self.spread < 1e12
        dtype: Any = np.float32 if self._single and safe else np.float64
        # With these, left·rightᵀ is −d²ᵢⱼ less a term in i alone, which the softmax drops.
        left = np.column_stack([X, np.ones(n)]).astype(dtype)
        right = np.column_stack([2 * mapped, -lengths]).astype(dtype)

        def block_sums(block: slice) -> tuple[float, FloatArray, FloatArray]:
            scores = left[block] @ right.T
            own = np.arange(len(scores)), np.arange(block.start, block.stop)
            scores[own] = -np.inf
            peaks = scores.max(axis=1)
            scores -= peaks[:, None]
            # Below this floor lie denormal numbers, which are slow and count for nothing.
            np.exp(scores.clip(-60, 0, out=scores), out=scores)
            sums = (scores @ left).astype(np.float64)
            shares = weights[block] / sums[:, d]
            log_sum = weights[block] @ (np.log(sums[:, d]) + peaks - lengths[block])
            return log_sum, (X[block].T * shares) @ sums[:, :d], shares.astype(dtype) @ scores

        total, cross, degree = 0.0, np.zeros((d, d)), weights.copy()
        for log_sum, part, columns in parallel_map(block_sums, row_blocks(n, max(2**19 // n, 64))):
            total += log_sum
            cross += part
            degree += columns
        return total, (X.T * degree) @ X - cross - cross.T
