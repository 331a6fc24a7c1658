"""Weka's ARFF."""

from dataclasses import replace
from pathlib import Path

from plframe.errors import Finding, require
from plframe.io.formats.text import open_text
from plframe.io.tables import Table, cell_text, from_rows, tidy
from plframe.options import ReadOptions


def read_arff(path: Path, options: ReadOptions, hints: list[str]) -> Table:
    arff = require("arff", "liac-arff", "Reading ARFF")
    notes: list[Finding] = []
    with open_text(path, options.encoding, notes) as stream:
        data = arff.load(line.rstrip("\r\n") for line in stream)
    names = [name for name, _ in data["attributes"]]
    rows = ((number, list(map(cell_text, row))) for number, row in enumerate(data["data"], 1))
    nominal = frozenset(tidy(name) for name, kind in data["attributes"] if isinstance(kind, list))
    return replace(from_rows(path.name, names, rows, "row"), nominal=nominal, findings=notes)
