"""The mean of three models of the voters, weighted by what the votes look like."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from plframe import Ballots, FloatArray, Range, parallel_map
from plframe_builtins.aggregators._panels import as_stated, capped, dependence
from plframe_builtins.aggregators._rules import firing_posterior, idle_voters, rule_likeness
from plframe_builtins.aggregators._voters import Crowd
from plframe_builtins.aggregators.accuracy import Accuracy
from plframe_builtins.aggregators.confusion import Confusion

_MANY_ITEMS = 100_000


class Blend:
    """Mix `confusion`, `accuracy` and a model of when rules fire, to suit the votes.

    People get the first two. As far as the votes name sets, `accuracy` takes the weight of
    `confusion`. As far as the voters each say only one thing, the model of rules takes over.

    Copies of a voter count about once, and one who gives the same answer whatever the item does
    not count. Where the votes show that a few voters err together, as language models do, the
    confidence is capped near the label's share of the votes.

    Parameters
    ----------
    weight : float
        The weight of `confusion` for a crowd of people.
    temper : bool
        Whether to allow for voters who err together. It changes the confidence, not the labels.

    Examples
    --------
    >>> from plframe import Votes
    >>> votes = Votes.from_matrix([[0, 0, 1], [1, 1, 1], [0, -1, -1]])
    >>> Blend().aggregate(votes.ballots, None).argmax(axis=1).tolist()
    [0, 1, 0]
    """

    def __init__(self, weight: Annotated[float, Range(0, 1)] = 0.7, temper: bool = True) -> None:
        self.weight = weight
        self.temper = temper

    def aggregate(self, ballots: Ballots, proba: FloatArray | None) -> FloatArray:
        if (stated := as_stated(ballots, proba)) is not None:
            return stated
        weights = ballots.voter_weights * ~idle_voters(Crowd(ballots, None))
        counts = ballots.counts
        if (weights != 1).any():
            counts = counts.multiply(weights[ballots.voter]).tocsr()
        crowd = Crowd(replace(ballots, counts=counts), proba)
        rules = rule_likeness(crowd, sets=False)
        confusion = self.weight * (1 - rule_likeness(crowd, sets=True))
        models = Confusion().posterior, Accuracy().posterior, firing_posterior
        shares = zip(models, (confusion, 1 - confusion - rules, rules), strict=True)
        used = {model: np.float32(share) for model, share in shares if share > 0}
        # With many items, each model keeps the cores busy by itself, and memory is scarcer.
        run = parallel_map if len(crowd.voted) < _MANY_ITEMS else map
        posterior = np.zeros((len(crowd.voted), crowd.q), dtype=np.float32)
        for part in run(lambda model: used[model] * model(crowd), list(used)):
            posterior += part
        if not self.temper:
            return posterior
        tempered, strength = crowd.tempered(posterior), dependence(ballots, posterior) * (1 - rules)
        return capped(crowd, tempered, strength) if strength else tempered
