"""From a table's label columns, in any layout, to candidate sets, votes and true labels."""

import numpy as np

from plframe.arrays import BoolArray, FloatArray, LabelArray
from plframe.data import CandidateSets, Taxonomy, Votes
from plframe.data.ids import id_key
from plframe.data.votes import abstains_by_number
from plframe.errors import InputError, warn
from plframe.io.labels.meanings import (
    Answers,
    LabelCells,
    blank_keys,
    no_candidate,
    parse_at,
    refuse_error_value,
    spelling_key,
)
from plframe.io.labels.voting import Items, cast_votes, counted_votes
from plframe.io.tables import Roles, Table, read_column, settle, tidy
from plframe.io.tables.numbers import plain_truth
from plframe.io.tables.table import first_rows
from plframe.options import ReadOptions
from plframe.runtime import limits

_MARKED = dict.fromkeys(["1", "1.0", "1,0", "+1", "true", "t", "yes", "y", "x", "✓"], 1)
_MARKED |= dict.fromkeys(["0", "0.0", "0,0", "-1", "-1.0", "false", "f", "no", "n", ""], 0)


def read_candidates(
    table: Table, roles: Roles, options: ReadOptions, items: Items
) -> tuple[CandidateSets | None, Taxonomy | None]:
    """One set for each item, or its votes."""
    columns = [(table, column) for column in (*roles.label_cells, roles.exclusions) if column]
    if not (columns or roles.class_columns or options.classes):
        return None, None
    columns += [items.exclusions] if items.exclusions else []
    cells = LabelCells(table, columns, options, list(roles.class_columns.values()))
    shape = len(items.ids), len(cells.classes)
    what = f"{table.source}, with {shape[0]:,} rows and {shape[1]:,} classes,"
    limits.check_memory(24.0 * np.prod(shape), what, "Check that the right column is the label.")
    answers = [cells.read(table, column) for column in roles.label_cells]
    if not (answers or options.votes):
        marks = np.zeros((len(table), shape[1]), dtype=bool)
        for column, name in roles.class_columns.items():
            marks[:, cells.place(name)] |= _marks(table, column)
        answers = [Answers.of(marks)]
    ruled_out = (
        cells.read(*items.exclusions).mentioned() if items.exclusions else np.zeros(shape, bool)
    )
    if roles.exclusions:
        excluded = cells.read(table, roles.exclusions).mentioned()
        if roles.voter:  # In a row that gives no label, an exclusion is that voter's whole vote.
            answers[0], excluded = answers[0].or_denying(excluded)
        np.logical_or.at(ruled_out, items.of_row, excluded)
    sets: CandidateSets
    if options.votes:
        counts = np.zeros((len(table), shape[1]))
        for column, name in roles.class_columns.items():
            counts[:, cells.place(name)] += _counts(table, column, options)
        sets = counted_votes(counts, items, cells.classes, _allowed(table, ruled_out, items))
        _doubt_total(counts, cells.classes)
    elif options.annotators or options.item:
        if options.annotators and abstains_by_number(cells.classes):
            wording = "-1 is read as a class. If it means no vote, pass --blank -1."
            if {id_key(name) for name in cells.classes} == {"-1", "0", "1"}:
                wording += " If the votes are -1 and 1, and 0 is none, pass --blank 0."
            warn("blank-class", wording)
        allowed = _allowed(table, ruled_out, items)
        sets = cast_votes(table, roles, options, answers, items, cells.classes, allowed)
    else:
        sets = _sets(table, answers[0], ruled_out, items, cells.classes)
    unnamed = ~sets.voted
    if not sets.ballots:
        unnamed = np.bincount(items.of_row, answers[0].says_anything, shape[0]) == 0
    blank = unnamed & ~ruled_out.any(axis=1)
    if n := int(blank.sum()):
        table.note("unlabelled", "{n:#row} with no label: any class is a candidate.", n=n)
    if isinstance(sets, Votes):
        sets.has_ids = roles.id is not None
    else:
        sets.blank = blank
    if options.votes and (counts % 1).any() and counts.sum(axis=1).max() < 1.05:
        table.note("shares", "The columns hold shares, not counts, so they weigh the candidates.")
        sets = CandidateSets.from_votes(sets.votes, sets.classes)
    return sets, cells.taxonomy


