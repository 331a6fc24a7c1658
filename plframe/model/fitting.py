"""The slow half: one fit on a data set, and the views that come of it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.class_names import Named, name_logits, words_for
from plframe.confidence.group_rules import GroupRule
from plframe.confidence.misses import Misses
from plframe.confidence.spreading import LeaveOneOut, spread_by_rule
from plframe.confidence.views import Views
from plframe.confidence.vote_model import VoteModel
from plframe.data import Answers, CandidateSets, Dataset, as_rows, take_rows
from plframe.errors import holding_warnings, note, warn
from plframe.model.auto.race import UNDER_RULE
from plframe.model.base import Model
from plframe.model.encoding.choosing import choose_encoders
from plframe.model.encoding.columns import Column, is_frozen
from plframe.model.encoding.step import Encoding
from plframe.model.pipelines import last_step
from plframe.model.sampling import predicted, within_sets
from plframe.model.scaling import FeatureScaler
from plframe.model.training import Training, seed_from
from plframe.model.uncertainty import take_audit
from plframe.registry.contracts import blaming, checked_points, medium_of
from plframe.runtime import row_blocks, setting

_VOTE_FOLDS = 3
_SCALED_ON = 10_000


def embedded(model: Any, data: Dataset) -> Dataset:
    """The data with what frozen encoders make of it, which no fold then needs to repeat."""
    chosen = choose_encoders(data.X, model, 0) if isinstance(model, Model) else {}
    encoding = Encoding({name: each for name, each in chosen.items() if is_frozen(each)})
    if not encoding.encoders:
        return data
    X = encoding.fit_transform(data.X, 0)
    test = data.test and replace(data.test, X=encoding.transform(data.test.X))
    return replace(data, X=X, test=test)


def fit_dataset(model: Any, data: Dataset) -> None:
    """Fit, and keep how the data was read."""
    Training(data.X, data.y, data.groups).fit(model)
    if isinstance(model, Model):
        model.schema_ = replace(data.schema or model.schema_, features=model.schema_.features)
    if data.taxonomy:
        last_step(model).coarse_ = data.taxonomy.groups(data.y.classes)


def _placing(model: Any, data: Dataset) -> dict[str, Any]:
    """The encoders that may place names, by their columns."""
    if not isinstance(model, Model) or data.descriptions is None or not data.X.shape[1]:
        return {}
    with holding_warnings():
        encoders = choose_encoders(data.X, model, seed_from(model.random_state))
    return {name: each for name, each in encoders.items() if hasattr(each, "encode_names")}


def can_place_names(model: Any, data: Dataset) -> bool:
    return _name_logits(model, data) is not None


def _name_logits(model: Any, data: Dataset) -> FloatArray | None:
    encoders, found = _placing(model, data), []
    if not encoders or not (words := words_for(data.y.classes.tolist(), data.descriptions or {})):
        if data.descriptions and not encoders:
            warn(
                "idle-descriptions",
                "The descriptions have no effect: they need --encoder sentence, or SigLIP.",
            )
        return None
    for name, encoder in encoders.items():
        column = Column(data.X[name], medium_of(encoder))
        with blaming("encoder", column.fit(encoder)):
            names = encoder.encode_names(words)
            if names is not None:
                found.append(name_logits(column.encode(encoder), checked_points(names, len(words))))
    return np.mean(found, axis=0) if found else None


def _named(model: Any, data: Dataset, views: Views, sets: CandidateSets) -> Named | None:
    if not views.similarity or (logits := _name_logits(model, data)) is None:
        return None
    named = Named(logits, sets, LeaveOneOut(views.similarity, len(sets)))
    views.by_names = named.credible
    wording = (
        "The classes' names count too."
        if views.by_names
        else "The labels speak against the classes' names, so those are not used."
    )
    note("class-names", wording + " --no-class-names leaves them out." * views.by_names)
    return named if named.credible else None


def views_of_nothing(model: Any, data: Dataset, seen: Answers) -> Views:
    """With no labels there is nothing to fit. The pool learns on the encoded rows, from the
    names."""
    seed = seed_from(model.random_state)
    X = Encoding(choose_encoders(data.X, model, seed)).fit_transform(data.X, seed)
    even, points = data.y.prior, partial(_own_points, X) if X.shape[1] else None
    views = Views(
        data.y, even, even, np.ones(len(even), bool), points, from_nothing=True, rule=_rule(data)
    )
    if (named := _named(model, data, views, seen.applied(data.y))) is not None:
        views.fitted = views.blind = named.proba
    return views


def _rule(data: Dataset) -> GroupRule | None:
    return (
        GroupRule.of(data.group_rule, np.asarray(data.groups), data.y) if data.group_rule else None
    )


def make_views(
    model: Any,
    data: Dataset,
    seen: Answers,
    given: Answers,
    outside: bool,
    sample: BoolArray | None = None,
) -> Views:
    """Fit on the labels and the `seen` ones of the `given` answers, of all rows or of a `sample`.
    With `outside`, also look for sets that miss the truth."""
    taught = replace(data, candidates=seen.applied(data.y))
    if data.group_rule in ("complete", "distinct"):
        # Rows of one recording are each other's best evidence, so the folds may part them.
        taught = replace(taught, groups=None, group_rule=None)
    voters = VoteModel.of(model, taught.y, seed_from(model.random_state))
    held_out = points = None
    own = slice(None) if sample is None else np.flatnonzero(sample)
    if data.X.shape[1]:
        with setting(UNDER_RULE, bool(data.group_rule)):
            fit_dataset(model, known := taught if sample is None else taught.take(own))
        fitted, points = np.asarray(model.confidence_), partial(_encoded_points, model, data.X, own)
        if outside or given.audit.any() or _placing(model, data) or sample is not None:
            held_out = model.held_out_proba(Training(known.X, known.y, known.groups))
            if sample is not None:
                fitted, held_out = _with_others(model, taught, sample, voters, held_out)
            take_audit(last_step(model), held_out, given)
    else:
        voters = voters or VoteModel(taught.y, model.aggregator)
        fitted = voters.posterior()
    fitted = seen.imposed(fitted)
    views = Views(data.y, fitted, *_blind(fitted, data, seen, voters, held_out), points, held_out)
    if held_out is not None:
        sets = voters.as_sets() if voters else taught.y
        if (named := _named(model, data, views, sets)) is not None:
            views.fitted = fitted = named.joined(fitted, held_out, bool(voters))
            views.blind = named.joined(views.blind, held_out, bool(voters))
    views.rule = _rule(data)
    if views.rule and views.similarity and data.group_rule == "complete":
        ridge = LeaveOneOut(views.similarity, len(fitted), penalty=0.05)
        views.fitted = spread_by_rule(views.rule, ridge, fitted, taught.y.possible)
        views.blind = np.where(seen.given[:, None], views.blind, views.fitted)
    # With votes as evidence, the confidence has weighed the features already.
    if outside and views.similarity and held_out is not None and (model.fence or not voters):
        _find_misses(views, own, taught.y.mask, fitted, held_out)
    elif outside:
        views.outside = np.full(len(fitted), -1)
    views.voters = voters
    return views


def _with_others(
    model: Any, data: Dataset, sample: BoolArray, voters: VoteModel | None, of_sample: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The confidence and the held-out probabilities of all the rows."""
    fitted, held_out = np.empty(data.y.shape), np.empty(data.y.shape)
    fitted[sample], held_out[sample] = model.confidence_, of_sample
    if len(rest := np.flatnonzero(~sample)):
        held_out[rest] = predicted(model, data.X, rest)
        fitted[rest] = within_sets(model, held_out[rest], data.y[rest])
    # Every vote helps to judge the voters, in the sample or not.
    return voters.posterior((held_out + 1e-9) / (1 + 1e-9)) if voters else fitted, held_out


