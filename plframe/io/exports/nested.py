"""An item a row, with its annotations in one cell: `[{"user": "ann", "label": "cat"}, ...]`."""

import ast
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from plframe.data.spellings import LABEL_WORDS
from plframe.data.votes import ITEM_NAMES
from plframe.errors import InputError
from plframe.io.exports.base import Export, with_columns
from plframe.io.formats.json_lines import parse_json
from plframe.io.tables import LABELLED_NAMES, TEXT, Table, name_key
from plframe.io.tables.remarks import named_like_remarks
from plframe.io.tables.roles import PROBABILITY_NAMES, VOTER_COLUMNS, named_like_id
from plframe.options import ReadOptions

_LISTS = ("annotations", "annotators", "votes", "judgments", "judgements", "responses", "ratings")
_LABELS = (*LABELLED_NAMES, *LABEL_WORDS, "vote", "choice", "annotation", "judgment", "judgement")
_VOTERS = (*VOTER_COLUMNS, "by", "who", "author", "name", "source")
_COUNTS = ("count", "n", "votes", "total", "score", "share", *PROBABILITY_NAMES)
_FIRST_LOOK = 100  # rows


class Nested(Export):
    """Also an object of lists, as Hugging Face writes them, and an object of labels by voter."""

    tool = "a tool that nests the annotations in each row"
    keeps_rows = True
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {"id": "r1", "votes": [{"user": "ann", "label": "cat"}, {"user": "bo", "label": "dog"}]}
    ]

    def recognises(self, table: Table) -> bool:
        return _column_of(table) is not None

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        column = _column_of(table)
        assert column is not None
        stated = [*options.annotators, *options.indicators, *options.votes]
        stated += [name for name in [options.candidates] if name and table.lookup(name) != column]
        if not labelled or table.has(stated) or column in options.ignore:
            return replace(table, bookkeeping=frozenset([column]))
        rows, votes = [], []
        for row, cell in enumerate(table.text(column)):
            if (found := _annotations(cell)) is None:
                place = table.where(row, column)
                raise InputError(f"{place} is no list of annotations: {cell[:80]!r}")
            rows += [row] * max(len(found), 1)
            votes += found or [{}]
        keys = {f"{column}.{key}": key for vote in votes for key in vote}
        voters = [name for word in _VOTERS for name, key in keys.items() if name_key(key) == word]
        questions = [name for name, key in keys.items() if name_key(key) in _LABELS] or [
            name for name, key in keys.items() if name not in voters and _may_answer(key)
        ]
        table, item = _with_ids(table, options)
        nested = [{name: vote.get(key) for name, key in keys.items()} for vote in votes]
        table = with_columns(table.take(np.array(rows)), nested)
        del table.columns[column]
        if options.candidates and name_key(options.candidates) == name_key(column):
            table.columns[column] = table.columns[self._only(table, questions, {})]
        voter = voters[0] if voters else None
        return self.describe(table, options, labelled, questions, keys, item=item, voter=voter)


def _may_answer(key: str) -> bool:
    return not (named_like_id(key) or named_like_remarks(key) or name_key(key) in PROBABILITY_NAMES)


def _with_ids(table: Table, options: ReadOptions) -> tuple[Table, str]:
    if name := options.item or options.id:
        return table, table.lookup(name) or name
    for name in table.columns:
        is_named = named_like_id(name) or name_key(name) in ITEM_NAMES
        if is_named and len(table.codes(name)[1]) == len(table):
            return table, name
    numbers = {"row number": np.arange(1, len(table) + 1)}
    return replace(table, columns=numbers | table.columns, own_ids="row number"), "row number"


def _column_of(table: Table) -> str | None:
    for name, values in table.columns.items():
        cells = values[:_FIRST_LOOK].tolist() if values.dtype == TEXT else []
        cell = next((cell for cell in cells if cell.strip() not in ("", "[]", "{}")), "")
        is_list = name_key(name) in _LISTS
        if not cell.lstrip("[ ").startswith("{") or not (found := _annotations(cell, is_list)):
            continue
        keys = {name_key(str(key)) for key in found[0]}
        has_voter, has_label = bool(keys & {*VOTER_COLUMNS}), bool(keys & {*_LABELS})
        if "start" in keys or (keys & {*_COUNTS} and not has_voter):  # spans, or counts by class
            continue
        is_by_voter = cell.startswith("{") and "[" not in cell
        if has_voter and has_label and not is_by_voter:
            return name
        # Beside a column of labels, what is less plain may be a survey's answers.
        is_labelled = any(name_key(other) in LABELLED_NAMES for other in table.columns)
        if is_list and (has_label or keys & {*_VOTERS}) and not is_labelled:
            return name
    return None


def _annotations(cell: str, by_voter: bool = True) -> list[dict[str, Any]] | None:
    """None if the cell has none of the three shapes."""
    value = _parsed(cell) if cell.strip() else []
    if isinstance(value, list):
        return value if all(isinstance(each, dict) for each in value) else None
    if not isinstance(value, dict):
        return None
    lengths = {len(each) if isinstance(each, list) else None for each in value.values()}
    if {name_key(str(key)) for key in value} & {*_LABELS}:
        if len(lengths) > 1 or None in lengths:
            return None
        return [dict(zip(value, each, strict=True)) for each in zip(*value.values(), strict=True)]
    are_names = any(not str(each).replace(".", "").isdecimal() for each in value.values())
    if (value and not (by_voter and are_names)) or "choices" in value:  # It may be counts by class.
        return None
    return [{"voter": voter, "label": label} for voter, label in value.items()]


def _parsed(cell: str) -> Any:
    """As JSON, or as pandas writes Python's objects into a CSV file."""
    with suppress(InputError):
        return parse_json(cell, "the cell")
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return ast.literal_eval(cell)
    return None
