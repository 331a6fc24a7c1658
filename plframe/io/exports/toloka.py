"""Toloka's results: a response a row, with `INPUT:*`, `OUTPUT:*`, `GOLDEN:*` and `ASSIGNMENT:*`."""

import re
from typing import Any, ClassVar

from plframe.io.exports.base import (
    Export,
    flagged,
    input_roles,
    with_columns,
    without_votes,
)
from plframe.io.tables import Table
from plframe.options import ReadOptions

_TASK, _WORKER = "ASSIGNMENT:task_id", "ASSIGNMENT:worker_id"


class Toloka(Export):
    """Toloka's results. Control tasks give true labels, and rejected responses are skipped."""

    tool = "Toloka"
    names = ("INPUT:", "OUTPUT:", "GOLDEN:", "ASSIGNMENT:", _TASK, _WORKER, "ASSIGNMENT:status")
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {"INPUT:mass": 4.5, "OUTPUT:pet": "cat", _WORKER: "w1"}
    ]

    def recognises(self, table: Table) -> bool:
        return all(any(n.startswith(part) for n in table.columns) for part in ("INPUT:", "OUTPUT:"))

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        inputs = [name for name in table.columns if name.startswith("INPUT:")]
        questions = [name for name in table.columns if name.startswith("OUTPUT:")]
        dropped = flagged(table, "ASSIGNMENT:status", "rejected", "skipped", "expired")
        dropped = [
            a or b for a, b in zip(dropped, flagged(table, "ACCEPT:verdict", "-"), strict=True)
        ]
        table = without_votes(table, dropped, questions, "rejected and unfinished responses")
        item = _TASK
        if any(flagged(table, _TASK, "")):  # Without its id, a task is known by its inputs.
            item, tasks = "task", list(zip(*map(table.text, inputs), strict=True))
            numbers = {task: number for number, task in enumerate(dict.fromkeys(tasks), 1)}
            named = all(len(task) == 1 and 0 < len(task[0].strip()) <= 200 for task in numbers)
            table = with_columns(table, [{item: t[0] if named else numbers[t]} for t in tasks])
        golden = {name: name.replace("OUTPUT:", "GOLDEN:", 1) for name in questions}
        # An array is written with commas. Its members also occur alone, as parts of a name do not.
        cells = {cell for name in questions for cell in table.codes(name)[1]}
        arrays = any(re.search(r",\S", c) and {*c.split(",")} & cells for c in cells)
        return self.describe(
            table,
            options,
            labelled,
            questions,
            [name for name in table.columns if name not in inputs]
            + input_roles(inputs, "INPUT:")[1],
            item=not any(n.startswith("CONFIDENCE:") for n in table.columns) and item,  # aggregated
            voter=_WORKER in table.columns and _WORKER,
            label_separator=arrays and ",",
            truths={name: truth for name, truth in golden.items() if truth in table.columns},
        )
