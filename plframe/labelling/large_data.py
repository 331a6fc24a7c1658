"""`fit_rows` on a file of any size: only the sample and the answered rows are held in memory."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, IntArray
from plframe.data import Answers, Dataset, Role, Schema
from plframe.data.identity import Excerpt
from plframe.errors import holding_warnings, tell, tell_notes
from plframe.io.answers import read_answers
from plframe.io.blocks import Block, NotInBlocks
from plframe.io.labels.columns import read_truth
from plframe.io.large import LargeTable
from plframe.io.reading import read_file
from plframe.model.names import logits_from_names
from plframe.model.sampling import Sampler, tell_sample
from plframe.options import ReadOptions
from plframe.review.queue import check_audit

FEWEST_ROWS = 200_000
"""Fewer are simply read whole."""

# Kinds of finding that the sample alone cannot speak for.
_COUNTED = "unlabelled", "gaps", "empty-content"
_OF_ANY_ROW = "merged-case", "foreign-truth", "rounded-ids"


@dataclass(frozen=True, eq=False)
class LargeData:
    table: LargeTable
    options: ReadOptions
    held: Excerpt
    """The sample and the answered rows."""
    in_sample: BoolArray
    given: Answers

    def tell(self) -> None:
        tell_sample(int(self.in_sample.sum()), self.held.n_rows)

    def blocks(self, schema: Schema) -> Iterator[tuple[IntArray, Dataset]]:
        """All the rows, each block with its rows' places in the file."""
        for places, block in self.table.blocks("Resolving the other rows"):
            yield places, self._read_like_sample(block, schema)

    def excerpt(self, places: IntArray, schema: Schema) -> tuple[Dataset, Excerpt]:
        """Some rows as the model takes them, and with all the columns that a reviewer sees."""
        block = self.table.take(places)
        copy = replace(block, table=block.table.take(np.arange(len(places))))  # Reading changes it.
        with holding_warnings():
            rows = self._read_like_sample(copy, schema)
            shown = _read_excerpt(block, self.options, places, self.held.n_rows)
        return rows, replace(shown, candidates=rows.y, name_of_all=self.held.name_of_all)

    def _read_like_sample(self, block: Block, schema: Schema) -> Dataset:
        """With the columns and the classes of the sample."""
        options, held = self.options, self.held
        options = replace(
            options,
            classes=[json.dumps(held.y.classes.tolist())],
            label_separator=options.label_separator or held.label_separator,
            decimal=options.decimal or schema.decimal,
        )
        with holding_warnings() as warnings:
            data = read_file(block, options, schema, use_labels=True)
            column = next((name for name, role in held.roles.items() if role == Role.TRUTH), None)
            if column and (column := block.table.lookup(column)):
                data = replace(data, truth=read_truth(block.table, column, options, data.y))
        for each in warnings:
            if each.finding and each.finding.kind in _OF_ANY_ROW:
                tell(each.finding)
        tell_notes(each for each in data.findings if each.kind in _COUNTED)
        return replace(data, ids=None) if held.ids is None else data


def hold_sample(
    files: list[Path],
    options: ReadOptions,
    fit_rows: int,
    seed: int,
    answers: list[Path],
    audit: int = 0,
    model: Any = None,
) -> LargeData:
    """Raises `NotInBlocks` if the data must be read whole, or might as well be."""
    table, sampler = LargeTable(files, options), Sampler(fit_rows, seed)
    for classes, named in table.labels():
        sampler.add(classes, named)
    n_rows = sampler.n_rows
    if n_rows <= max(fit_rows, FEWEST_ROWS):
        raise NotInBlocks("There are few rows beyond the sample.")
    sample = sampler.rows()
    with holding_warnings() as warnings:
        held = of_sample = _read_excerpt(table.take(sample), options, sample, n_rows)
    if held.y.say_nothing or held.y.ballots:
        raise NotInBlocks(f"{held.name} has no candidate sets.")
    if logits_from_names(model, held) is not None:
        raise NotInBlocks("Without --no-class-names, the names need all the rows at once.")

    id_name = None if held.ids is None else held.id_name
    options = replace(options, id=id_name)
    answered, name_of_all = table.find(answers, id_name, bool(audit))
    places = np.union1d(sample, answered[(answered >= 0) & (answered < n_rows)])
    if len(places) > len(sample):
        with holding_warnings():
            held = _read_excerpt(table.take(places), options, places, n_rows)
    held = replace(held, name_of_all=name_of_all)
    given = read_answers(answers or None, held)
    check_audit(audit, n_rows - int(given.given.sum()))

    # Only now is it sure that the data will not be read again, and say the same twice.
    for each in warnings:
        if each.finding:
            tell(each.finding, type(each))
    tell_notes(each for each in of_sample.findings if each.kind not in (*_COUNTED, "empty-rows"))
    return LargeData(table, options, held, np.isin(places, sample), given)


def _read_excerpt(block: Block, options: ReadOptions, places: IntArray, n_rows: int) -> Excerpt:
    data = read_file(block, options)
    if len(data.y) != len(places):
        raise NotInBlocks(f"Some ids stand in several files of {data.name}.")
    return Excerpt(**vars(data), places=places, n_rows=n_rows, name_of_all="")
