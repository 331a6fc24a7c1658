"""From one vote a row to one item a row."""

import numpy as np

from plframe.arrays import IntArray
from plframe.data import MEDIA, Role
from plframe.errors import InputError, warn
from plframe.io.tables.numbers import read_column
from plframe.io.tables.roles import Roles, named_like_id
from plframe.io.tables.table import Table, tidy


def one_row_an_item(
    table: Table, roles: Roles, items: IntArray, first: IntArray, features_are_stated: bool
) -> Table:
    """Collapse long format. What describes an item must agree among its rows, blanks aside."""
    collapsed = table.take(first)
    for name, values in table.columns.items():
        role = roles.of.get(name, Role.FEATURE)
        idle = role == Role.FEATURE and name not in roles.of and features_are_stated
        of_item = role in (Role.FEATURE, Role.TRUTH, Role.GROUPS, Role.FOLD, *MEDIA)
        if name not in roles.kept and (idle or not of_item):
            roles.of_votes.add(name)
            continue
        cells = np.array([tidy(cell) for cell in table.text(name)], dtype=object)
        reading = read_column(table, name)
        numbers = reading.values["."]
        numeric = role == Role.FEATURE and not (reading.words or reading.only[","])
        keys = numbers if numeric else cells
        filled = np.flatnonzero(~np.isnan(numbers) if numeric else cells != "")
        source = first.copy()
        having, earliest = np.unique(items[filled], return_index=True)
        source[having] = filled[earliest]
        clashes = filled[keys[filled] != keys[source[items[filled]]]]
        if not len(clashes):
            collapsed.columns[name] = values[source]
        elif (
            name in roles.of
            or name in roles.kept
            or (reading.is_numeric and not named_like_id(name))
        ):
            other = source[items[clashes[0]]]
            place = table.where(other) if table.batches else f"{table.unit} {table.lines[other]}"
            raise InputError(
                f"{table.where(clashes[0], name)} says {cells[clashes[0]]!r}, but {place} "
                f"says {cells[other]!r} of the same item. Correct it, or, "
                "if the column describes the vote, name it in --ignore."
            )
        else:
            roles.of[name] = Role.VARYING
            roles.of_votes.add(name)
            wording = "{place} differs within an item, so it is not a feature."
            warn("varying", wording, place=table.where(clashes[0], name))
    return collapsed
