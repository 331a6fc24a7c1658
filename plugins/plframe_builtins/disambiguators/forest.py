"""Self-training on out-of-bag votes, so that no row can confirm its own label."""

import math
from functools import partial
from typing import Annotated, Any

import numpy as np

from plframe import FloatArray, IntArray, Range, Space, parallel_map, progress
from plframe_builtins._balance import Balance, Rebalancer
from plframe_builtins._confidence import normalise_rows
from plframe_builtins._trees import Grower, in_frame, tree_frame


class ForestDisambiguator:
    """Repeatedly replace the confidence by the out-of-bag votes of extra trees.

    The trees are those of Geurts, Ernst & Wehenkel (2006).

    Parameters
    ----------
    n_estimators : int
        Trees in each step.
    n_steps : int
        How often to replace the confidence.
    max_features : float
        The share of the features tried at each split.
    sharpness : float
        The power to which the votes are raised.
    balance : {"none", "classes", "sets", "certain"}
        "classes" pulls each class's total confidence towards its total in the prior. "sets" also
        does so among the rows that share a candidate set, which suits sets that list what is
        present in one image or recording. "certain" takes the classes' shares from the rows with
        one candidate, which suits coarse labels on uneven classes.
    random_state : int, optional
        Seed of the trees.
    feature_limit : int, optional
        The most features tried at a split, whatever their share.

    Examples
    --------
    >>> space = Space(np.array([[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]]), "euclidean")
    >>> prior = np.array([[1, 0], [0.5, 0.5], [1, 0], [0, 1], [0.5, 0.5], [0, 1]])
    >>> ForestDisambiguator(random_state=0).disambiguate(space, prior).argmax(axis=1).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        n_estimators: Annotated[int, Range(1)] = 30,
        n_steps: Annotated[int, Range(1)] = 6,
        max_features: Annotated[float, Range(1e-6, 1)] = 0.3,
        sharpness: Annotated[float, Range(0.1, 10)] = 2.0,
        balance: Balance = "classes",
        random_state: int | None = None,
        feature_limit: Annotated[int, Range(1)] | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_steps = n_steps
        self.max_features = max_features
        self.sharpness = sharpness
        self.balance = balance
        self.random_state = random_state
        self.feature_limit = feature_limit

    def for_trial(self) -> dict[str, int]:
        return {
            "n_estimators": math.ceil(self.n_estimators * 2 / 3),
            "n_steps": math.ceil(self.n_steps * 2 / 3),
        }

    def disambiguate(self, space: Space, prior: FloatArray) -> FloatArray:
        confidence = prior.copy()
        if np.count_nonzero(prior) == len(prior):
            return confidence
        points = in_frame(space.points, *tree_frame(space.points))
        rebalance = Rebalancer(prior, self.balance)
        seeds = np.random.SeedSequence(self.random_state)
        tally = np.zeros(prior.shape)
        for _ in progress(range(self.n_steps), "Forest"):
            vote = partial(
                _out_of_bag, Grower(points, confidence, self.max_features, self.feature_limit)
            )
            tally *= 0.5  # Earlier forests still count for something, which steadies a small one.
            for rows, classes in parallel_map(vote, seeds.spawn(self.n_estimators)):
                tally[rows, classes] += 1
            confidence = rebalance(normalise_rows(tally + 0.3 * prior), self.sharpness)
        return confidence


def _out_of_bag(grower: Grower, seed: Any) -> tuple[IntArray, IntArray]:
    tree, votes, left_out = grower.grow(seed, share=0.6)
    return left_out, votes[tree.apply(grower.points[left_out])]
