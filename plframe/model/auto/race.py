"""Fit the members fold by fold, and drop each as soon as it is clearly behind."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from plframe.arrays import FloatArray, IntArray
from plframe.data import CandidateSets, take_rows
from plframe.errors import PlframeError, holding_warnings, warn
from plframe.model.auto.scoring import HeldOutScorer
from plframe.model.classifier import PartialLabelClassifier
from plframe.model.folds import ShuffledKFold
from plframe.model.training import Training
from plframe.runtime import parallel_map, progress, using_threads

# The race costs the same on any large data set.
_MOST_TRAINING_ROWS = 5_000
_MOST_SCORED_ROWS = 2_000
SMALL = 600  # Below it, rows are scarce and time is not: there are more folds, and full fits.
_TINY = 120  # Below it, the scores are too noisy for full fits to change the choice.
_WIDE = 1_000  # features
# Standard errors behind the best, once every fold is in. It is wide because a member that is
# somewhat worse alone often still improves the blend.
_MARGIN = 6.0
# On more rows than twice this, a heat on so many comes first, and only some go on from it.
_HEAT_ROWS = 600
_AFTER_HEAT, _AFTER_FOLD = 5, 3


@dataclass
class Runner:
    name: str
    model: PartialLabelClassifier
    fitted: list[PartialLabelClassifier] = field(default_factory=list)
    parts: list[FloatArray] = field(default_factory=list)
    seconds: float = 0.0
    """The time of its last fold."""
    outcome: str | None = None
    """Why it left the race."""
    error: PlframeError | None = None
    heat: dict[str, Any] = field(default_factory=dict)

    @property
    def proba(self) -> FloatArray:
        return np.concatenate(self.parts)


class Race:
    def __init__(
        self,
        members: dict[str, Any],
        training: Training,
        seed: int,
        deadline: float | None,
        n_folds: int | None = None,
        judged_by: CandidateSets | None = None,
    ) -> None:
        """Members learn from `training`, and are scored on its labels or on `judged_by`."""
        self.judged_by = judged_by or training.y
        X, candidates, weights = training.X, training.y, training.sample_weight
        self._training, self._deadline = training, deadline
        small = len(X) < SMALL
        in_full = small and len(X) >= _TINY
        # The smallest fits are all Python, so threads would only wait for each other.
        self._one_thread = len(X) < _TINY and X.shape[1] < _WIDE
        self.runners = [
            Runner(name, model if in_full else model.for_trial()) for name, model in members.items()
        ]
        # Votes and group rules build on the held-out view, so it is worth the third fold there.
        halves = len(X) >= 2 * _MOST_SCORED_ROWS and judged_by is None and not training.group_rule
        n_folds = min(n_folds or (5 if small else 2 if halves else 3), training.n_units)
        rng = np.random.default_rng(seed)
        unlabelled = np.asarray(candidates.mask.all(axis=1))

        def sample(rows: IntArray, most: int) -> IntArray:
            if weights is not None and weights[rows].any():
                rows = rows[weights[rows] > 0]
            shuffled = rng.permutation(rows)
            return np.sort(shuffled[np.argsort(unlabelled[shuffled], kind="stable")[:most]])

        self._folds = [
            (sample(train, _MOST_TRAINING_ROWS), sample(test, _MOST_SCORED_ROWS), test)
            for train, test in ShuffledKFold(n_folds, 1, seed, join_copies=False).split(
                X, groups=training.groups
            )
        ]
        train, scored, _ = self._folds[0]
        large = len(train) > 2 * _HEAT_ROWS
        self._heat = (sample(train, _HEAT_ROWS), sample(scored, 1000)) if large else None

    @property
    def running(self) -> list[Runner]:
        return [runner for runner in self.runners if runner.outcome is None]

    def scorer(self, n_folds: int | None = None) -> HeldOutScorer:
        return HeldOutScorer(self.judged_by, self.scored(n_folds))

    def scored(self, n_folds: int | None) -> IntArray:
        return np.concatenate([scored for _, scored, _ in self._folds[:n_folds]])

    def run(self, dropping: bool) -> None:
        if dropping and self._heat and len(self.running) > _AFTER_HEAT:
            self._run_heat(*self._heat)
        total, done = len(self._folds), 0
        for reached in progress(range(1, total + 1), "Trying members"):
            if reached <= done:
                continue
            # A few members cannot keep the cores busy, so they run their last two folds at once.
            few = len(self.running) <= _AFTER_FOLD and self._deadline is None
            done = total if few and reached == total - 1 else reached
            self._run_folds([fold[:2] for fold in self._folds[reached - 1 : done]], self.running)
            self._report_failures(dropping)
            if dropping:
                scorer, outcome = self.scorer(done), f"dropped after {done} of {total} folds"
                self._drop_gamblers(scorer)
                behind = scorer.shortfalls({r.name: r.proba for r in self.running})
                for runner in self.running:
                    if behind[runner.name] > _MARGIN * (done / total) ** 0.5:
                        runner.outcome = outcome
                if done < total and len(self.scored(done)) >= _HEAT_ROWS:
                    self._keep_best(scorer, _AFTER_FOLD, outcome)
                self._keep_to_budget(behind, total - done)

    def catch_up(self) -> None:
        """Take the members that were dropped through the folds that they missed."""
        for done, (train, scored, _) in enumerate(self._folds):
            if late := [r for r in self.runners if len(r.parts) == done and not r.error]:
                self._run_folds([(train, scored)], late)

    def _run_heat(self, train: IntArray, scored: IntArray) -> None:
        self._run_folds([(train, scored)], self.running)
        self._report_failures(True)
        scorer = HeldOutScorer(self.judged_by, scored)
        for runner in self.running:
            runner.heat = self._scores(runner, scored, scorer)
        self._drop_gamblers(scorer)
        self._keep_best(scorer, _AFTER_HEAT, f"dropped after a heat on {len(train)} rows")
        for runner in self.runners:
            runner.fitted, runner.parts = [], []

    def _drop_gamblers(self, scorer: HeldOutScorer) -> None:
        gamblers = scorer.gamblers({runner.name: runner.proba for runner in self.running})
        for runner in self.running:
            if runner.name in gamblers:
                runner.outcome = "dropped: misses the sets too often"

    def _keep_best(self, scorer: HeldOutScorer, most: int, outcome: str) -> None:
        """The best by score, and those that a blend leans on, in turn."""
        probas = {runner.name: runner.proba for runner in self.running}
        behind, weights = scorer.shortfalls(probas), scorer.blend(probas)
        by_score, by_weight = (
            sorted(probas, key=behind.__getitem__),
            sorted(probas, key=lambda name: -weights[name]),
        )
        kept = [
            *dict.fromkeys(name for pair in zip(by_weight, by_score, strict=True) for name in pair)
        ][:most]
        for runner in self.running:
            if runner.name not in kept:
                runner.outcome = outcome

    def _report_failures(self, dropping: bool) -> None:
        for runner in self.running:
            if runner.error:
                runner.outcome = "failed"
                if not (dropping and self.running):
                    raise runner.error
                wording = "auto goes on without {member!r}. {error}"
                warn("member-failed", wording, member=runner.name, error=runner.error)

    def _run_folds(self, folds: list[tuple[IntArray, IntArray]], runners: list[Runner]) -> None:
        training = replace(self._training, resolve=False)
        data = [(training.take(train), take_rows(training.X, scored)) for train, scored in folds]
        start, first = time.monotonic(), runners[0]

        def attempt(job: tuple[Runner, tuple[Training, Any]]) -> tuple[Any, FloatArray] | None:
            (runner, (known, unseen)), began = job, time.monotonic()
            # A newcomer's cost is unknown, so newcomers get a third of the time that is left.
            late = self._deadline is not None and began - start > (self._deadline - start) / 3
            if late and not runner.seconds and runner is not first:
                runner.outcome = "not tried: no time"
                return None
            try:
                model = known.fit(clone(runner.model))
                return model, model.predict_proba(unseen)
            except PlframeError as error:
                runner.error = error
                return None
            finally:
                runner.seconds = time.monotonic() - began

        # The dearest go first, so that no core waits at the end. On a budget they go one at a time,
        # so that each one's time foretells that of its final fit.
        run, step = (parallel_map, -1) if self._deadline is None else (map, 1)
        jobs = [(runner, fold) for runner in runners[::step] for fold in data]
        # The chosen members will warn again.
        with holding_warnings(), using_threads(1 if self._one_thread else None):
            for (runner, _), result in zip(jobs, run(attempt, jobs), strict=True):
                if result and not runner.error:
                    runner.fitted.append(result[0])
                    runner.parts.append(result[1])

    def _keep_to_budget(self, behind: dict[str, float], folds_left: int) -> None:
        if self._deadline is None:
            return
        growth = (len(self._training.X) / len(self._folds[0][0])) ** 1.3
        costs = {r.name: r.seconds * (folds_left + growth) for r in self.running}
        left, kept = self._deadline - time.monotonic(), []
        for name in sorted(costs, key=behind.__getitem__):
            if costs[name] <= left:
                kept.append(name)
                left -= costs[name]
        for runner in self.running:
            if runner.name not in (kept or [min(costs, key=costs.__getitem__)]):
                runner.outcome = "dropped: no time"

    def everywhere(self, runner: Runner) -> FloatArray:
        """The member's out-of-fold probabilities for all rows, the unscored ones too."""
        proba = np.empty(self._training.y.shape)
        for (_, scored, test), model, part in zip(
            self._folds, runner.fitted, runner.parts, strict=True
        ):
            proba[scored] = part
            if len(rest := np.setdiff1d(test, scored)):
                proba[rest] = model.predict_proba(take_rows(self._training.X, rest))
        return proba

    def record(self, runner: Runner) -> dict[str, Any]:
        record = {"member": runner.name, "covering_rate": None, "score": None, "rows": 0}
        if not (n := len(runner.parts)):
            return record | runner.heat
        return record | self._scores(runner, self.scored(n), self.scorer(n))

    def _scores(self, runner: Runner, rows: IntArray, scorer: HeldOutScorer) -> dict[str, Any]:
        proba = runner.proba
        return {
            "covering_rate": float(self._training.y.mask[rows, proba.argmax(axis=1)].mean()),
            "score": float(scorer.scores(proba).mean()),
            "rows": len(rows),
        }
