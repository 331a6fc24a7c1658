"""IPAL's rule for new rows: the class whose neighbours alone rebuild the row best.

Zhang & Yu (2015). Solving the Partial Label Learning Problem: An Instance-based Approach. IJCAI.
"""

from typing import Annotated, Self

import numpy as np
import pandas as pd

from plframe import FloatArray, Range, Space, parallel_map, row_blocks
from plframe_builtins._confidence import normalise_rows


class Reconstruction:
    """Minimum error reconstruction (Zhang & Yu, 2015), Eq. 6.

    The paper gives a label only. Here a class's probability is its share of the error that the
    classes remove, so the most probable class is the paper's. If no class removes any error, the
    neighbours vote.

    Parameters
    ----------
    n_neighbors : int
        k, the neighbours of each query.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        Each training row's most confident class. Ties go to the first.
    n_classes_ : int
        q, the number of classes.

    Examples
    --------
    >>> space = Space(np.array([[1.0, 0.0], [0.0, 1.0]]), "euclidean")
    >>> rule = Reconstruction().fit(space, np.eye(2))
    >>> rule.predict_proba(space, np.array([[3.0, 1.0]])).round(2).tolist()
    [[0.9, 0.1]]
    """

    def __init__(self, n_neighbors: Annotated[int, Range(1)] = 10) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        self.labels_ = confidence.argmax(axis=1)
        self.n_classes_ = confidence.shape[1]
        return self

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        neighbours, weights = space.weights(self.n_neighbors, queries)
        scores = np.zeros((len(queries), self.n_classes_))
        # Many queries share a neighbour, which is then embedded once.
        places, used = pd.factorize(neighbours.ravel())
        embedded, places = space.embed(space.points[used]), places.reshape(neighbours.shape)

        def score(block: slice) -> None:
            labels = self.labels_[neighbours[block]]
            parts = weights[block, :, None] * embedded[places[block]]
            # For each neighbour, the reconstruction v by all the neighbours of its class.
            alike = labels[:, :, None] == labels[:, None, :]
            rebuilt = alike.astype(np.float64) @ parts
            # Eq. 6 minimises ‖x − v‖, so it maximises ‖x‖² − ‖x − v‖².
            targets = space.embed(queries[block])[:, None]
            gains = np.einsum("mkd,mkd->mk", 2 * targets - rebuilt, rebuilt)
            best = gains.max(axis=1, keepdims=True)
            gains = np.where(best > 0, gains.clip(0), alike.sum(axis=2) * (gains == best))
            np.put_along_axis(scores[block], labels, gains, axis=1)

        size = 2**18 // (neighbours.shape[1] * queries.shape[1])
        list(parallel_map(score, row_blocks(len(queries), size)))
        return normalise_rows(scores)
