"""Plain text for a terminal. It has no markup, so a label such as `[red]` is only text."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from rich.cells import cell_len

from plframe.messages import printable

_lock = threading.Lock()
_set_aside: list[TextIO] = []


def aligned(rows: Sequence[Sequence[object]], header: bool = True) -> str:
    cells = [[printable(str(cell)).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    if header:
        cells.insert(1, ["-" * min(width, 60) for width in widths])
    return "\n".join(
        "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    )


@contextmanager
def printing_aside() -> Iterator[None]:
    """Send `print` to standard error.

    Unlike `redirect_stdout`, it gives the output back whatever the order in which threads leave.
    """
    with _lock:
        _set_aside.append(sys.stdout)
        sys.stdout = sys.stderr
    try:
        yield
    finally:
        with _lock:
            sys.stdout = _set_aside.pop()
