"""A file that expands coarse names, such as `sparrow sp.`, to classes."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import Any

from plframe.data import Taxonomy
from plframe.errors import InputError, note, warn
from plframe.io.formats.delimited import records
from plframe.io.formats.json_lines import parse_json
from plframe.io.formats.text import open_text
from plframe.io.labels.cells import SEPARATOR_WORDS, find_separator, parse_cell
from plframe.io.tables import cell_text, name_key, tidy

_REMARKS = re.compile(r"(note|comment|remark|description|source|status|url|author|date|count)s?")


def read_taxonomy(
    path: Path, key: Callable[[str], str], labels: set[str], separator: str | None
) -> Taxonomy:
    """Rows of a coarse name and then its classes, or a JSON object of lists.

    A header needs no special care: a name that no label uses expands nothing. `labels` are the
    table's cells, which help to tell what a comma means.
    """
    members: dict[str, list[str]] = {}
    rows = _as_pairs(_without_remarks(_rows(path), path.name))
    cells = {cell for row in rows for cell in row[1:]}
    try:
        mark = SEPARATOR_WORDS.get(separator, separator) if separator else _separator(cells, labels)
        for coarse, *rest in rows:
            if names := [name for cell in rest for name in parse_cell(cell, mark)]:
                members.setdefault(key(tidy(coarse)), []).extend(names)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    uses = Counter(name for names in members.values() for name in names)
    if not uses:
        raise InputError(f"{path.name} must give a coarse name and then its classes in a row.")
    if uses.total() == len(members) > len(uses):
        raise InputError(
            f"{path.name} puts several names under {uses.most_common(1)[0][0]!r} and "
            "expands none. Its first column must be the coarse name: are they swapped?"
        )
    spellings = {key(tidy(row[0])): tidy(row[0]) for row in reversed(rows)}
    return Taxonomy(path.name, members, key, spellings)


def _without_remarks(rows: list[list[str]], source: str) -> list[list[str]]:
    """Further columns hold more classes, unless the header says that they are remarks."""
    header = rows[0] if rows else []
    remarks = [i for i, name in enumerate(header) if i > 1 and _REMARKS.fullmatch(name_key(name))]
    if remarks:
        wording = "The columns {names:*} of {file} are remarks, and no classes."
        note("taxonomy-remarks", wording, names=[header[i] for i in remarks], file=source)
    rows = [[cell for i, cell in enumerate(row) if i not in remarks] for row in rows]
    # Where one cell lists a name's classes, a further column is unlikely to list more.
    if rows and len(rows[0]) > 2 and any("|" in "".join(row[1:2]) and any(row[2:]) for row in rows):
        wording = (
            "The cells of {names:*} in {file} are read as classes. If they are not, remove them."
        )
        warn("taxonomy-columns", wording, names=rows[0][2:], file=source)
    return rows


def _separator(cells: set[str], labels: set[str]) -> str | None:
    plain = next((mark for mark in "|;" if any(mark in cell for cell in cells)), None)
    if plain or not any("," in cell for cell in cells):
        return plain
    names = {name for cell in labels for name in parse_cell(cell.replace(";", "|"), "|")}
    return None if any("," in cell for cell in cells & names) else find_separator(cells | names)


def _as_pairs(rows: list[list[str]]) -> list[list[str]]:
    """With a column for each rank, such as order, family and species, each name holds the next."""
    ranked = len({len(row) for row in rows}) == 1 and len(rows[0]) > 2
    if not ranked or len({tuple(row[:2]) for row in rows}) == len(rows):
        return rows
    return [list(pair) for pair in dict.fromkeys(p for row in rows for p in pairwise(row))]


def _branches(tree: dict[str, Any]) -> Iterator[list[str]]:
    for coarse, members in tree.items():
        yield [coarse, cell_text(list(members) if isinstance(members, dict) else members)]
        yield from _branches(members) if isinstance(members, dict) else ()


def _rows(path: Path) -> list[list[str]]:
    if path.suffix.lower() in (".xlsx", ".xls", ".parquet"):
        raise InputError(f"The taxonomy {path.name} must be CSV, TSV or JSON.")
    with open_text(path, None, []) as stream:
        lines = [*dropwhile(lambda line: line.startswith("#") or not line.strip(), stream)]
    text = "".join(lines)
    if text.lstrip().startswith("{"):
        return list(_branches(parse_json(text, path.name)))
    # The delimiter is the mark that follows the first name.
    first = next((line for line in lines if line.strip()), "")
    delimiter = "\t" if "\t" in first else min(",;", key=lambda mark: (first + ";,").index(mark))
    return [cells for _, cells in records(path.name, lines, delimiter)]
