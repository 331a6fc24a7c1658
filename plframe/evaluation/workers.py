"""Running tasks here, in local processes, or on a Dask cluster."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import joblib

from plframe.errors import InputError, PlframeError, require
from plframe.evaluation.trials import Fold, System, run_trial
from plframe.io import Dataset
from plframe.runtime import thread_count, using_threads
from plframe.sharing import sharing_work


@dataclass(frozen=True, eq=False)
class Task:
    """One system on one fold. Its grid points run together, to share their first stages."""

    data: Dataset
    fold: Fold
    system: System
    points: dict[str, dict[str, Any]]
    """The grid points still to run, by the key of their cell."""
    seed: int
    keep_going: bool


def run_task(task: Task, threads: int | None) -> dict[str, dict[str, Any]]:
    results = {}
    with using_threads(threads), sharing_work(len(task.points) > 1) as work:
        for key, point in task.points.items():
            try:
                results[key] = run_trial(task.data, task.fold, task.system, point, task.seed, work)
            except Exception as error:
                if not task.keep_going:
                    raise
                results[key] = _failure(error)
    return results


def _failure(error: BaseException) -> dict[str, Any]:
    return {"error": str(error) if isinstance(error, PlframeError) else repr(error)}


def run_tasks(
    tasks: list[Task], n_jobs: int | None, scheduler: str | None = None
) -> Iterator[dict[str, dict[str, Any]]]:
    """Yield each task's results as it ends. With `n_jobs=None`, one at a time on every core."""
    if scheduler is not None and tasks:
        yield from _on_cluster(tasks, scheduler)
        return
    processes = 1 if n_jobs is None else min(thread_count(n_jobs), len(tasks))
    if processes <= 1:
        yield from (run_task(task, n_jobs) for task in tasks)
        return
    threads = thread_count(n_jobs) // processes
    with joblib.parallel_config("loky", inner_max_num_threads=threads), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="joblib")  # about tasks dropped on Ctrl-C
        parallel = joblib.Parallel(processes, return_as="generator_unordered", batch_size=1)
        yield from parallel(joblib.delayed(_run_in_process)(task, threads) for task in tasks)


def _run_in_process(task: Task, threads: int) -> dict[str, dict[str, Any]]:
    with redirect_stdout(sys.stderr):  # A worker shares the output that carries the results.
        return run_task(task, threads)


def _on_cluster(tasks: list[Task], address: str) -> Iterator[dict[str, dict[str, Any]]]:
    distributed = require("distributed", "distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Data goes in as a task, not by `scatter`, so that it outlives the worker that holds it.
        unique = {id(task.data): task.data for task in tasks}
        held = {key: client.submit(_unbox, _Box(data), pure=False) for key, data in unique.items()}
        futures = {
            client.submit(
                _run_remote, held[id(t.data)], _Box(vars(t) | {"data": None}), pure=False
            ): t
            for t in tasks
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                results = future.result()
            except distributed.KilledWorker as error:
                results = dict.fromkeys(futures[future].points, _failure(error))
            yield results


class _Box:
    """Keeps Dask from taking apart the dataclasses and dictionaries inside."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unbox(box: _Box) -> Any:
    return box.content


def _run_remote(data: Dataset, fields: _Box) -> dict[str, dict[str, Any]]:
    return run_task(Task(**fields.content | {"data": data}), threads=1)
