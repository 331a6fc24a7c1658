"""A solver over an established library."""

from typing import Annotated

import numpy as np
import quadprog

from plframe import FloatArray, Range


class Quadprog:
    """Goldfarb and Idnani's dual active-set method, from the quadprog library.

    Parameters
    ----------
    ridge : float
        Added to the diagonal. The method starts from the inverse of G, which must be sound.
    """

    def __init__(self, ridge: Annotated[float, Range(0)] = 1e-9) -> None:
        self.ridge = ridge

    def solve(self, gram: FloatArray, rhs: FloatArray) -> FloatArray:
        identity, zeros = np.eye(rhs.shape[1]), np.zeros(rhs.shape[1])
        weights = [
            quadprog.solve_qp(matrix + self.ridge * identity, vector.copy(), identity, zeros)[0]
            for matrix, vector in zip(gram, rhs, strict=True)
        ]
        return np.array(weights).clip(0)
