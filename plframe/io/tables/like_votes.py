"""Telling a file of votes from a table of items, when the user has not said which it is."""

from dataclasses import replace

import numpy as np

from plframe.data import MEDIA
from plframe.data.votes import ITEM_NAMES
from plframe.errors import InputError, listing, warn
from plframe.io.tables.roles import PROBABILITY_NAMES, VOTER_COLUMNS, named_like_id
from plframe.io.tables.table import LABELLED_NAMES, TRUTH_NAMES, Table, name_key
from plframe.options import ReadOptions

_ITEM_COLUMNS = (*ITEM_NAMES, *(name + "id" for name in ITEM_NAMES))
_MEDIA_COLUMNS = tuple(medium.name for medium in MEDIA.values())
_OF_VOTES = {*_ITEM_COLUMNS, *VOTER_COLUMNS, *PROBABILITY_NAMES, *LABELLED_NAMES, *TRUTH_NAMES}


def with_item(table: Table, options: ReadOptions) -> ReadOptions:
    """Find the item column of a file that can only be votes, and warn of one that may be."""
    if options.item or (
        options.id and not (options.voter or options.probability) and table.lookup(options.id)
    ):
        return options
    named = {*table.find_all(() if options.join else options.ignore), options.exclusions}
    keys = {name_key(column): column for column in table.columns if column not in named}
    found = _named(keys, _ITEM_COLUMNS)
    if options.probability and not found and options.id:
        found = [table.find(options.id)]
    if not (options.join or options.voter or options.probability):
        if options.annotators or options.votes:
            return options
        voter = _named(keys, VOTER_COLUMNS)[:1]
        plain = keys.keys() <= _OF_VOTES and len(found) == 1
        plain &= bool(voter) and not (options.id or options.embeddings)
        several = plain and _distinct_share(table, *found, *voter) <= 0.5
        # A voter's ticks, or their distribution, take several rows an item.
        vote = voter + _named(keys, LABELLED_NAMES)
        if not plain or (several and _distinct_share(table, *found, *vote) <= 0.5):
            _doubt_rows(table, keys, options)
            return options
        if several and (stated := _named(keys, PROBABILITY_NAMES)):
            wording = "A voter's rows on one item are a distribution, given in {column!r}."
            table.note("distributions", wording, column=stated[0])
            options = replace(options, probability=stated[0])
    if len(found) != 1:
        raise InputError(
            f"{table.source}: which column names the item? Name it with --item. "
            f"The columns are {listing(table.columns, 30)}."
        )
    table.note("item", "Rows with the same {column!r} are votes on one item.", column=found[0])
    return replace(options, item=found[0])


def _named(keys: dict[str, str], names: tuple[str, ...]) -> list[str]:
    return [column for key, column in keys.items() if key in names]


def _distinct_share(table: Table, *columns: str) -> float:
    """The share of the rows that are left once repeats in these columns are dropped."""
    keys = np.zeros(len(table), np.int64)
    for codes, cells in map(table.codes, columns):
        keys *= len(cells)
        keys += codes
    keys.sort()
    return (np.count_nonzero(np.diff(keys)) + 1) / len(table)


def _doubt_rows(table: Table, keys: dict[str, str], options: ReadOptions) -> None:
    """Warn of an item that repeats, with another vote each time or with little else beside it."""
    items, voter = _named(keys, _ITEM_COLUMNS), _named(keys, VOTER_COLUMNS)[:1]
    if not (items or voter):
        return
    items += _named(keys, _MEDIA_COLUMNS)
    others = [c for key, c in keys.items() if key not in _OF_VOTES and c not in items]

    def repeats(column: str) -> bool:
        return len(table.codes(column)[1]) < 0.9 * len(table)

    bare = len(others) <= 1 and not (options.features or options.embeddings)
    bare = bare and all(map(repeats, items + others))
    if bare and not items:
        items = [column for column in others if not named_like_id(column)]  # Ids have a warning.
    vote = voter + _named(keys, LABELLED_NAMES)
    for item in items if bare or voter else ():
        if bare or (repeats(item) and _distinct_share(table, item, *vote) > 0.9):
            wording = (
                "Each row is read as an item of its own, but {column!r} repeats. If the rows are "
                "votes, name their item with --item, and their voter with --voter."
            )
            warn("like-votes", wording, column=item)
            return
