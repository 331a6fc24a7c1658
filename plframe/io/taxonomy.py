"""A file that expands coarse names, such as `sparrow sp.`, to classes."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from plframe.errors import InputError, listing
from plframe.io.cells import parse_cell
from plframe.io.delimited import records
from plframe.io.formats import cell_text
from plframe.io.table import tidy
from plframe.io.text import open_text


class Taxonomy:
    """Rows of a coarse name and then its classes, or a JSON object of lists.

    A header needs no special care: a name that no label uses expands nothing.
    """

    def __init__(self, path: Path, key: Callable[[str], str]) -> None:
        self._source, self._key = path.name, key
        self._members: dict[str, list[str]] = {}
        for coarse, *cells in _rows(path):
            labels = [name for c in cells for name in parse_cell(c, ";" if ";" in c else "|")]
            if labels:
                self._members.setdefault(key(tidy(coarse)), []).extend(labels)
        members = Counter(name for names in self._members.values() for name in names)
        if not members:
            raise InputError(f"{path.name} must give a coarse name and then its classes in a row.")
        if members.total() == len(self._members) > len(members):
            raise InputError(
                f"{path.name} puts several names under {members.most_common(1)[0][0]!r} and "
                "expands none. Its first column must be the coarse name: are they swapped?"
            )

    def expand(self, name: str, above: tuple[str, ...] = ()) -> list[str]:
        key = self._key(name)
        if key in above:
            raise InputError(f"{self._source} goes round in a circle: {listing([*above, key])}.")
        found: dict[str, None] = {}
        for member in self._members.get(key, [name]):
            itself = self._key(member) == key
            found |= dict.fromkeys([member] if itself else self.expand(member, (*above, key)))
        return list(found)


def _rows(path: Path) -> list[list[str]]:
    with open_text(path, None, []) as stream:
        lines = list(stream)
    text = "".join(lines)
    if text.lstrip().startswith("{"):
        parsed = json.loads(text, parse_float=str, parse_int=str)
        return [[coarse, cell_text(members)] for coarse, members in parsed.items()]
    # The delimiter is the mark that follows the first name.
    first = next((line for line in lines if line.strip()), "")
    delimiter = "\t" if "\t" in first else min(",;", key=lambda mark: (first + ";,").index(mark))
    return [cells for _, cells in records(path.name, lines, delimiter)]
