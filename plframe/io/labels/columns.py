"""From a table's label columns, in any layout, to candidate sets and votes."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray
from plframe.data import Ballots, CandidateSets, Taxonomy
from plframe.errors import InputError, listing, tell, warn
from plframe.io.labels.cells import (
    SEPARATOR_WORDS,
    bare_brackets,
    find_separator,
    is_multi_hot,
    parse_cell,
)
from plframe.io.labels.class_names import doubts
from plframe.io.labels.taxonomy import read_taxonomy
from plframe.io.tables import Roles, Table, read_column, settle, tidy
from plframe.options import ReadOptions
from plframe.runtime import limits

_MARKED = dict.fromkeys(["1", "1.0", "1,0", "+1", "true", "t", "yes", "y", "x", "✓"], 1)
_MARKED |= dict.fromkeys(["0", "0.0", "0,0", "-1", "-1.0", "false", "f", "no", "n", ""], 0)


def read_candidates(
    table: Table, roles: Roles, options: ReadOptions, items: IntArray
) -> tuple[CandidateSets | None, Taxonomy | None]:
    """One set for each item. `items` gives each table row's item, counting from 0."""
    cell_columns = [*roles.label_cells, *([roles.exclusions] if roles.exclusions else [])]
    if not (cell_columns or roles.class_columns):
        return None, None
    cells = _Cells(table, cell_columns, options)
    classes = cells.classes(list(roles.class_columns.values()))
    shape = int(items.max()) + 1, len(classes)
    what = f"{table.source}, with {shape[0]:,} rows and {shape[1]:,} classes,"
    limits.check_memory(24.0 * np.prod(shape), what, "Check that the right column is the label.")
    position = {cells.key(name): index for index, name in enumerate(classes)}
    votes, excluded = np.zeros(shape), np.zeros(shape, dtype=bool)
    cast: list[tuple[Any, ...]] = []
    for column in cell_columns:
        voters = np.array(table.text(roles.voter) if roles.voter else [column] * len(table))
        for cell, rows in _rows_by_cell(table.text(column)).items():
            named, denied = ([position[cells.key(n)] for n in side] for side in cells.meaning[cell])
            if column == roles.exclusions:
                named, denied = [], named + denied
            excluded[items[rows, None], denied] = True
            if named:  # One annotator has one vote, however many classes they name.
                np.add.at(votes, (items[rows, None], np.array(named)), 1 / len(named))
                cast.append((items[rows], voters[rows], named))
    for column, name in roles.class_columns.items():
        counts = _counts(table, column, options) if options.votes else _marks(table, column)
        np.add.at(votes[:, position[cells.key(name)]], items, counts)
    _exclude(table, votes, excluded, items)
    if not (options.annotators or options.votes or options.item):
        return CandidateSets(votes > 0, classes), cells.taxonomy
    table.note("votes", "Vote shares are the prior.")
    sets = CandidateSets.from_votes(votes, classes)
    sets.ballots = Ballots.count(cast, shape) if cast else None
    return sets, cells.taxonomy


def _exclude(table: Table, votes: FloatArray, excluded: BoolArray, items: IntArray) -> None:
    unnamed = ~votes.any(axis=1)
    votes[unnamed] = 1 / votes.shape[1]
    votes[excluded] = 0
    if blank := int((unnamed & ~excluded.any(axis=1)).sum()):
        table.note("unlabelled", "{n:#row} with no label: any class is a candidate.", n=blank)
    if len(empty := np.flatnonzero(~votes.any(axis=1))):
        raise InputError(
            f"{table.where(np.argmax(items == empty[0]))}: the exclusions leave no candidate. "
            "Correct them, or list further classes with --classes."
        )


def read_truth(
    table: Table, column: str, options: ReadOptions, sets: CandidateSets | None
) -> LabelArray:
    """True labels, spelt as the classes are. They add no class and change no spelling."""
    key, blanks = _key(options), _blanks(options)
    labels = {}
    for cell, rows in _rows_by_cell(table.text(column)).items():
        names = [n for n in _located(table, rows[0], column, cell, "|") if key(n) not in blanks]
        if len(names) > 1:
            raise InputError(f"{table.where(rows[0], column)}: {cell!r} is not one true label.")
        labels[cell] = names[0] if names else None
    known = [] if sets is None else sets.classes.tolist()
    spelling = {key(name): name for name in [*filter(None, reversed(labels.values())), *known]}
    spelt = {cell: name and spelling[key(name)] for cell, name in labels.items()}
    strangers = sorted({name for name in spelt.values() if name} - set(known))
    if strangers and known:
        wording = "Some true labels in {column!r} are never candidates: {names:*5}."
        warn("foreign-truth", wording, column=column, names=strangers)
    return np.array([spelt[cell] for cell in table.text(column)], dtype=object)


