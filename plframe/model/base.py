"""The model interface: what a composition and `auto` both answer, so that no caller asks which."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from plframe.arrays import BoolArray, FloatArray, LabelArray
from plframe.confidence.combine import combine
from plframe.confidence.label_noise import LabelNoise, mended
from plframe.confidence.noise_estimation import NoiseEstimate, estimate_noise
from plframe.confidence.prediction_sets import check_coverage
from plframe.confidence.similarity import Similarity
from plframe.confidence.vote_model import VoteModel
from plframe.data import CandidateSets, Schema, as_rows, candidates_for, class_indices, take_rows
from plframe.errors import (
    Finding,
    InputError,
    Notice,
    PlframeError,
    holding_warnings,
    note,
    tell,
    unknown,
    warn,
)
from plframe.model.encoding.choosing import choose_encoders, encoders_by_medium
from plframe.model.encoding.step import Encoding
from plframe.model.points import Standardiser
from plframe.model.scaling import FeatureScaler
from plframe.model.training import Training, seed_from
from plframe.model.training_votes import TrainingVotes
from plframe.model.uncertainty import Sample, Uncertainty, uncertainty_of
from plframe.registry import KINDS, build, with_values
from plframe.registry.parameters import values_of
from plframe.runtime import progress, row_blocks, setting, using_threads
from plframe.runtime.executors import CLUSTER, in_batches
from plframe.space import SEARCHES, choose_search, has_faiss, require_faiss

RESULTS = (
    *("classes_", "confidence_", "transduction_", "n_features_in_", "feature_names_in_", "coarse_"),
    *("calibration_", "weights_", "averages_", "trials_", "out_of_fold_proba_"),
)
"""The plain values that a fit may leave, and that a model file keeps."""
_REMOTE_ROWS = 2048
_UNSHUFFLED = (
    "The scored rows have other classes than the training rows. If they are a fold of sorted data, "
    "the score is far too low: an integer `cv` does not shuffle. Pass cv=ShuffledKFold(5)."
)


class Model(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    scaler_: FeatureScaler
    label_noise_: LabelNoise | None
    """None if the fit kept every row within its labels."""
    noise_proba_: FloatArray | None
    """With that: what the features said of each training row. It is not saved."""
    is_whole = True
    """False after a fit that only resolved its rows, and so learnt from a part of them."""
    chooses: ClassVar[bool] = False
    """Whether the user has left the method to it."""
    # Under metadata routing, `groups` are the splitter's alone unless the user asks for them.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": False}

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        cache: Any = None,
        resolve: bool = True,
    ) -> Self:
        """Resolve the training rows, and learn to classify new ones.

        Parameters
        ----------
        X : array-like of shape (n, d)
            An array, a sparse matrix, a pandas, Polars or Arrow frame, or a list of texts or of
            pictures' paths. Pictures themselves have the shape (n, channels, height, width).
        y : array-like
            `Votes`, or anything that `CandidateSets` accepts.
        groups : array-like of shape (n,), optional
            Where rows are held out, those with the same value stay together.
        sample_weight : array-like of shape (n,), optional
            How many rows each one counts for. The manual's Python page has the details.
        cache : object, optional
            For `tune` and `compare`, whose fits share their first stages through it.
        resolve : bool
            False saves a pass over the training rows, where there is no disambiguator and only
            predictions are wanted. `confidence_` is then the prior.
        """
        self.check()
        training = Training.checked(X, y, groups, sample_weight)
        return self._fit(replace(training, cache=cache, resolve=resolve), Schema.carried_by(X))

    def _fit(self, training: Training, schema: Schema) -> Self:
        _require_search(self, training)
        training.y.check_order(training.X)
        for name in RESULTS:  # A refit that fails must not look fitted.
            self.__dict__.pop(name, None)
        seed = seed_from(self.random_state)
        self.label_noise_ = self.noise_proba_ = None
        self.__dict__.pop("is_whole", None)
        self.encoding_ = Encoding(choose_encoders(training.X, self, seed))
        encoded = replace(training, X=self.encoding_.fit_transform(training.X, seed))
        with using_threads(self.n_jobs), setting(CLUSTER, None):
            self.confidence_: FloatArray = self._learn(encoded, seed)
        self.uncertainty_: Uncertainty | Sample | None
        self.uncertainty_ = Sample.of(encoded, training.X, self.encoding_)
        self.votes_: Any = TrainingVotes.of(training.y)
        self._candidate_shares = training.y.prior.mean(axis=0)
        self.classes_: LabelArray = training.y.classes
        self.transduction_ = self.classes_[self.confidence_.argmax(axis=1)]
        self.n_features_in_ = training.X.shape[1]
        self.schema_ = replace(schema, features=self.encoding_.features(self.scaler_.columns))
        if self.schema_.features:
            self.feature_names_in_ = np.array(training.X.columns, dtype=object)
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        """Class probabilities (m, q) of rows (m, d). A data frame's columns are matched by name."""
        check_is_fitted(self)
        X = self.encoded(X)
        if CLUSTER.get() is None:
            with using_threads(self.n_jobs):
                return self._predict(X)
        blocks = row_blocks(X.shape[0], _REMOTE_ROWS)
        results = in_batches(_predict_block, self, (take_rows(X, block) for block in blocks))
        parts = dict(progress(results, "Predicting", len(blocks)))
        return np.vstack([parts[index] for index in range(len(blocks))])

    def predict_sets(self, X: Any, coverage: float = 0.9) -> list[set[Any]]:
        """For each row, a set of classes that holds the truth with probability `coverage`.

        From candidate sets or votes alone that is an estimate. After `labelling.fit` or
        `labelling.resolve` with 50 or more audited rows it is conformal. A `Notice` says which.
        """
        check_is_fitted(self)
        check_coverage(coverage)
        thresholds = uncertainty_of(self).thresholds
        tell(thresholds.basis(coverage), Notice)
        members = thresholds.members(self.predict_proba(X), coverage)
        return [set(self.classes_[row].tolist()) for row in members]

    def unfamiliar(self, X: Any) -> BoolArray:
        """Whether each row is far from all the training rows. Some 3% of ordinary rows are."""
        uncertainty, encoded = uncertainty_of(self), self.encoded(X)
        raw = as_rows(X) if self.encoding_.encoders else None
        with using_threads(self.n_jobs):
            flags = [
                uncertainty.unfamiliar(take_rows(raw, block), as_rows(take_rows(encoded, block)))
                for block in row_blocks(encoded.shape[0], 2**13)
            ]
        return np.concatenate(flags)

    def encoded(self, X: Any) -> Any:
        """The model's columns of X, with text and pictures as numbers."""
        if isinstance(X, str):
            raise InputError("X is one string. Pass a list of them.")
        X = self.encoding_.transform(as_rows(X, keep_sparse=self.encoding_.directions is not None))
        return self.scaler_.select(X, type(self).__name__)

    def predict(self, X: Any) -> LabelArray:
        """The most probable class (m,) of rows (m, d)."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The covering rate: how often the prediction is among the row's candidates.

        On ordinary labels this is accuracy.
        """
        predicted = self.predict(X)
        covered = scored_sets(self, y).contains(predicted)
        return float(np.average(covered, weights=sample_weight))

    def check(self) -> None:
        """Raise if a setting is wrong, before any data is read."""
        if self.search not in SEARCHES:
            raise unknown("search", self.search, SEARCHES)
        build("aggregator", self.aggregator)
        encoders_by_medium(self.encoder)
        rate = self.miss_rate
        if rate is not None and not (isinstance(rate, Real) and 0 <= float(rate) < 1):
            raise InputError(f"The miss rate must be at least 0 and below 1, not {rate!r}.")

    def _voters(self, training: Training, seed: int) -> VoteModel | None:
        voters = VoteModel.of(self, training.y, seed)
        if voters and self.miss_rate and not (self.chooses and voters.are_plain_labels):
            note("idle-miss-rate", "The miss rate is not needed: votes are evidence already.")
        return voters

    def _mended(
        self, training: Training, held_out: FloatArray, has_groups: bool
    ) -> tuple[NoiseEstimate, Training]:
        """The noise in the labels, which is kept; and the labels to learn from."""
        sets, weights, similarity = training.y, training.sample_weight, None
        if not has_groups and weights is None:  # The regression on similar rows knows of neither.
            similarity = Similarity(
                partial(Standardiser(lambda rows: rows, training.X), training.X)
            )
        counted = sets.mask if weights is None else sets.mask | (weights == 0)[:, None]
        found = estimate_noise(counted, held_out, similarity, self.miss_rate)
        self.label_noise_, self.noise_proba_ = found
        confidence = found.noise.joined(combine(found.proba, sets), found.proba, sets.mask)
        if ((mask := mended(sets.mask, confidence)) == sets.mask).all():
            return found, training
        return found, replace(training, y=sets.within(mask))

    @abstractmethod
    def _learn(self, training: Training, seed: int) -> FloatArray:
        """Fit, and return the training rows' confidence."""

    @abstractmethod
    def _predict(self, X: Any) -> FloatArray: ...

    @abstractmethod
    def held_out_proba(self, training: Training, rows: Any = slice(None)) -> FloatArray:
        """For `training`, which is these `rows` of the last fit's, each row's probabilities from a
        model that did not see it."""

    @abstractmethod
    def parts(self) -> list[Any]:
        """The compositions that it is made of: once it is fitted, those chosen, heaviest first."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Every setting, defaults included."""

    @abstractmethod
    def flags(self) -> str:
        """The flags that make this model; once it has made a choice, those that repeat it."""

    def choice(self) -> Finding | None:
        """What it chose for itself in the last fit, with the field `flags`."""
        return None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters; with `deep`, also each stage's, as `stage__name`."""
        params: dict[str, Any] = super().get_params(deep)
        for kind in [kind for kind in KINDS if deep and kind in params]:
            try:
                values = values_of(build(kind, params[kind]))
            except PlframeError:
                continue  # scikit-learn leaves the checking of parameters to `fit`.
            params = {f"{kind}__{name}": value for name, value in values.items()} | params
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. `stage__name` turns a stage given as a spec into an instance."""
        nested: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            name, separator, inner = key.partition("__")
            if separator and name in KINDS and name in vars(self):
                nested.setdefault(name, {})[inner] = value
            elif key in (own := self.get_params(deep=False)):
                setattr(self, key, value)
            else:
                raise unknown("parameter", key, own)
        for kind, changes in nested.items():
            setattr(
                self,
                kind,
                with_values(kind, getattr(self, kind) or KINDS[kind].defaults[0], changes),
            )
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transduction_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = bool(self.impute)
        return tags


def _require_search(model: Model, training: Training) -> None:
    """Fail before the long work if it will need faiss. A trial on a few rows tells."""
    n = len(training.y)
    if choose_search(model.search, n) == "approximate" and not has_faiss():
        with holding_warnings(Warning):
            trial = training.take(slice(None, None, n // 100 or 1)).fit(clone(model))
            trial.predict_proba(take_rows(training.X, slice(1)))
        if any(part.space_.searched for part in trial.parts()):
            require_faiss(f"Unless you choose the slow `--search exact`, a fit on {n:,} rows")


def scored_sets(estimator: Any, y: Any) -> CandidateSets:
    """`y` for scoring, with a warning if it is of other classes than the model was fitted on."""
    sets, model = candidates_for(estimator.classes_, y), estimator
    model = model.steps[-1][1] if hasattr(model, "steps") else model
    fitted = getattr(model, "_candidate_shares", None)
    if fitted is not None and len(sets) >= 10:
        places, shares = class_indices(sets.classes, model.classes_), sets.prior.mean(axis=0)
        shared = np.minimum(shares, np.where(places >= 0, fitted[places], 0)).sum()
        # Chance alone parts the shares of few rows and many classes.
        if 1 - shared > 0.2 + 0.7 * np.sqrt(len(fitted) / len(sets)):
            warn("unshuffled", _UNSHUFFLED)
    return sets


def _predict_block(X: Any, model: Model) -> FloatArray:
    return model.predict_proba(X)
