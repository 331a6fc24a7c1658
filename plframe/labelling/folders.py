"""A folder of Parquet files, classified on a Dask cluster: a worker reads and writes each file."""

import glob
import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import parquet

from plframe.errors import (
    InputError,
    PlframeError,
    PlframeWarning,
    counted,
    holding_warnings,
    note,
    warn,
)
from plframe.io.writing import write_frames
from plframe.labelling.in_blocks import tell_merged, through_blocks
from plframe.labelling.results import prediction_table
from plframe.runtime.executors import Job, run_jobs

_MADE_FROM = "plframe"
_KILLED = "{} killed the workers that took it, perhaps for lack of memory."


class Outcome(NamedTuple):
    name: str
    failure: str | None
    warnings: list[PlframeWarning]


def predict_folder(
    files: list[Path],
    folder: Path,
    model: Any,
    version: str,
    options: dict[str, Any],
    columns: dict[str, Any],
    scheduler: str,
) -> int:
    """Write a file of the same name into `folder` for each that is not done. Gives their rows.

    `version` tells the model from any other.
    """
    if folder.resolve() == files[0].resolve().parent or folder.is_file():
        raise InputError(f"Each file gets its own result, so -o must be another folder: {folder}.")
    folder.mkdir(exist_ok=True)
    recipe = version, sorted(options.items()), columns
    _tell_other_columns(files)
    jobs = {}
    for path in files:
        status, target = path.stat(), folder.resolve() / path.name
        mark = hashlib.sha256(repr((recipe, status.st_size, status.st_mtime_ns)).encode())
        if (_footer(target) or {}).get(_MADE_FROM.encode()) != mark.hexdigest().encode():
            work = partial(_classify, path.resolve(), target, mark.hexdigest(), options, columns)
            jobs[path.name] = Job(model, work, partial(_lost, path.name))
    if done := len(files) - len(jobs):
        note("done-before", "Skipped {n:#file} that an earlier run had finished.", n=done)
    outcomes = {each.name: each for each in run_jobs([*jobs.values()], None, scheduler)}
    # Dask also blames the files that were only waiting on a worker when it died.
    lost = [name for name, each in outcomes.items() if each.failure == _KILLED.format(name)]
    for name in lost if len(lost) > 1 else ():
        (outcomes[name],) = run_jobs([jobs[name]], None, scheduler)
    for name in jobs:
        for draft in folder.glob(f".{glob.escape(name)}.*.part"):  # A killed worker's.
            draft.unlink(missing_ok=True)
    tell_merged([warning for name in jobs for warning in outcomes[name].warnings])
    if failures := [failure for name in jobs if (failure := outcomes[name].failure)]:
        raise PlframeError(
            f"{counted(len(failures), 'file')} of {len(files):,} failed. The others are written, "
            f"and will be skipped next time. {' '.join(failures[:5])}"
        )
    return sum(parquet.read_metadata(folder / path.name).num_rows for path in files)


def _footer(path: Path) -> Any:
    try:
        return parquet.read_schema(path).metadata
    except (OSError, pa.ArrowException):
        return None


def _tell_other_columns(files: list[Path]) -> None:
    """From the files' footers, which hold no rows. A worker reports one that is damaged."""
    names = {}
    for path in files:
        with suppress(OSError, pa.ArrowException):
            names[path.name] = frozenset(parquet.read_schema(path).names)
    if len(kinds := Counter(names.values())) > 1:
        usual = kinds.most_common(1)[0][0]
        odd = [name for name, own in names.items() if own != usual]
        wording = "The columns of {files:*} differ from the other files' in {names:*}."
        warn(
            "other-columns", wording, files=odd, names=sorted({c for k in kinds for c in k ^ usual})
        )


def _classify(
    path: Path,
    target: Path,
    mark: str,
    options: dict[str, Any],
    columns: dict[str, Any],
    model: Any,
) -> Outcome:
    def write(frames: Iterator[Any]) -> None:
        write_frames(frames, target, escape_formulas=False, metadata={_MADE_FROM: mark})

    try:
        with holding_warnings() as held:
            through_blocks(
                [path], model, options, partial(prediction_table, model, **columns), write
            )
    except PlframeError as error:
        (cause,) = error.args  # As it was written: the caller words it for the user.
        return Outcome(path.name, cause if path.name in cause else f"{path.name}: {cause}", [])
    return Outcome(path.name, None, held)


def _lost(name: str, error: Exception) -> Outcome:
    return Outcome(name, _KILLED.format(name), [])