def mentioned_classes(
    table: Table, roles: Roles, options: ReadOptions
) -> tuple[list[str], BoolArray]:
    """Some classes' spelling keys, and which of them each row names or rules out."""
    columns = [column for column in (*roles.label_cells, roles.exclusions) if column]
    key, blanks = spelling_key(options), {"", "[]", *blank_keys(options)}
    cells = (cell for column in columns for cell in table.codes(column)[1])
    if not roles.class_columns and all(key(tidy(cell)) in blanks for cell in cells):
        return [], np.zeros((len(table), 0), bool)
    found = LabelCells(
        table, [(table, c) for c in columns], options, [*roles.class_columns.values()]
    )
    marks = np.zeros((len(table), len(found.classes)), bool)
    for column in columns:
        marks |= found.read(table, column).mentioned()
    for column, name in roles.class_columns.items():
        marks[:, found.place(name)] |= _marks(table, column)
    return [*map(key, found.classes)], marks


def _doubt_total(counts: FloatArray, classes: list[str]) -> None:
    totals = np.isclose(2 * counts, counts.sum(axis=1, keepdims=True)).all(axis=0)
    if len(classes) > 2 and len(counts) > 3 and totals.sum() == 1:
        wording = (
            "{name!r} is read as a class, but its votes are the sum of the others. If it is a "
            "total, leave it out of --votes."
        )
        warn("total-as-class", wording, name=classes[totals.argmax()])


def _sets(
    table: Table, answers: Answers, ruled_out: BoolArray, items: Items, classes: list[str]
) -> CandidateSets:
    mask = np.ones(ruled_out.shape, dtype=bool)
    mask[items.of_row] = answers.allowed[answers.codes]
    _allowed(table, ruled_out | ~mask, items)
    return CandidateSets(mask & ~ruled_out, classes)


def _allowed(table: Table, ruled_out: BoolArray, items: Items) -> BoolArray | None:
    if len(empty := np.flatnonzero(ruled_out.all(axis=1))):
        rows = np.flatnonzero(items.of_row == empty[0])
        raise no_candidate(
            table.where(rows[0]) if len(rows) else f"The item {items.ids[empty[0]]!r}"
        )
    return ~ruled_out if ruled_out.any() else None


def read_truth(
    table: Table, column: str, options: ReadOptions, sets: CandidateSets | None
) -> LabelArray:
    """True labels, spelt as the classes are. They add no class and change no spelling."""
    key, blanks = spelling_key(options), blank_keys(options)
    labels, (codes, cells) = {}, table.codes(column)
    for cell, row in zip(cells, first_rows(codes), strict=True):
        names = [n for n in parse_at(table, row, column, cell, "|") if key(n) not in blanks]
        if len(names) > 1:
            raise InputError(f"{table.where(row, column)}: {cell!r} is not one true label.")
        for name in names:
            refuse_error_value(table, row, column, name)
        labels[cell] = names[0] if names else None
    known = [] if sets is None else sets.classes.tolist()
    spelling = {key(name): name for name in [*filter(None, reversed(labels.values())), *known]}
    spelt = {cell: name and spelling[key(name)] for cell, name in labels.items()}
    # pandas saves a column of whole numbers as `2.0` if it has a gap.
    whole = {id_key(name): name for name in known} | {name: name for name in known}
    spelt = {
        c: name and (whole.get(name) or whole.get(id_key(name), name)) for c, name in spelt.items()
    }
    strangers = sorted({name for name in spelt.values() if name} - set(known))
    if strangers and known:
        wording = "Some true labels in {column!r} are never candidates: {names:*5}."
        warn("foreign-truth", wording, column=column, names=strangers)
    return np.array([spelt[cell] for cell in cells], dtype=object)[codes]


def _marks(table: Table, column: str) -> BoolArray:
    codes, cells = table.codes(column)
    marks = [_MARKED.get(plain_truth(tidy(cell).lower())) for cell in cells]
    if None in marks:
        raise InputError(
            f"{table.where(np.argmax(codes == marks.index(None)), column)}: "
            f"{cells[marks.index(None)]!r} is not 0, 1, yes, no, x or empty. "
            "If these columns count votes, name them with --votes."
        )
    return np.array(marks, dtype=bool)[codes]


def _counts(table: Table, column: str, options: ReadOptions) -> FloatArray:
    counts = settle(table, {column: read_column(table, column)}, options.decimal)[column]
    if (counts < 0).any():
        raise InputError(f"{table.where(np.argmax(counts < 0), column)}: votes cannot be negative.")
    return np.nan_to_num(counts)
