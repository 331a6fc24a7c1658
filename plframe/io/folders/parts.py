"""One table in many files: Parquet in partitions, or a data set that Hugging Face saved."""

import json
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

import numpy as np

from plframe.errors import InputError, NoRows, note
from plframe.io.batches import stacked
from plframe.io.folders.listing import Listing, warn_of_other_files
from plframe.io.formats.arrow import Arrow
from plframe.io.formats.parquet import read_parquet
from plframe.io.opening import opening
from plframe.io.tables import TEXT, Table
from plframe.options import PARQUET_SUFFIXES, ReadOptions

_MISSING = "__HIVE_DEFAULT_PARTITION__"


def parquet_parts(listing: Listing) -> list[PurePosixPath]:
    """In a partition, Hive's files have no suffix."""
    return [
        path
        for path in _unmarked(listing)
        if path.suffix.lower() in PARQUET_SUFFIXES or ("=" in path.parent.name and not path.suffix)
    ]


def _unmarked(listing: Listing) -> list[PurePosixPath]:
    """Spark and the like mark what is no data, or unfinished, with an underscore."""
    return [
        path
        for path in listing.files
        if not any(part.startswith("_") and "=" not in part for part in path.parts)
    ]


def read_partitions(listing: Listing, name: str, options: ReadOptions) -> Table:
    """A folder `label=cat` gives its files' rows that value in that column."""
    if any(path.parts[0] == "_delta_log" for path in listing.files):
        raise InputError(
            f"{name} is a Delta table, whose files may hold deleted rows. Save it as Parquet."
        )
    parts = parquet_parts(listing)
    warn_of_other_files(listing.folder, [*map(str, sorted({*_unmarked(listing)} - {*parts}))])
    values = [
        {
            unquote(key): "" if value == _MISSING else unquote(value)
            for key, mark, value in (part.partition("=") for part in path.parent.parts)
            if mark
        }
        for path in parts
    ]
    if not any(values) and len({path.parent for path in parts}) > 1:
        wording = "The Parquet files in all the subfolders of {folder} are read as one table."
        note("subfolders", wording, folder=name)
    return _joined(listing, name, dict(zip(parts, values, strict=True)), options)


def saved_data_sets(listing: Listing) -> list[PurePosixPath]:
    """The folders that `save_to_disk` wrote: one, or one for each split."""
    with_arrow = {path.parent for path in listing.files if path.suffix == ".arrow"}
    return [p.parent for p in listing.files if p.name == "state.json" and p.parent in with_arrow]


def read_saved(listing: Listing, name: str, options: ReadOptions) -> Table:
    """Only the files that it lists: `map` leaves its results beside them."""
    parts = {}
    for folder in saved_data_sets(listing):
        state = listing.folder / folder / "state.json"
        with opening(state):
            for each in json.loads(state.read_bytes())["_data_files"]:
                file = PurePosixPath(each["filename"]).name
                parts[folder / file] = {"split": folder.name} if folder.name else {}
    table = _joined(listing, name, parts, options)
    if any(parts.values()):
        table = replace(table, bookkeeping=frozenset({"split", *(table.bookkeeping or ())}))
    return table


def _joined(
    listing: Listing, name: str, parts: dict[PurePosixPath, dict[str, str]], options: ReadOptions
) -> Table:
    """`parts` has each file, with the columns that its place gives it."""
    tables = []
    for part, values in parts.items():
        try:
            path = listing.folder / part
            with opening(path):
                table = (
                    Arrow().read(path, options) if part.suffix == ".arrow" else read_parquet(path)
                )
        except NoRows:
            continue
        added = {key: np.full(len(table), value, TEXT) for key, value in values.items()}
        columns = table.columns | {k: v for k, v in added.items() if k not in table.columns}
        tables.append(replace(table, source=str(part), columns=columns, folder=listing.folder))
    if not tables:
        raise NoRows(f"{name} has no rows.")
    return replace(stacked(tables, options), source=name, is_whole=True)
