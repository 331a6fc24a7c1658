"""`predict` on files of any size: a block is read, classified and written before the next."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from plframe.data import Dataset, Role, Schema
from plframe.errors import (
    Finding,
    InputError,
    PlframeWarning,
    holding_warnings,
    listing,
    tell,
    tell_notes,
    warn,
)
from plframe.io import read_features
from plframe.io.blocks import NotInBlocks, blocks_of, comes_in_blocks
from plframe.io.tables.roles import named_like_id
from plframe.options import make_options
from plframe.runtime import limits
from plframe.runtime.threads import one_ahead

T = TypeVar("T")
Classify = Callable[[Dataset], Any]
_COUNTING = "gaps", "unfamiliar", "new-categories", "cut-texts", "empty-content", "unlabelled"
_SWELLING = 6  # Read whole, a file takes about so many times its size.


def through_blocks(
    files: list[Path],
    model: Any,
    options: dict[str, Any],
    classify: Classify,
    write: Callable[[Iterator[Any]], T],
) -> T:
    """`write` gets the results of each file in turn, and must leave nothing behind if it fails.

    If blocks fail, whole files have the last word, so long as they fit in memory.
    """
    chosen = make_options(options)

    def results(cut: bool) -> Iterator[Any]:
        first = None
        for path in files:
            if cut and comes_in_blocks(path, chosen):
                parts = _read_in_blocks(path, model, options)
            else:
                parts = iter([read_features(path, model, **options)])
            for data in parts:
                tell_notes(data.findings)
                frame = classify(data)
                first = first or (path, [*data.roles], [*frame])
                _compare(first, path, [*data.roles], [*frame])
                yield frame

    if len(files) == 1 and not comes_in_blocks(files[0], chosen):
        return write(results(cut=False))
    try:
        with told_once():
            return write(results(cut=True))
    except InputError as error:
        require_room(max(path.stat().st_size for path in files), error)
    with told_once():
        return write(results(cut=False))


def require_room(size: int, reason: InputError) -> None:
    """Raise if so many bytes of files, which could not be read in blocks, are too many to hold."""
    if limits.fits(_SWELLING * size):
        return
    if isinstance(reason, NotInBlocks):
        raise InputError(f"{reason} So it must be read whole, and is too large.") from reason
    raise reason


def _read_in_blocks(path: Path, model: Any, options: dict[str, Any]) -> Iterator[Dataset]:
    schema, first = getattr(model, "schema_", Schema()), None
    blocks = blocks_of(path, make_options(options), [*schema.features][:50])
    for block in one_ahead(blocks, getattr(model, "n_jobs", None)):
        data = read_features(block, model, **options)
        name = data.id_name if data.ids is not None else None
        stated = options.get("id") or (schema.id and block.table.lookup(schema.id))
        if name and not stated and (not named_like_id(name) or Role.LIKE_ID in data.roles.values()):
            raise NotInBlocks(f"No --id says which column of {path.name} is the id.")
        found = name, data.schema and data.schema.decimal
        if found != (first := first or found):
            raise NotInBlocks(f"The parts of {path.name} leave its --id or --decimal in doubt.")
        yield data


def _compare(
    first: tuple[Path, list[str], list[str]], path: Path, columns: list[str], results: list[str]
) -> None:
    if odd := sorted({*results} ^ {*first[2]}):
        raise InputError(f"Only one of {first[0].name} and {path.name} has {listing(odd)}.")
    if path != first[0] and (odd := sorted({*columns} ^ {*first[1]})):
        wording = "The columns of {file} differ from those of {first} in {names:*}."
        warn("other-columns", wording, file=path.name, first=first[0].name, names=odd)


@contextmanager
def told_once() -> Iterator[None]:
    """What every block says is said at the end, with its counts added up."""
    with holding_warnings() as held:
        yield
    tell_merged(held)


def tell_merged(held: list[PlframeWarning]) -> None:
    merged: dict[Any, tuple[Finding, Any]] = {}
    for each in held:
        finding = each.finding or Finding("other", "{words}", words=str(each))
        counts = {
            k: v for k, v in finding.fields.items() if k in ("n", "m") and finding.kind in _COUNTING
        }
        key = (finding.kind, finding.fields.get("column")) if counts else str(finding)
        if finding.kind == "unused-labels":  # Of a folder, one file is example enough.
            key = finding.kind
        if key not in merged or not counts:
            merged[key] = Finding(finding.kind, finding.wording, **finding.fields), type(each)
            continue
        total = merged[key][0].fields
        for name, value in finding.fields.items():
            if name in counts:
                total[name] += value
            elif name in ("columns", "names"):
                total[name] = [*dict.fromkeys([*total[name], *value])]
    for finding, category in merged.values():
        tell(finding, category)
