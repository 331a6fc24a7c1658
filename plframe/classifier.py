"""Any metric, disambiguator, predictor and solver, as one scikit-learn classifier."""

from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from plframe import contracts
from plframe.base import BaseClassifier, check_miss_rate, checked_data, seed_from
from plframe.candidates import CandidateSets
from plframe.contracts import blaming, read_only
from plframe.errors import InputError, PlframeError, unknown, warn
from plframe.features import SCALES, FeatureEncoder, as_rows, take_rows
from plframe.misses import Widening
from plframe.protocols import Disambiguator, FloatArray, MetricLearner, Predictor, Solver
from plframe.registry.discovery import is_auto, registry
from plframe.registry.hooks import KINDS
from plframe.registry.parameters import fresh, values_of
from plframe.registry.specs import build, spec_of, with_values
from plframe.runtime import progress, row_blocks, using_threads
from plframe.search.geometry import GEOMETRIES
from plframe.sharing import Steps, recipe
from plframe.space import SEARCHES, Space, choose_search

_DEFAULT_SOLVER = "nnls"


class PartialLabelClassifier(BaseClassifier):
    """A classifier assembled from four stages. With no arguments it is IPAL.

    Each stage is a registered name, a spec such as `"knn:n_neighbors=5"`, or an instance. In a
    grid, `predictor__n_neighbors` reaches a stage's parameter in all three cases.

    Parameters
    ----------
    metric : str or MetricLearner
        Learns the distance.
    disambiguator : str or Disambiguator
        Resolves the training rows' labels.
    predictor : str or Predictor
        Classifies new rows.
    solver : str or Solver
        Finds the weights that rebuild a row from its neighbours.
    rounds : int
        How often to fit a fresh metric on the last confidence. Every round disambiguates from
        the prior, so an early mistake can be undone.
    scale : {"standard", "minmax", "none"}
        Scaling of numeric features, fitted on the training rows.
    geometry : {"cosine", "euclidean"}
        How distances are measured after the metric.
    search : {"auto", "exact", "approximate"}
        Neighbour search. "auto" is approximate from 200,000 rows.
    impute : bool
        Fill NaN with the column's training median, instead of raising an error.
    miss_rate : float
        The share of candidate sets thought to miss the truth. Above 0, a row can leave its set.
    n_jobs : int, optional
        Threads; by default every core. The result does not depend on it.
    random_state : int or None
        Given to every stage whose own `random_state` is None.

    Attributes
    ----------
    classes_ : ndarray of shape (q,)
        The classes.
    confidence_ : ndarray of shape (n, q)
        Each training row's confidence in each class.
    transduction_ : ndarray of shape (n,)
        Each training row's resolved label.
    metric_, disambiguator_, predictor_, solver_ : object
        The stages of the last round.
    space_ : Space
        The training rows after the metric.

    Examples
    --------
    >>> X = [[0.0, 0.1], [0.1, 0.0], [0.1, 0.1], [5.0, 5.1], [5.1, 5.0], [5.1, 5.1]]
    >>> y = [{"cat"}, {"cat"}, {"cat", "dog"}, {"dog"}, {"dog"}, {"cat", "dog"}]
    >>> PartialLabelClassifier().fit(X, y).transduction_.tolist()
    ['cat', 'cat', 'cat', 'dog', 'dog', 'dog']
    """

    def __init__(
        self,
        metric: str | MetricLearner = "identity",
        disambiguator: str | Disambiguator = "ipal",
        predictor: str | Predictor = "reconstruction",
        solver: str | Solver = _DEFAULT_SOLVER,
        *,
        rounds: int = 1,
        scale: str = "standard",
        geometry: str = "cosine",
        search: str = "auto",
        impute: bool = False,
        miss_rate: float = 0.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.metric = metric
        self.disambiguator = disambiguator
        self.predictor = predictor
        self.solver = solver
        self.rounds = rounds
        self.scale = scale
        self.geometry = geometry
        self.search = search
        self.impute = impute
        self.miss_rate = miss_rate
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> Self:
        """A named composition, such as "pl-knn". Keyword arguments override it."""
        preset = registry().find("preset", name)
        if is_auto(preset):
            raise InputError("`auto` is a classifier of its own: AutoPartialLabelClassifier().")
        settings = {kind: getattr(cls(), kind) for kind in KINDS} | dict(preset.settings)
        for kind in KINDS:
            settings[kind] = registry().qualify(kind, str(settings[kind]), preset.distribution)
        return cls(**settings | overrides)

    def fit(self, X: Any, y: Any) -> Self:
        """Resolve the training rows and learn to classify new ones.

        `X` is an array, sparse matrix or data frame. `y` is anything `CandidateSets` accepts.
        """
        seed = seed_from(self.random_state)
        stages = self._stages(seed)
        X, candidates = checked_data(X, y)
        choose_search(self.search, len(X))
        self.__dict__.pop("classes_", None)  # A refit that fails must not look fitted.
        with using_threads(self.n_jobs):
            widening = None
            if self.miss_rate and len(X) >= 3:
                widening = Widening.out_of_fold(self, X, candidates, seed)
                candidates = widening.candidates
            confidence = self._disambiguate(X, candidates, stages)
            self.predictor_ = stages["predictor"]
            with blaming("predictor", self.predictor_):
                self.predictor_.fit(self.space_, read_only(confidence))
            confidence = widening.doubted(confidence) if widening else confidence
            self._resolve(candidates, confidence, self._encoder)
            if spec_of("solver", self.solver_) != _DEFAULT_SOLVER and not self._calls_solver():
                warn(idle_solver_message(self))
        return self

    def _check(self) -> None:
        self._stages(None)

    def _stages(self, seed: int | None) -> dict[str, Any]:
        """Check every setting, and build the four components."""
        if not isinstance(self.rounds, Integral) or self.rounds < 1:
            raise InputError(f"rounds must be a whole number of 1 or more, not {self.rounds!r}.")
        for name, choices in (("scale", SCALES), ("geometry", GEOMETRIES), ("search", SEARCHES)):
            if getattr(self, name) not in choices:
                raise unknown(name, getattr(self, name), choices)
        check_miss_rate(self.miss_rate)
        return {kind: build(kind, getattr(self, kind), seed) for kind in KINDS}

    def _disambiguate(
        self, X: Any, candidates: CandidateSets, stages: dict[str, Any]
    ) -> FloatArray:
        steps = Steps()
        confidence = prior = read_only(candidates.prior)
        self._encoder, scaled = steps.run((X, self.scale, self.impute), partial(self._encode, X))
        layout = (self.geometry, self.search, recipe(stages["solver"]))
        rounds = range(self.rounds)
        for done in progress(rounds, "Rounds") if self.rounds > 1 else rounds:
            metric, points = steps.run(
                (recipe(stages["metric"]), None if done else prior),
                partial(_fit_metric, stages["metric"], scaled, confidence),
            )
            if done and np.array_equal(points, self.space_.points):
                if done == 1 and candidates.mask.sum() > len(X) and np.ptp(prior, axis=0).any():
                    warn(
                        f"rounds={self.rounds} has no effect: the second round gave the metric "
                        f"{spec_of('metric', metric)!r} nothing new to learn. Rounds need a "
                        "learned metric and a disambiguator."
                    )
                break
            self.metric_ = metric
            self.space_: Space = steps.run(
                layout, partial(Space, points, self.geometry, stages["solver"], self.search)
            )
            self.disambiguator_, confidence = steps.run(
                recipe(stages["disambiguator"]),
                partial(_run_disambiguator, stages["disambiguator"], self.space_, prior),
            )
        self.solver_ = self.space_._solver
        return confidence if confidence.flags.writeable else confidence.copy()

    def _encode(self, X: Any) -> tuple[FeatureEncoder, FloatArray]:
        encoder = FeatureEncoder(self.scale, self.impute).fit(X)
        return encoder, read_only(encoder.transform(X))

    def _calls_solver(self) -> bool:
        if not self.space_._solver_used:
            self._proba(self.space_.points[:1])  # Some predictors call it only to predict.
        return self.space_._solver_used

    def predict_proba(self, X: Any) -> FloatArray:
        """Class probabilities (m, q). A data frame's columns are matched by name."""
        check_is_fitted(self, "classes_")
        X = self._encoder.select(as_rows(X), type(self).__name__)
        proba = np.empty((len(X), len(self.classes_)))
        blocks = row_blocks(len(X), min(2**14, 2**24 // self._encoder.width))
        with using_threads(self.n_jobs):
            for block in progress(blocks, "Predicting") if len(blocks) > 1 else blocks:
                scaled = self._encoder.transform(take_rows(X, block), block.start)
                proba[block] = self._proba(self._map(scaled))
        return proba

    def _map(self, scaled: FloatArray) -> FloatArray:
        with blaming("metric", self.metric_):
            points = self.metric_.transform(scaled)
            return contracts.checked_points(points, len(scaled), self.space_.points.shape[1])

    def _proba(self, queries: FloatArray) -> FloatArray:
        with blaming("predictor", self.predictor_):
            proba = self.predictor_.predict_proba(self.space_, read_only(queries))
            return contracts.checked_probabilities(proba, (len(queries), len(self.classes_)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters; with `deep`, also each stage's, as `stage__name`."""
        params: dict[str, Any] = super().get_params(deep)
        for kind in KINDS if deep else ():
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
            if separator and name in KINDS:
                nested.setdefault(name, {})[inner] = value
            elif key in (own := self.get_params(deep=False)):
                setattr(self, key, value)
            else:
                raise unknown("parameter", key, own)
        for kind, changes in nested.items():
            setattr(self, kind, with_values(kind, getattr(self, kind), changes))
        return self


def idle_solver_message(model: PartialLabelClassifier) -> str:
    solver, disambiguator, predictor = (
        spec_of(kind, getattr(model, f"{kind}_")) for kind in ("solver", *KINDS[1:3])
    )
    return (
        f"The solver {solver!r} has no effect: neither the disambiguator {disambiguator!r} nor "
        f"the predictor {predictor!r} calls it."
    )


def _fit_metric(template: Any, X: FloatArray, confidence: FloatArray) -> tuple[Any, FloatArray]:
    metric = fresh(template)
    with blaming("metric", metric):
        metric.fit(X, read_only(confidence))
        return metric, contracts.checked_points(metric.transform(X), len(X))


def _run_disambiguator(template: Any, space: Space, prior: FloatArray) -> tuple[Any, FloatArray]:
    disambiguator = fresh(template)
    with blaming("disambiguator", disambiguator):
        confidence = disambiguator.disambiguate(space, prior)
        return disambiguator, contracts.checked_confidence(confidence, prior > 0)
