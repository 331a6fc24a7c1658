"""Which reader a file gets, and what its format implies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from plframe.errors import InputError, PlframeError, listing, warn
from plframe.io import exports
from plframe.io.exports.base import Export
from plframe.io.folders.reading import is_zipped_folder, read_folder
from plframe.io.formats import format_for, own_readers
from plframe.io.formats.base import Format
from plframe.io.formats.frames import from_frame
from plframe.io.formats.text import format_of
from plframe.io.opening import opening
from plframe.io.tables import Table
from plframe.options import LAYOUTS, ReadOptions, make_options
from plframe.registry import build, registry
from plframe.registry.contracts import blaming
from plframe.registry.discovery import OWN_DISTRIBUTION

STANDARD_INPUT = "standard input"
_SAID = {
    "item": "items",
    "voter": "voters",
    "candidates": "labels",
    "truth": "true labels",
    "id": "ids",
}


def chosen_reader(path: Path, options: ReadOptions) -> Any:
    """The reader that the user named, or a plugin's that accepts the file; else None."""
    if path.is_dir():
        return None
    if options.reader:
        return build("reader", options.reader)
    takers: dict[str, Any] = {}
    for entry in registry().entries:
        if entry.kind == "reader" and entry.distribution != OWN_DISTRIBUTION:
            try:
                reader = build("reader", entry.qualified_name)
                with blaming("reader", reader):
                    takers |= {entry.qualified_name: reader} if reader.accepts(path) else {}
            except PlframeError as error:  # A broken plugin costs only itself.
                warn("broken-reader", "{error} It is passed over.", error=error)
    if len(takers) > 1:
        raise InputError(f"{listing(takers)} all read {path.name}. Pick one with --reader.")
    return next(iter(takers.values()), None)


def read_table(
    path: Path,
    options: ReadOptions,
    reader: Any,
    expected: Sequence[str] = (),
    labelled: bool = True,
) -> Table:
    """With no `reader`, by the file's suffix, and then by its columns as some tool's export."""
    if path.is_dir():
        return _read_folder(path, options, labelled)
    tools = own_readers(exports.__name__)
    with opening(path):
        if not reader and is_zipped_folder(path):
            return _read_folder(path, options, labelled)
        if reader := reader or next((tool for tool in tools if tool.opens(path)), None):
            table = read_with(reader, path, options, expected, labelled)
        else:
            table = replace(read_plain(path, options, expected), folder=path.parent)
            table = unpacked(table, options, labelled)
    return replace(table, folder=Path() if path.stem == STANDARD_INPUT else path.parent)


def _read_folder(path: Path, options: ReadOptions, labelled: bool) -> Table:
    table = read_folder(path, options, labelled)
    return unpacked(table, options, labelled) if table.is_whole else table


def unpacked(table: Table, options: ReadOptions, labelled: bool) -> Table:
    """If its columns are those of some tool's export, the table that this stands for."""
    for tool in own_readers(exports.__name__):
        if tool.recognises(tool.respelt(table)):
            inner: Table = tool.unpack(tool.respelt(table), options, labelled)
            return inner if tool.keeps_rows else replace(inner, index=None)
    return table


def read_plain(path: Path, options: ReadOptions, expected: Sequence[str]) -> Table:
    if format_of(path) in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path.name} is in a format that plframe does not read. Use xlsx or CSV.")
    return read_with(format_for(path), path, options, expected)


def read_with(
    reader: Any,
    path: Path,
    options: ReadOptions,
    expected: Sequence[str] = (),
    labelled: bool = True,
) -> Table:
    if isinstance(reader, Format | Export):
        with opening(path):
            if isinstance(reader, Format):
                return reader.read(path, options, expected)
            return reader.read(path, options, labelled)
    with blaming("reader", reader):
        table = from_frame(path.name, reader.read(path, options))
        assumed = dict(reader.assume([*table.columns])) if hasattr(reader, "assume") else {}
        make_options(assumed)
    table.note("reader", "Read by the {reader}.", reader=registry().title("reader", reader))
    return replace(table, assumed=assumed)


def with_assumed(table: Table, options: ReadOptions, labelled: bool) -> ReadOptions:
    """Whatever the user gave comes first, and so does any use that they gave a column."""
    assumed = {key: value for key, value in table.assumed.items() if not getattr(options, key)}
    if any(getattr(options, layout) for layout in LAYOUTS):
        _drop(assumed, *LAYOUTS)
    if options.annotators or options.votes:
        _drop(assumed, "voter")
    if options.item:
        _drop(assumed, "id")
    elif options.id and table.lookup(options.id) not in (None, assumed.get("item")):
        _drop(assumed, "item", "voter")
    if (
        options.features
        or options.embeddings
        or options.image
        or options.audio
        or options.join
        or not labelled
    ):
        _drop(assumed, "text", "image", "audio")
        if labelled and not options.audio:
            _drop(assumed, "start", "end")
    if options.join:
        _drop(assumed, "truth")
    if not labelled:
        _drop(assumed, *LAYOUTS, "voter", "truth")
    if "item" in assumed and not options.voter and _is_one_opinion(table, assumed, options):
        assumed["id"] = assumed["item"]
        _drop(assumed, "item", "voter")
    used = _columns_named(table, options)
    _drop(assumed, *(key for key in ("voter", "truth") if assumed.get(key) in used))
    _drop(assumed, *(key for key in ("text", "image", "audio") if used & {*assumed.get(key, ())}))
    if said := [f"{words} in {assumed[key]!r}" for key, words in _SAID.items() if key in assumed]:
        table.note("assumed", "Taking it to have {roles}.", roles=", ".join(said))
    assumed |= {"ignore": [*options.ignore, *_listed(table.assumed.get("ignore", ()))]}
    given = {key: value for key, value in vars(options).items() if value}
    named = options.features if table.matrix else ()  # They named the matrix, and no column.
    return make_options(given | assumed | ({"features": ()} if named else {}))


def _listed(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _drop(assumed: dict[str, Any], *keys: str) -> None:
    for key in keys:
        assumed.pop(key, None)


def _is_one_opinion(table: Table, assumed: Mapping[str, Any], options: ReadOptions) -> bool:
    """One person's one answer on each item is a candidate set, if there are features to go by."""
    free = table.columns.keys() - {
        *(table.bookkeeping or ()),
        assumed["item"],
        assumed.get("voter"),
    }
    stated = options.join or options.embeddings or options.features or options.audio
    if table.always_votes or not (free or stated):
        return False
    if len(table.codes(table.find(assumed["item"]))[1]) < len(table):
        return False
    voters = table.codes(table.find(assumed["voter"]))[1] if "voter" in assumed else []
    return len(set(voters) - {""}) <= 1


def _columns_named(table: Table, options: ReadOptions) -> set[str]:
    lists = (*options.ignore, *options.features, *options.categorical)
    names = [options.candidates, options.groups, *(n for text in lists for n in text.split(","))]
    return {column for name in names if name and (column := table.lookup(name))}
