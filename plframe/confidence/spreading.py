"""What a rule or the names show of some rows, carried over to the rows that are like them."""

import numpy as np
from scipy import linalg

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.group_rules import GroupRule
from plframe.confidence.probabilities import normalised
from plframe.confidence.similarity import Similarity
from plframe.runtime import parallel_map, row_blocks

_FEWEST_LANDMARKS, _MOST_LANDMARKS = 100, 1_200
_MOST_CELLS = 2**25
_WIDTH = 0.5
_ROUNDS = 4
_POWER = 0.6  # of the fit and of the regression, which have seen the same rows


class LeaveOneOut:
    """Kernel ridge regression that predicts each row from all the others."""

    def __init__(
        self,
        similarity: Similarity,
        penalty: float = 0.15,
        width: float = _WIDTH,
        most_landmarks: int = _MOST_LANDMARKS,
    ) -> None:
        n = len(similarity.points)
        m = min(most_landmarks, max(_MOST_CELLS // n, _FEWEST_LANDMARKS), n)
        landmarks = np.random.default_rng(0).permutation(n)[:m]
        kernel = similarity.kernel_around(landmarks, np.ones(n, bool), width, m)
        basis, blocks = np.empty((n, m), np.float32), row_blocks(n, 2**12)

        def fill(block: slice) -> FloatArray:
            basis[block] = features = kernel.features(similarity.points[block])
            return np.asarray(features.T @ features, np.float64)

        normal = sum(parallel_map(fill, blocks), penalty * np.eye(m))
        whitener = linalg.lapack.dtrtri(linalg.cholesky(normal))[0].astype(np.float32)

        def whiten(block: slice) -> None:
            basis[block] = basis[block] @ whitener

        list(parallel_map(whiten, blocks))
        self._basis = basis
        self._leverage = np.einsum("ij,ij->i", self._basis, self._basis)[:, None].clip(0, 0.999)

    def scores(self, targets: FloatArray) -> FloatArray:
        """The regression's own values (n, q), which can lie below 0."""
        centred = (targets - targets.mean(axis=0)).astype(np.float32)
        fitted = self._basis @ (self._basis.T @ centred)
        held_out = (fitted - self._leverage * centred) / (1 - self._leverage)
        return np.asarray(held_out + targets.mean(axis=0))

    def __call__(self, targets: FloatArray) -> FloatArray:
        """Probabilities (n, q), none of them 0."""
        return normalised(self.scores(targets).clip(0) + min(0.02, 0.5 / targets.shape[1]))


def spread_by_rule(
    rule: GroupRule, ridge: LeaveOneOut, fitted: FloatArray, possible: BoolArray
) -> FloatArray:
    """Each row's confidence before the rule, having learnt from what the rule does elsewhere."""
    evidence = fitted
    for _ in range(_ROUNDS):
        learnt = ridge(rule.imposed(evidence, possible))
        evidence = normalised((fitted * learnt) ** _POWER)
    return evidence
