"""The model interface: what a composition and `auto` both answer, so that no caller asks which."""

import shlex
import warnings
from abc import abstractmethod
from dataclasses import asdict, replace
from importlib import metadata
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from plframe import __version__
from plframe.arrays import BoolArray, FloatArray, LabelArray
from plframe.data import (
    Answers,
    CandidateSets,
    Dataset,
    Schema,
    Votes,
    as_rows,
    candidates_for,
    class_indices,
    take_rows,
)
from plframe.errors import (
    Finding,
    InputError,
    Notice,
    PlframeError,
    PlframeWarning,
    note,
    tell,
    unknown,
    warn,
)
from plframe.model.assurance import Assurance, Sample
from plframe.model.encoding.choosing import choose_encoders, encoders_by_role
from plframe.model.encoding.columns import is_frozen
from plframe.model.encoding.step import Encoding
from plframe.model.poll import Poll
from plframe.model.prediction_sets import check_coverage
from plframe.model.scaling import FeatureScaler
from plframe.model.stage_cache import StageCache
from plframe.model.training import Training, seed_from
from plframe.registry import KINDS, STAGES, build, registry, spec_of, with_values
from plframe.registry.parameters import fresh, restore, values_of
from plframe.registry.specs import is_plain
from plframe.runtime import progress, row_blocks, setting, using_threads
from plframe.runtime.executors import CLUSTER, in_batches
from plframe.space import SEARCHES, choose_search, has_faiss, require_faiss

_RESULTS = (
    "classes_",
    "confidence_",
    "transduction_",
    "n_features_in_",
    "feature_names_in_",
    "coarse_",
)
_REMOTE_ROWS = 2048
_UNSHUFFLED = (
    "The scored rows have other classes than the training rows. If they are a fold of sorted data, "
    "the score is far too low: an integer `cv` does not shuffle. Pass cv=ShuffledKFold(5)."
)
_NOT_ASSURED = (
    "This model was saved before plframe had prediction sets and unfamiliar rows. Fit it again."
)


class State(NamedTuple):
    """What a model file keeps: tables of arrays and plain values, components, and other models."""

    tables: dict[str, dict[str, Any]]
    stages: dict[str, Any]
    members: dict[str, "Model"]
    encoders: dict[str, Any]


