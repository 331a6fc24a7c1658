"""Checking a job's outputs before the work, and writing its table after it."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from plframe.confidence.prediction_sets import check_coverage
from plframe.data import MEDIA, Dataset
from plframe.data.dataset import contents
from plframe.errors import InputError, counted, note
from plframe.io.formats.annotated import write_copy
from plframe.io.writing import check_table_format, write_frames, write_to_stream
from plframe.labelling.results import check_min_confidence
from plframe.runtime import check_output
from plframe.runtime.files import written_as
from plframe.runtime.sounds import file_of
from plframe.store import Store
from plframe.summary import Summary


def as_path(given: Any) -> Path | None:
    """None for anything but a file's name, such as a stream."""
    return Path(given) if isinstance(given, str | os.PathLike) else None


def check_columns(min_confidence: float, coverage: float | None) -> None:
    check_min_confidence(min_confidence)
    if coverage is not None:
        check_coverage(coverage)


def check_result_format(output: Path | None, inputs: list[Path]) -> None:
    if output and _is_anndata(output):
        if not any(map(_is_anndata, inputs)):
            raise InputError(f"{output.name} would be a copy of the input, which is no .h5ad.")
    elif output:
        check_table_format(output)


def _is_anndata(path: Path) -> bool:
    return path.suffix.lower() == ".h5ad"


def check_contents(outputs: list[Path | None], data: Dataset) -> None:
    """The pictures and recordings that a table names are inputs too."""
    columns = [values for role, values in contents(data).values() if MEDIA[role].in_files]
    for path in outputs:
        if path and path.exists():
            cells = (cell for values in columns for cell in values if isinstance(cell, str))
            check_output(path, (Path(file_of(cell)) for cell in cells))


def check_store(store: Path | None, outputs: list[Path | None]) -> None:
    """Before the long work, and without making it yet."""
    if store and store.resolve() in [path.resolve() for path in outputs if path]:
        raise InputError(f"{store} is both the store and an output. Give each its own name.")
    if store and store.exists():
        Store(store)


def deliver(
    tables: Iterable[pd.DataFrame],
    output: Path | TextIO,
    inputs: list[Path],
    escape_formulas: bool,
    min_confidence: float,
) -> Summary:
    """Write all of them or nothing."""
    counts = {"rows": 0, "abstained": 0}

    def tallied() -> Iterator[pd.DataFrame]:
        for table in tables:
            counts["rows"] += len(table)
            counts["abstained"] += int(table["label"].isna().sum())
            yield table

    if not isinstance(output, Path):
        write_to_stream(tallied(), output, escape_formulas)
    elif _is_anndata(output):
        write_copy([*filter(_is_anndata, inputs)][-1], pd.concat(tallied()), output)
    else:
        write_frames(tallied(), output, escape_formulas)
    if counts["abstained"] and min_confidence:
        wording = "{n:#row} below --min-confidence: left without a label."
        note("abstained", wording, n=counts["abstained"])
    return written(output, counts) if isinstance(output, Path) else Summary(counts)


def written(output: Path, counts: dict[str, int]) -> Summary:
    path = written_as(output)
    return Summary(
        {"output": str(path), **counts}, f"Wrote {counted(counts['rows'], 'row')} to {path}."
    )
