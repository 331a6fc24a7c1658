"""Progress bars, in a terminal and in a notebook."""

import html
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_REDRAW = 0.25  # seconds


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class TerminalBars:
    """Nested bars on standard error, on screen only while some task is open."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            console=Console(stderr=True, markup=False, highlight=False),
            transient=True,
            redirect_stdout=False,
        )

    @contextmanager
    def task(self, description: str, total: int | None) -> Iterator[Callable[[], None]]:
        if not self._bars.task_ids:
            self._bars.start()
        task = self._bars.add_task(description, total=total)
        try:
            yield lambda: self._bars.advance(task)
        finally:
            self._bars.remove_task(task)
            if not self._bars.task_ids:
                self._bars.stop()


class NotebookBars:
    """Nested bars in a cell's output, as plain HTML, so that they need no widgets."""

    def __init__(self) -> None:
        self._tasks: dict[object, tuple[str, int, int | None]] = {}
        self._display: Any = None
        self._drawn_at = 0.0

    @contextmanager
    def task(self, description: str, total: int | None) -> Iterator[Callable[[], None]]:
        # Another thread's output would land in whatever cell is running.
        if threading.current_thread() is not threading.main_thread():
            yield lambda: None
            return
        key = object()

        def advance() -> None:
            self._tasks[key] = description, self._tasks[key][1] + 1, total
            self._draw()

        self._tasks[key] = description, 0, total
        self._draw()
        try:
            yield advance
        finally:
            del self._tasks[key]
            if not self._tasks and self._display:
                self._display.update({"text/html": "", "text/plain": ""}, raw=True)
                self._display = None

    def _draw(self) -> None:
        if time.monotonic() < self._drawn_at + _REDRAW:
            return
        self._drawn_at = time.monotonic()
        bars = [
            f'<div><progress value="{done}" max="{total or done + 1}"></progress> '
            f"{html.escape(description)}</div>"
            for description, done, total in self._tasks.values()
        ]
        content = {"text/html": "".join(bars), "text/plain": ""}
        if self._display:
            self._display.update(content, raw=True)
        else:
            display = sys.modules["IPython.display"].display
            self._display = display(content, raw=True, display_id=True)
