"""What a rule or the names show of some rows, carried over to the rows that are like them."""

import numpy as np
from scipy import linalg

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.group_rules import GroupRule
from plframe.confidence.probabilities import normalised
from plframe.confidence.similarity import Similarity

_MOST_LANDMARKS = 1_200
_WIDTH = 0.5
_ROUNDS = 4
_POWER = 0.6  # of the fit and of the regression, which have seen the same rows


class LeaveOneOut:
    """Kernel ridge regression that predicts each row from all the others."""

    def __init__(self, similarity: Similarity, penalty: float = 0.15) -> None:
        n = len(similarity.points)
        landmarks = np.random.default_rng(0).permutation(n)[: min(_MOST_LANDMARKS, 2**27 // n)]
        kernel = similarity.kernel_around(landmarks, np.ones(n, bool), _WIDTH, len(landmarks))
        features = kernel.features(similarity.points)
        normal = (features.T @ features).astype(np.float64) + penalty * np.eye(len(landmarks))
        self._basis = features @ linalg.lapack.dtrtri(linalg.cholesky(normal))[0].astype(np.float32)
        self._leverage = (self._basis**2).sum(axis=1, keepdims=True).clip(0, 0.999)

    def __call__(self, targets: FloatArray) -> FloatArray:
        """Probabilities (n, q), none of them 0."""
        centred = (targets - targets.mean(axis=0)).astype(np.float32)
        fitted = self._basis @ (self._basis.T @ centred)
        held_out = (fitted - self._leverage * centred) / (1 - self._leverage) + targets.mean(axis=0)
        return normalised(held_out.clip(0) + min(0.02, 0.5 / targets.shape[1]))


def spread_by_rule(
    rule: GroupRule, ridge: LeaveOneOut, fitted: FloatArray, possible: BoolArray
) -> FloatArray:
    """Each row's confidence before the rule, having learnt from what the rule does elsewhere."""
    evidence = fitted
    for _ in range(_ROUNDS):
        learnt = ridge(rule.imposed(evidence, possible))
        evidence = normalised((fitted * learnt) ** _POWER)
    return evidence
