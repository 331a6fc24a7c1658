"""Audacity's label track: a start, an end and a label on each line, with no header."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from plframe.errors import Finding, InputError, warn
from plframe.io.exports.base import Export, with_columns
from plframe.io.exports.stretches import one_row_a_stretch, with_clips
from plframe.io.formats.text import open_text
from plframe.io.tables import Table
from plframe.options import ReadOptions

_SECONDS = r"(\d+(?:[.,]\d+)?)"
# BirdNET writes this format too, and adds its confidence.
_LABEL = re.compile(rf"{_SECONDS}\t{_SECONDS}(?:\t([^\t]*)(\t[01](?:[.,]\d+)?)?)?\s*")
_LARGEST = 2**24  # bytes
_UNIT = "label on line"


class Audacity(Export):
    """The labels of one stretch are its candidates. A label's range of frequencies is not used."""

    tool = "Audacity"
    separator = None

    def opens(self, path: Path) -> bool:
        if path.suffix.lower() != ".txt" or path.stat().st_size > _LARGEST:
            return False
        lines: list[str] = []
        with suppress(InputError), open_text(path, None, []) as stream:
            lines = [*filter(_is_label, islice(stream, 20))]
        found = [*map(_LABEL.fullmatch, lines)]
        return bool(found) and all(each and _number(each[1]) <= _number(each[2]) for each in found)

    def load(self, path: Path, options: ReadOptions) -> Table:
        if not self.opens(path):
            return super().load(path, options)
        notes: list[Finding] = []
        with open_text(path, options.encoding, notes) as stream:
            lines = {number: line for number, line in enumerate(stream, 1) if _is_label(line)}
        rows = []
        for number, line in lines.items():
            if not (found := _LABEL.fullmatch(line)):
                raise InputError(
                    f"{path.name}, line {number} is not a start, an end and a label with tabs "
                    f"between them: {line[:80]!r}"
                )
            # BirdNET writes both of a bird's names, and the second is the common one.
            label = re.split("_|, ", found[3], maxsplit=1)[-1] if found[4] else found[3]
            rows.append({"start": _number(found[1]), "end": _number(found[2]), "label": label})
        return with_columns(Table(path.name, {}, np.array([*lines]), _UNIT, findings=notes), rows)

    def recognises(self, table: Table) -> bool:
        return table.unit == _UNIT

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        table = one_row_a_stretch(table, ("start", "end"), ["label"], ".")
        table, clips = with_clips(table, options, (), "start", "end", use_sound=True)
        is_point = table.columns["start"] == table.columns["end"]
        if clips and is_point.any() and not is_point.all():
            wording = "Left out {n:#label} of a point in time, which has no sound: first {place}."
            warn("point-labels", wording, n=is_point.sum(), place=table.where(is_point.argmax()))
            table = table.take(np.flatnonzero(~is_point))
        return self.describe(
            table, options, labelled, ["label"], ["start", "end"], item="stretch", **clips
        )

    def sample(self, folder: Path) -> Path:
        path = folder / "sample.txt"
        path.write_text("0.500000\t1.500000\twren\n")
        return path


def _is_label(line: str) -> bool:
    """A line that starts with a backslash gives the frequencies of the label above it."""
    return bool(line.strip()) and not line.startswith("\\")


def _number(text: str) -> float:
    return float(text.replace(",", "."))
