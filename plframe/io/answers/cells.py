"""The cell of an answer: `cat`, `cat|lynx`, `not cat`, or a taxonomy's name."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from plframe.arrays import BoolArray
from plframe.data import Dataset
from plframe.data.spellings import class_key
from plframe.errors import InputError, listing, unknown
from plframe.io.answers.spreadsheets import as_saved, may_become
from plframe.io.labels.cells import parse_cell
from plframe.io.tables import cell_text, tidy

_NEGATION = re.compile(r"not\s+|!\s*", re.IGNORECASE)


def answer_cell(named: Sequence[str], denied: Sequence[str], classes: set[str]) -> str:
    """The cell that says this. `classes` are in lower case: one may itself be named "not spam"."""
    marks = "not ", "!", "! "
    parts = [
        *named,
        *(next(m + n for m in marks if (m + n).lower() not in classes) for n in denied),
    ]
    plain = not any(re.search(r"[|;,]|^[\[{(]", part) for part in parts)
    return "|".join(parts) if plain or len(parts) == 1 else cell_text(parts)


class Classes:
    """`renamed` has the present name of each class that older answers know by another."""

    def __init__(self, data: Dataset, renamed: Mapping[str, str]) -> None:
        classes = data.y.classes
        self._names = (data.taxonomy.groups(classes) if data.taxonomy else {}) | {
            tidy(str(name)): [place] for place, name in enumerate(classes.tolist())
        }
        self._former = {as_saved(old): new for old, new in renamed.items() if new in self._names}
        self._q, self._loose = len(classes), defaultdict(list)
        self._spelt: dict[str, list[str]] = defaultdict(list)
        for name in self._names:
            self._loose[as_saved(name)].append(name)
            self._spelt[class_key(name)].append(name)

    def _find(self, text: str) -> list[int] | None:
        found = [text] if text in self._names else self._loose.get(as_saved(text), [])
        found = found or self._spelt.get(class_key(text), [])
        if not found and re.match(r"\d", text):  # A class such as `1-2` comes back as a date.
            found = [name for name in self._names if may_become(name, text)]
        if not found and as_saved(text) in self._former:
            found = [self._former[as_saved(text)]]
        if len(found) > 1:
            raise InputError(f"{text!r} could be any of the classes {listing(found)}.")
        return self._names[found[0]] if found else None

    def allowed_by(self, cell: str) -> BoolArray:
        sides = np.zeros((2, self._q), bool)
        denied, negation = False, _NEGATION.match(cell)
        whole = self._find(cell) or (negation and self._find(cell[negation.end() :]))
        for part in [cell] if whole else self._split(cell):
            # In `not cat|dog`, it is unclear whether the dog is denied too.
            negation = None if self._find(part) else _NEGATION.match(part)
            if denied and not negation:
                raise InputError(f"{cell!r} is ambiguous. Put `not` before each class to rule out.")
            denied = bool(negation)
            name = part[negation.end() :] if negation else part
            if (places := self._find(name)) is None:
                raise unknown("class", name, self._names)
            sides[int(denied), places] = True
        return np.asarray((sides[0] | ~sides[0].any()) & ~sides[1])

    def _split(self, cell: str) -> list[str]:
        ways = [parse_cell(cell, mark) for mark in "|;,"]
        return next((parts for parts in ways if len(parts) > 1), ways[0])