class _Cells:
    """What each distinct label cell means: the classes it names, and those it rules out."""

    def __init__(self, table: Table, columns: list[str], options: ReadOptions) -> None:
        self._table, self._options, self.key = table, options, _key(options)
        self._where = f"{table.source}, column {listing(columns, 3)}" if columns else table.source
        self._uses: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self.meaning: dict[str, tuple[list[str], list[str]]] = {}
        found = {column: _rows_by_cell(table.text(column)) for column in columns}
        distinct = {cell for cells in found.values() for cell in cells}
        if is_multi_hot(distinct):
            raise InputError(
                f"{self._where} holds lists of 0 and 1, which do not name their classes. Write "
                "the names, or give each class a column and use --indicators."
            )
        separator, brackets = self._separator(distinct), bare_brackets(map(tidy, distinct))
        blanks, expanded = _blanks(options), set()
        path, mark = Path(options.taxonomy) if options.taxonomy else None, options.label_separator
        self.taxonomy = taxonomy = read_taxonomy(path, self.key, distinct, mark) if path else None
        for column, cells in found.items():
            for cell, rows in cells.items():
                sides: tuple[dict[str, str], dict[str, str]] = {}, {}
                for written in _located(table, rows[0], column, cell, separator):
                    if written == tidy(cell) and written[0] + written[-1] in brackets:
                        written = tidy(written[1:-1])
                    if self.key(written) in blanks:
                        continue
                    denied, label = self._negation(written)
                    names = taxonomy.expand(label) if taxonomy else [label]
                    if names != [label]:
                        expanded.add(label)
                    for name in names:
                        sides[denied][self.key(name)] = name
                        self._uses[name] += len(rows)
                        self._first.setdefault(name, table.where(rows[0], column))
                self.meaning[cell] = list(sides[0].values()), list(sides[1].values())
        if expanded:
            table.note("expanded", "The taxonomy expanded {names:*5}.", names=sorted(expanded))
        elif taxonomy:
            wording = (
                "The taxonomy has no effect: no label is one of the names in its first column."
            )
            warn("idle-taxonomy", wording)

    def _separator(self, cells: set[str]) -> str | None:
        chosen = self._options.label_separator
        if chosen is not None:
            return SEPARATOR_WORDS.get(chosen, chosen)
        try:
            separator = find_separator(cells)
        except InputError as error:
            raise InputError(f"{self._where}: {error}") from error
        if separator:
            self._table.note(
                "separator", "Labels in a cell are separated by {mark!r}.", mark=separator
            )
        return separator

    def _negation(self, label: str) -> tuple[bool, str]:
        prefix = self._options.negation
        if prefix and prefix[-1].isalnum():
            prefix += " "  # `not` must not match `nothofagus`.
        if prefix and label.casefold().startswith(prefix.casefold()) and label != prefix:
            return True, tidy(label[len(prefix) :])
        return False, label

    def classes(self, from_headers: list[str]) -> list[str]:
        """The classes, each under its most frequent spelling."""
        declared = [name for text in self._options.classes for name in parse_cell(text, ",")]
        spellings = defaultdict(list)
        by_use = sorted(self._uses, key=lambda name: (-self._uses[name], name))
        for name in dict.fromkeys([*declared, *from_headers, *by_use]):
            spellings[self.key(name)].append(name)
        limits.check_classes(len(spellings), self._where)
        merged = [" = ".join(names) for names in spellings.values() if len(names) > 1]
        if merged:
            wording = "Merged names that differ only in case: {names:*5}. --case-sensitive keeps "
            warn("merged-case", wording + "them apart.", names=merged)
        classes = sorted(names[0] for names in spellings.values())
        if not classes:
            raise InputError(f"{self._where} holds no labels at all.")
        for name in classes if declared else ():
            if name not in declared:
                where = self._first.get(name, self._where)
                raise InputError(f"{where}: {name!r} is not among --classes {listing(declared)}.")
        if len(classes) > 100 and 2 * len(classes) > len(self._table):
            wording = (
                "{place} has {q:,} classes in {n:,} rows. "
                "Was a free-text, id or measurement column chosen as the label?"
            )
            warn("many-classes", wording, place=self._where, q=len(classes), n=len(self._table))
        for doubt in doubts(classes):
            tell(doubt)
        return classes


def _key(options: ReadOptions) -> Callable[[str], str]:
    return str if options.case_sensitive else str.lower


def _blanks(options: ReadOptions) -> set[str]:
    return {_key(options)(name) for text in options.blank for name in parse_cell(text, ",")}


def _rows_by_cell(cells: list[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, cell in enumerate(cells):
        rows[cell].append(row)
    return rows


def _located(table: Table, row: int, column: str, cell: str, separator: str | None) -> list[str]:
    try:
        return parse_cell(cell, separator)
    except InputError as error:
        raise InputError(f"{table.where(row, column)}: {error}") from error


def _marks(table: Table, column: str) -> FloatArray:
    marks = np.zeros(len(table))
    for cell, rows in _rows_by_cell(table.text(column)).items():
        if (mark := _MARKED.get(tidy(cell).lower())) is None:
            raise InputError(
                f"{table.where(rows[0], column)}: {cell!r} is not 0, 1, yes, no, x or empty. "
                "If these columns count votes, name them with --votes."
            )
        marks[rows] = mark
    return marks


def _counts(table: Table, column: str, options: ReadOptions) -> FloatArray:
    counts = settle(table, {column: read_column(table, column)}, options.decimal)[column]
    if (counts < 0).any():
        raise InputError(f"{table.where(np.argmax(counts < 0), column)}: votes cannot be negative.")
    return np.nan_to_num(counts)
