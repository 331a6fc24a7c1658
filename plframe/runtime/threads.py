"""Spreading work over the threads that the user allows.

Results do not depend on the number of threads. BLAS sums in an order that depends on its thread
count, so it is held to one thread, and work is spread in blocks of a fixed size instead.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from plframe.errors import InputError
from plframe.process_state import WhileInUse
from plframe.runtime.reporters import REPORTER, progress, setting

T = TypeVar("T")
R = TypeVar("R")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Cut `n_rows` into consecutive slices of at most `size` rows.

    Examples
    --------
    >>> row_blocks(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    size = max(size, 1)
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def parallel_map(
    function: Callable[[T], R], items: Iterable[T], description: str | None = None
) -> Iterator[R]:
    """Yield `function(item)` for each item, in order, on as many threads as the user allows.

    Parameters
    ----------
    function : callable
        The work on one item. Ctrl-C waits for the running items, so keep each short.
    items : iterable
        Usually `row_blocks`.
    description : str, optional
        With one, progress is reported.

    Examples
    --------
    >>> list(parallel_map(lambda block: block.stop - block.start, row_blocks(5, 3)))
    [3, 2]
    """
    work = list(items)
    results = _map_in_order(function, work, min(thread_count(), len(work)))
    return progress(results, description, len(work)) if description else results


def _map_in_order(function: Callable[[T], R], work: list[T], threads: int) -> Iterator[R]:
    if threads <= 1:
        yield from map(function, work)
        return
    context = copy_context()
    context.run(_threads.set, 1)
    context.run(REPORTER.set, None)
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        with _ONE_BLAS_THREAD:
            for item in work:
                pending.append(pool.submit(context.copy().run, function, item))
                # Queueing everything would keep the threads busy after the caller has gone.
                if len(pending) > 8 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def one_ahead(items: Iterator[T], n_jobs: int | None) -> Iterator[T]:
    """The same items. Another thread makes the next one while the caller works on this one."""
    if thread_count(n_jobs) == 1:
        yield from items
        return
    context = copy_context()

    def take() -> T | None:
        return context.run(lambda: next(items, None))

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(take)
        while (item := coming.result()) is not None:
            coming = pool.submit(take)
            yield item


def thread_count(n_jobs: int | None = None) -> int:
    """Read `n_jobs` as joblib does, except that None means every core on offer."""
    if n_jobs is None:
        # joblib and Dask tell their workers their share of the cores in this variable.
        share = os.environ.get("OMP_NUM_THREADS", "")
        return _threads.get() or (int(share) if share.isdecimal() else 0) or _cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"The number of jobs is {n_jobs!r}. Give 1 or more, or -1 for all cores.")
    return int(n_jobs) if n_jobs > 0 else max(_cores() + 1 + int(n_jobs), 1)


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    with setting(_threads, thread_count(n_jobs)), _ONE_BLAS_THREAD:
        yield


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, which must be loaded first)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_ONE_BLAS_THREAD = WhileInUse(lambda: _blas().limit(limits=1))
