"""Zooniverse's classifications: a row for each, with all its tasks as JSON in `annotations`."""

from collections.abc import Iterator
from typing import Any, ClassVar

from plframe.io.exports.base import (
    Export,
    parsing,
    with_columns,
)
from plframe.io.tables import Table, tidy
from plframe.options import ReadOptions


class Zooniverse(Export):
    """Zooniverse's classifications. Each question, survey or dropdown task is a question."""

    tool = "Zooniverse"
    names = ("classification_id", "annotations", "subject_ids", "user_name", "workflow_id")
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {
            "classification_id": 1,
            "user_name": "u1",
            "annotations": [{"task": "T0", "value": "cat"}],
            "subject_ids": 7,
        }
    ]

    def recognises(self, table: Table) -> bool:
        return {"classification_id", "annotations", "subject_ids"} <= table.columns.keys()

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        # Each workflow numbers its tasks from T0.
        flows = table.text("workflow_id") if "workflow_id" in table.columns else [""] * len(table)
        several, rows, titles = len(set(flows)) > 1, [], {}
        for row, flow in enumerate(flows):
            answers = {}
            with parsing(table, row, "annotations") as annotations:
                for task in _tasks(annotations or []):
                    name = tidy(f"{flow}/" * several + task["task"])
                    titles[name] = " ".join(str(task.get("task_label") or "").split())
                    answers[name] = _labels(task.get("value"))
            rows.append(answers)
        questions = [name for name in titles if any(row.get(name) for row in rows)]
        if len(questions) == 1 and options.candidates != questions[0]:
            rows, questions = (
                [{"annotations": row.get(questions[0], [])} for row in rows],
                ["annotations"],
            )
        table = with_columns(
            table, [{name: row.get(name) or "" for name in questions} for row in rows]
        )
        if questions != ["annotations"]:
            del table.columns["annotations"]
        voter = next((name for name in ("user_name", "user_id") if name in table.columns), None)
        return self.describe(
            table,
            options,
            labelled,
            questions,
            table.columns,
            titles,
            item="subject_ids",
            voter=voter,
        )


def _tasks(annotations: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A combo task holds others."""
    for task in annotations:
        value = task.get("value")
        nested = (
            isinstance(value, list)
            and value
            and all(isinstance(v, dict) and "task" in v for v in value)
        )
        yield from _tasks(task["value"]) if nested else [task]


def _labels(value: Any) -> list[str]:
    """Nothing for a drawing, whose marks have coordinates."""
    if isinstance(value, list):
        if value and all(isinstance(each, dict) and "option" in each for each in value):
            return [label for each in value for label in _labels(each)][-1:]  # Dropdowns cascade.
        return [label for member in value for label in _labels(member)]
    if isinstance(value, dict):
        return (
            _labels(value.get("choice") or value.get("label") or value.get("value"))
            if "tool" not in value
            else []
        )
    return [] if value is None else [str(value)]