def _find_misses(
    views: Views, own: Any, mask: BoolArray, fitted: FloatArray, held_out: FloatArray
) -> None:
    similarity, rows = views.similarity, np.arange(len(mask))
    assert similarity is not None
    views.misses = misses = Misses(similarity, rows[own], mask[own], fitted[own], held_out[own])
    chance, outside, rest = np.empty(len(rows)), np.empty_like(rows), np.delete(rows, own)
    chance[own], outside[own] = misses.of_fit
    chance[rest], outside[rest] = misses.of_others(
        lambda some: similarity.points(rest[some]), mask[rest], fitted[rest], held_out[rest]
    )
    views.miss_chance, views.outside = chance, outside


def _blind(
    fitted: FloatArray, data: Dataset, seen: Answers, voters: VoteModel | None, held_out: Any
) -> tuple[FloatArray, BoolArray]:
    """The confidence, with the rows of `seen` judged by their labels and held-out features alone;
    and for which rows that could be done."""
    rows = np.flatnonzero(seen.given)
    if not len(rows) or (voters is None and held_out is None):
        return fitted, ~seen.given
    blind = fitted.copy()
    if voters is None:
        joint = data.y[rows].prior * (held_out[rows] + 0.02)
        blind[rows] = joint / joint.sum(axis=1, keepdims=True)
    for fold in range(min(_VOTE_FOLDS, len(rows))) if voters else ():
        hidden = np.isin(np.arange(len(blind)), rows[fold::_VOTE_FOLDS])
        assert voters is not None
        blind[hidden] = voters.on(seen.only(~hidden).applied(data.y)).posterior(held_out)[hidden]
    return blind, np.ones(len(blind), bool)


def _encoded_points(model: Any, X: Any, own: Any) -> FloatArray:
    X = model.encoded(X)
    return standardised(X, scaler_of(take_rows(X, own)))


def _own_points(X: Any) -> FloatArray:
    return standardised(X, scaler_of(X))


def scaler_of(X: Any) -> FeatureScaler:
    sample = np.sort(np.random.default_rng(0).permutation(X.shape[0])[:_SCALED_ON])
    return FeatureScaler("standard", impute=True).fit(as_rows(take_rows(X, sample)))


def standardised(X: Any, scaler: FeatureScaler) -> FloatArray:
    blocks = (as_rows(take_rows(X, block)) for block in row_blocks(X.shape[0], 2**14))
    return np.concatenate([scaler.transform(b).clip(-1e6, 1e6).astype(np.float32) for b in blocks])
