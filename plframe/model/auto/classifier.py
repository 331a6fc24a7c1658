"""The classifier that chooses its own composition."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metadata_routing import UNUSED

from plframe.arrays import FloatArray
from plframe.confidence.calibration import Temperature, calibrate_rows
from plframe.confidence.combine import combine
from plframe.confidence.noise_estimation import estimate_noise
from plframe.confidence.probabilities import floored_logs
from plframe.confidence.vote_model import VoteModel
from plframe.data import CandidateSets, Schema
from plframe.errors import Finding, InputError, holding_warnings, listing, tell
from plframe.model.auto.blending import best_weights, hedged, is_hard_to_judge
from plframe.model.auto.judging import judge, set_apart
from plframe.model.auto.portfolio import resolve_members
from plframe.model.auto.race import Race
from plframe.model.base import Model
from plframe.model.copies import fold_units, without_copies
from plframe.model.description import as_flags, shared_settings
from plframe.model.scaling import check_cells
from plframe.model.training import Training
from plframe.protocols import Aggregator, Encoder
from plframe.registry import registry
from plframe.runtime import aligned, progress

_TRIAL_KEYS = ("member", "covering_rate", "score", "rows", "outcome")
_MENDED = 0.02  # From this share of mended labels, the blend is calibrated again on those.


class AutoPartialLabelClassifier(Model):
    """Try a portfolio of compositions out of fold, blend the best, and calibrate the result.

    Only the sets or votes are used to choose. Without a time budget, the seed decides the result.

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
    miss_rate : float, optional
        The share of the labels or sets that miss the truth. By default it is estimated. At 0,
        every row stays within its label, its set, or the classes that it has votes for.
    encoder : str, Encoder or list, optional
        Turns text or pictures into features; in a list, one of each. By default "tfidf" and
        "vision".
    text, image, audio : str or list of str, optional
        The columns of a frame that hold text, and paths of pictures. A frame from `read_data`
        knows its own.
    aggregator : str or Aggregator
        Turns `Votes` into the prior. With any but "shares", a class with no vote keeps some
        probability.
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
        For each member tried: its out-of-fold `covering_rate` and `score`, the `rows` that they
        rest on, and its `outcome`.
    out_of_fold_proba_ : ndarray of shape (n, q)
        Calibrated probabilities of the training rows, from models that did not see them.

    Examples
    --------
    >>> from plframe.datasets import load
    >>> data = load("normal-uci")
    >>> model = AutoPartialLabelClassifier(["pl-knn"]).fit(data.X, data.y)
    >>> model.weights_, model.confidence_.shape
    ({'pl-knn': 1.0}, (600, 3))
    """

    out_of_fold_proba_: FloatArray
    members_: dict[str, Any]
    averages_ = False
    """Whether the members' probabilities are averaged, and not their logarithms."""
    describes_itself = True
    chooses = True
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"group_rule": UNUSED, "classify": UNUSED}

    def __init__(
        self,
        members: Sequence[str] | Mapping[str, float] | None = None,
        *,
        time_budget: float | None = None,
        search: str = "auto",
        impute: bool = False,
        miss_rate: float | None = None,
        encoder: str | Encoder | Sequence[str | Encoder] | None = None,
        text: str | Sequence[str] | None = None,
        image: str | Sequence[str] | None = None,
        aggregator: str | Aggregator = "blend",
        n_jobs: int | None = None,
        random_state: Any = 0,
        audio: str | Sequence[str] | None = None,
    ) -> None:
        self.members = members
        self.time_budget = time_budget
        self.search = search
        self.impute = impute
        self.miss_rate = miss_rate
        self.encoder = encoder
        self.text = text
        self.image = image
        self.audio = audio
        self.aggregator = aggregator
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check(self) -> None:
        resolve_members(self.members)
        super().check()
        budget: Any = self.time_budget
        if budget is not None and not (isinstance(budget, Real) and float(budget) > 0):
            raise InputError(
                f"The time budget must be a number of seconds above 0, not {budget!r}."
            )

    def set_params(self, **params: Any) -> Any:
        """Set parameters. Stages are not among them."""
        if foreign := {
            key for key in params if key.partition("__")[0] not in self.get_params(False)
        }:
            raise InputError(
                f"`auto` chooses its own stages, and has no {listing(foreign).replace('__', '.')}. "
                "Vary that in another preset."
            )
        return super().set_params(**params)

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        sample_weight: Any = None,
        group_rule: str | None = None,
        classify: bool = True,
    ) -> Self:
        """Choose, fit and calibrate. The arguments are those of `PartialLabelClassifier.fit`.

        `resolve` also passes the data's `group_rule`. The fit does not impose it, but spends more
        on the held-out probabilities that the rule will build on. Without `classify`, only
        `confidence_` is wanted. Single labels then need no final fit, and `members_` are those of
        one fold.
        """
        self.check()
        training = Training.checked(X, y, groups, sample_weight)
        training = replace(training, group_rule=group_rule, classify=classify)
        return self._fit(training, Schema.carried_by(X))

    def _learn(self, training: Training, seed: int) -> FloatArray:
        deadline = None if self.time_budget is None else time.monotonic() + self.time_budget
        if training.n_units < 2:
            unit, one = ("rows", "sample") if training.groups is None else ("groups", "group")
            raise InputError(f"auto holds {unit} out to choose, which it cannot do with 1 {one}.")
        check_cells(training.X, self.impute)
        self.averages_ = is_hard_to_judge(training.y)
        voters, has_groups = self._voters(training, seed), training.groups is not None
        if voters and not voters.are_plain_labels:
            training = replace(training, groups=fold_units(training.X, training.groups, 5))
            return self._learn_from_votes(voters, training, seed, deadline)
        if voters:
            if apart := set_apart(voters, training, self.impute, seed):
                tell(apart)
            training = replace(training, y=CandidateSets(training.y.mask, training.y.classes))
        training, places = without_copies(training)
        confidence = self._learn_from_sets(training, seed, deadline, has_groups)
        self.out_of_fold_proba_ = self.out_of_fold_proba_[places]
        if self.noise_proba_ is not None:
            self.noise_proba_ = self.noise_proba_[places]
        return np.asarray(confidence[places])

    def _learn_from_votes(
        self, voters: VoteModel, training: Training, seed: int, deadline: float | None
    ) -> FloatArray:
        weights = voters.votes.informative * (
            1.0 if training.sample_weight is None else training.sample_weight
        )
        if np.count_nonzero(weights) < 2 or training.take(weights > 0).n_units < 2:
            raise InputError("auto holds items out to choose, so at least two must have a vote.")
        training = replace(training, sample_weight=weights)
        first = judge(voters, training, self.impute, seed)
        labels = combine(first, voters)
        training = replace(training, y=voters.plausible(labels))
        # Members are scored on the votes alone, as the labels already lean towards the judge.
        self._choose(
            Race(self._members(seed), training, seed, deadline, judged_by=voters.as_sets())
        )
        self._fit_chosen(training, seed)
        if apart := set_apart(voters, training, self.impute, seed):
            tell(apart)
        self.out_of_fold_proba_, confidence = calibrate_rows(
            voters, [first, self.out_of_fold_proba_], labels, Temperature(**self.calibration_)
        )
        if voters.are_lone and self.miss_rate != 0:
            mask = voters.lone_mask()
            self.label_noise_, self.noise_proba_ = estimate_noise(mask, first, None)
            confidence = self.label_noise_.restrained(confidence, mask)
        return confidence

    def _learn_from_sets(
        self, training: Training, seed: int, deadline: float | None, has_groups: bool
    ) -> FloatArray:
        race = Race(self._members(seed), training, seed, deadline)
        self._choose(race)
        given, held_out, found = training.y, self.out_of_fold_proba_, None
        temperature = Temperature(**self.calibration_)
        # A rule takes each group's labels for facts, and weighted sets say themselves how sure.
        are_facts = training.group_rule or given.votes is not None
        if self.miss_rate or (self.miss_rate is None and not are_facts):
            found, training = self._mended(training, held_out, has_groups)
        if not training.classify and (given.mask.sum(axis=1) == 1).all():
            self._keep_one_fold(race)
            inside = calibrate_rows(given, [held_out], given.prior, temperature).confidence
            return found.noise.joined(inside, found.proba, given.mask) if found else inside
        if (training.y.mask != given.mask).any(axis=1).mean() > _MENDED and deadline is None:
            chosen = {
                name: each for name, each in self._members(seed).items() if name in self.weights_
            }
            race = Race(chosen, training, seed, None)
            race.run(dropping=False)
            self._calibrate(race)
        self._fit_chosen(training, seed)
        weights = self.weights_.items()
        own: Any = sum(weight * self.members_[name].confidence_ for name, weight in weights)
        inside = calibrate_rows(given, [held_out], own, temperature).confidence
        return found.noise.joined(inside, found.proba, given.mask) if found else inside

    def _members(self, seed: int) -> dict[str, Any]:
        members = resolve_members(self.members).items()
        return {
            name: each.set_params(impute=self.impute, random_state=seed) for name, each in members
        }

    def _keep_one_fold(self, race: Race) -> None:
        self.members_ = {r.name: r.fitted[0] for r in race.runners if r.name in self.weights_}
        self.scaler_, self.is_whole = self.parts()[0].scaler_, False

    def _fit_chosen(self, training: Training, seed: int) -> None:
        members = self._members(seed)
        self.members_ = {name: members[name] for name in self.weights_}
        for member in progress(self.members_.values(), "Fitting the chosen members"):
            if self.search != "auto":
                member.set_params(search=self.search)
            self.scaler_ = training.fit(member).scaler_
            member.uncertainty_ = None  # The blend has its own.

    def _choose(self, race: Race) -> None:
        race.run(dropping=not isinstance(self.members, Mapping))
        if isinstance(self.members, Mapping):
            self.weights_ = {name: float(weight) for name, weight in self.members.items()}
        else:
            weights = best_weights(race)
            if self.averages_ and self.time_budget is None:
                weights = hedged(race, weights)
            # Rounded here, so that the printed weights repeat the fit exactly.
            self.weights_ = {name: max(round(weight, 2), 0.01) for name, weight in weights.items()}
        self._calibrate(race)
        self.trials_ = []
        for runner in race.runners:
            weight = self.weights_.get(runner.name)
            outcome = f"chosen, weight {weight:g}" if weight else runner.outcome or "adds little"
            self.trials_.append(race.record(runner) | {"outcome": outcome})

    def _calibrate(self, race: Race) -> None:
        """The chosen members' blend, by their held-out predictions in this race."""
        runners = {runner.name: runner for runner in race.runners}
        joined = self._pool({name: runners[name].proba for name in self.weights_})
        temperature = Temperature.fit(race.judged_by, race.scored(None), joined)
        self.calibration_: dict[str, Any] = temperature._asdict()
        with holding_warnings():
            held_out = {name: race.everywhere(runners[name]) for name in self.weights_}
        self.out_of_fold_proba_ = self.blended(held_out)

    def _pool(self, probas: Mapping[str, FloatArray]) -> FloatArray:
        total = sum(self.weights_.values())
        if self.averages_:
            return floored_logs(
                np.sum([w / total * probas[n] for n, w in self.weights_.items()], axis=0)
            )
        return np.asarray(
            sum(w / total * floored_logs(probas[n]) for n, w in self.weights_.items())
        )

    def blended(self, probas: Mapping[str, FloatArray]) -> FloatArray:
        return Temperature(**self.calibration_).apply(self._pool(probas))

    def _predict(self, X: Any) -> FloatArray:
        return self.blended({name: each.predict_proba(X) for name, each in self.members_.items()})

    def held_out_proba(self, training: Training, rows: Any = slice(None)) -> FloatArray:
        return np.asarray(self.out_of_fold_proba_[rows])

    def parts(self) -> list[Any]:
        if not hasattr(self, "members_"):
            return list(resolve_members(self.members).values())
        return [self.members_[name] for name, _ in Counter(self.weights_).most_common()]

    def short_name(self) -> str:
        return "auto"

    def describe(self) -> dict[str, Any]:
        return {
            "preset": "auto",
            "members": {name: m.describe() for name, m in resolve_members(self.members).items()},
            "weights": dict(self.members) if isinstance(self.members, Mapping) else None,
            **{key: getattr(self, key) for key in ("search", "miss_rate", "time_budget")},
            **shared_settings(self),
        }

    def flags(self) -> str:
        members = getattr(self, "weights_", self.members)
        if isinstance(members, Mapping):
            members = [f"{name}={weight:.6g}" for name, weight in members.items()]
        preset = registry().shortest_name(registry().find("preset", "plframe/auto"))
        budget = None if hasattr(self, "weights_") else self.time_budget
        own = {"preset": preset, "members": ",".join(members or ()), "time-budget": budget}
        return as_flags(self, own, "blend")

    def choice(self) -> Finding | None:
        if not hasattr(self, "trials_"):
            return None
        trials = ([t.get(key) for key in _TRIAL_KEYS] for t in self.trials_)
        rows = [[f"{v:.3f}" if isinstance(v, float) else v or "" for v in t] for t in trials]
        table = aligned([["member", "covering rate", "score", "rows", "outcome"], *rows])
        again = "To repeat this choice: {flags} --seed {seed}"
        wording = "auto tried these, out of fold:\n{table}\n" + again
        return Finding("choice", wording, table=table, flags=self.flags(), seed=self.random_state)
