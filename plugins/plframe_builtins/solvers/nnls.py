"""The active-set method for non-negative least squares, on a whole batch at once.

Lawson & Hanson (1974). Solving Least Squares Problems, chapter 23.

Each step frees the variable with the steepest slope, or pins the one that would go negative. That
is one *sweep* of the Gram matrix (Goodnight, 1979), a rank-one update, so a step costs a few
array operations for the batch and no factorisation. Sweeps gather rounding error on nearly
singular problems, so every answer is checked, and the few that fail are solved with fresh
factorisations.
"""

from typing import Annotated

import numpy as np

from plframe import FloatArray, Range, row_blocks
from plframe_builtins.solvers._problems import slopes, solve_on, unit_problems


class NNLS:
    """Lawson and Hanson's active-set method, vectorised over the batch.

    Parameters
    ----------
    tol : float
        A variable stays at zero if its slope is below this share of the greatest at the start.

    Examples
    --------
    >>> NNLS().solve(np.eye(2)[None], np.array([[2.0, -1.0]])).tolist()
    [[2.0, 0.0]]
    """

    def __init__(self, tol: Annotated[float, Range(0, 1, exclusive=True)] = 1e-13) -> None:
        self.tol = tol

    def solve(self, gram: FloatArray, rhs: FloatArray) -> FloatArray:
        weights = np.empty(rhs.shape)
        for block in row_blocks(len(rhs), 2**18 // rhs.shape[1] ** 2):
            weights[block] = self._solve_block(gram[block], rhs[block])
        return weights

    def _solve_block(self, gram: FloatArray, rhs: FloatArray) -> FloatArray:
        size = np.abs(np.ascontiguousarray(rhs.T)).max(axis=0, initial=1e-300)
        with np.errstate(all="ignore"):
            weights = _by_sweeps(gram, rhs, size, self.tol)
            slope = slopes(gram, rhs, weights)
            met = np.where(weights > 0, np.abs(slope), slope) <= 100 * self.tol * size[:, None]
        again = np.unique(np.nonzero(~met)[0])
        if len(again):
            unit_gram, unit_rhs, back = unit_problems(gram[again], rhs[again])
            weights[again] = back * _by_factoring(unit_gram, unit_rhs, self.tol)
        return weights


def _by_sweeps(gram: FloatArray, rhs: FloatArray, size: FloatArray, tol: float) -> FloatArray:
    b, k = rhs.shape
    rows = np.ascontiguousarray(gram).reshape(b * k, k)
    answer = np.zeros((k, b))
    # The batch is the last axis, so that every operation runs along long contiguous rows.
    live = np.arange(b)
    state = np.ascontiguousarray(rhs.T / size)  # a free variable's optimum; a pinned one's slope
    weights = np.zeros((k, b))  # the last feasible point
    free = np.zeros((k, b), dtype=bool)
    # The swept matrix is G − Σ uuᵀ/pivot − 2·diag(free). Only one column is needed a step.
    most = 4 * k + 4
    updates, pivots = np.empty((most, k, b)), np.empty((most, b))
    places = np.arange(k, dtype=np.min_scalar_type(k))[:, None]
    for step in range(most):
        blocked = np.flatnonzero((free & (state <= 0)).any(axis=0))
        before, optimum = weights[:, blocked], state[:, blocked]
        weights = state * free
        pinned = state - weights
        steepest = pinned.max(axis=0)
        chosen = ((pinned == steepest) * places).max(axis=0).astype(np.intp)
        sign = np.ones(len(live))
        working = steepest > tol
        if len(blocked):  # Walk towards the optimum until a weight reaches zero, and pin it.
            among = free[:, blocked]
            room = np.where(among & (optimum <= 0), before / (before - optimum + 1e-300), np.inf)
            weights[:, blocked] = (before + room.min(axis=0) * (optimum - before)) * among
            chosen[blocked], sign[blocked], working[blocked] = room.argmin(axis=0), -1, True
        if np.count_nonzero(working) <= 0.6 * len(live):
            answer[:, live] = weights
            keep = np.flatnonzero(working)
            if not len(keep):
                break
            live, chosen, sign, working = live[keep], chosen[keep], sign[keep], working[keep]
            state, weights, free = (part.take(keep, axis=1) for part in (state, weights, free))
            old_updates, old_pivots = updates[:step], pivots[:step]
            updates, pivots = np.empty((most, k, len(keep))), np.empty((most, len(keep)))
            old_updates.take(keep, axis=2, out=updates[:step], mode="clip")
            old_pivots.take(keep, axis=1, out=pivots[:step], mode="clip")

        cell = chosen * len(live) + np.arange(len(live))
        column = updates[step]
        column[:] = rows.take(live * k + chosen, axis=0).T
        if step:
            shares = updates[:step].reshape(step, -1).take(cell, axis=1) / pivots[:step]
            column -= np.einsum("skb,sb->kb", updates[:step], shares)
        flat = column.reshape(-1)
        pivot = flat[cell] - (1 - sign)
        flat[cell] = pivot - sign
        pivots[step] = np.where(working, pivot, np.inf)  # An infinite pivot changes nothing.
        state -= column * (state.take(cell) / pivots[step])
        free.reshape(-1)[cell] ^= working
    solution: FloatArray = (answer * size).T.clip(0)
    return solution


def _by_factoring(gram: FloatArray, rhs: FloatArray, tol: float) -> FloatArray:
    b, k = rhs.shape
    weights, free, live = np.zeros((b, k)), np.zeros((b, k), dtype=bool), np.arange(b)
    for _ in range(10 * k + 10):
        before, among = weights[live], free[live]
        optimum = solve_on(among, gram[live], rhs[live])
        room = np.where(among & (optimum <= 0), before / (before - optimum).clip(1e-300), np.inf)
        reach = room.min(axis=1, keepdims=True)
        blocked = np.isfinite(reach[:, 0])
        among &= room > np.minimum(reach, 1)
        after = (before + np.minimum(reach, 1) * (optimum - before)).clip(0) * among
        slope = np.where(among, -np.inf, slopes(gram[live], rhs[live], after))
        entering = ~blocked & (slope.max(axis=1) > tol * (1 + 0.01 * after.sum(axis=1)))
        among[entering, slope[entering].argmax(axis=1)] = True
        weights[live], free[live] = after, among
        live = live[blocked | entering]
        if not len(live):
            break
    return weights
