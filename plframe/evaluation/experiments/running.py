"""Running an experiment: every system on the same folds of every problem."""

import secrets
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import joblib

from plframe.data import Dataset, is_frame
from plframe.data.media import file_digests
from plframe.datasets.loading import requested_data
from plframe.errors import PlframeError, note, warn
from plframe.evaluation.experiments.cache import CellCache
from plframe.evaluation.experiments.comparison import Comparison
from plframe.evaluation.experiments.definition import Experiment, Problem
from plframe.evaluation.experiments.protocol import Fold, Protocol
from plframe.evaluation.experiments.scoring import Wanted, parse_scores
from plframe.evaluation.experiments.trials import System, run_trial
from plframe.evaluation.tuning import at_point, grid_points
from plframe.keywords import DataSource, ReadKeywords, Request
from plframe.labelling.inspection import tell_futility
from plframe.messages import COMMAND, for_this_user
from plframe.model import StageCache, Training, as_system, check_cells
from plframe.model.description import code_digests, is_described_in_full, versions
from plframe.model.encoding.frozen import embedded
from plframe.model.foreign import Foreign
from plframe.runtime import progress, setting
from plframe.runtime.executors import Job, on_cluster, run_jobs


def cross_validate(
    model: Any,
    data: DataSource,
    *,
    folds: Any = 10,
    repeats: int = 1,
    random_state: int = 0,
    n_jobs: int | None = None,
    holdout: float | None = None,
    scores: Any = (),
    **options: Unpack[ReadKeywords],
) -> Comparison:
    """Score a classifier on shuffled folds, or on the data's own train/test split.

    The scores are in `result.summary()[0]`. Unlike `compare`, this raises the first error.

    Parameters
    ----------
    model : classifier
        One of ours, or any estimator with `fit` and `predict`. It is copied.
    data : data frame, path or Dataset
        Rows with one value of `groups` stay in one fold.
    folds : int, splitter, each row's fold, or list of (train, test) row numbers
        The folds, or their number.
    repeats : int
        How often to split anew; or, where the split is given, to fit with a new seed.
    random_state : int
        Seed of the folds.
    n_jobs : int, optional
        Worker processes, as in `compare`.
    holdout : float, optional
        In place of folds, test on this share of the rows.
    scores : list, optional
        Further scores: names, specs, or functions of the true and the predicted labels.
    **options
        The fields of `ReadOptions`.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier, datasets
    >>> result = cross_validate(PartialLabelClassifier(), datasets.load("digits"), folds=2)
    >>> result.summary()[0]["accuracy"]["mean"] > 0.9
    True
    """
    model, data = as_system(model), requested_data(Request.of(data, options))
    name = model.short_name()
    problems, systems = [Problem(data.name, None, data)], [System(name, model)]
    protocol = Protocol(folds, repeats, random_state, holdout)
    experiment = Experiment(data.name, problems, systems, name, protocol, [], parse_scores(scores))
    return run_experiment(experiment, None, n_jobs, keep_going=False)


def run_experiment(
    experiment: Experiment,
    cache: Path | None,
    n_jobs: int | None,
    scheduler: str | None = None,
    keep_going: bool = True,
) -> Comparison:
    store, seed = CellCache(cache), experiment.protocol.seed
    scores = [each for each in experiment.scores if each.score is not None]
    scoring = [each.recipe for each in scores]
    recipes = {system.name: _recipes(system) for system in experiment.systems}
    results: dict[str, dict[str, Any] | None] = {}
    planned, jobs = [], []
    for problem in experiment.problems:
        ours = [each.model for each in experiment.systems if not isinstance(each.model, Foreign)]
        if ours:
            Training.checked(problem.data.X, problem.data.y)
            check_cells(problem.data.X, any(system.model.impute for system in experiment.systems))
        tell_futility(problem.data)
        folds = experiment.protocol.split(problem.data)
        for wanted in experiment.scores:
            wanted.tell_if_idle(problem.data)
        with on_cluster(scheduler):
            views = {
                system.name: _view(problem.data, system, bool(cache))
                for system in experiment.systems
            }
        for fold in folds:
            for system in experiment.systems:
                data, fingerprint = views[system.name]
                rows = joblib.hash((fingerprint, fold.number == 0, *fold[1:4], seed, scoring))
                pending = {}
                for point, recipe in recipes[system.name]:
                    key = joblib.hash((rows, recipe))
                    planned.append(((problem, system.name, point, fold), key))
                    if key not in results:
                        results[key] = store.get(key)
                        if results[key] is None:
                            pending[key] = point
                if pending:
                    work = partial(_run_cells, fold, system, pending, seed, scores, keep_going)
                    jobs.append(Job(data, work, partial(_failures, list(pending))))
    reused = sum(result is not None for result in results.values())
    if reused:
        wording = "{n:,} of {total:,} cells come from the cache in {folder}."
        note("cached", wording, n=reused, total=len(results), folder=cache)
    for finished in progress(run_jobs(jobs, n_jobs, scheduler), "Folds", len(jobs)):
        for key, result in finished.items():
            store.put(key, result)
            results[key] = result
    cells = [(*place, results[key] or {}) for place, key in planned]
    messages = dict(pair for *_, cell in cells for pair in cell.get("warnings", {}).items())
    for text, notice in messages.items():
        (note if notice else warn)("from-worker", "{text}", text=for_this_user(text))
    return Comparison(experiment, cells)


