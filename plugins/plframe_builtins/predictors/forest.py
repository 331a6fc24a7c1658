"""Extremely randomised trees, trained on the confidence."""

from typing import Annotated, Any, Self

import numpy as np

from plframe import FloatArray, Range, Space, parallel_map, row_blocks
from plframe_builtins._trees import Grower, in_frame, tree_frame


class ForestPredictor:
    """A vote of extremely randomised trees (Geurts, Ernst & Wehenkel, 2006).

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : float
        The share of the features tried at each split.
    random_state : int, optional
        Seed of the trees.
    feature_limit : int, optional
        The most features tried at a split, whatever their share.

    Attributes
    ----------
    roots_ : ndarray of shape (n_estimators,)
        Each tree's first node. The nodes of all trees lie end to end.
    hops_ : ndarray of shape (nodes, 2)
        How far ahead each node's left and right children lie; 0 at a leaf.
    features_, thresholds_ : ndarray of shape (nodes,)
        Each split. A row goes right if its scaled feature is above the threshold.
    votes_ : ndarray of shape (nodes,)
        Each leaf's class.
    low_, span_ : ndarray of shape (d,)
        Each feature's least value and range, which scale the training points to between 0 and 1.
    n_classes_ : int
        q, the number of classes.

    Examples
    --------
    >>> space = Space(np.array([[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]]), "euclidean")
    >>> confidence = np.array([[1, 0], [0.5, 0.5], [1, 0], [0, 1], [0.5, 0.5], [0, 1]])
    >>> model = ForestPredictor(20, random_state=0).fit(space, confidence)
    >>> model.predict_proba(space, np.array([[0.5], [8.5]])).argmax(axis=1).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_estimators: Annotated[int, Range(1)] = 200,
        max_features: Annotated[float, Range(1e-6, 1)] = 0.3,
        random_state: int | None = None,
        feature_limit: Annotated[int, Range(1)] | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.random_state = random_state
        self.feature_limit = feature_limit

    def for_trial(self) -> dict[str, int]:
        return {"n_estimators": min(self.n_estimators, 40)}

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        self.low_, self.span_ = tree_frame(space.points)
        points = in_frame(space.points, self.low_, self.span_)
        grower = Grower(points, confidence, self.max_features, self.feature_limit)

        def grow(seed: Any) -> list[FloatArray]:
            tree, votes, _ = grower.grow(seed)
            # Children are counted from their parent, so that trees can be laid end to end.
            children = np.column_stack([tree.children_left, tree.children_right])
            hops = (children - np.arange(len(children))[:, None]).clip(0).astype(np.int32)
            return [hops, tree.feature.clip(0).astype(np.int32), tree.threshold.astype("f4"), votes]

        seeds = np.random.SeedSequence(self.random_state).spawn(self.n_estimators)
        trees = list(parallel_map(grow, seeds, "Growing trees"))
        self.hops_, self.features_, self.thresholds_, self.votes_ = map(
            np.concatenate, zip(*trees, strict=True)
        )
        self.roots_ = np.cumsum([0, *(len(tree[0]) for tree in trees[:-1])])
        self.n_classes_ = confidence.shape[1]
        return self

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        points = in_frame(queries, self.low_, self.span_)
        blocks = row_blocks(len(points), 2**16 // len(self.roots_))
        return np.concatenate(list(parallel_map(lambda block: self._vote(points[block]), blocks)))

    def _vote(self, points: FloatArray) -> FloatArray:
        (m, d), q = points.shape, self.n_classes_
        rows, nodes = np.tile(np.arange(m), len(self.roots_)), np.repeat(self.roots_, m)
        tally = np.zeros(m * q)
        while len(nodes):
            right = points.take(rows * d + self.features_.take(nodes)) > self.thresholds_.take(
                nodes
            )
            hops = self.hops_.take(2 * nodes + right)
            inner = hops > 0  # Every hop goes forward, so the walk ends.
            tally += np.bincount(rows[~inner] * q + self.votes_[nodes[~inner]], minlength=m * q)
            rows, nodes = rows[inner], (nodes + hops)[inner]
        return tally.reshape(m, q) / len(self.roots_)
