"""The slow steps: fit a model once, and combine what it says of each row with the row's labels.

No answer of a reviewer's comes here. All the rows take one way, whether they are those of the fit,
those outside a sample, or a block of a large file.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.combine import combine
from plframe.confidence.fit_result import FitResult
from plframe.confidence.group_rules import GroupRule
from plframe.confidence.label_noise import outside_share
from plframe.confidence.noise_estimation import NoiseEstimate, estimate_noise
from plframe.confidence.probabilities import smoothed
from plframe.confidence.similarity import Similarity
from plframe.confidence.spreading import LeaveOneOut, spread_by_rule
from plframe.confidence.vote_model import VoteModel
from plframe.data import Dataset, as_rows, take_rows
from plframe.data.copies import originals
from plframe.data.identity import places_of, positions_in
from plframe.model.base import Model
from plframe.model.encoding.choosing import choose_encoders
from plframe.model.encoding.step import Encoding
from plframe.model.names import credible_prior, logits_from_names
from plframe.model.pipelines import last_step
from plframe.model.points import Standardiser
from plframe.model.training import Training, seed_from
from plframe.runtime import progress, row_blocks


def training_of(data: Dataset) -> Training:
    # Under these rules a group's rows are each other's best evidence, so the folds may part them.
    groups = None if data.group_rule in ("complete", "distinct") else data.groups
    return Training(data.X, data.y, groups, group_rule=data.group_rule)


def fit_dataset(model: Any, data: Dataset, classify: bool = True) -> None:
    """Fit, and keep how the data was read."""
    replace(training_of(data), classify=classify).fit(model)
    if isinstance(model, Model):
        model.schema_ = replace(data.schema or model.schema_, features=model.schema_.features)
    if data.taxonomy:
        last_step(model).coarse_ = data.taxonomy.groups(data.y.classes)


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A model, with what it found in the rows that it was fitted on."""

    model: Any
    places: IntArray
    """Those rows' places in the whole data, in order."""
    n_rows: int
    """Of the whole data."""
    confidence: FloatArray
    held_out: FloatArray | None
    standardise: Standardiser
    similarity: Similarity
    errors: NoiseEstimate | None
    """The model's own; or one that only points to errors, if the model keeps every label."""

    def result_for(self, data: Dataset, places: IntArray) -> FitResult:
        """For the rows at these places in the whole data, each by itself."""
        positions = positions_in(self.places, places)
        if len(places) == len(self.places) and (positions >= 0).all():
            confidence, held_out, similarity = self.confidence, self.held_out, self.similarity
        else:
            confidence, held_out = self._with_other_rows(data, positions)
            similarity = Similarity(partial(self.standardise, data.X))
        result = FitResult(
            labels=data.y,
            confidence=confidence,
            original=np.arange(len(places)),
            in_sample=positions >= 0,
            sampling_weight=self.n_rows / len(self.places),
            held_out=held_out,
            similarity=similarity,
        )
        return self._with_errors(result, positions)

    def _with_other_rows(self, data: Dataset, positions: IntArray) -> tuple[FloatArray, FloatArray]:
        assert self.held_out is not None
        confidence, held_out = self.confidence[positions], self.held_out[positions]
        others = np.flatnonzero(positions < 0)
        blocks = row_blocks(len(others), min(2**15, 2**22 // confidence.shape[1]))
        for block in progress(blocks, "Resolving the other rows") if len(blocks) > 1 else blocks:
            rows = others[block]
            held_out[rows] = self.model.predict_proba(take_rows(data.X, rows))
            confidence[rows] = combine(held_out[rows], data.y[rows], self.model.label_noise_)
        return confidence, held_out

    def _with_errors(self, result: FitResult, positions: IntArray) -> FitResult:
        if self.errors is None:
            return result
        (noise, proba), mask = self.errors, result.labels.mask
        if not (len(positions) == len(proba) and result.in_sample.all()):
            assert result.held_out is not None
            proba = np.where(result.in_sample[:, None], proba[positions], smoothed(result.held_out))
        result = replace(result, errors=NoiseEstimate(noise, proba))
        if self.model.label_noise_:
            return replace(result, may_leave_labels=True)
        chance = outside_share(noise.joined(result.confidence, proba, mask), mask)
        return replace(result, miss_chance=chance)


def run_slow_steps(
    model: Any,
    data: Dataset,
    sample: BoolArray | None,
    check_outside: bool,
    for_audit: bool,
    classify: bool = False,
) -> tuple[FittedModel | None, FitResult]:
    """Fit on all the rows or on a `sample`. With no features or no labels there is nothing to fit.

    `check_outside` looks for sets that miss the truth. That needs held-out probabilities, which
    cost a composition five more fits; so does an audit. With `classify`, the model must be fit
    for new rows afterwards.
    """
    fitted, name_logits = None, logits_from_names(model, data)
    voters = VoteModel.of(model, data.y, seed_from(model.random_state))
    if data.y.say_nothing or not data.X.shape[1]:
        result = _without_fit(model, data, voters)
    else:
        # With votes as evidence, the confidence has weighed the features already.
        find_misses = check_outside and (model.miss_rate == 0 or not voters)
        hold_out = check_outside or for_audit or name_logits is not None or sample is not None
        fitted = _fit(model, data, sample, hold_out, find_misses, classify)
        result = replace(fitted.result_for(data, places_of(data)[0]), voters=voters)
        is_like_sets = voters and model.chooses and voters.are_plain_labels
        if voters and not is_like_sets and sample is not None and result.held_out is not None:
            # Every vote helps to judge the voters, in the sample or not.
            result = replace(
                result, confidence=combine(result.held_out + 1e-9, voters, model.label_noise_)
            )
    if name_logits is not None:
        result = _with_names(result, name_logits)
    if data.group_rule:
        result = _with_rule(result, GroupRule.of(data.group_rule, np.asarray(data.groups), data.y))
    shows_outside = check_outside and not result.from_nothing
    return fitted, replace(result, original=originals(data.X), shows_outside=shows_outside)


def _fit(
    model: Any,
    data: Dataset,
    sample: BoolArray | None,
    hold_out: bool,
    find_misses: bool,
    classify: bool,
) -> FittedModel:
    places, n_rows = places_of(data)
    if sample is not None:
        data, places = data.take(np.flatnonzero(sample)), places[sample]
    fit_dataset(model, data, classify or sample is not None)
    confidence = np.asarray(model.confidence_)
    held_out = model.held_out_proba(training_of(data)) if hold_out else None
    standardise = Standardiser(model.encoded, data.X)
    similarity = Similarity(partial(standardise, data.X))
    errors = None
    if model.label_noise_:
        errors = NoiseEstimate(model.label_noise_, model.noise_proba_)
    elif find_misses and held_out is not None:
        errors = estimate_noise(data.y.mask, held_out, similarity if data.groups is None else None)
    return FittedModel(model, places, n_rows, confidence, held_out, standardise, similarity, errors)


def _without_fit(model: Any, data: Dataset, voters: VoteModel | None) -> FitResult:
    """Votes alone; or no labels at all, where the answers will teach on the encoded rows."""
    n, similarity = len(data.y), None
    if data.X.shape[1]:
        seed = seed_from(model.random_state)
        X = Encoding(choose_encoders(data.X, model, seed)).fit_transform(as_rows(data.X), seed)
        similarity = Similarity(partial(Standardiser(lambda rows: rows, X), X))
    from_nothing = data.y.say_nothing
    voters = None if from_nothing else voters or VoteModel(data.y, model.aggregator)
    return FitResult(
        labels=data.y,
        confidence=voters.posterior() if voters else data.y.prior,
        original=np.arange(n),
        in_sample=np.ones(n, bool),
        similarity=similarity,
        voters=voters,
        from_nothing=from_nothing,
    )


def _with_names(result: FitResult, logits: FloatArray) -> FitResult:
    assert result.similarity is not None
    sets = result.voters.as_sets() if result.voters else result.labels
    names = credible_prior(logits, sets, result.similarity)
    if names is None:
        return result
    confidence = names.proba
    if result.held_out is not None:
        confidence = names.joined(result.confidence, result.held_out, bool(result.voters))
    if result.errors and result.may_leave_labels:
        confidence = result.errors.noise.restrained(confidence, result.labels.mask)
    return replace(result, confidence=confidence, by_names=True)


def _with_rule(result: FitResult, rule: GroupRule) -> FitResult:
    """The rule is imposed later, with the answers. What it shows of similar rows is learnt now."""
    confidence = result.confidence
    if rule.rule == "complete" and result.similarity and not result.from_nothing:
        ridge = LeaveOneOut(result.similarity, penalty=0.05)
        confidence = spread_by_rule(rule, ridge, confidence, result.labels.possible)
    return replace(result, confidence=confidence, rule=rule)
