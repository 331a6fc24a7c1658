"""Telling a file of votes from a table of items, when the user has not said which it is."""

from dataclasses import replace

import numpy as np

from plframe.data import MEDIA
from plframe.data.votes import ITEM_NAMES
from plframe.errors import InputError, listing, warn
from plframe.io.tables.numbers import read_column
from plframe.io.tables.remarks import is_same_within, may_describe_vote, named_like_reasons
from plframe.io.tables.roles import PROBABILITY_NAMES, SURE_VOTERS, VOTER_COLUMNS, named_like_id
from plframe.io.tables.table import LABELLED_NAMES, TRUTH_NAMES, Table, first_rows, name_key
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
        has_others = bool(keys.keys() - _OF_VOTES) and not (options.embeddings or options.features)
        if voter and has_others and (item := _voted_on(table, keys, voter[0])):
            return _with(table, options, item)
        plain = len(found) == 1 and all(key in _OF_VOTES or named_like_reasons(key) for key in keys)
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
    return _with(table, options, found[0])


def _with(table: Table, options: ReadOptions, item: str) -> ReadOptions:
    table.note("item", "Rows with the same {column!r} are votes on one item.", column=item)
    return replace(options, item=item)


def _voted_on(table: Table, keys: dict[str, str], voter: str) -> str | None:
    """The item column, if several voters each label an item once, and no row has its own content.

    Each other column must then describe the item, or hold a voter's remarks or a time.
    """
    if not _named(keys, LABELLED_NAMES) or len(table.codes(voter)[1]) < 2:
        return None
    ids = [column for column in keys.values() if named_like_id(column) and column != voter]
    others = [column for key, column in keys.items() if key not in _OF_VOTES]
    is_sure = name_key(voter).startswith(SURE_VOTERS)
    items = [*_named(keys, _ITEM_COLUMNS), *ids, *_named(keys, _MEDIA_COLUMNS)]
    if not items and any(map(named_like_reasons, others)):
        items = [column for column in others if not may_describe_vote(column)][:1]
    for item in items:
        codes, cells = table.codes(item)
        if len(cells) > 0.8 * len(table) or _distinct_share(table, item, voter) < 0.95:
            continue
        first, is_named = first_rows(codes), name_key(item) in _ITEM_COLUMNS
        varying = [c for c in others if c not in ids and not is_same_within(table, c, codes, first)]
        # A `user` may have written the row's `comment`, and each `model` its own `response`.
        if name_key(voter).startswith("user"):
            varying = [c for c in varying if not (is_named and named_like_reasons(c))]
        else:
            varying = [c for c in varying if not may_describe_vote(c)]
        if all(is_sure and is_named and _may_be_remarks(table, column) for column in varying):
            return item
    return None


def _may_be_remarks(table: Table, column: str) -> bool:
    return name_key(column) not in _MEDIA_COLUMNS and not read_column(table, column).is_numeric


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
