"""For answers with no fingerprint: whether their rows have moved, by what else the file shows."""

from collections.abc import Callable
from contextlib import suppress

from plframe.arrays import BoolArray
from plframe.data import Dataset
from plframe.data.dataset import contents
from plframe.data.identity import places_of
from plframe.errors import InputError, warn
from plframe.io.tables import Table, tidy

COMPARED_LENGTH = 400
_CURE = (
    "If rows were sorted, added or deleted since the review was written, the answers are on the "
    "wrong rows: use the file as it was. An id column prevents this."
)


def check_contents(table: Table, rows: list[int], data: Dataset) -> None:
    """Refuse a text that is another row's. One that was merely edited or garbled is no one's."""
    for name, (_, values) in contents(data).items():
        if not (column := table.lookup(f"text:{name}") or table.lookup(name)):
            continue
        places: dict[str, int] = {}
        for line, (row, cell) in enumerate(zip(rows, table.text(column), strict=True)):
            if row >= 0 and (shown := _letters(cell)) and shown != _letters(values[row]):
                places = places or {_letters(value): place for place, value in enumerate(values)}
                if shown in places:
                    found, meant = places_of(data)[0][[places[shown], row]] + 1
                    raise InputError(
                        f"{table.where(line, column)}: that is row {found:,} of "
                        f"{data.name}, and not row {meant:,}. {_CURE}"
                    )


def check_candidates(
    table: Table, rows: list[int], data: Dataset, parse: Callable[[str], BoolArray]
) -> None:
    """Only a warning: a row's labels may have been corrected since."""
    if not (column := table.lookup("candidates")):
        return
    changed = []
    for line, (row, cell) in enumerate(zip(rows, table.text(column), strict=True)):
        with suppress(InputError):  # A spreadsheet may have garbled it.
            if row >= 0 and cell and (parse(tidy(cell)) != data.y.mask[row]).any():
                changed.append(line)
    if changed:
        wording = "In {n:#answered row} the candidates are not the data's, first in {place}. "
        warn("moved-rows", wording + _CURE, n=len(changed), place=table.where(changed[0]))


def _letters(cell: object) -> str:
    """What is left of a text whatever a review or a spreadsheet does to its spaces and signs."""
    text = cell if isinstance(cell, str) else ""
    return "".join(filter(str.isalnum, text.lstrip("'")[:COMPARED_LENGTH]))
