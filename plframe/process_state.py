"""Settings of the whole process, which a call must leave as it found them."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any


class WhileInUse:
    """A context that several threads share: the first to come enters it, and the last leaves it."""

    def __init__(self, context: Callable[[], AbstractContextManager[Any]]) -> None:
        self._context, self._lock, self._users, self._stack = (
            context,
            threading.Lock(),
            0,
            ExitStack(),
        )

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._stack.enter_context(self._context())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._stack.close()
