"""Plain text for a terminal. It has no markup, so a label such as `[red]` is only text."""

import re
from collections.abc import Sequence

from rich.cells import cell_len


def printable(text: str) -> str:
    """Show control characters, which a terminal would obey, as escapes."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def aligned(rows: Sequence[Sequence[object]], header: bool = True) -> str:
    cells = [[printable(str(cell)).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    if header:
        cells.insert(1, ["-" * min(width, 60) for width in widths])
    return "\n".join(
        "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    )
