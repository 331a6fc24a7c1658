"""Appen's reports, as CrowdFlower's and Figure Eight's: its own columns start with `_`."""

import re
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from plframe.io.exports.base import (
    Export,
    flagged,
    likely_questions,
    without_votes,
)
from plframe.io.tables import Table, text_column
from plframe.options import ReadOptions

_OWN = re.compile(r"_.*|orig__.*|.*_gold(_reason)?|.*:(confidence|variance|stddev)")


class Appen(Export):
    """Appen's reports. Test questions give true labels, and tainted judgments are skipped."""

    tool = "Appen"
    names = ("_unit_id", "_worker_id", "_tainted", "_unit_state", "_trusted_judgments")
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {"_unit_id": 1, "_worker_id": 7, "mass": 4.5, "pet": "cat", "pet_gold": ""}
    ]

    def recognises(self, table: Table) -> bool:
        marks = {"_worker_id", "_unit_state", "_trusted_judgments"}
        return "_unit_id" in table.columns and bool(marks & table.columns.keys())

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        own = [
            n
            for n in table.columns
            if _OWN.fullmatch(n) or n.removeprefix("orig_") in table.columns.keys() - {n}
        ]
        free = [name for name in table.columns if name not in own]
        known = [n for n in free if {f"{n}_gold", f"{n}:confidence"} & table.columns.keys()]
        questions = likely_questions(table, "_unit_id", free, known)
        truths = {name: f"{name}_gold" for name in questions if f"{name}_gold" in table.columns}
        table = _one_judgment_a_row(table, questions)
        # Ticked boxes stand on lines of their own. A test question may allow several answers.
        lists = {
            name: text_column(
                cell.splitlines() if "\n" in cell else cell for cell in table.text(name)
            )
            for name in questions
            if options.label_separator is None
        }
        single = {
            n: text_column("" if "\n" in c.strip() else c for c in table.text(n))
            for n in truths.values()
        }
        table = replace(table, columns=table.columns | lists | single)
        table = without_votes(
            table, flagged(table, "_tainted", "true"), questions, "tainted judgments"
        )
        return self.describe(
            table,
            options,
            labelled,
            questions,
            own,
            item="_unit_id",
            voter="_worker_id" in table.columns and "_worker_id",
            truths=truths,
        )


def _one_judgment_a_row(table: Table, questions: list[str]) -> Table:
    """An aggregated report with "all" answers lists each judgment on a line of its cell."""
    if "_worker_id" in table.columns or "_trusted_judgments" not in table.columns:
        return table
    counts = table.text("_trusted_judgments")
    lines = {
        n: [cell.splitlines() for cell in table.text(n)]
        for n in questions
        if f"{n}:confidence" not in table.columns
    }
    lists = {
        name: cells
        for name, cells in lines.items()
        if any(len(each) > len({*each}) for each in cells)
        or all(str(len(each)) == count != "1" for each, count in zip(cells, counts, strict=True))
    }
    if not lists:
        return table
    sizes = np.max([[*map(len, cells)] for cells in lists.values()], axis=0).clip(1)
    spread = {
        name: text_column(
            line
            for each, size in zip(cells, sizes, strict=True)
            for line in [*each, *[""] * size][:size]
        )
        for name, cells in lists.items()
    }
    table = table.take(np.arange(len(table)).repeat(sizes))
    return replace(table, columns=table.columns | spread)
