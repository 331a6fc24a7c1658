"""Several files that are batches of one data set, read as one table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plframe.data.ids import id_key
from plframe.errors import InputError, listing, warn
from plframe.io.tables import TEXT, Table, name_key, read_column, text_column, tidy
from plframe.io.tables.roles import named_like_id
from plframe.io.tables.table import TRUTH_NAMES, UNNAMED, Batches
from plframe.options import ReadOptions, paths_of


def distinct_paths(files: Any) -> list[Path]:
    if not (paths := paths_of(files)):
        raise InputError("There is no file to read.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"One file is given twice among {listing(paths)}.")
    return paths


def stacked(tables: Sequence[Table], options: ReadOptions) -> Table:
    """One after the other. Columns are matched by name, and one that a file lacks is blank
    there."""
    if len(tables) == 1:
        return tables[0]
    if matrix := next((table for table in tables if table.matrix), None):
        raise InputError(f"{matrix.source} holds a matrix. Only tables can be read as batches.")
    for table in tables:
        if table.clips.in_file != tables[0].clips.in_file or (
            ("audio" in table.assumed) != ("audio" in tables[0].assumed)
        ):
            raise InputError(
                f"Only one of {tables[0].source} and {table.source} says where its sound is. Put "
                "each table beside its recording, and save them with the same columns."
            )
    spelling = {name_key(name): name for table in tables[::-1] for name in table.columns}
    parts = [_respelt(table, spelling) for table in tables]
    names = dict.fromkeys(name for part in parts for name in part.columns)
    batches = Batches(
        [replace(table, columns={}) for table in tables], np.arange(sum(map(len, tables)))
    )
    whole = replace(
        tables[0],
        source=" + ".join(t.source for t in tables)
        if len(tables) < 4
        else f"{tables[0].source} + {len(tables) - 1} more",
        columns={name: _column(parts, name) for name in names},
        lines=np.concatenate([table.lines for table in tables]),
        findings=[finding for table in tables for finding in table.findings],
        commas_likely=any(table.commas_likely for table in tables),
        bookkeeping=tables[0].bookkeeping
        and frozenset().union(*(t.bookkeeping or () for t in tables)),
        letters={},
        is_whole=False,
        batches=batches,
    )
    _tell_gaps(whole, parts, options)
    return whole


def with_file_in_ids(table: Table, path: Path, among: Sequence[Path]) -> Table:
    """If its ids hold only within it, they get its name before them, as in `dawn.txt/3`."""
    if not table.own_ids or len(among) == 1:
        return table
    is_distinct = len({each.resolve().name for each in among}) == len(among)
    name = path.resolve().name if is_distinct else path.as_posix()
    ids = text_column(f"{name}/{cell}" for cell in table.text(table.own_ids))
    return replace(table, columns=table.columns | {table.own_ids: ids})


def joined(parts: Sequence[Table]) -> Table:
    """Parts of one file, one after the other."""
    names = dict.fromkeys(name for part in parts for name in part.columns)
    return replace(
        parts[0],
        columns={name: _column(parts, name) for name in names},
        lines=np.concatenate([part.lines for part in parts]),
    )


def _respelt(table: Table, spelling: dict[str, str]) -> Table:
    columns = {spelling[name_key(name)]: values for name, values in table.columns.items()}
    return replace(table, columns=columns) if len(columns) == len(table.columns) else table


def _column(parts: Sequence[Table], name: str) -> Any:
    if all(name in part.columns and part.columns[name].dtype != TEXT for part in parts):
        return np.concatenate([part.columns[name] for part in parts])
    cells = (part.text(name) if name in part.columns else [""] * len(part) for part in parts)
    return np.concatenate([np.array(each, TEXT) for each in cells])


def _tell_gaps(whole: Table, parts: Sequence[Table], options: ReadOptions) -> None:
    """A new voter or class is as it should be. Any other column that comes and goes may not be."""
    try:
        free = {
            *whole.find_all(
                [*options.annotators, *options.indicators, *options.votes, *options.ignore]
            )
        }
    except InputError:  # With --join, they name columns of the other files.
        free = set()
    free |= {name for name in whole.columns if name_key(name) in TRUTH_NAMES} | {
        *(whole.bookkeeping or ())
    }
    for part in parts:
        if 2 * len(part.columns.keys() - free) < len(whole.columns.keys() - free):
            raise InputError(
                f"{part.source} has other columns than the rest of {whole.source}, so it is "
                f"no batch of the same data: {listing(part.columns)}. A table of the items goes "
                "to --join, and the output's name to -o."
            )
        if missing := [
            name for name in whole.columns if name not in part.columns and name not in free
        ]:
            wording = "{file} lacks {columns:*}, which another batch has. Its rows are blank there."
            warn("batch-columns", wording, file=part.source, columns=missing)


def without_repeats(table: Table, column: str | None) -> Table:
    """One row for an id that stands in several files. Its rows must agree wherever both are
    filled."""
    if not table.batches or table.is_whole:
        return table
    files, likely = (
        table.batches.of_rows(),
        (n for n in table.columns if named_like_id(n) and not n.startswith(UNNAMED)),
    )

    def is_unique(name: str) -> bool:
        return not pd.DataFrame({"file": files, "id": table.text(name)}).duplicated().any()

    if not (column := table.lookup(column) if column else next(filter(is_unique, likely), None)):
        return table
    keys = pd.Series([id_key(cell) for cell in table.text(column)])
    first = pd.Series(range(len(keys))).groupby(keys).transform("min").to_numpy()
    again = np.flatnonzero((files != files[first]) & (keys != ""))
    if not len(again):
        return table
    columns = dict(table.columns)
    for name in (name for name in table.columns if name != column and not name.startswith(UNNAMED)):
        values = columns[name] = columns[name].copy()
        cells, numbers = table.text(name), read_column(table, name).values["."]
        for row in (row for row in again if tidy(cells[row])):
            if not tidy(cells[other := first[row]]):
                values[other], cells[other], numbers[other] = values[row], cells[row], numbers[row]
            elif tidy(cells[row]) != tidy(cells[other]) and numbers[row] != numbers[other]:
                raise InputError(
                    f"The id {keys[row]!r} stands twice, with different values of {name!r}: "
                    f"{cells[other][:60]!r} in {table.where(other)}, and {cells[row][:60]!r} in "
                    f"{table.where(row)}. Each item needs an id of its own, in all the batches."
                )
    table.note("repeated-rows", "{n:#row} stand in two batches, and count once.", n=len(again))
    return replace(table, columns=columns).take(np.setdiff1d(np.arange(len(table)), again))
