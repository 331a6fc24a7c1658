"""Columns that repeat the label in other words. As features, they would hide every wrong label."""

import numpy as np
import pandas as pd

from plframe.arrays import IntArray
from plframe.data import CandidateSets, Role
from plframe.io.tables.roles import Roles, named_like_id
from plframe.io.tables.table import Table

_FEWEST_ROWS = 12
_ALIKE = 0.98  # Some labels may have been corrected in one of the two columns only.
_FIRST_LOOK = 200  # rows


def leave_out_echoes(table: Table, roles: Roles, sets: CandidateSets | None) -> None:
    """Give them a role, so that they become no features."""
    if sets is None or len(sets) != len(table):
        return
    rows = np.flatnonzero(sets.mask.sum(axis=1) == 1)
    labels = sets.mask[rows].argmax(axis=1)
    counts = np.bincount(labels)
    if len(rows) < max(_FEWEST_ROWS, len(sets) / 2) or np.count_nonzero(counts > 1) < 2:
        return
    if (sets.ballots and sets.ballots.n_voters > 1) or 2 * np.count_nonzero(counts) > len(rows):
        return
    free = [name for name in table.columns if name not in roles.of]
    echoes = [
        name
        for name in free
        if len({*table.text(name, slice(_FIRST_LOOK))}) <= 2 * len(counts) + 1
        and _repeats(table.codes(name)[0][rows], labels)
    ]
    if not (roles.encoded or any(name not in echoes and not named_like_id(name) for name in free)):
        return  # There is nothing else to learn from.
    for name in echoes:
        roles.of[name] = Role.ECHO
        wording = (
            "The column {column!r} repeats the label, and would hide wrong ones. So it is no "
            "feature, unless you list it in --features."
        )
        table.note("echo", wording, column=name)


def _repeats(values: IntArray, labels: IntArray) -> bool:
    """Whether each tells the other, and not merely because one class has nearly all the rows."""
    counts = pd.crosstab(values, labels).to_numpy()
    return all(
        counts.sum() - counts.max(axis=axis).sum()
        <= (1 - _ALIKE) * (counts.sum() - counts.sum(axis=1 - axis).max())
        for axis in (0, 1)
    )
