"""Running jobs here, in local processes, or on a Dask cluster."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, redirect_stdout
from contextvars import ContextVar
from copy import copy
from functools import partial
from itertools import islice
from multiprocessing import parent_process
from typing import Any

import joblib

from plframe.errors import InputError, PlframeError, require
from plframe.runtime.reporters import setting
from plframe.runtime.threads import thread_count, using_threads

_WAVE = 256


class Job:
    """`work(data)`, where many jobs may share `data`. `lost` stands in if its worker is killed.

    It is no dataclass or tuple, which Dask would take apart.
    """

    def __init__(self, data: Any, work: Callable[[Any], Any], lost: Any = None) -> None:
        self.data, self.work, self.lost = data, work, lost


CLUSTER: ContextVar[str | None] = ContextVar("cluster", default=None)
"""The address of the Dask scheduler over which batches are spread. It changes no result."""


def in_batches(
    work: Callable[[Any, Any], Any], data: Any, batches: Iterable[Any]
) -> Iterator[tuple[int, Any]]:
    """Yield each batch's number and `work(batch, data)` as they end, here or on the cluster."""
    jobs = (
        Job(data, partial(_numbered, index, work, batch)) for index, batch in enumerate(batches)
    )
    if (address := CLUSTER.get()) is None:
        yield from (job.work(data) for job in jobs)
    else:  # In waves, so that the batches are not all in memory at once.
        while wave := list(islice(jobs, _WAVE)):
            yield from _run_remotely(wave, address)


def _numbered(
    index: int, work: Callable[[Any, Any], Any], batch: Any, data: Any
) -> tuple[int, Any]:
    return index, work(batch, data)


def run_jobs(jobs: list[Job], n_jobs: int | None, scheduler: str | None = None) -> Iterator[Any]:
    """Yield each job's result as it ends. With `n_jobs=None`, one at a time on every core."""
    if scheduler is not None and jobs:
        yield from _run_remotely(jobs, scheduler)
        return
    processes = 1 if n_jobs is None else min(thread_count(n_jobs), len(jobs))
    if processes <= 1:
        yield from (_run(job, job, n_jobs) for job in jobs)
        return
    threads = thread_count(n_jobs) // processes
    with joblib.parallel_config("loky", inner_max_num_threads=threads), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="joblib")  # about tasks dropped on Ctrl-C
        parallel = joblib.Parallel(processes, return_as="generator_unordered", batch_size=1)
        yield from parallel(joblib.delayed(_run)(job, job, threads) for job in jobs)


def on_cluster(address: str | None) -> AbstractContextManager[None]:
    return setting(CLUSTER, address or CLUSTER.get())


def _run(job: Job, holder: Job, threads: int | None) -> Any:
    # A worker process shares the output that carries the results.
    output = sys.stderr if parent_process() else sys.stdout
    with using_threads(threads), setting(CLUSTER, None), redirect_stdout(output):
        return job.work(holder.data)


def _run_remotely(jobs: list[Job], address: str) -> Iterator[Any]:
    distributed = require("distributed", "distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Data goes in as a task, not by `scatter`, so that it outlives the worker that holds it.
        submit = partial(client.submit, pure=False)
        unique = {id(job.data): Job(job.data, id) for job in jobs}
        held = {key: submit(copy, holder) for key, holder in unique.items()}
        futures = {submit(_run, Job(None, job.work), held[id(job.data)], 1): job for job in jobs}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except distributed.KilledWorker as error:
                if futures[future].lost is None:
                    raise PlframeError(
                        f"A batch killed the Dask workers that ran it: {error}"
                    ) from error
                yield futures[future].lost(error)
