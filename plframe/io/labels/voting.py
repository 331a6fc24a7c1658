"""From columns of answers to `Votes`."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray
from plframe.data import Votes
from plframe.data.ballots import count_ballots
from plframe.data.stated import Where, as_probabilities, stated_ballots
from plframe.data.votes import ballots_of
from plframe.errors import InputError
from plframe.io.labels.meanings import Answers, no_candidate
from plframe.io.tables import TEXT, Roles, Table, number_rows, read_column, settle, tidy
from plframe.options import ReadOptions


class Items(NamedTuple):
    """The items, and which of them each row of the label table speaks of."""

    of_row: IntArray
    ids: LabelArray
    exclusions: tuple[Table, str] | None = None
    """A column of the items' own table."""


def cast_votes(
    table: Table,
    roles: Roles,
    options: ReadOptions,
    answers: list[Answers],
    items: Items,
    classes: list[str],
    allowed: BoolArray | None,
) -> Votes:
    """With `--annotators` each column of answers is a voter; otherwise a column names the voter."""
    voters, who = np.array(roles.label_cells if options.annotators else [], dtype=object), None
    if roles.voter:
        who, first = number_rows(table, roles.voter, "voter", options, answers[0].says_anything)
        voters = np.array([*map(tidy, table.text(roles.voter, first))], dtype=object)
    parts, offset = [], 0
    for index, each in enumerate(answers):
        rows = np.flatnonzero(each.says_anything).astype(np.int32)
        if len(void := rows[~np.asarray(each.allowed.any(axis=1))[each.codes[rows]]]):
            raise no_candidate(table.where(void[0]))
        voter = np.full(len(rows), index, np.int32) if who is None else who[rows]
        parts.append((items.of_row[rows], voter, each.codes[rows] + offset, rows))
        offset += len(each.named)
    item, voter, said, rows = map(np.concatenate, zip(*parts, strict=True))
    del parts, who
    sets = np.vstack([each.allowed for each in answers])
    if roles.probability:
        values, where = _probabilities(table.take(rows), roles.probability, options)
        ballots = stated_ballots(item, voter, said, sets, values, (items.ids, voters), where)
    elif len(voters):
        denials = np.concatenate([~each.named.any(axis=1) for each in answers])
        ballots = ballots_of(item, voter, said, sets, denials, items.ids, voters, table.ticks)
    else:
        ballots = count_ballots(item, voter, said, sets, (len(items.ids), 1))
    return Votes.of(ballots, classes, items.ids, voters, allowed)


def _probabilities(table: Table, column: str, options: ReadOptions) -> tuple[FloatArray, Where]:
    cells = np.strings.strip(np.array(table.text(column), TEXT))
    # The logarithm of 0 is a probability too.
    cells[np.isin(cells, ["-inf", "-Inf", "-Infinity"])] = "-999"
    bare = replace(table, columns={column: np.strings.rstrip(cells, "% \xa0")})
    reading = read_column(bare, column)
    if reading.words:
        row = reading.words[0]
        raise InputError(f"{table.where(row, column)}: {str(cells[row])!r} is no probability.")
    values = settle(bare, {column: reading}, options.decimal)[column]
    where = partial(table.where, column=column)
    return as_probabilities(values, np.strings.endswith(cells, "%"), where), where


def counted_votes(
    counts: FloatArray, items: Items, classes: list[str], allowed: BoolArray | None
) -> Votes:
    """Counts do not say who voted, so the crowd is one voter who votes many times."""
    rows, said = np.nonzero(counts)
    answers, shape = np.eye(len(classes), dtype=bool), (len(items.ids), 1)
    ballots = count_ballots(items.of_row[rows], 0 * rows, said, answers, shape, counts[rows, said])
    return Votes.of(ballots, classes, items.ids, [], allowed)
