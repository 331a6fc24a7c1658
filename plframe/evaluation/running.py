"""Running an experiment: every system on the same folds of every problem."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import joblib

from plframe.composition import describe, is_described_in_full, versions
from plframe.errors import Notice, PlframeWarning, warn
from plframe.evaluation.comparison import Cell, Comparison
from plframe.evaluation.experiment import Experiment, read_experiment
from plframe.evaluation.store import Store
from plframe.evaluation.trials import System, make_folds
from plframe.evaluation.tuning import at_point, grid_points
from plframe.evaluation.workers import Task, run_tasks
from plframe.features import check_values, is_frame
from plframe.io import Dataset
from plframe.runtime import progress


def compare(
    experiment: str | os.PathLike[str] | Mapping[str, Any],
    *,
    cache: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Run an experiment.

    Parameters
    ----------
    experiment : path or mapping
        A TOML file, or a mapping with the same keys. In a mapping, a data entry's `source` can
        be a `Dataset`, and a system can be given as `{"model": classifier}`.
    cache : path, optional
        A folder in which finished cells are kept and looked up.
    n_jobs : int, optional
        Worker processes. By default cells run one at a time, each on every core.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    """
    folder = None if cache is None else Path(cache)
    return run(read_experiment(experiment, {}), folder, n_jobs, scheduler)


def run(
    experiment: Experiment,
    cache: Path | None,
    n_jobs: int | None,
    scheduler: str | None = None,
    keep_going: bool = True,
) -> Comparison:
    store, seed = Store(cache), experiment.seed
    recipes = {system.name: _recipes(system) for system in experiment.systems}
    results: dict[str, dict[str, Any] | None] = {}
    planned, tasks = [], []
    for problem in experiment.problems:
        check_values(problem.data.X, any(system.model.impute for system in experiment.systems))
        fingerprint = _fingerprint(problem.data) if cache else str(id(problem))
        for fold in make_folds(problem.data, experiment.folds, experiment.repeats, seed):
            rows = joblib.hash((fingerprint, fold.number == 0, fold.train, seed))
            for system in experiment.systems:
                pending = {}
                for point, recipe in recipes[system.name]:
                    key = joblib.hash((rows, recipe))
                    planned.append(((problem, system.name, point, fold.number), key))
                    if key not in results:
                        results[key] = store.get(key)
                        if results[key] is None:
                            pending[key] = point
                if pending:
                    tasks.append(Task(problem.data, fold, system, pending, seed, keep_going))
    reused = sum(result is not None for result in results.values())
    if reused:
        warn(f"{reused:,} of {len(results):,} cells come from the cache in {cache}.", Notice)
    for finished in progress(run_tasks(tasks, n_jobs, scheduler), "Folds", len(tasks)):
        for key, result in finished.items():
            store.put(key, result)
            results[key] = result
    cells = [Cell(*place, results[key] or {}) for place, key in planned]
    messages = {text: notice for c in cells for notice, text in c.result.get("warnings", ())}
    for text, notice in messages.items():
        warn(text, Notice if notice else PlframeWarning)
    return Comparison(experiment, cells)


def _recipes(system: System) -> list[tuple[dict[str, Any], str]]:
    """Each grid point, with a hash of all that decides its result besides the data."""
    found = []
    for point in grid_points(system.grid):
        tried = [at_point(system.model, point | each) for each in grid_points(system.tune)]
        tuning = (list(system.tune), system.tune_by, system.tune_folds) if system.tune else None
        settings = [(describe(m), versions(m), m.random_state, m.impute) for m in tried]
        # No version vouches for unregistered code, so its cells are never found again.
        token = "" if all(map(is_described_in_full, tried)) else secrets.token_hex()
        found.append((point, joblib.hash(repr((settings, tuning, token)))))
    return found


def _fingerprint(data: Dataset) -> str:
    def plain(values: Any) -> Any:
        """Pickles of equal objects can differ, so those are hashed by their text."""
        return values if values is None or values.dtype.kind in "fiub" else repr(values.tolist())

    X = data.X
    columns = (
        [(str(n), str(X[n].dtype), plain(X[n].to_numpy())) for n in X.columns] if is_frame(X) else X
    )
    sets = data.candidates
    labels = None if sets is None else (sets.mask, plain(sets.classes), sets.votes)
    test = data.test and _fingerprint(data.test)
    return str(joblib.hash((columns, labels, plain(data.truth), plain(data.groups), test)))
