"""The options of a run, kept in its store, so that `plframe review --store` needs nothing else."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from plframe.cli.options import DataOptions, Stages
from plframe.errors import InputError
from plframe.options import FILE_OPTIONS, paths_of


def run_settings(
    store: Path,
    source: list[str],
    options: DataOptions,
    stages: Stages,
    seed: int,
    ambiguate: str | None,
) -> dict[str, Any]:
    """Paths start at the store's folder, so that it can move together with the data."""

    def relative(path: Path) -> str:
        same_drive = path.absolute().drive == store.drive
        return os.path.relpath(path, store.parent) if same_drive else str(path.absolute())

    files = {
        name: [*map(relative, paths_of(options[name]))] for name in FILE_OPTIONS if name in options
    }
    return {
        "files": [relative(Path(each)) for each in source if Path(each).exists()],
        "name": source[0],
        "options": options | files,
        "stages": {name: value for name, value in asdict(stages).items() if value is not None},
        "seed": seed,
        "ambiguate": ambiguate,
    }


def remember(store: Any, *run: Any) -> None:
    with store.writing() as ledger:
        ledger.set("run", run_settings(store.path, *run))


def recalled(store: Any) -> tuple[list[str], DataOptions, Stages, int, str | None]:
    with store.reading() as ledger:
        run = ledger.setting("run")
    if not run:
        raise InputError(f"{store.path.name} does not say which data it is for. Name the data too.")

    def located(paths: list[str]) -> list[str]:
        return [os.path.normpath(store.path.parent / each) for each in paths]

    files = {name: located(paths) for name, paths in run["options"].items() if name in FILE_OPTIONS}
    source = located(run["files"]) or [run["name"]]
    return (
        source,
        DataOptions(run["options"] | files),
        Stages(**run["stages"]),
        run["seed"],
        run["ambiguate"],
    )
