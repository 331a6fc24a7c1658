"""The classifier that chooses its own composition."""

import time
import warnings
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from plframe.auto.evidence import distrust, logits, posterior
from plframe.auto.portfolio import resolve_members
from plframe.auto.race import Race
from plframe.base import BaseClassifier, check_miss_rate, checked_data, seed_from
from plframe.candidates import CandidateSets, twins
from plframe.errors import InputError, unknown, warn
from plframe.features import FeatureEncoder, as_rows, check_values
from plframe.misses import Widening
from plframe.protocols import FloatArray
from plframe.runtime import progress, using_threads
from plframe.space import SEARCHES, choose_search

_LEAST_WEIGHT = 0.08
_LARGE = 20_000


class AutoPartialLabelClassifier(BaseClassifier):
    """Try a portfolio of compositions out of fold, blend the best, and calibrate the result.

    Only candidate sets are used to choose. Without a time budget, the seed decides the result.

    Parameters
    ----------
    members : list of str or mapping, optional
        The presets to try; by default, all that plugins mark for `auto`. A mapping from presets
        to weights, such as a fitted model's `weights_`, fixes the blend.
    time_budget : float, optional
        Seconds to aim for. Members that would not fit are dropped, but one always runs.
    search : {"auto", "exact", "approximate"}
        Neighbour search. "auto" is approximate from 200,000 rows.
    impute : bool
        Fill NaN with the column's training median, instead of raising an error.
    miss_rate : float
        The share of candidate sets thought to miss the truth. Above 0, a row can leave its set.
    n_jobs : int, optional
        Threads; by default every core. The result does not depend on it.
    random_state : int or None
        The seed.

    Attributes
    ----------
    classes_, confidence_, transduction_ : ndarray
        As in `PartialLabelClassifier`.
    weights_ : dict
        The chosen members' weights.
    members_ : dict
        The chosen members, fitted.
    trials_ : list of dict
        For each member tried: its out-of-fold `covering_rate` and `score`, and its `outcome`.
    out_of_fold_proba_ : ndarray of shape (n, q)
        Calibrated probabilities of the training rows, from models that did not see them.
    """

    def __init__(
        self,
        members: Sequence[str] | Mapping[str, float] | None = None,
        *,
        time_budget: float | None = None,
        search: str = "auto",
        impute: bool = False,
        miss_rate: float = 0.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.members = members
        self.time_budget = time_budget
        self.search = search
        self.impute = impute
        self.miss_rate = miss_rate
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _check(self) -> None:
        resolve_members(self.members)
        check_miss_rate(self.miss_rate)
        if self.search not in SEARCHES:
            raise unknown("search", self.search, SEARCHES)
        budget: Any = self.time_budget
        if budget is not None and not (isinstance(budget, Real) and float(budget) > 0):
            raise InputError(
                f"The time budget must be a number of seconds above 0, not {budget!r}."
            )

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose, fit and calibrate. Rows with the same value in `groups` stay in one fold."""
        self._check()
        self.__dict__.pop("classes_", None)  # A refit that fails must not look fitted.
        deadline = None if self.time_budget is None else time.monotonic() + self.time_budget
        X, candidates = checked_data(X, y)
        if len(X) < 2:
            raise InputError("auto holds rows out to choose, which it cannot do with 1 sample.")
        if groups is not None and len(np.unique(groups)) < 2:
            raise InputError("auto holds groups out to choose, which it cannot do with 1 group.")
        choose_search(self.search, len(X))
        check_values(X, self.impute)
        seed, members = seed_from(self.random_state), resolve_members(self.members)
        for member in members.values():
            member.set_params(impute=self.impute, random_state=seed)
        with using_threads(self.n_jobs):
            self._choose(Race(members, X, candidates, groups, seed, deadline), candidates)
            widening = None
            if self.miss_rate:
                widening = Widening(candidates, self.out_of_fold_proba_, self.miss_rate)
            fitted = widening.candidates if widening else candidates
            self.members_ = {name: members[name] for name in self.weights_}
            for member in progress(self.members_.values(), "Fitting the chosen members"):
                if self.search != "auto":
                    member.set_params(search=self.search)
                member.fit(X, fitted)
            own = sum(w * self.members_[name].confidence_ for name, w in self.weights_.items())
            confidence = posterior(
                fitted, self.out_of_fold_proba_, np.asarray(own), self.calibration_["sharpness"]
            )
        confidence = widening.doubted(confidence) if widening else confidence
        self._resolve(candidates, self._even_out(confidence), self._encoder)
        if reason := distrust(candidates, self.out_of_fold_proba_):
            warn(f"The confidence cannot be trusted: {reason}. Do not read it as a probability.")
        return self

    def _choose(self, race: Race, candidates: CandidateSets) -> None:
        race.run(dropping=not isinstance(self.members, Mapping))
        evidence, runners = race.evidence(), {runner.name: runner for runner in race.running}
        if isinstance(self.members, Mapping):
            self.weights_ = {name: float(weight) for name, weight in self.members.items()}
        else:
            weights = evidence.blend({name: runner.proba for name, runner in runners.items()})
            ranked = sorted(weights, key=lambda name: -weights[name])
            most = 4 if len(candidates) < _LARGE else 2
            kept = ranked[:1] + [name for name in ranked[1:most] if weights[name] >= _LEAST_WEIGHT]
            weights = evidence.blend({name: runners[name].proba for name in kept})
            # Rounded here, so that the printed weights repeat the fit exactly.
            self.weights_ = {name: max(round(weights[name], 2), 0.01) for name in kept}
        pooled = self._pool({name: runners[name].proba for name in self.weights_})
        self.calibration_: dict[str, Any] = {
            "sharpness": evidence.calibration(pooled),
            "possible": candidates.mask.any(axis=0),
            "twins": twins(candidates),
        }
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Column .* has categories")
            held_out = {name: race.everywhere(runners[name]) for name in self.weights_}
        self.out_of_fold_proba_ = self._blend(held_out)
        self.trials_ = []
        for runner in race.runners:
            weight = self.weights_.get(runner.name)
            outcome = f"chosen, weight {weight:g}" if weight else runner.outcome or "adds little"
            self.trials_.append(race.record(runner) | {"outcome": outcome})

    @property
    def _encoder(self) -> FeatureEncoder:
        return next(iter(self.members_.values()))._encoder

    def _pool(self, probas: Mapping[str, FloatArray]) -> FloatArray:
        total = sum(self.weights_.values())
        return np.asarray(
            sum(w / total * logits(probas[name]) for name, w in self.weights_.items())
        )

    def _blend(self, probas: Mapping[str, FloatArray]) -> FloatArray:
        scaled = self.calibration_["sharpness"] * self._pool(probas)
        return self._even_out(softmax(np.where(self.calibration_["possible"], scaled, -np.inf), 1))

    def _even_out(self, proba: FloatArray) -> FloatArray:
        """Members break ties between inseparable classes by their order, which is no evidence."""
        for group in self.calibration_["twins"]:
            proba[:, group] = proba[:, group].mean(axis=1, keepdims=True)
        return proba

    def predict_proba(self, X: Any) -> FloatArray:
        """Calibrated class probabilities (m, q). A data frame's columns are matched by name."""
        check_is_fitted(self, "classes_")
        X = self._encoder.select(as_rows(X), type(self).__name__)
        with using_threads(self.n_jobs):
            return self._blend({name: m.predict_proba(X) for name, m in self.members_.items()})