def _view(data: Dataset, system: System, cached: bool) -> tuple[Dataset, str]:
    """The data as a system's folds get it, and what tells it from other data."""
    if isinstance(system.model, Foreign):  # Nothing vouches for its code.
        return data, secrets.token_hex()
    varied = any(key.startswith("encoder") for key in (*system.grid, *system.tune))
    data = data if varied else embedded(system.model, data)
    # A spec does not name a pretrained model's revision.
    known = cached and not (varied and embedded(system.model, data) is not data)
    return data, _fingerprint(data) if known else secrets.token_hex()


def _run_cells(
    fold: Fold,
    system: System,
    points: dict[str, Any],
    seed: int,
    scores: list[Wanted],
    keep_going: bool,
    data: Dataset,
) -> dict[str, Any]:
    """One system on one fold. Its grid points run together, to share their first stages."""
    results, cache = {}, StageCache() if len(points) > 1 else None
    for key, point in points.items():
        try:
            with setting(COMMAND, ""):  # Its warnings keep their flags until they are shown.
                results[key] = run_trial(data, fold, system, point, seed, cache, scores)
        except Exception as error:
            if not keep_going:
                raise
            results |= _failures([key], error)
    return results


def _failures(keys: list[str], error: BaseException) -> dict[str, Any]:
    text = str(error) if isinstance(error, PlframeError) else repr(error)
    return {key: {"error": text} for key in keys}


def _recipes(system: System) -> list[tuple[dict[str, Any], str]]:
    """Each grid point, with a hash of all that decides its result besides the data."""
    found = []
    for point in grid_points(system.grid):
        tried = [at_point(system.model, point | each) for each in grid_points(system.tune)]
        tuning = (
            (list(system.tune), system.tune_by, system.tune_folds, system.join_copies)
            if system.tune
            else None
        )
        settings = [(m.describe(), versions(m), m.random_state, m.impute) for m in tried]
        # No version vouches for unregistered code, so its cells are never found again.
        token = "" if all(is_described_in_full(m) for m in tried) else secrets.token_hex()
        code = {each for m in tried for each in code_digests(m)}
        found.append((point, joblib.hash(repr((settings, tuning, token, sorted(code))))))
    return found


def _fingerprint(data: Dataset) -> str:
    def plain(values: Any) -> Any:
        """Pickles of equal objects can differ, so those are hashed by their text."""
        return values if values is None or values.dtype.kind in "fiub" else repr(values.tolist())

    X = data.X
    contents = list(file_digests(X).values())
    columns = (
        [(str(n), str(X[n].dtype), plain(X[n].to_numpy())) for n in X.columns] if is_frame(X) else X
    )
    sets = data.candidates
    labels = None if sets is None else (sets.mask, plain(sets.classes), sets.votes)
    if sets is not None and sets.ballots:
        columns = columns, vars(sets.ballots)
    test = data.test and _fingerprint(data.test)
    return str(
        joblib.hash((columns, contents, labels, plain(data.truth), plain(data.groups), test))
    )
