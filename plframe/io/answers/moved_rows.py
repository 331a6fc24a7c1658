"""Whether answers are for this data, and whether its rows have moved since they were given."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import pandas as pd

from plframe.arrays import BoolArray, LabelArray
from plframe.data import Dataset, media_in
from plframe.data.identity import LABELS, NAMED, UNNAMED, Identity, places_of
from plframe.errors import InputError, warn
from plframe.io.tables import Table, tidy

COMPARED_LENGTH = 400
_CURE = (
    "If rows were sorted, added or deleted since the review was written, the answers are on the "
    "wrong rows: use the file as it was. An id column prevents this."
)


def contents(data: Dataset) -> dict[str, tuple[str, LabelArray]]:
    """The columns of text and of pictures, features or not, each with its role and values."""
    media = media_in(data.X).items()
    return {name: (medium.role, data.X[name].to_numpy()) for name, medium in media} | data.context


def same_rows(
    identity: Identity, rows: list[int], checks: Sequence[str], source: str, name: str, by_id: bool
) -> list[int]:
    """Refuse answers whose fingerprints are not this data's. Without ids, follow rows that
    moved."""
    lines = [line for line, row in enumerate(rows) if row >= 0 and checks[line]]
    fits = pd.DataFrame(
        [identity.fits(rows[line], checks[line]) for line in lines], lines, dtype=float
    )
    shares = fits.mean()
    kind = next((each for each in (NAMED, UNNAMED, LABELS) if each in fits), None)
    # New embeddings of the same rows leave their labels as they were.
    if kind == UNNAMED and shares.get(LABELS, 0) > 0.9 and fits[LABELS].count() >= 10:
        kind = LABELS
    if kind is None or not len(changed := fits.index[fits[kind] == 0]):
        return rows
    if not by_id and kind != LABELS:
        found = {line: identity.moved_to(checks[line]) for line in changed}
        if all(len(each) == 1 for each in found.values()):
            wording = "{name} was sorted or changed since {file}. {n:#answer} followed their rows."
            warn("moved-rows", wording, name=name, file=source, n=len(found))
            return [found[line][0] if line in found else row for line, row in enumerate(rows)]
    counts = f"{len(changed):,} of the {fits[kind].count():,} rows that it speaks of hold other "
    counts += f"{'labels' if kind == LABELS else 'values'} in {name}"
    if shares[kind] <= 0.5:
        cure = "Give each data set its own." if by_id else _CURE
        raise InputError(f"{source} is from another data set: {counts}. {cure}")
    if kind != LABELS and not by_id:
        raise InputError(f"{source}: {counts}. {_CURE}")
    if kind != LABELS:
        wording = "{file}: {counts}, such as {id!r}. Check that those ids still mean the same rows."
        warn(
            "changed-rows", wording, file=source, counts=counts, id=identity.keys[rows[changed[0]]]
        )
    return rows


def check_contents(table: Table, rows: list[int], data: Dataset) -> None:
    """Refuse a text that is another row's. One that was merely edited or garbled is no one's."""
    for name, (_, values) in contents(data).items():
        if not (column := table.lookup(f"text:{name}") or table.lookup(name)):
            continue
        places: dict[str, int] = {}
        for line, (row, cell) in enumerate(zip(rows, table.text(column), strict=True)):
            if (shown := _letters(cell)) and shown != _letters(values[row]):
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
            if cell and (parse(tidy(cell)) != data.y.mask[row]).any():
                changed.append(line)
    if changed:
        wording = "In {n:#answered row} the candidates are not the data's, first in {place}. "
        warn("moved-rows", wording + _CURE, n=len(changed), place=table.where(changed[0]))


def _letters(cell: object) -> str:
    """What is left of a text whatever a review or a spreadsheet does to its spaces and signs."""
    text = cell if isinstance(cell, str) else ""
    return "".join(filter(str.isalnum, text.lstrip("'")[:COMPARED_LENGTH]))
