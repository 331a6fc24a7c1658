"""How data and results show themselves at a prompt and in a notebook."""

import html
from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from plframe.data.rows import flat, is_frame
from plframe.errors import counted, listing
from plframe.messages import printable

if TYPE_CHECKING:
    from plframe.data.dataset import Dataset

SHOWN_ROWS = 5
_SHOWN_FEATURES = 6
_CELL_LENGTH = 60


def size_of(data: "Dataset", n_rows: int | None = None) -> str:
    """As in `150 items, 4 features, 420 votes by 6 voters and 3 classes`."""
    sets, (n, d) = data.candidates, flat(data.X).shape
    ballots = sets.ballots if sets else None
    parts = [counted(n_rows or n, "item" if ballots else "row")]
    if d:
        parts.append(counted(d, "feature"))
    if sets and ballots:
        by = f" by {counted(len(sets.voters), 'voter')}" if len(sets.voters) else ""
        parts.append(counted(round(ballots.counts.sum()), "vote") + by)
    labels = counted(len(sets.classes), "class") if sets else "no labels"
    return f"{', '.join(parts)} and {labels}"


def lines_about(data: "Dataset") -> list[str]:
    columns: dict[str, list[str]] = {}
    for name, role in data.roles.items():
        columns.setdefault(role, []).append(name)
    lines = [f"{role}: {listing(names, 5)}" for role, names in columns.items()]
    if data.candidates:
        lines.append(f"classes: {listing(data.y.classes, 8)}")
    return lines


def first_rows_of(data: "Dataset") -> pd.DataFrame:
    head = data.take(slice(SHOWN_ROWS))
    shown = pd.DataFrame(index=range(head.X.shape[0]))
    if head.ids is not None:
        shown[head.id_name] = head.ids
    if is_frame(head.X):
        for name, column in head.X.iloc[:, :_SHOWN_FEATURES].items():
            shown[name] = column.to_numpy()
    if head.candidates:
        shown["candidates"] = ["|".join(sorted(map(str, each))) for each in head.y]
    return shown if head.index is None else shown.set_axis(head.index)


def as_html(title: str, lines: Iterable[str], table: pd.DataFrame, index: bool = True) -> str:
    """All of it is escaped, and kept from being typeset as mathematics."""

    def cell(value: object) -> str:
        text = f"{value:.3f}" if isinstance(value, float) else printable(str(value))
        return text if len(text) <= _CELL_LENGTH else text[: _CELL_LENGTH - 1] + "…"

    cells = table.astype(object).where(table.notna(), "").map(cell)
    words = "".join(f"<div>{html.escape(printable(line))}</div>" for line in lines)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><strong>{html.escape(title)}</strong>'
        f"{words}{cells.to_html(border=0, escape=True, index=index)}</div>"
    )
