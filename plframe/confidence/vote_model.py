"""Votes as evidence: running an aggregator, and handing its result on to the stages."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from plframe.arrays import FloatArray
from plframe.confidence.probabilities import bayes_rule
from plframe.data import CandidateSets, Votes
from plframe.errors import note
from plframe.registry import build, contracts, fresh, registry
from plframe.registry.contracts import blaming, read_only

_LEAST_SHARE = 0.05  # of a row's best class. Below it, a class is no candidate for the stages.


class VoteModel:
    """Votes under an aggregator. With `voted_only`, an item stays among the classes voted for."""

    _last_run: tuple[FloatArray | None, Any] | None = None

    def __init__(
        self, votes: Any, aggregator: Any, voted_only: bool = False, seed: int = 0
    ) -> None:
        self.votes: Votes = votes
        self._aggregator, self._voted_only = build("aggregator", aggregator, seed), voted_only
        self._allowed = votes.mask if voted_only else votes.allowed

    @classmethod
    def of(cls, model: Any, y: CandidateSets, seed: int) -> Self | None:
        """By a classifier's settings. None for sets, and for votes whose shares count as sets."""
        if not y.ballots:
            return None
        made = cls(y, model.aggregator, model.fence, seed)
        entry = registry().entry_of("aggregator", made._aggregator)
        if entry is not None and entry.qualified_name == "plframe/shares":
            return None
        if model.miss_rate:
            note("idle-miss-rate", "The miss rate is not needed: votes are evidence already.")
        return made

    def skills(self, proba: FloatArray | None = None) -> FloatArray | None:
        """A number for each voter, if the aggregator keeps one in `skills_`."""
        ran = self._last_run
        aggregator = ran[1] if ran and ran[0] is proba else self._run(proba)[0]
        if (found := getattr(aggregator, "skills_", None)) is None:
            return None
        with blaming("aggregator", aggregator):
            return contracts.checked_numbers(found, (self.votes.ballots.n_voters,))

    def posterior(self, proba: FloatArray | None = None) -> FloatArray:
        """Each item's class probabilities, given what its features say, if anything."""
        found = self._run(proba)[1]
        if proba is not None and np.allclose(found, self._flat, atol=1e-9):  # It ignores them.
            found = bayes_rule(proba, found)
        return self._kept(found)

    @property
    def likelihood(self) -> FloatArray:
        """What the votes alone say of each item, if all classes are equally common."""
        return self._kept(self._flat)

    @cached_property
    def _flat(self) -> FloatArray:
        return self._run(np.full(self.votes.shape, 1 / len(self.votes.classes)))[1]

    def _run(self, proba: FloatArray | None) -> tuple[Any, FloatArray]:
        aggregator = fresh(self._aggregator)
        with blaming("aggregator", aggregator):
            output = aggregator.aggregate(
                self.votes.ballots, None if proba is None else read_only(proba)
            )
            self._last_run = proba, aggregator
            return aggregator, contracts.checked_probabilities(output, self.votes.shape)

    def _kept(self, proba: FloatArray) -> FloatArray:
        return proba if self._allowed is None else bayes_rule(proba, 1.0 * self._allowed)

    def as_sets(self) -> CandidateSets:
        """The likelihood as weighted sets, by which to score what the features say."""
        return CandidateSets.from_votes(self.likelihood, self.votes.classes)

    def plausible(self, posterior: FloatArray) -> CandidateSets:
        """The plausible classes. Methods that learn from what is ruled out need some to be."""
        plausible = posterior >= _LEAST_SHARE * posterior.max(axis=1, keepdims=True)
        return CandidateSets.from_votes(posterior * plausible, self.votes.classes)
