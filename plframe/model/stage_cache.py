"""Let fits that begin alike share their first stages: a grid over k need not refit the metric."""

import pickle
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import joblib

from plframe.registry import values_of

T = TypeVar("T")


@dataclass
class StageCache:
    results: dict[str, tuple[Any, float]] = field(default_factory=dict)
    seconds_saved: float = 0.0


def recipe(component: object) -> tuple[Any, ...]:
    cls = type(component)
    return cls.__module__, cls.__qualname__, id(cls), values_of(component)


class Steps:
    """The steps of one fit. A step's result is known by its inputs and all the steps before."""

    def __init__(self, cache: StageCache | None) -> None:
        self._cache, self._key = cache, ""

    def run(self, inputs: Any, compute: Callable[..., T], *arguments: Any) -> T:
        if (cache := self._cache) is None:
            return compute(*arguments)
        try:
            self._key = joblib.hash((self._key, inputs))
        except pickle.PicklingError:  # A parameter such as a lambda: share nothing from here on.
            self._key = secrets.token_hex()
        if self._key in cache.results:
            cache.seconds_saved += cache.results[self._key][1]
        else:
            start = time.perf_counter()
            cache.results[self._key] = compute(*arguments), time.perf_counter() - start
        result: T = cache.results[self._key][0]
        return result
