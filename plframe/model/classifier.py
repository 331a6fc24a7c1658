"""Any metric, disambiguator, predictor and solver, as one scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.metadata_routing import UNUSED

from plframe.arrays import FloatArray
from plframe.confidence.calibration import Temperature, calibrate_rows
from plframe.confidence.combine import combine
from plframe.confidence.probabilities import floored_logs, with_outside_share
from plframe.confidence.vote_model import VoteModel
from plframe.data import CandidateSets, as_rows, take_rows
from plframe.errors import InputError, PlframeError, note, unknown, warn
from plframe.model.base import Model
from plframe.model.copies import without_copies
from plframe.model.description import as_flags, shared_settings
from plframe.model.folds import cross_fit
from plframe.model.scaling import SCALES, FeatureScaler
from plframe.model.stage_cache import Steps, recipe
from plframe.model.training import Training
from plframe.protocols import Aggregator, Disambiguator, Encoder, MetricLearner, Predictor, Solver
from plframe.registry import (
    KINDS,
    STAGES,
    build,
    contracts,
    fresh,
    spec_of,
    values_of,
)
from plframe.registry.contracts import blaming, read_only
from plframe.registry.discovery import is_auto, registry
from plframe.runtime import progress, row_blocks, setting, using_threads
from plframe.runtime.executors import CLUSTER
from plframe.space import GEOMETRIES, Space, has_faiss

_OWN_SETTINGS = (*STAGES, "rounds", "scale", "geometry", "search")
_IDLE_SOLVER = (
    "The solver {solver!r} has no effect: neither the disambiguator {disambiguator!r} nor the "
    "predictor {predictor!r} calls it."
)
_IDLE_ROUNDS = (
    "rounds={rounds} has no effect: the second round gave the metric {metric!r} nothing new to "
    "learn. Rounds need a learned metric and a disambiguator."
)
_APPROXIMATE = "Neighbours are approximate (faiss). `--search exact` switches this off."


class PartialLabelClassifier(Model):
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
    miss_rate : float, optional
        The share of the labels thought to be wrong. Above 0, a row can leave its label or set. At
        0, an item also stays among the classes that it has votes for.
    encoder : str, Encoder or list, optional
        Turns text or pictures into features; in a list, one of each. By default "tfidf" and
        "vision".
    text, image, audio : str or list of str, optional
        The columns of a frame that hold text, and paths of pictures. A frame from `read_data`
        knows its own.
    aggregator : str or Aggregator
        Turns `Votes` into the prior. With any but "shares", a class with no vote keeps some
        probability.
    calibrate : bool
        Calibrate the probabilities and the confidence as `auto` does. It costs five more fits.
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

    __metadata_request__fit: ClassVar[dict[str, Any]] = {"cache": UNUSED, "resolve": UNUSED}
    describes_itself = True

    def __init__(
        self,
        metric: str | MetricLearner = "identity",
        disambiguator: str | Disambiguator = "ipal",
        predictor: str | Predictor = "reconstruction",
        solver: str | Solver = "nnls",
        *,
        rounds: int = 1,
        scale: str = "standard",
        geometry: str = "cosine",
        search: str = "auto",
        impute: bool = False,
        miss_rate: float | None = None,
        encoder: str | Encoder | Sequence[str | Encoder] | None = None,
        text: str | Sequence[str] | None = None,
        image: str | Sequence[str] | None = None,
        aggregator: str | Aggregator = "shares",
        calibrate: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
        audio: str | Sequence[str] | None = None,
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
        self.encoder = encoder
        self.text = text
        self.image = image
        self.audio = audio
        self.aggregator = aggregator
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> Self:
        """A named composition. Keyword arguments override its settings.

        Examples
        --------
        >>> PartialLabelClassifier.from_preset("pl-knn", scale="minmax").predictor
        'knn'
        """
        preset = registry().find("preset", name)
        if is_auto(preset):
            raise InputError("`auto` is a classifier of its own: AutoPartialLabelClassifier().")
        usual = {name: KINDS[name].defaults[0] for name in (*STAGES, "aggregator")}
        settings: dict[str, Any] = usual | dict(preset.settings)
        for kind in KINDS.keys() & settings:
            settings[kind] = registry().qualify(kind, str(settings[kind]), preset.distribution)
        return cls(**settings | overrides)

    def check(self) -> None:
        super().check()
        if not isinstance(self.rounds, Integral) or self.rounds < 1:
            raise InputError(f"rounds must be a whole number of 1 or more, not {self.rounds!r}.")
        for name, choices in (("scale", SCALES), ("geometry", GEOMETRIES)):
            if getattr(self, name) not in choices:
                raise unknown(name, getattr(self, name), choices)
        if not isinstance(self.calibrate, bool | np.bool_):
            raise InputError(f"`calibrate` must be true or false, not {self.calibrate!r}.")
        self.stages()

    def for_trial(self) -> Self:
        """A copy for `auto` to race, in which each stage is as cheap as it says will do."""
        cheap = {
            kind: fresh(stage, **stage.for_trial())
            for kind, stage in self.working_stages().items()
            if hasattr(stage, "for_trial")
        }
        copy: Self = clone(self).set_params(**cheap)
        return copy

    def stages(self, seed: int | None = None) -> dict[str, Any]:
        """The components, checked and unfitted."""
        return {kind: build(kind, getattr(self, kind), seed) for kind in STAGES}

    def _learn(self, training: Training, seed: int) -> FloatArray:
        voters, has_groups = self._voters(training, seed), training.groups is not None
        calibrates, places = self.calibrate and training.n_units >= 2, slice(None)
        if calibrates and not voters:
            training, places = without_copies(training)
        given, found = training.y, None
        if self.miss_rate and not voters and len(given) >= 3:
            found, training = self._mended(training, self.held_out_proba(training), has_groups)
        confidence = self._learn_plainly(training, voters, seed)
        if calibrates:
            confidence = self._calibrate(training, voters, confidence)
        if found:
            confidence = found.noise.joined(combine(confidence, given), found.proba, given.mask)
            self.noise_proba_ = found.proba[places]
        return np.asarray(confidence[places])

    def _calibrate(
        self, training: Training, voters: VoteModel | None, own: FloatArray
    ) -> FloatArray:
        held_out = self.held_out_proba(training)
        sets = voters.as_sets() if voters else training.y
        temperature = Temperature.fit(sets, np.arange(len(sets)), floored_logs(held_out))
        self.calibration_ = temperature._asdict()
        own = voters.posterior() if voters else own
        return calibrate_rows(voters or sets, [self._calibrated(held_out)], own, temperature)[1]

    def _calibrated(self, proba: FloatArray) -> FloatArray:
        found = getattr(self, "calibration_", None)
        return Temperature(**found).apply(floored_logs(proba)) if found else proba

    def _learn_plainly(self, training: Training, voters: VoteModel | None, seed: int) -> FloatArray:
        if voters is None:
            return self._learn_from_sets(training, seed)
        prior = voters.posterior()
        sets = voters.plausible(prior)
        confidence = self._learn_from_sets(replace(training, y=sets), seed)
        return with_outside_share(confidence, prior * ~sets.mask)

    def _learn_from_sets(self, training: Training, seed: int) -> FloatArray:
        stages = self.stages(seed)
        used = None if training.sample_weight is None else training.sample_weight > 0
        confidence = self._fit_stages(training if used is None else training.take(used), stages)
        if used is not None and not used.all():  # A row of no weight is judged as a new one is.
            of_used, confidence = confidence, np.empty(training.y.shape)
            confidence[used] = of_used
            unused = training.take(~used)
            confidence[~used] = combine(self._predict(unused.X), unused.y)
        if used is None and spec_of("solver", self.solver_) not in ("nnls", "plframe/nnls"):
            self.report_idle_solver()
        return confidence

    def _fit_stages(self, training: Training, stages: dict[str, Any]) -> FloatArray:
        steps, copies, X = Steps(training.cache), training.copies(), training.X
        confidence = prior = read_only(training.y.prior)
        if values_of(stages["metric"]).get("search", "") is None:
            stages["metric"] = fresh(stages["metric"], search=self.search)
        by_channel = any(getattr(stage, "takes_pictures", False) for stage in stages.values())
        scaling = self.scale, self.impute, by_channel
        self.scaler_, scaled = steps.run((X, copies, scaling), _scale, X, copies, *scaling)
        scaled = self._shaped_for(stages["metric"], scaled)
        rounds = range(self.rounds)
        for done in progress(rounds, "Rounds") if self.rounds > 1 else rounds:
            inputs = recipe(stages["metric"]), None if done else prior
            metric, points = steps.run(inputs, _map, stages["metric"], scaled, confidence, copies)
            if done and np.array_equal(points, self.space_.points):
                if done == 1 and np.count_nonzero(prior) > len(X) and np.ptp(prior, axis=0).any():
                    name = spec_of("metric", metric)
                    warn("idle-rounds", _IDLE_ROUNDS, rounds=self.rounds, metric=name)
                break
            self.metric_ = metric
            # A picture stays one only if the metric has left it alone.
            is_picture = self.scaler_.shape and np.may_share_memory(points, scaled)
            shape = self.scaler_.shape if is_picture and points.size == scaled.size else None
            layout = self.geometry, stages["solver"], self.search, shape
            self.space_: Space = steps.run((layout[::2], recipe(layout[1])), Space, points, *layout)
            method = stages["disambiguator"]
            self.disambiguator_, confidence = steps.run(
                recipe(method), _disambiguate, method, self.space_, prior
            )
        # Copies join only now. As each other's neighbours they would learn nothing.
        if not isinstance(copies, slice):
            self.space_ = Space(points[copies], *layout)
        self.solver_, self.predictor_ = self.space_.solver, stages["predictor"]
        with blaming("predictor", self.predictor_):
            self.predictor_.fit(self.space_, read_only(confidence[copies]))
        self.classes_ = training.y.classes
        if self.space_.search == "approximate" and not self.space_.searched and has_faiss():
            with self.space_.unannounced():
                self._proba(self.space_.points[:1])
            if self.space_.searched:
                note("approximate-search", _APPROXIMATE)
        if hasattr(self.predictor_, "training_confidence") and isinstance(copies, slice):
            with blaming("predictor", self.predictor_):
                own = self.predictor_.training_confidence()
                confidence = contracts.checked_confidence(own, prior > 0)
        elif training.resolve and getattr(self.disambiguator_, "defers", False):
            confidence = self._best_candidates(points, training.y)
        return confidence if confidence.flags.writeable else confidence.copy()

    def _best_candidates(self, points: FloatArray, sets: CandidateSets) -> FloatArray:
        """The predictor's view of each training row, within the row's candidates."""
        confidence, open_rows = sets.prior, np.flatnonzero(sets.mask.sum(axis=1) > 1)
        for block in row_blocks(len(open_rows), min(2**14, 2**22 // sets.shape[1])):
            rows = open_rows[block]
            with self.space_.unannounced():
                confidence[rows] = combine(self._proba(points[rows]), sets[rows])
        return confidence

    def report_idle_solver(self) -> None:
        """Warn if no stage calls the solver."""
        if not self.space_.solver_used:
            self._proba(self.space_.points[:1])  # Some predictors call it only to predict.
        if not self.space_.solver_used:
            names = {kind: spec_of(kind, getattr(self, f"{kind}_")) for kind in STAGES}
            warn("idle-solver", _IDLE_SOLVER, **names)

    def _predict(self, X: Any) -> FloatArray:
        proba = np.empty((X.shape[0], len(self.classes_)))
        blocks = row_blocks(len(proba), min(2**14, 2**24 // self.scaler_.width))
        for block in progress(blocks, "Predicting") if len(blocks) > 1 else blocks:
            rows = take_rows(X, block)
            scaled = self.scaler_.transform(
                as_rows(rows) if sparse.issparse(X) else rows, block.start
            )
            proba[block] = self._calibrated(self._proba(self.points_of(scaled)))
        return proba

    def _shaped_for(self, metric: Any, scaled: FloatArray) -> FloatArray:
        shape = getattr(metric, "takes_pictures", False) and self.scaler_.shape
        return scaled.reshape(len(scaled), *shape) if shape else scaled

    def points_of(self, scaled: FloatArray) -> FloatArray:
        """What the metric makes of scaled rows."""
        with blaming("metric", self.metric_):
            points = self.metric_.transform(self._shaped_for(self.metric_, scaled))
            return contracts.checked_points(points, len(scaled), self.space_.points.shape[1])

    def _proba(self, queries: FloatArray) -> FloatArray:
        with blaming("predictor", self.predictor_):
            proba = self.predictor_.predict_proba(self.space_, read_only(queries))
            return contracts.checked_probabilities(proba, (len(queries), len(self.classes_)))

    def probe(self) -> FloatArray:
        """Probabilities for a few made-up rows. This also readies the neighbour search."""
        rows = np.random.default_rng(0).normal(size=(4, self.scaler_.width))
        with using_threads(self.n_jobs), np.errstate(all="ignore"), self.space_.unannounced():
            return self._proba(self.points_of(rows))

    def held_out_proba(self, training: Training, rows: Any = slice(None)) -> FloatArray:
        if training.n_units < 2:
            return training.y.prior
        strict = clone(self).set_params(
            miss_rate=None if self.miss_rate else self.miss_rate, calibrate=False
        )
        # The encoders see no labels, so the fitted ones serve every fold.
        encoded = replace(training, X=self.encoding_.transform(training.X))
        with setting(CLUSTER, None):
            proba = cross_fit(strict, encoded, min(5, training.n_units), self.random_state)
        return self._calibrated(proba)

    def parts(self) -> list[Any]:
        return [self]

    def working_stages(self) -> dict[str, Any]:
        """A third party's broken member of `auto` is reported when it is tried, and not here."""
        try:
            return self.stages()
        except PlframeError:
            return {}

    def describe(self) -> dict[str, Any]:
        specs = {k: spec_of(k, stage, defaults=True) for k, stage in self.working_stages().items()}
        own = {key: specs.get(key, getattr(self, key)) for key in (*_OWN_SETTINGS, "miss_rate")}
        return own | shared_settings(self) | ({"calibrate": True} if self.calibrate else {})

    def short_name(self) -> str:
        specs = (spec_of(kind, stage) for kind, stage in [*self.stages().items()][:3])
        return " + ".join(spec.partition(":")[0] for spec in specs)

    def flags(self) -> str:
        specs = {kind: spec_of(kind, stage) for kind, stage in self.stages().items()}
        own = {key: specs.get(key, getattr(self, key)) for key in _OWN_SETTINGS}
        return as_flags(self, own, "shares") + (" --calibrate" if self.calibrate else "")


def _scale(X: Any, copies: Any, *scaling: Any) -> tuple[FeatureScaler, FloatArray]:
    scaler = FeatureScaler(*scaling).fit(take_rows(X, copies))
    return scaler, read_only(scaler.transform(X))


def _map(template: Any, X: FloatArray, confidence: FloatArray, copies: Any) -> tuple[Any, Any]:
    metric = fresh(template)
    with blaming("metric", metric):
        metric.fit(read_only(X[copies]), read_only(confidence[copies]))
        return metric, contracts.checked_points(metric.transform(X), len(X))


def _disambiguate(template: Any, space: Space, prior: FloatArray) -> tuple[Any, FloatArray]:
    disambiguator = fresh(template)
    with blaming("disambiguator", disambiguator):
        confidence = disambiguator.disambiguate(space, prior)
        return disambiguator, contracts.checked_confidence(confidence, prior > 0)
