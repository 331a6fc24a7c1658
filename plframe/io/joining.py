"""A file of labels beside a table of the items: which options mean which, and how rows match."""

from dataclasses import replace
from typing import Any

import numpy as np

from plframe.data import Role
from plframe.data.ids import locate_ids
from plframe.errors import InputError, listing
from plframe.io.labels.voting import Items
from plframe.io.tables import Roles, Table, number_rows, stated_roles
from plframe.io.tables.roles import leave_out_labels
from plframe.io.tables.table import TRUTH_NAMES
from plframe.options import ReadOptions

_OF_LABELS = {
    "candidates": None,
    "item": None,
    "voter": None,
    "probability": None,
    "indicators": (),
    "votes": (),
    "annotators": (),
}


def split_options(
    labels: Table, items: Table, options: ReadOptions
) -> tuple[ReadOptions, ReadOptions]:
    """The options for the file of labels, and those for the items' table."""
    key = options.item or options.id
    assert key is not None
    own_id = options.id if options.id and items.lookup(options.id) else key
    if not items.lookup(own_id):
        raise InputError(
            f"{items.source} has no column {key!r} to join on. Name its column of ids with --id. "
            f"The columns are {listing(items.columns, 30)}."
        )
    theirs = bool(options.exclusions and items.lookup(options.exclusions))
    patterns = [part.strip() for text in options.ignore for part in text.split(",")]
    of_labels = [pattern for pattern in patterns if labels.has(pattern)]
    of_items = [p for p in patterns if items.has(p) or p not in of_labels]
    for_labels = replace(
        options,
        id=None if options.item else key,
        truth=None,
        groups=None,
        fold=None,
        features=(),
        keep=(),
        text=(),
        image=(),
        audio=(),
        start=None,
        end=None,
        group_rule=None,
        ignore=of_labels,
        exclusions=None if theirs else options.exclusions,
    )
    changes: dict[str, Any] = _OF_LABELS | {"exclusions": options.exclusions if theirs else None}
    return for_labels, replace(options, id=own_id, ignore=of_items, **changes)


def item_roles(items: Table, options: ReadOptions) -> Roles:
    roles = stated_roles(items, options)
    if not roles.truth and len(found := roles.free(items, TRUTH_NAMES)) == 1:
        roles.truth = roles.claim(found[0], Role.TRUTH)
        items.note("labels", "The true labels are in the column {column!r}.", column=found[0])
    leave_out_labels(items, roles)
    return roles


def match_items(labels: Table, key: str, items: Table, roles: Roles, options: ReadOptions) -> Items:
    assert roles.id is not None
    numbers, first = number_rows(labels, key, "item", replace(options, case_sensitive=True))
    if not options.item and len(first) < len(labels):
        raise InputError(
            f"{labels.source} repeats ids. If its rows are votes, name the column with --item."
        )
    ids = items.text(roles.id)
    if "" in (stripped := [each.strip() for each in ids]):
        raise InputError(f"{items.where(stripped.index(''), roles.id)} is empty: which item is it?")
    places = locate_ids(labels.take(first).text(key), ids, items.source)
    exclusions = (items, roles.exclusions) if roles.exclusions else None
    return Items(places[numbers], np.array(ids, dtype=object), exclusions)
