"""Small files beside the data: each group's labels, and the classes' descriptions."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from plframe.arrays import LabelArray
from plframe.data.ids import id_key
from plframe.errors import InputError, listing, warn
from plframe.io.labels.cells import SEPARATOR_WORDS, find_separator, parse_cell
from plframe.io.readers import read_plain
from plframe.io.tables import LABELLED_NAMES, Table, name_key, text_column, tidy
from plframe.options import ReadOptions
from plframe.runtime import require_file

_COLUMN = "labels of the group"


def _read(path: Path, expected: list[str]) -> Table:
    require_file(path)
    return read_plain(path, ReadOptions(), expected)


def with_group_labels(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """Each row gets its group's labels as a column of candidates. A group may take several
    lines."""
    assert options.group_labels and options.groups
    file = _read(Path(options.group_labels), [options.groups])
    others = [name for name in file.columns if name != file.find(options.groups)]
    found = (
        [options.candidates]
        if options.candidates
        else [n for n in others if name_key(n) in LABELLED_NAMES] or others
    )
    if len(found) != 1:
        raise InputError(
            f"{file.source}: which of {listing(others)} holds the labels? Name it with "
            "--candidates."
        )
    cells, mark = file.text(file.find(found[0])), options.label_separator
    labels: dict[str, list[str]] = defaultdict(list)
    try:
        separator = SEPARATOR_WORDS.get(mark, mark) if mark else find_separator(cells)
        for group, cell in zip(file.text(file.find(options.groups)), cells, strict=True):
            labels[id_key(tidy(group))] += parse_cell(cell, separator)
    except InputError as error:
        raise InputError(f"{file.source}: {error}") from error
    groups = [id_key(tidy(cell)) for cell in table.text(table.find(options.groups))]
    if not labels.keys() & {*groups}:
        raise InputError(
            f"{file.source} names none of the groups of {table.source}, such as {groups[0]!r}."
        )
    if missing := [group for group in dict.fromkeys(groups) if group not in labels]:
        wording = "{file} lacks {n:#group}, whose rows may be of any class: {names:*5}."
        warn("unlabelled-groups", wording, file=file.source, n=len(missing), names=missing)
    column = text_column(labels.get(group) or "" for group in groups)
    return replace(table, columns=table.columns | {_COLUMN: column}), replace(
        options, candidates=_COLUMN
    )


def read_descriptions(path: Path, classes: LabelArray) -> dict[str, str]:
    file = _read(path, ["class", "description"])
    known = {id_key(str(name)).casefold(): str(name) for name in classes.tolist()}
    pairs = [
        *zip(
            *(map(tidy, file.text(file.find(name))) for name in ("class", "description")),
            strict=True,
        )
    ]
    if strangers := [name for name, _ in pairs if id_key(name).casefold() not in known]:
        wording = "{file} describes {names:*5}, which the data has no class of."
        warn("unknown-described", wording, file=file.source, names=strangers)
    return {known[key]: words for name, words in pairs if (key := id_key(name).casefold()) in known}
