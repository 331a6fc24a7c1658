"""Let fits that begin alike share their first stages: a grid over k need not refit the metric."""

import pickle
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import joblib

from plframe.registry.parameters import values_of
from plframe.runtime import setting

T = TypeVar("T")


@dataclass
class SharedWork:
    results: dict[str, tuple[Any, float]] = field(default_factory=dict)
    seconds_saved: float = 0.0


_shared: ContextVar[SharedWork | None] = ContextVar("shared", default=None)


@contextmanager
def sharing_work(enabled: bool = True) -> Iterator[SharedWork]:
    work = SharedWork()
    with setting(_shared, work if enabled else None):
        yield work


def recipe(component: object) -> tuple[Any, ...]:
    cls = type(component)
    return cls.__module__, cls.__qualname__, id(cls), values_of(component)


class Steps:
    """The steps of one fit. A step's result is known by its inputs and all the steps before."""

    def __init__(self) -> None:
        self._key = ""

    def run(self, inputs: Any, compute: Callable[[], T]) -> T:
        work = _shared.get()
        if work is None:
            return compute()
        try:
            self._key = joblib.hash((self._key, inputs))
        except pickle.PicklingError:  # A parameter such as a lambda: share nothing from here on.
            self._key = secrets.token_hex()
        if self._key in work.results:
            work.seconds_saved += work.results[self._key][1]
        else:
            start = time.perf_counter()
            work.results[self._key] = compute(), time.perf_counter() - start
        result: T = work.results[self._key][0]
        return result
