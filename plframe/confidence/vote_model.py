"""Votes as evidence: running an aggregator, and handing its result on to the stages."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.probabilities import bayes_rule
from plframe.data import CandidateSets, Votes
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
        made = cls(y, model.aggregator, model.miss_rate == 0, seed)
        return None if made.is_by("plframe/shares") else made

    def is_by(self, aggregator: str) -> bool:
        entry = registry().entry_of("aggregator", self._aggregator)
        return entry is not None and entry.qualified_name == aggregator

    def lone_mask(self) -> BoolArray:
        """What a lone vote names (n, q). An item with several votes, or none, has every class."""
        ballots = self.votes.ballots
        is_lone = np.asarray(ballots.counts.sum(axis=1) == 1)
        return np.asarray((ballots.counts @ ballots.answer > 0) | ~is_lone[:, None])

    @property
    def are_lone(self) -> bool:
        """Whether no item has two votes, so that only the features can speak against one."""
        return bool((self.votes.ballots.counts.sum(axis=1) <= 1).all())

    @property
    def are_plain_labels(self) -> bool:
        """Whether they are one voter's, and say no more than a column of labels would."""
        ballots = self.votes.ballots
        is_bare = ballots.stated is None and ballots.allowed is None and ballots.n_voters <= 1
        return is_bare and self.are_lone and self.is_by("plframe/blend")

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
