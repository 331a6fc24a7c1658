"""What the predictors with one linear score for each class have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from plframe import FloatArray, Space, progress, row_blocks
from plframe_builtins._confidence import softmax_over


class LinearPredictor:
    """Scores are `design · weights_`, and probabilities are their softmax."""

    weights_: FloatArray

    def _start(self, space: Space, confidence: FloatArray) -> FloatArray:
        """Learn the centre and the unit of the training rows, and return their design matrix."""
        self.possible_ = np.asarray(confidence.any(axis=0))
        parts = [space.points[block] for block in row_blocks(len(confidence), 4096)]
        self.centre_ = np.sum([space.embed(p).sum(axis=0) for p in parts], axis=0) / len(confidence)
        squares = sum(((space.embed(part) - self.centre_) ** 2).sum() for part in parts)
        # One unit for all features keeps the geometry, and is 1 for z-scores.
        self.unit_ = float(np.sqrt(squares / space.points.size)) or 1.0
        return self._design(space, space.points)

    def _design(self, space: Space, points: FloatArray) -> FloatArray:
        design = np.ones((len(points), points.shape[1] + 1), dtype=points.dtype)
        for block in row_blocks(len(points), 4096):
            rows = (space.embed(points[block]) - self.centre_) / self.unit_
            design[block, :-1] = rows.clip(-1e15, 1e15)
        return design

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        return softmax_over(self._design(space, queries) @ self.weights_, self.possible_)


def minimise(
    objective: Callable[[FloatArray], tuple[float, FloatArray]],
    start: FloatArray,
    max_iter: int,
    description: str | None = None,
) -> FloatArray:
    """L-BFGS on a matrix."""
    steps = progress(range(max_iter), description) if description else iter(())

    def evaluate(flat: FloatArray) -> tuple[float, FloatArray]:
        loss, gradient = objective(flat.reshape(start.shape))
        return float(loss), gradient.ravel().astype(np.float64)

    def advance(_: Any) -> None:
        next(steps, None)

    options = {"maxiter": max_iter, "ftol": 1e-8}
    found = minimize(
        evaluate, start.ravel(), jac=True, method="L-BFGS-B", callback=advance, options=options
    )
    weights: FloatArray = found.x.reshape(start.shape)
    return weights
