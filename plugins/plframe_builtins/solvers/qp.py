"""A primal-dual interior-point method for the quadratic programme, on a whole batch at once.

Mehrotra (1992). On the implementation of a primal-dual interior point method. SIAM Journal on
Optimization 2(4).
"""

from typing import Annotated

import numpy as np

from plframe import FloatArray, Range
from plframe_builtins.solvers._problems import slopes, solve_on, unit_problems


class InteriorPoint:
    """Mehrotra's predictor-corrector interior-point method.

    It approaches the optimum from inside the feasible region, where `nnls` walks along its edges.

    Parameters
    ----------
    max_iter : int
        The most Newton steps.
    tol : float
        Stop once the mean product of a weight and its multiplier is below this.

    Examples
    --------
    >>> InteriorPoint().solve(np.eye(2)[None], np.array([[2.0, -1.0]])).round(9).tolist()
    [[2.0, 0.0]]
    """

    def __init__(
        self,
        max_iter: Annotated[int, Range(1)] = 100,
        tol: Annotated[float, Range(0, 1, exclusive=True)] = 1e-22,
    ) -> None:
        self.max_iter = max_iter
        self.tol = tol

    def solve(self, gram: FloatArray, rhs: FloatArray) -> FloatArray:
        gram, rhs, back = unit_problems(gram, rhs)
        weights, multipliers = np.ones(rhs.shape), np.ones(rhs.shape)
        live = np.arange(len(rhs))
        for _ in range(self.max_iter):
            live = live[(weights[live] * multipliers[live]).mean(axis=1) > self.tol]
            if not len(live):
                break
            weights[live], multipliers[live] = _newton_step(
                gram[live], rhs[live], weights[live], multipliers[live]
            )
        # Interior points never reach zero: settle on the face that the path has picked out.
        free = weights > multipliers
        exact = solve_on(free, gram, rhs)
        feasible = (exact >= 0).all(axis=1, keepdims=True)
        solution: FloatArray = back * np.where(feasible & free, exact, weights * free)
        return solution


def _newton_step(
    gram: FloatArray, rhs: FloatArray, w: FloatArray, z: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """One step towards Gw − rhs = z and w·z = 0, keeping w and z positive."""
    system = gram + (z / w + 1e-15)[:, :, None] * np.eye(w.shape[1])
    slope = slopes(gram, rhs, w)

    def direction(target: FloatArray | float) -> tuple[FloatArray, FloatArray, FloatArray]:
        dw = np.linalg.solve(system, (slope + target / w)[:, :, None])[:, :, 0]
        dz = (target - z * dw) / w - z
        return dw, dz, 1 / np.maximum(-dw / w, -dz / z).max(axis=1, keepdims=True).clip(1e-3)

    gap = (w * z).mean(axis=1, keepdims=True)
    dw, dz, reach = direction(0.0)
    reach = reach.clip(max=1)
    predicted = ((w + reach * dw) * (z + reach * dz)).mean(axis=1, keepdims=True)
    # After a short predictor step the second-order term is unreliable, and can cause a cycle.
    dw, dz, reach = direction((predicted / gap).clip(0, 1) ** 3 * gap - reach**2 * dw * dz)
    length = (0.99 * reach).clip(max=1)
    return w + length * dw, z + length * dz
