"""The slow half: one fit on a data set, and the views that come of it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, FloatArray
from plframe.confidence.misses import misses
from plframe.confidence.views import Views
from plframe.confidence.vote_model import VoteModel
from plframe.data import Answers, Dataset, as_rows, take_rows
from plframe.model.base import Model
from plframe.model.encoding.choosing import choose_encoders
from plframe.model.encoding.columns import is_frozen
from plframe.model.encoding.step import Encoding
from plframe.model.pipelines import last_step
from plframe.model.scaling import FeatureScaler
from plframe.model.training import Training, seed_from
from plframe.model.uncertainty import take_audit
from plframe.runtime import row_blocks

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


def views_of_nothing(model: Any, data: Dataset) -> Views:
    """With no labels there is nothing to fit. The rows are encoded, for the pool to learn on."""
    seed = seed_from(model.random_state)
    X = Encoding(choose_encoders(data.X, model, seed)).fit_transform(data.X, seed)
    even, points = data.y.prior, partial(_points, X) if X.shape[1] else None
    return Views(data.y, even, even, np.ones(len(even), bool), points, from_nothing=True)


def make_views(model: Any, data: Dataset, seen: Answers, given: Answers, outside: bool) -> Views:
    """Fit on the labels and the `seen` ones of the `given` answers. With `outside`, also look for
    sets that miss the truth."""
    taught = replace(data, candidates=seen.applied(data.y))
    voters = VoteModel.of(model, taught.y, seed_from(model.random_state))
    held_out = points = None
    if data.X.shape[1]:
        fit_dataset(model, taught)
        fitted, points = np.asarray(model.confidence_), partial(_encoded_points, model, data.X)
        if outside or given.audit.any():
            held_out = model.held_out_proba(Training(data.X, taught.y, data.groups))
            take_audit(last_step(model), held_out, given)
    else:
        voters = voters or VoteModel(taught.y, model.aggregator)
        fitted = voters.posterior()
    fitted = seen.imposed(fitted)
    views = Views(data.y, fitted, *_blind(fitted, data, seen, voters, held_out), points, held_out)
    # With votes as evidence, the confidence has weighed the features already.
    if outside and views.similarity and held_out is not None and (model.fence or not voters):
        views.miss_chance, views.outside = misses(views.similarity, taught.y.mask, fitted, held_out)
    elif outside:
        views.outside = np.full(len(fitted), -1)
    views.voters = voters
    return views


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


def _encoded_points(model: Any, X: Any) -> FloatArray:
    return _points(model.encoded(X))


def _points(X: Any) -> FloatArray:
    n = X.shape[0]
    sample = np.sort(np.random.default_rng(0).permutation(n)[:_SCALED_ON])
    scaler = FeatureScaler("standard", impute=True).fit(as_rows(take_rows(X, sample)))
    blocks = (as_rows(take_rows(X, block)) for block in row_blocks(n, 2**14))
    return np.concatenate([scaler.transform(b).clip(-1e6, 1e6).astype(np.float32) for b in blocks])
