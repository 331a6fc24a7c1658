"""Weka's ARFF."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from plframe.errors import Finding, require
from plframe.io.formats.base import Format
from plframe.io.formats.text import open_text
from plframe.io.tables import Table, cell_text, from_rows, tidy
from plframe.options import ReadOptions

# liac-arff cuts the decimals off an `integer`, which to Weka is any number, and refuses a `date`.
_RETYPED = re.compile(
    r"""(\s*@attribute\s+(?:'.*'|".*"|\S+)\s+)(integer|date)(\s.*)?""", re.IGNORECASE
)
_WEIGHT = re.compile(r",\s*\{\s*[\d.]+([eE][-+]?\d+)?\s*\}\s*$")


def _as_weka_means(line: str) -> str:
    line = line.rstrip("\r\n")
    found = _RETYPED.fullmatch(line)
    return found[1] + ("string" if found[2].lower() == "date" else "numeric") if found else line


class Arff(Format):
    """Weka's ARFF. Nominal attributes are categories."""

    suffixes = (".arff",)

    def read(self, path: Path, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
        return read_arff(path, options)

    def sample(self, folder: Path) -> Path:
        header = "@relation pets\n@attribute mass numeric\n@attribute class {cat,dog}\n@data\n"
        path = folder / "sample.arff"
        path.write_text(header + "4.5,cat\n30,dog\n")
        return path


def read_arff(path: Path, options: ReadOptions) -> Table:
    arff = require("arff", "liac-arff", "Reading ARFF")
    notes: list[Finding] = []
    with open_text(path, options.encoding, notes) as stream:
        lines = [_WEIGHT.subn("", line) for line in map(_as_weka_means, stream)]
    data = arff.load(line for line, _ in lines)
    if weighted := sum(n for _, n in lines):
        notes.append(Finding("weights", "The weights of {n:#row} are not used.", n=weighted))
    names = [name for name, _ in data["attributes"]]
    rows = ((number, list(map(cell_text, row))) for number, row in enumerate(data["data"], 1))
    nominal = frozenset(tidy(name) for name, kind in data["attributes"] if isinstance(kind, list))
    return replace(from_rows(path.name, names, rows, "row"), nominal=nominal, findings=notes)
