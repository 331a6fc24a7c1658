"""Votes as evidence: running an aggregator, and handing its result on to the stages."""

from functools import cached_property
from typing import Any

import numpy as np

from plframe.arrays import FloatArray
from plframe.data import CandidateSets, Votes
from plframe.registry import build, contracts, fresh, registry
from plframe.registry.contracts import blaming, read_only

_LEAST_SHARE = 0.05  # of a row's best class. Below it, a class is no candidate for the stages.


class Poll:
    """With `fence`, an item stays among the classes that it has votes for."""

    def __init__(self, votes: Votes, aggregator: Any, fence: bool = False, seed: int = 0) -> None:
        self.votes, self._aggregator = votes, build("aggregator", aggregator, seed)
        self._allowed = votes.mask if fence else votes.allowed

    @property
    def is_shares(self) -> bool:
        """Vote shares need no poll: they are the prior of the votes as candidate sets."""
        entry = registry().entry_of("aggregator", self._aggregator)
        return entry is not None and entry.qualified_name == "plframe/shares"

    def posterior(self, proba: FloatArray | None = None) -> FloatArray:
        """Each item's class probabilities, given what its features say, if anything."""
        found = self._aggregate(proba)
        if proba is not None and np.allclose(found, self._flat, atol=1e-9):  # It ignores them.
            found = _normalised(found * proba)
        return self._kept(found)

    @property
    def likelihood(self) -> FloatArray:
        """What the votes alone say of each item, if all classes are equally common."""
        return self._kept(self._flat)

    @cached_property
    def _flat(self) -> FloatArray:
        return self._aggregate(np.full(self.votes.shape, 1 / len(self.votes.classes)))

    def _aggregate(self, proba: FloatArray | None) -> FloatArray:
        aggregator = fresh(self._aggregator)
        with blaming("aggregator", aggregator):
            output = aggregator.aggregate(
                self.votes.ballots, None if proba is None else read_only(proba)
            )
            return contracts.checked_probabilities(output, self.votes.shape)

    def _kept(self, proba: FloatArray) -> FloatArray:
        return proba if self._allowed is None else _normalised((proba + 1e-300) * self._allowed)

    def sets(self, posterior: FloatArray) -> CandidateSets:
        """The plausible classes. Methods that learn from what is ruled out need some to be."""
        plausible = posterior >= _LEAST_SHARE * posterior.max(axis=1, keepdims=True)
        return CandidateSets.from_votes(posterior * plausible, self.votes.classes)


def _normalised(values: FloatArray) -> FloatArray:
    return np.asarray(values / values.sum(axis=1, keepdims=True))
