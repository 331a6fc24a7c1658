"""Reading a column of text as numbers, with a decimal point or a decimal comma."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np

from plframe.arrays import FloatArray, LabelArray
from plframe.errors import InputError
from plframe.io.tables.table import TEXT, Table

MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "–", "."])
# Spreadsheets save a logical cell in their own language.
_TRUE = "true wahr vrai verdadero verdadeiro vero waar sant sand tosi prawda истина"
_FALSE = "false falsch faux falso onwaar falskt falsk usann epätosi fałsz ложь"
_IN_ENGLISH = dict.fromkeys(_TRUE.split(), "true") | dict.fromkeys(_FALSE.split(), "false")
_TRUTHS = {"true": 1.0, "false": 0.0}
_FORMS = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


@dataclass
class Reading:
    """A column's values under each decimal mark, and the cells that favour one."""

    values: dict[str, FloatArray]
    only: dict[str, list[int]] = field(default_factory=lambda: {".": [], ",": []})
    doubtful: list[int] = field(default_factory=list)
    words: list[int] = field(default_factory=list)
    n_numbers: int = 0

    @property
    def is_numeric(self) -> bool:
        return self.n_numbers >= len(self.words)


def plain_truth(word: str) -> str:
    """ "true" for "wahr" and its kin, and "false" likewise. Any other word stays as it is."""
    return _IN_ENGLISH.get(word, word)


def read_column(table: Table, name: str) -> Reading:
    cells = table.columns[name]
    if cells.dtype != TEXT:
        proof = {".": [0] if name in table.pointed else [], ",": []}
        return Reading({".": cells, ",": cells}, proof, n_numbers=len(cells))
    if quick := _plain_reading(cells):
        return quick
    texts = cells.tolist()
    parsed = {text: _parse(text) for text in set(texts)}
    reading = Reading({mark: np.full(len(texts), np.nan) for mark in ".,"})
    for row, text in enumerate(texts):
        meanings = parsed[text]
        if meanings is None:
            continue
        for mark, value in meanings.items():
            reading.values[mark][row] = value
        reading.n_numbers += bool(meanings)
        if not meanings:
            reading.words.append(row)
        elif len(meanings) == 1:
            reading.only[next(iter(meanings))].append(row)
        elif meanings["."] != meanings[","]:
            reading.doubtful.append(row)
    return reading


def _plain_reading(cells: LabelArray) -> Reading | None:
    """The usual case, at array speed: whole numbers, or decimal points beyond doubt."""
    try:
        values = np.where(cells == "", "nan", cells).astype(np.float64)
    except ValueError:
        return None
    if (np.strings.find(cells, "_") >= 0).any():  # Python reads 2020_01 as a number.
        return None
    pointed = np.flatnonzero(np.strings.find(cells, ".") >= 0)
    if not len(pointed):
        return Reading({".": values, ",": values}, n_numbers=len(values))
    proof = next((row for row in pointed[:1000] if proves_a_point(cells[row])), None)
    if proof is None:
        return None
    return Reading({".": values}, {".": [proof], ",": []}, n_numbers=len(values))


def proves_a_point(cell: str) -> bool:
    """Whether it is a number only if the decimal mark is a point, as 1.5 is and 1.500 is not."""
    return "." in cell and "," not in (_parse(cell) or ",")


def _parse(text: str) -> dict[str, float] | None:
    """What a cell means under each mark that can read it; None if it says "missing"."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-").replace("’", "'")
    lower = text.lower()
    if lower in MISSING:
        return None
    if lower in _TRUTHS or lower.lstrip("+-") in ("inf", "infinity", "∞"):
        return dict.fromkeys(".,", _TRUTHS.get(lower, np.inf))
    if text[0].isalpha():
        return {}
    return {
        mark: float(re.sub(f"[{other} ']", "", text).replace(",", "."))
        for mark, other in (".,", ",.")
        if _FORMS[mark].fullmatch(text)
    }


def settle(
    table: Table, readings: dict[str, Reading], decimal: str | None
) -> dict[str, FloatArray]:
    """Choose each column's decimal mark: its own cells decide, and then the other columns'."""
    seen = {mark for reading in readings.values() for mark in ".," if reading.only[mark]}
    columns = {}
    for name, reading in readings.items():
        mark = decimal or _mark(table, name, reading, seen)
        stray = reading.words + reading.only["," if mark == "." else "."]
        if stray:
            raise InputError(
                f"{table.where(min(stray), name)}: {table.columns[name][min(stray)]!r} is not a "
                f"number with the decimal mark {mark!r}, as the column should hold. Correct it, "
                "leave it empty, or name the column in --categorical or --ignore."
            )
        columns[name] = reading.values[mark]
        if len(infinite := np.flatnonzero(np.abs(columns[name], dtype=np.float64) > 1e100)):
            raise InputError(
                f"{table.where(infinite[0], name)}: {table.text(name)[infinite[0]]!r} is infinity, "
                "or too large to compute with. Correct it or leave it empty."
            )
    if decimal == "," or ("," in seen and not decimal):
        table.detected["decimal"] = ","
        table.note("decimal-commas", "Read decimal commas.")
    return columns


def _mark(table: Table, name: str, reading: Reading, seen: set[str]) -> str:
    if reading.only["."] or reading.only[","]:
        return max(".,", key=lambda mark: len(reading.only[mark]))
    if len(seen) == 1 or not reading.doubtful:
        return min(seen, default=".")
    row = next((r for r in reading.doubtful if "," in table.columns[name][r]), reading.doubtful[0])
    cell = table.columns[name][row]
    if "," not in cell and not table.commas_likely:
        return "."
    raise InputError(
        f"{table.where(row, name)}: {cell!r} could be {reading.values['.'][row]:g} or "
        f"{reading.values[','][row]:g}. Say which with --decimal . or --decimal ,"
    )