class Model(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    scaler_: FeatureScaler
    _usual_aggregator: str
    _own_results: tuple[str, ...] = ()
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"cache": UNUSED, "resolve": UNUSED}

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
            pictures' paths.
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
        training = replace(
            Training.checked(X, y, groups, sample_weight), cache=cache, resolve=resolve
        )
        self._require_search(training)
        training.check_order()
        for name in _RESULTS:  # A refit that fails must not look fitted.
            self.__dict__.pop(name, None)
        seed = seed_from(self.random_state)
        self.encoding_ = Encoding(
            choose_encoders(training.X, self.encoder, self.text, self.image, seed)
        )
        encoded = replace(training, X=self.encoding_.fit_transform(training.X, seed))
        with using_threads(self.n_jobs), setting(CLUSTER, None):
            self.confidence_: FloatArray = self._learn(encoded, seed)
        self._assurance: Assurance | Sample | None = Sample.of(encoded, training.X)
        self._candidate_shares = training.y.prior.mean(axis=0)
        self.classes_: LabelArray = training.y.classes
        self.transduction_ = self.classes_[self.confidence_.argmax(axis=1)]
        self.n_features_in_ = training.X.shape[1]
        self.schema_ = replace(
            Schema.carried_by(X), features=self.encoding_.features(self.scaler_.columns)
        )
        if self.schema_.features:
            self.feature_names_in_ = np.array(training.X.columns, dtype=object)
        return self

    def embedded(self, data: Dataset) -> Dataset:
        """The data with what frozen encoders make of it, which no fold then needs to repeat."""
        chosen = choose_encoders(data.X, self.encoder, self.text, self.image, 0)
        encoding = Encoding({name: each for name, each in chosen.items() if is_frozen(each)})
        if not encoding.encoders:
            return data
        X = encoding.fit_transform(data.X, 0)
        return replace(
            data, X=X, test=data.test and replace(data.test, X=encoding.transform(data.test.X))
        )

    def fit_dataset(self, data: Dataset, cache: StageCache | None = None) -> Self:
        """Fit, and keep how the data was read."""
        Training(data.X, data.y, data.groups, cache=cache).fit(self)
        self.schema_ = replace(data.schema or self.schema_, features=self.schema_.features)
        if data.taxonomy:
            self.coarse_ = data.taxonomy.groups(self.classes_)
        return self

    def poll(self, y: CandidateSets) -> Poll | None:
        """The votes under its aggregator. None for sets, and for votes that count as sets."""
        if not isinstance(y, Votes):
            return None
        poll = Poll(y, self.aggregator, self.fence, seed_from(self.random_state))
        if self.miss_rate and not poll.is_shares:
            note("idle-miss-rate", "The miss rate is not needed: votes are evidence already.")
        return None if poll.is_shares else poll

    def _require_search(self, training: Training) -> None:
        """Fail before the long work if it will need faiss. A trial on a few rows tells."""
        n = len(training.y)
        if choose_search(self.search, n) == "approximate" and not has_faiss():
            with warnings.catch_warnings(action="ignore"):
                trial = training.take(slice(None, None, n // 100 or 1)).fit(clone(self))
                trial.predict_proba(take_rows(training.X, slice(1)))
            if any(part.space_.searched for part in trial.parts()):
                require_faiss(f"Unless you choose the slow `--search exact`, a fit on {n:,} rows")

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
        thresholds = self.assurance().thresholds
        tell(thresholds.basis(coverage), Notice)
        members = thresholds.members(self.predict_proba(X), coverage)
        return [set(self.classes_[row].tolist()) for row in members]

    def unfamiliar(self, X: Any) -> BoolArray:
        """Whether each row is far from all the training rows. Some 3% of ordinary rows are."""
        assurance, encoded = self.assurance(), self.encoded(X)
        raw = as_rows(X) if self.encoding_.encoders else None
        with using_threads(self.n_jobs):
            flags = [
                assurance.unfamiliar(take_rows(raw, block), as_rows(take_rows(encoded, block)))
                for block in row_blocks(encoded.shape[0], 2**13)
            ]
        return np.concatenate(flags)

    def assurance(self) -> Assurance:
        check_is_fitted(self)
        if self._assurance is None:
            raise InputError(_NOT_ASSURED)
        if isinstance(sample := self._assurance, Sample):
            quiet = warnings.catch_warnings(action="ignore", category=PlframeWarning)
            with quiet, using_threads(self.n_jobs):
                held_out, own = self._held_out_sample(sample), self.confidence_[sample.rows]
                self._assurance = Assurance.of(sample, self.encoding_, held_out, own)
        assert isinstance(self._assurance, Assurance)
        return self._assurance

    def _held_out_sample(self, sample: Sample) -> FloatArray:
        return self.held_out_proba(sample.training)

    def take_audit(self, held_out: FloatArray, answers: Answers) -> None:
        """Let the audited rows set the thresholds of the prediction sets."""
        rows, assurance = answers.audit & answers.settled, self.assurance()
        truth = answers.allowed[rows].argmax(axis=1)
        thresholds = assurance.thresholds.with_audit(held_out[rows], truth)
        self._assurance = replace(assurance, thresholds=thresholds)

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
        self._others()
        if not isinstance(self.fence, bool | np.bool_):
            raise InputError(f"`fence` must be true or false, not {self.fence!r}.")
        if not (isinstance(rate := self.miss_rate, Real) and 0 <= float(rate) < 1):
            raise InputError(f"The miss rate must be at least 0 and below 1, not {rate!r}.")

    @abstractmethod
    def _learn(self, training: Training, seed: int) -> FloatArray:
        """Fit, and return the training rows' confidence."""

    @abstractmethod
    def _predict(self, X: Any) -> FloatArray: ...

    @abstractmethod
    def held_out_proba(self, training: Training) -> FloatArray:
        """The training rows' probabilities, each from a model that did not see the row."""

    @abstractmethod
    def parts(self) -> list[Any]:
        """The compositions that it is made of: once it is fitted, those chosen, heaviest first."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Every setting, defaults included."""

    @abstractmethod
    def _flags(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore_parts(self, state: State) -> None: ...

    def flags(self) -> str:
        """The flags that make this model; once it has made a choice, those that repeat it."""
        values = self._flags() | {
            "search": self.search,
            "miss-rate": self.miss_rate or ("0" if self.fence else None),
        }
        usual = self._aggregator_spec().removeprefix("plframe/") == self._usual_aggregator
        values["aggregator"] = None if usual else self._aggregator_spec()
        given = {k: v for k, v in values.items() if v and (k, v) != ("search", "auto")}
        pairs = [*given.items(), *(("encoder", spec) for spec in self._encoder_specs())]
        return " ".join(f"--{key} {shlex.quote(str(value))}" for key, value in pairs)

    def _others(self) -> list[tuple[str, Any]]:
        """The components that are not stages, each with its kind."""
        encoders = [("encoder", each) for each in encoders_by_role(self.encoder).values()]
        return [("aggregator", build("aggregator", self.aggregator)), *encoders]

    def _encoder_specs(self, defaults: bool = False) -> list[str]:
        return [spec_of(kind, each, defaults) for kind, each in self._others()[1:]]

    def _aggregator_spec(self, defaults: bool = False) -> str:
        return spec_of("aggregator", build("aggregator", self.aggregator), defaults)

    def _described(self) -> dict[str, Any]:
        """The settings that both classifiers have. The rarer ones show only when they are set."""
        rare = {
            "encoder": self._encoder_specs(defaults=True),
            "text": self.text,
            "image": self.image,
        }
        usual = {"aggregator": self._aggregator_spec(defaults=True), "fence": bool(self.fence)}
        return usual | {key: value for key, value in rare.items() if value}

    def is_described_in_full(self) -> bool:
        """Whether `describe` and `versions` say all there is to say of it."""
        return all(is_plain(kind, component) for kind, component in self._others())

    def _components(self) -> list[str]:
        """The parameters that hold a component."""
        return [kind for kind in KINDS if kind in vars(self)]

    def versions(self) -> dict[str, str]:
        """The versions of everything that the result depends on."""
        found = {name: metadata.version(name) for name in ("numpy", "scipy", "scikit-learn")}
        entries = [entry for part in clone(self).parts() for entry in part.entries()]
        entries += [registry().entry_of(kind, component) for kind, component in self._others()]
        found |= {entry.distribution: entry.version for entry in entries if entry}
        return {"plframe": "", **found} | {"plframe": __version__}

    def record(self) -> dict[str, Any]:
        """What repeats a fit, as plain values."""
        made = {"composition": self.describe(), "flags": self.flags()}
        return made | {"seed": self.random_state, "versions": self.versions()}

    def choice(self) -> Finding | None:
        """What it chose for itself in the last fit, with the field `flags`."""
        return None

    def sketch(self, X: Any) -> tuple[dict[str, Any], FloatArray, FloatArray]:
        """For a report: its heaviest part's stages, and these rows before and after the metric."""
        part = self.parts()[0]
        scaled = part.scaler_.transform(self.encoded(X))
        return part.state().stages, scaled, part.metric_.transform(scaled)

    def ready_to_save(self) -> None:
        if self._assurance is not None:
            self.assurance()

    def state(self) -> State:
        """All that `from_state` needs to make the fitted model again."""
        settings = {k: v for k, v in self.get_params(deep=False).items() if k not in STAGES}
        if not isinstance(self.aggregator, str):  # Predicting needs no aggregator.
            settings["aggregator"] = self._aggregator_spec()
        if self.encoder is not None and not isinstance(self.encoder, str):
            settings["encoder"] = self._encoder_specs()
        settings.pop("n_jobs", None)  # That belongs to the machine.
        if isinstance(self.random_state, np.random.RandomState):
            settings["random_state"] = None
        results = {k: v for k, v in vars(self).items() if k in _RESULTS + self._own_results}
        schema = asdict(replace(self.schema_, features={}))
        encoding = {key: value for key, value in vars(self.encoding_).items() if key != "encoders"}
        tables = {"settings": settings, "results": results, "schema": schema, "encoding": encoding}
        if isinstance(self._assurance, Assurance):
            tables["assurance"] = self._assurance.table()
        return State(tables, {}, {}, self.encoding_.encoders)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Raises if the state, as read from a file, does not hold together."""
        stages = {kind: fresh(stage) for kind, stage in state.stages.items()}
        model = restore(cls(**stages, **state.tables["settings"]), state.tables["results"])
        model.encoding_ = Encoding(state.encoders, **state.tables["encoding"])
        model.restore_parts(state)
        table = state.tables.get("assurance")
        assurance = Assurance.from_table(table, len(model.classes_)) if table else None
        model._assurance = assurance  # noqa: SLF001
        features = model.encoding_.features(model.scaler_.columns)
        model.schema_ = replace(Schema(**state.tables["schema"]), features=features)
        shape = len(model.transduction_), len(model.classes_)
        if model.classes_.ndim != 1 or model.confidence_.shape != shape:
            raise ValueError("its classes and its confidence do not match")
        for part in model.parts():
            n_inputs = model.encoding_.n_inputs(part.scaler_.n_inputs_)
            if (n_inputs, len(part.classes_)) != (model.n_features_in_, shape[1]):
                raise ValueError("its parts do not match")
        return model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters; with `deep`, also each stage's, as `stage__name`."""
        params: dict[str, Any] = super().get_params(deep)
        for kind in self._components() if deep else ():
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
            if separator and name in self._components():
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
