"""PL-KNN: the neighbours vote for their candidates.

Hüllermeier & Beringer (2006). Learning from ambiguously labeled examples. Intelligent Data
Analysis 10(5).
"""

from typing import Annotated, Literal, Self

import numpy as np

from plframe import FloatArray, Range, Space
from plframe_builtins._confidence import normalise_rows


class KNN:
    """A vote of the nearest neighbours (PL-KNN; Hüllermeier & Beringer, 2006).

    A neighbour gives each class its confidence divided by its greatest confidence. Without
    disambiguation, that is the paper's one vote for each candidate.

    Parameters
    ----------
    n_neighbors : int
        The number of voters.
    weights : {"distance", "uniform", "reconstruction"}
        A voter's weight: 1 − dᵢ/Σd, 1, or its weight in rebuilding the query (IPAL's Eq. 1).

    Attributes
    ----------
    votes_ : ndarray of shape (n, q)
        What each training row gives each class, from 0 to 1.

    Examples
    --------
    >>> space = Space(np.array([[0.0], [1.0], [9.0]]), "euclidean")
    >>> knn = KNN(2, "uniform").fit(space, np.array([[1.0, 0.0], [0.5, 0.5], [0.0, 1.0]]))
    >>> knn.predict_proba(space, np.array([[0.2]])).round(2).tolist()
    [[0.67, 0.33]]
    """

    def __init__(
        self,
        n_neighbors: Annotated[int, Range(1)] = 10,
        weights: Literal["distance", "uniform", "reconstruction"] = "distance",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        self.votes_ = confidence / confidence.max(axis=1, keepdims=True)
        return self

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        if self.weights == "reconstruction":
            voters, weights = space.weights(self.n_neighbors, queries)
        else:
            voters, distances = space.neighbors(self.n_neighbors, queries)
            weights = np.ones(voters.shape)
            if self.weights == "distance":
                weights -= normalise_rows(distances)
        weights = normalise_rows(weights)
        tally = np.zeros((len(queries), self.votes_.shape[1]))
        for voter, weight in zip(voters.T, weights.T, strict=True):
            tally += self.votes_[voter] * weight[:, None]
        return normalise_rows(tally)
