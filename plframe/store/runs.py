"""The options of a run, kept in its store, so that `plframe review --store` needs nothing else."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from plframe.errors import InputError, PlframeError, listing, note
from plframe.keywords import Request
from plframe.options import FILE_OPTIONS, is_in_memory, paths_of
from plframe.store.ledger import Ledger
from plframe.store.store import Store

_ENDING = ".answers.db"


def _named(source: Any) -> list[Path]:
    """The files and folders as they were given."""
    return [Path(source)] if isinstance(source, str | os.PathLike) else [*map(Path, source)]


def store_beside(request: Request) -> Path:
    """The store that any of these files was reviewed with, or else a new one beside the first."""
    if request.source is None:
        raise InputError("Name the data to review, or with --store a store that knows it.")
    if is_in_memory(request.source):
        raise InputError("Answers need a file to be kept in. Name one with --store.")
    own, found = _named_after(_files_of(request)[0]), stores_of(request)
    if len(found) > 1:
        raise InputError(
            f"Several stores hold answers for this data: {listing(sorted(s.name for s in found))}. "
            "Choose one with --store. To add another's answers to it, write them out with "
            "`plframe answers`, and give that file to --answers."
        )
    if found and own not in found:
        own = found.pop()
        note("earlier-store", "Going on with {store}, from an earlier review.", store=own.name)
    return own


def _files_of(request: Request) -> list[Path]:
    return [Path(os.path.normpath(each.absolute())) for each in _named(request.source)]


def stores_of(request: Request) -> set[Path]:
    """Those that reviews of these files have left beside them."""
    if request.source is None or is_in_memory(request.source):
        return set()
    files = _files_of(request)
    found = {store for each in files if (store := _named_after(each)).exists()}
    beside = {store for each in files for store in each.parent.glob(f"*{_ENDING}")}
    return found | {store for store in beside - found if _was_used_with(store, files)}


def _named_after(data: Path) -> Path:
    """`comments.may.csv.gz` gives `comments.may.answers.db`."""
    name = data.name
    if data.is_file():
        name = Path(data.stem if data.suffix.lower() == ".gz" else name).stem
    return data.parent / (name + _ENDING)


def _was_used_with(store: Path, files: list[Path]) -> bool:
    try:
        with Store(store, create=False).reading() as ledger:
            used = _files_used(ledger)
    except PlframeError:  # Someone else's, or damaged: it must not stop work on other data.
        return False
    return any(Path(os.path.normpath(store.parent / each)) in files for each in used)


def _files_used(ledger: Ledger) -> set[str]:
    return {*(ledger.setting("data_files") or ()), *(ledger.setting("run") or {}).get("files", ())}


def run_settings(store: Path, request: Request) -> dict[str, Any] | None:
    """Paths start at the store's folder, so that it can move together with the data. None if some
    of the run is objects in memory."""
    beside = {name: request.reading[name] for name in FILE_OPTIONS if name in request.reading}
    if any(map(is_in_memory, (request.source, *beside.values()))):
        return None

    def relative(path: Path) -> str:
        same_drive = path.absolute().drive == store.drive
        return os.path.relpath(path, store.parent) if same_drive else str(path.absolute())

    source = _named(request.source)
    settings = {
        "files": [relative(path) for path in source if path.exists()],
        "name": str(source[0]),
        "options": request.reading | {k: [*map(relative, paths_of(v))] for k, v in beside.items()},
        "stages": request.method,
        "seed": request.seed,
        "ambiguate": request.ambiguate,
    }
    try:
        return dict(json.loads(json.dumps(settings)))
    except TypeError:
        return None


def remember(store: Store, request: Request) -> None:
    if settings := run_settings(store.path, request):
        with store.writing() as ledger:
            ledger.set("data_files", sorted({*_files_used(ledger), *settings["files"]}))
            ledger.set("run", settings)


def recalled(store: Store, changes: Request) -> Request:
    """The store's last run, with whatever `changes` gives in place of its own."""
    with store.reading() as ledger:
        run = ledger.setting("run")
    if not run:
        raise InputError(f"{store.path.name} does not say which data it is for. Name the data too.")

    def located(paths: list[str]) -> Any:
        found = [os.path.normpath(store.path.parent / each) for each in paths]
        return found[0] if len(found) == 1 else found

    files = {name: located(paths) for name, paths in run["options"].items() if name in FILE_OPTIONS}
    return replace(
        changes,
        source=located(run["files"]) or run["name"],
        reading=run["options"] | files | changes.reading,
        method=changes.method or run["stages"],
        ambiguate=changes.ambiguate or run["ambiguate"],
        random_state=run["seed"] if changes.random_state is None else changes.random_state,
    )
