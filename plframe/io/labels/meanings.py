"""What the distinct cells of label columns mean: the classes, and who names or denies which."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from plframe.arrays import BoolArray, IntArray
from plframe.data.spellings import as_whole, class_key, exact_key, undecorated
from plframe.errors import InputError, listing, tell, warn
from plframe.io.labels.cells import (
    SEPARATOR_WORDS,
    SEPARATORS,
    bare_brackets,
    bare_cell,
    find_separator,
    is_multi_hot,
    parse_cell,
)
from plframe.io.labels.class_names import doubts
from plframe.io.labels.replies import ReplyReader
from plframe.io.labels.taxonomy import read_taxonomy
from plframe.io.tables import Table, tidy
from plframe.io.tables.table import first_rows
from plframe.options import ReadOptions
from plframe.runtime import limits

_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")


class Answers(NamedTuple):
    """A column's distinct answers, as booleans (s, q), and each row's place among them."""

    codes: IntArray
    named: BoolArray
    denied: BoolArray

    @classmethod
    def of(cls, named: BoolArray, denied: BoolArray | None = None) -> Self:
        """From booleans with a row for each row of the table."""
        both = np.hstack([named, np.zeros_like(named) if denied is None else denied])
        distinct, codes = np.unique(both, axis=0, return_inverse=True)
        return cls(codes, *np.hsplit(distinct, 2))

    @property
    def allowed(self) -> BoolArray:
        """What each answer leaves: all that it names, or else every class, less what it denies."""
        return np.asarray((self.named | ~self.named.any(axis=1, keepdims=True)) & ~self.denied)

    @property
    def says_anything(self) -> BoolArray:
        """For each row."""
        return np.asarray((self.named | self.denied).any(axis=1))[self.codes]

    def mentioned(self) -> BoolArray:
        """The classes that each row names or denies."""
        return np.asarray((self.named | self.denied)[self.codes])

    def or_denying(self, excluded: BoolArray) -> tuple[Self, BoolArray]:
        """Rows that name no class take `excluded` as their answer. Also gives the rest of it."""
        named = self.named[self.codes]
        silent = ~named.any(axis=1, keepdims=True)
        return self.of(named, self.denied[self.codes] | (excluded & silent)), excluded & ~silent


class LabelCells:
    """The classes that some label columns speak of. `from_headers` are further ones."""

    def __init__(
        self,
        table: Table,
        columns: list[tuple[Table, str]],
        options: ReadOptions,
        from_headers: list[str],
    ) -> None:
        self._table, self._options, self.key = table, options, spelling_key(options)
        names = [column for _, column in columns]
        self._where = f"{table.source}, column {listing(names, 3)}" if columns else table.source
        self._uses: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self._meaning: dict[str, tuple[list[str], list[str]]] = {}
        self._found = {(source, column): source.codes(column) for source, column in columns}
        distinct = {cell for _, cells in self._found.values() for cell in cells}
        if is_multi_hot(distinct):
            raise InputError(
                f"{self._where} holds lists of 0 and 1, which do not name their classes. Write "
                "the names, or give each class a column and use --indicators."
            )
        self._declared = [name for text in options.classes for name in parse_cell(text, ",")]
        if len({*map(self.key, self._declared)}) < len({*map(str.lower, self._declared)}):
            self.key = exact_key  # --classes lists `A` and `A.`
        path, mark = Path(options.taxonomy) if options.taxonomy else None, options.label_separator
        self.taxonomy = taxonomy = read_taxonomy(path, self.key, distinct, mark) if path else None
        replies = self._replies(distinct) if self._declared else {}
        distinct -= replies.keys()
        separator, brackets = self._separator(distinct), bare_brackets(map(tidy, distinct))
        blanks, expanded = blank_keys(options), set()
        for (source, column), (codes, cells) in self._found.items():
            for cell, row, uses in zip(cells, first_rows(codes), np.bincount(codes), strict=True):
                sides: tuple[dict[str, str], dict[str, str]] = {}, {}
                labels = replies.get(cell)
                if labels is None:
                    labels = parse_at(source, row, column, cell, separator)
                for written in labels:
                    if written == tidy(cell) and written[0] + written[-1] in brackets:
                        written = tidy(written[1:-1])
                    if self.key(written) in blanks:
                        continue
                    refuse_error_value(source, row, column, written)
                    denied, label = self._negation(written)
                    names = taxonomy.expand(label) if taxonomy else [label]
                    if names != [label]:
                        expanded.add(label)
                    for name in names:
                        sides[denied][self.key(name)] = name
                        self._uses[name] += uses
                        self._first.setdefault(name, source.where(row, column))
                self._meaning[cell] = list(sides[0].values()), list(sides[1].values())
        if expanded:
            table.note("expanded", "The taxonomy expanded {names:*5}.", names=sorted(expanded))
        elif taxonomy:
            wording = (
                "The taxonomy has no effect: no label is one of the names in its first column."
            )
            warn("idle-taxonomy", wording)
        self.classes = self._classes(from_headers)
        self._places = {self.key(name): index for index, name in enumerate(self.classes)}

    def place(self, name: str) -> int:
        return self._places[self.key(name)]

    def read(self, table: Table, column: str) -> Answers:
        codes, cells = self._found[table, column]
        sides = np.zeros((2, len(cells), len(self.classes)), dtype=bool)
        for index, cell in enumerate(cells):
            for side, names in zip(sides, self._meaning[cell], strict=True):
                side[index, [*map(self.place, names)]] = True
        return Answers(codes, *sides)

    def _replies(self, cells: set[str]) -> dict[str, list[str]]:
        """The cells that are a language model's own words, each with the class that it gives."""
        reader, options = ReplyReader(self._declared), self._options
        known = {*map(self.key, self._declared), *blank_keys(options)}
        strangers = [cell for cell in cells if not self._names_only(cell, known)]
        wordy = [cell for cell in strangers if reader.looks_like_reply(bare_cell(cell))]
        # Among voters who write freely, an unknown word is one more reply. Elsewhere it is a slip.
        are_votes = bool(options.annotators or options.item)
        replies = strangers if self._table.always_votes or (wordy and are_votes) else wordy
        given = {cell: reader.class_in(bare_cell(cell)) for cell in replies}
        lost = [
            (int(uses), source.where(row, column), cell)
            for (source, column), (codes, own) in self._found.items()
            for cell, row, uses in zip(own, first_rows(codes), np.bincount(codes), strict=True)
            if given.get(cell, "") is None
        ]
        if lost:
            _, place, cell = max(lost, key=lambda each: each[0])
            wording = (
                "No one of the --classes is plainly given in {n:#cell}, which count as no answer. "
                "The commonest is {cell!r}, as in {place}."
            )
            n = sum(uses for uses, _, _ in lost)
            warn("unread-replies", wording, n=n, cell=tidy(cell)[:80], place=place)
        return {cell: [name] if name else [] for cell, name in given.items()}

    def _names_only(self, cell: str, known: set[str]) -> bool:
        """Whether it lists known classes, with some separator between them."""
        chosen = self._options.label_separator
        for separator in (None, *SEPARATORS, SEPARATOR_WORDS.get(chosen or "", chosen)):
            with suppress(InputError):
                labels = [self._negation(each)[1] for each in parse_cell(cell, separator)]
                if self.taxonomy:
                    labels = [name for each in labels for name in self.taxonomy.expand(each)]
                if all(self.key(label) in known for label in labels):
                    return True
        return False

    def _separator(self, cells: set[str]) -> str | None:
        chosen = self._options.label_separator
        if chosen is not None:
            return SEPARATOR_WORDS.get(chosen, chosen)
        try:
            separator = find_separator(cells)
        except InputError as error:
            raise InputError(f"{self._where}: {error}") from error
        if separator:
            self._table.detected.setdefault("label_separator", separator)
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

    def _classes(self, from_headers: list[str]) -> list[str]:
        """The classes, each under its most frequent plain spelling."""
        declared, spellings = self._declared, defaultdict(list)
        by_use = sorted(self._uses, key=lambda n: (n != _plain(n), -self._uses[n], n))
        for name in dict.fromkeys([*declared, *from_headers, *by_use]):
            spellings[self.key(name)].append(name)
        limits.check_classes(len(spellings), self._where)
        self._tell_merged([*spellings.values()])
        named = {*declared, *from_headers}
        classes = sorted(
            names[0] if len(names) == 1 or names[0] in named else _plain(names[0])
            for names in spellings.values()
        )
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
        guessed = any(finding.kind == "encoding" for finding in self._table.findings)
        for doubt in doubts(classes, guessed):
            if doubt.fields.get("mark") != "," or not self._table.assumed.get("label_separator"):
                tell(doubt)
        return classes

    def _tell_merged(self, spellings: list[list[str]]) -> None:
        several = [names for names in spellings if len(names) > 1]
        alike = [" = ".join(names) for names in several if any(n != _plain(n) for n in names)]
        if alike:
            self._table.note("merged-spellings", "Read as one class each: {names:*5}.", names=alike)
        by_case = [" = ".join(names) for names in several if len({*map(_plain, names)}) > 1]
        if by_case and not any(undecorated(n) != n for names in several for n in names):
            wording = "Merged names that differ only in case: {names:*5}. --case-sensitive keeps "
            warn("merged-case", wording + "them apart.", names=by_case)


def _plain(name: str) -> str:
    return as_whole(undecorated(name))


def spelling_key(options: ReadOptions) -> Callable[[str], str]:
    return exact_key if options.case_sensitive else class_key


def blank_keys(options: ReadOptions) -> set[str]:
    return {spelling_key(options)(name) for text in options.blank for name in parse_cell(text, ",")}


def no_candidate(place: str) -> InputError:
    return InputError(
        f"{place}: the exclusions leave no candidate. "
        "Correct them, or list further classes with --classes."
    )


def refuse_error_value(table: Table, row: int, column: str, label: str) -> None:
    """In text, `#N/A` is often typed for no answer, and gets only a warning."""
    if label in _ERRORS or (label == "#N/A" and table.letters):
        raise InputError(
            f"{table.where(row, column)} holds the spreadsheet error {label}. Correct it, or if it "
            f"means no answer, pass --blank '{label}'."
        )


def parse_at(table: Table, row: int, column: str, cell: str, separator: str | None) -> list[str]:
    try:
        return parse_cell(cell, separator)
    except InputError as error:
        raise InputError(f"{table.where(row, column)}: {error}") from error
