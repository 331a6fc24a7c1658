"""Columns that repeat the label in other words. As features, they would hide every wrong label."""

import numpy as np
import pandas as pd

from plframe.arrays import IntArray
from plframe.data import CandidateSets, Role
from plframe.io.tables.roles import Roles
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
    for name in [each for each in table.columns if each not in roles.of]:
        start = np.asarray(table.columns[name][:_FIRST_LOOK], object)
        if pd.Series(start).astype(str).nunique() > 2 * len(counts) + 1:
            continue
        if _repeats(table.codes(name)[0][rows], labels):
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
