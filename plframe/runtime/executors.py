"""Running jobs here, in local processes, or on a Dask cluster."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import ContextVar
from copy import copy
from functools import cache, partial
from importlib import metadata
from itertools import islice
from multiprocessing import parent_process
from queue import Empty, SimpleQueue
from typing import Any

import joblib

from plframe import __version__
from plframe.errors import InputError, PlframeError, holding_warnings, require, warn
from plframe.runtime.reporters import setting
from plframe.runtime.terminal import printing_aside
from plframe.runtime.threads import thread_count, using_threads

_WAVE = 256
_NUMERICS = ("numpy", "scipy", "scikit-learn", "torch", "transformers", "sentence-transformers")
WORKER_WAIT = 20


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
        try:
            yield from parallel(joblib.delayed(_run)(job, job, threads) for job in jobs)
        except BrokenExecutor as error:
            raise PlframeError(
                "A worker process was killed, most likely for lack of memory. Try fewer --jobs. "
                "With --cache, the finished cells are kept."
            ) from error


def on_cluster(address: str | None) -> AbstractContextManager[None]:
    return setting(CLUSTER, address or CLUSTER.get())


def _run(job: Job, holder: Job, threads: int | None) -> Any:
    # A worker process shares the output that carries the results.
    output = printing_aside() if parent_process() else nullcontext()
    with using_threads(threads), setting(CLUSTER, None), output:
        return job.work(holder.data)


def versions() -> dict[str, str]:
    """Of what decides a result: plframe, its numerics and its plugins, as far as they are here."""
    plugins = {point.dist.name for point in metadata.entry_points(group="plframe") if point.dist}
    found = {}
    for name in (*_NUMERICS, *filter(None, plugins)):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found | {"plframe (code)": __version__}


def _require_versions(ours: dict[str, str], theirs: dict[str, str]) -> None:
    """What follows a `+`, as in `2.13.0+cpu`, names a build of the same version."""
    if names := sorted(
        name
        for name in ours.keys() & theirs
        if ours[name].partition("+")[0] != theirs[name].partition("+")[0]
    ):
        found = ", ".join(f"{name} {theirs[name]} for our {ours[name]}" for name in names)
        raise InputError(f"A Dask worker has other versions: {found}. Install the same on all.")


def _run_checked(job: Job, holder: Job, ours: dict[str, str]) -> Any:
    """A worker may have joined after the first check."""
    _require_versions(ours, _own_versions())
    return _run(job, holder, 1)


_own_versions = cache(versions)


def _await_workers(client: Any, address: str) -> None:
    deadline = time.monotonic() + WORKER_WAIT

    def has_workers() -> bool:
        try:
            if client.status == "running":
                return bool(client.nthreads())
        except (OSError, RuntimeError, AttributeError) as error:
            raise _stopped(address) from error
        raise _stopped(address)

    if not has_workers():
        wording = "The Dask scheduler at {address} has no workers. Waiting {n} s for one."
        warn("no-workers", wording, address=address, n=WORKER_WAIT)
    while not has_workers():
        if time.monotonic() > deadline:
            raise InputError(f"The Dask scheduler at {address} has no workers. Start some.")
        time.sleep(0.2)


def _run_remotely(jobs: list[Job], address: str) -> Iterator[Any]:
    distributed = require("distributed", "distributed", "--scheduler")
    try:
        yield from _on_scheduler(jobs, address)
    except (
        distributed.comm.CommClosedError,
        getattr(distributed.client, "ClosedClientError", CancelledError),  # Older ones lack it.
        CancelledError,
        ConnectionError,
    ) as error:
        raise _stopped(address) from error


def _stopped(address: str) -> PlframeError:
    return PlframeError(
        f"The Dask scheduler at {address} stopped answering. Start it and run this again: finished "
        "work that is cached is kept."
    )


def _on_scheduler(jobs: list[Job], address: str) -> Iterator[Any]:
    distributed = require("distributed", "distributed", "--scheduler")
    try:
        with holding_warnings(Warning):  # Versions are checked below.
            client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        _await_workers(client, address)
        ours = versions()
        try:
            for theirs in client.run(versions).values():
                _require_versions(ours, theirs)
        except (ImportError, AttributeError) as error:
            raise InputError(f"A Dask worker lacks plframe {__version__}: {error}") from error
        # Data goes in as a task, not by `scatter`, so that it outlives the worker that holds it.
        submit = partial(client.submit, pure=False)
        unique = {id(job.data): Job(job.data, id) for job in jobs}
        held = {key: submit(copy, holder) for key, holder in unique.items()}
        futures = {
            submit(_run_checked, Job(None, job.work), held[id(job.data)], ours): job for job in jobs
        }
        finished: SimpleQueue[Any] = SimpleQueue()
        for future in futures:
            future.add_done_callback(finished.put)
        while futures:
            try:
                future = finished.get(timeout=2)
                job = futures.pop(future)
            except Empty:
                _await_workers(client, address)
                continue
            try:
                yield future.result()
            except distributed.KilledWorker as error:
                if job.lost is None:
                    raise PlframeError(
                        f"A batch killed the Dask workers that ran it: {error}"
                    ) from error
                yield job.lost(error)
