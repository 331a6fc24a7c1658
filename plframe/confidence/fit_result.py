"""What one fit says of some rows, before any answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.group_rules import GroupRule
from plframe.confidence.label_noise import outside_share
from plframe.confidence.noise_estimation import NoiseEstimate
from plframe.confidence.pool import Term
from plframe.confidence.similarity import Similarity
from plframe.confidence.vote_model import VoteModel
from plframe.confidence.voter_terms import audit_terms, label_terms, queue_terms
from plframe.data import CandidateSets
from plframe.data.answers import AsDrawn

_NOTABLE_CHANCE = 0.2


@dataclass(frozen=True, eq=False, kw_only=True)
class FitResult:
    labels: CandidateSets
    """The given sets or votes."""
    confidence: FloatArray
    """The features and the given labels, combined (n, q)."""
    original: IntArray
    """For each row, the first row that it is a copy of."""
    in_sample: BoolArray
    """The rows that the model was fitted on."""
    sampling_weight: float = 1.0
    """How many rows of the whole data each of those stands for."""
    held_out: FloatArray | None = None
    """What the features say of each row, by a model that did not see it."""
    similarity: Similarity | None = None
    """None if there are no features."""
    errors: NoiseEstimate | None = None
    """How often the given labels are wrong, if that was looked into."""
    may_leave_labels: bool = False
    """Whether `confidence` allows for that."""
    miss_chance: FloatArray | float = 0.0
    """If it does not: the chance that each row's label is wrong."""
    shows_outside: bool = False
    voters: VoteModel | None = None
    """The votes under their aggregator, unless they count as sets."""
    rule: GroupRule | None = None
    by_names: bool = False
    """Whether the classes' names have a say in `confidence`."""
    from_nothing: bool = False
    """Whether no row has a label, so that there was nothing to fit."""
    then: AsDrawn | None = None
    """Audited rows whose labels have been changed since they were drawn."""

    @cached_property
    def _n_labelled(self) -> int:
        """How many rows of the fit have a label or a vote."""
        labelled = ~self.labels.mask.all(axis=1) | (np.ptp(self.labels.prior, axis=1) > 0)
        return int((labelled & self.in_sample).sum())

    @cached_property
    def voter_terms_for_queue(self) -> list[Term]:
        return queue_terms(self.labels)

    @cached_property
    def voter_terms_for_audit(self) -> list[Term]:
        """Votes that were changed after the audit cannot judge their voters."""
        if self.errors and self.has_label_terms:
            return label_terms(self.mask_when_drawn, self.errors.proba)
        return [] if self.then else audit_terms(self.labels)

    @property
    def has_label_terms(self) -> bool:
        """Whether an audit can teach how far to trust the given labels."""
        return self.may_leave_labels and (not self.voters or self.voters.are_plain_labels)

    @cached_property
    def mask_when_drawn(self) -> BoolArray:
        if self.then is None:
            return self.labels.mask
        mask = self.labels.mask.copy()
        mask[self.then.rows] = self.then.mask
        return mask

    def error_probability(self, confidence: FloatArray) -> FloatArray:
        """The chance that each given label is wrong, by this confidence."""
        outside = outside_share(confidence, self.labels.mask)
        return np.asarray(outside + (1 - outside) * self.miss_chance)

    @cached_property
    def unit(self) -> IntArray:
        """A number for each set of rows that one answer settles together: copies, and under the
        rule `same` a group."""
        if self.rule is None or self.rule.rule != "same":
            return self.original
        n = len(self.original)
        rows = np.arange(n)
        first_of_group = np.array([each[0] for each in self.rule.members])[self.rule.of_row]
        ends = np.r_[rows, rows], np.r_[self.original, first_of_group]
        links = sparse.coo_array((np.ones(2 * n), ends), shape=(n, n))
        return np.asarray(connected_components(links, directed=False)[1])

    def as_drawn(self, then: AsDrawn | None) -> Self:
        """With the confidence that audited rows had before their given labels were changed."""
        if then is None:
            return self
        confidence = self.confidence.copy()
        confidence[then.rows] = then.confidence
        return replace(self, confidence=confidence, then=then)

    def is_outnumbered_by(self, n_answers: int) -> bool:
        """Whether so many answers are more than the fit had to learn from."""
        return n_answers > self._n_labelled and self.sampling_weight == 1

    def risk(self, confidence: FloatArray, labels: IntArray) -> FloatArray:
        """The chance that each of these labels is wrong."""
        sure = confidence[np.arange(len(labels)), labels]
        # A small chance only breaks ties, as the user has chosen to take the labels as given.
        chance = self.miss_chance * np.where(self.miss_chance > _NOTABLE_CHANCE, 1, 1e-7)
        return np.asarray(1 - sure * (1 - chance))
