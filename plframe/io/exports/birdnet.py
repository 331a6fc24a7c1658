"""BirdNET-Analyzer's results: a row for each species that it heard in a window."""

from typing import Any, ClassVar

from plframe.io.exports import raven
from plframe.io.exports.base import Export, flagged, without_votes
from plframe.io.exports.stretches import RECORDING, one_row_a_stretch, with_clips
from plframe.io.tables import Table, name_key
from plframe.options import ReadOptions

_COMMON = "Common name"
_TIMES = (("Start (s)", "End (s)"), (raven.BEGIN, raven.END), ("start", "end"))
_FILES = ("File", "filepath", *raven.FILES)
_SPECIES = ("commonname", "scientificname", "speciescode")


class BirdNet(Export):
    """Its CSV, its table for R, or its table for Raven. A window's species are its candidates."""

    tool = "BirdNET"
    names = (_COMMON, "Confidence", "File", *_TIMES[0], *raven.OWN)
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {"Start (s)": 0, "End (s)": 3, _COMMON: "Wren", "Confidence": 0.8}
    ]

    def recognises(self, table: Table) -> bool:
        return {_COMMON, "Confidence"} <= table.columns.keys() and _times(table) is not None

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        start, end = _times(table) or _TIMES[0]
        species = [name for name in table.columns if name_key(name) in _SPECIES]
        silent = flagged(table, _COMMON, "nocall")
        table = without_votes(table, silent, species, "mark for a recording with no call")
        table = one_row_a_stretch(table, (*_FILES, start, end), species, options.decimal)
        table, clips = with_clips(table, options, _FILES, start, end, use_sound=True)
        if clips and start == raven.BEGIN:
            table = raven.with_times_in_file(table, options)
        own = table.columns.keys() - {RECORDING}
        return self.describe(
            table, options, labelled, species, own, candidates=_COMMON, item="stretch", **clips
        )


def _times(table: Table) -> tuple[str, str] | None:
    return next((pair for pair in _TIMES if {*pair} <= table.columns.keys()), None)
