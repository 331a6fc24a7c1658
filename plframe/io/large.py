"""A table of candidate sets that is never held whole. Each use of it is one pass over its files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, IntArray
from plframe.data.identity import name_of_keys
from plframe.data.ids import id_key
from plframe.errors import holding_warnings
from plframe.io.answers.reading import audit_mark, read_sheet
from plframe.io.answers.rows import column_of
from plframe.io.answers.spreadsheets import as_saved
from plframe.io.batches import joined, stacked
from plframe.io.blocks import Block, NotInBlocks, blocks_of, comes_in_blocks
from plframe.io.labels.columns import mentioned_classes
from plframe.io.readers import with_assumed
from plframe.io.tables.like_votes import with_item
from plframe.io.tables.roles import guess_labels, stated_roles
from plframe.options import ReadOptions
from plframe.runtime import progress


class LargeTable:
    def __init__(self, files: list[Path], options: ReadOptions) -> None:
        if whole := next((path for path in files if not comes_in_blocks(path, options)), None):
            raise NotInBlocks(f"{whole.name} is not of a format that is read in blocks.")
        self._files, self._options = files, options
        self._n_blocks: int | None = None

    def blocks(self, doing: str) -> Iterator[tuple[IntArray, Block]]:
        """Each with its rows' places among all."""
        every = (block for path in self._files for block in blocks_of(path, self._options, []))
        start = count = 0
        for block in progress(every, doing, self._n_blocks):
            yield start + np.arange(len(block.table)), block
            start, count = start + len(block.table), count + 1
        self._n_blocks = count

    def labels(self) -> Iterator[tuple[list[str], BoolArray]]:
        """For each block, some classes, and which of them each row speaks of."""
        for _, block in self.blocks("Choosing a sample"):
            with holding_warnings():  # The sample is read in full, and warns then.
                options = with_item(block.table, with_assumed(block.table, self._options, True))
                if options.item:
                    raise NotInBlocks(f"{block.path.name} holds votes.")
                roles = stated_roles(block.table, options)
                guess_labels(block.table, roles, options, truth_only=False)
                found = mentioned_classes(block.table, roles, options)
            yield found

    def take(self, rows: IntArray) -> Block:
        """`rows` must be sorted."""
        parts: dict[Path, list[Any]] = {}
        for places, block in self.blocks("Reading the chosen rows"):
            start, stop = np.searchsorted(rows, [places[0], places[-1] + 1])
            if start < stop:
                part = block.table.take(rows[start:stop] - places[0])
                parts.setdefault(block.path, []).append(part)
            if stop == len(rows):
                break
        table = stacked([joined(each) for each in parts.values()], self._options)
        name = self._files[0].name
        if len(self._files) > 1:
            name += f" + {len(self._files) - 1} more"
        return Block(self._files[0], replace(table, source=name))

    def find(self, answers: list[Path], id_name: str | None, audit: bool) -> tuple[IntArray, str]:
        """The rows that these answers may be for; and if an audit needs it, the name of all."""
        wanted, numbers, draws = set[str](), set[str](), set[str]()
        for sheet in map(read_sheet, answers):
            cells = zip(column_of(sheet, "answer"), column_of(sheet, "audit"), strict=True)
            # An audit's rows are needed even if they were skipped.
            needed = [bool(text or audit_mark(mark)) for text, mark in cells]
            sheet = sheet.take(np.flatnonzero(needed))
            for column in (id_name, f"id:{id_name}") if id_name else ():
                wanted |= {*map(as_saved, column_of(sheet, column))} - {""}
            numbers |= {*map(id_key, column_of(sheet, "input_row"))}
            draws |= {*column_of(sheet, "drawn_from")} - {""}
        found = [int(each) - 1 for each in numbers if each.isdecimal() and len(each) < 13]

        def keys() -> Iterator[str]:
            for places, block in self.blocks("Finding the answered rows"):
                ids = column_of(block.table, id_name) if id_name else []
                found.extend(places[[as_saved(each) in wanted for each in ids]] if wanted else ())
                if audit or draws:
                    yield from map(id_key, ids if id_name else (places + 1).tolist())

        name = name_of_keys(keys()) if wanted or audit or draws else ""
        if draws - {name}:
            raise NotInBlocks("An audit among the answers was drawn from other rows than these.")
        return np.unique(np.array(found, np.intp)), name
