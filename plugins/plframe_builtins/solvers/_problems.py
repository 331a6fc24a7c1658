"""Steps that both solvers take."""

import numpy as np

from plframe import BoolArray, FloatArray


def unit_problems(gram: FloatArray, rhs: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Rescale to a unit diagonal and a right side of at most 1.

    Returns the new G and right side, and the factor that takes their solution to the original's.
    """
    scale = 1 / np.sqrt(np.einsum("bkk->bk", gram).clip(1e-300))
    rhs = rhs * scale
    size = np.abs(rhs).max(axis=1, keepdims=True, initial=1e-300)
    return gram * scale[:, :, None] * scale[:, None, :], rhs / size, scale * size


def solve_on(free: BoolArray, gram: FloatArray, rhs: FloatArray) -> FloatArray:
    """Solve Gw = rhs for the free variables, with the others held at zero."""
    identity = np.eye(rhs.shape[1])
    # The hair of ridge keeps an exactly singular G solvable.
    system = np.where(free[:, :, None] & free[:, None, :], gram + 1e-15 * identity, identity)
    solution: FloatArray = np.linalg.solve(system, (rhs * free)[:, :, None])[:, :, 0]
    return solution


def slopes(gram: FloatArray, rhs: FloatArray, weights: FloatArray) -> FloatArray:
    """rhs − Gw. At the optimum it is zero where w > 0, and not positive elsewhere."""
    descent: FloatArray = rhs - np.einsum("bij,bj->bi", gram, weights)
    return descent
